"""Telling the small, audit-only installation from the full one."""

from importlib.util import find_spec

from probeaudit.support.errors import ProbeauditError


def require_benchmark(what: str) -> None:
    """Raise, saying what to install, if the benchmark's libraries are missing."""
    if not all(map(find_spec, ("torch", "minigrid"))):
        raise ProbeauditError(
            f"{what} needs the benchmark, and probeaudit-audit holds only the audit. Run "
            "`pip uninstall probeaudit-audit`, then install probeaudit itself: its wheel, or its "
            "git URL without #subdirectory="
        )
