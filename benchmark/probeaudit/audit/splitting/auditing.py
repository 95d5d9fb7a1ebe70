"""Auditing the sets of a split that is being made."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from probeaudit.audit.check import Check
from probeaudit.audit.result import Result
from probeaudit.audit.suite import Suite
from probeaudit.data.dataset import Data

# An audit can find a copy that the search of the whole data missed. It is linked, and we try again.
MAX_ROUNDS = 20


class Match(NamedTuple):
    """A held-out row that leaks, and the row that it leaks from. Rows count within their sets."""

    set: str
    row: int
    source_set: str
    source_row: int


def audit_sets(sets: Mapping[str, Data], **options: Any) -> Result:
    return Suite(sets, **options).run_all()


def failed_leak_checks(result: Result) -> list[Check]:
    return [check for check in result.checks if check.kind == "leak" and not check]


def matches(check: Check) -> Iterator[Match]:
    """Yield the matches that a check names. A long list of them is cut short."""
    for match in check.evidence["matches"]:
        yield Match(check.test_set, match["row"], match["match_set"], match["match_row"])
