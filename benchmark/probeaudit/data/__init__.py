"""Rows with pictures, labels, groups and times, and a reader for each format."""
