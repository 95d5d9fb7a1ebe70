"""Metrics, ceilings and intervals. They need only what records keep, and no vectors."""
