"""What did not run, or is no longer current, and why."""

from probeaudit.results.results import Results


def notices(results: Results) -> dict[str, list[str]]:
    """Return, for each reason not to run, the encoders or analyses that it applies to."""
    found: dict[str, dict[str, None]] = {}
    for axes, record in results.records.items():
        if record.status == "not_run":
            found.setdefault(str(record.reason), {})[axes.encoder or axes.analysis] = None
    return {reason: list(names) for reason, names in found.items()}
