"""A whole run: its settings, the analyses that there are, and `evaluate`."""
