"""Probes, controls, intervals, verdicts and claims."""
