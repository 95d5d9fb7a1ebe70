"""Pure functions from vectors, labels and a split to metrics."""
