"""Plumbing that every package shares: errors, files, the cache and progress."""
