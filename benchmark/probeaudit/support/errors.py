"""Errors whose message is all that a user needs to see."""

from collections.abc import Iterable
from difflib import get_close_matches

LISTED = 30


class ProbeauditError(Exception):
    """A fault in the input or the set-up. The command line prints it and exits with 2."""


class InputError(ProbeauditError, ValueError):
    """The data cannot be audited. This is neither a pass nor a leak."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """Return a message that rejects `name`, and suggests the nearest valid name or lists them."""
    names = list(valid)
    nearest = get_close_matches(name, names, n=1, cutoff=0.6 if len(names) <= LISTED else 0)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return f"unknown {kind} {name!r}. {hint}"
