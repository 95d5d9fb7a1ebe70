"""The errors of a failed audit and of a split that cannot be made."""

from probeaudit.support.errors import ProbeauditError


class LeakError(AssertionError):
    """A check failed. The message holds its evidence."""


class NoCleanSplitError(ProbeauditError):
    """Every useful split of the data leaks. The message says what links the rows."""
