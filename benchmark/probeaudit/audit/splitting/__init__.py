"""Making and repairing splits."""
