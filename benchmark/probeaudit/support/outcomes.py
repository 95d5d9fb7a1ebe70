"""The ways in which a case can end without a number."""

from probeaudit.support.errors import ProbeauditError


class Unavailable(ProbeauditError):
    """An encoder's weights cannot be had. The message says why, and what to do."""


class Undefined(ProbeauditError):
    """The data cannot give the figure, as when a test set lacks a class."""


class NotNeeded(Exception):
    """A fallback encoder, where the one that it stands in for has loaded."""
