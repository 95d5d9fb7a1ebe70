"""The engine: probes, controls, intervals, verdicts and claims. It returns records."""
