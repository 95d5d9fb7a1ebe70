"""The search for exact, near and edited copies."""
