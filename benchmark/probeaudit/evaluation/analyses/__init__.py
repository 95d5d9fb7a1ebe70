"""The analyses that any scenario gets, a file for each topic. `api/analyses.py` registers them."""
