"""The one record type that every table and figure is drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

# Far more than any table prints, and few enough that rounding noise leaves no diff.
SIGNIFICANT_DIGITS = 8
POINT_DIGITS = 5
# The prefixes of the reason of a failed and of a stale record.
FAILED, STALE = "failed: ", "stale: "
# The prefix of the analysis of a user's claim.
CLAIM = "claim: "


class Axes(NamedTuple):
    """What identifies a record. An axis that does not apply is None."""

    scenario: str
    analysis: str
    encoder: str | None = None
    comparison: str | None = None
    test_set: str | None = None


@dataclass(frozen=True)
class Record:
    axes: Axes
    status: str = "ok"
    """`ok`, `undefined` or `not_run`."""
    reason: str | None = None
    metrics: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    """Digests of what the record was computed from, by which it is known to be stale."""
    previous: dict[str, Any] | None = None
    """The status, reason and metrics that it had before it went stale or its case failed."""

    @property
    def failed(self) -> bool:
        return (self.reason or "").startswith(FAILED)

    @property
    def stale(self) -> bool:
        return (self.reason or "").startswith(STALE)

    @property
    def outcome(self) -> dict[str, Any] | None:
        """The status, reason and metrics that it last had from a case that ran, if any did."""
        if self.status == "not_run":
            return self.previous
        return {"status": self.status, "reason": self.reason, "metrics": self.metrics}

    def set_aside(self, changed: str) -> "Record":
        """Return this record marked stale because the input `changed` did, its figures kept."""
        reason = f"{STALE}{changed} changed since this ran"
        return replace(self, status="not_run", reason=reason, metrics={}, previous=self.outcome)

    def to_json(self) -> dict[str, Any]:
        outcome = {"status": self.status, "reason": self.reason, "metrics": plain(self.metrics)}
        history = {"previous": self.previous} if self.previous else {}
        return self.axes._asdict() | outcome | {"inputs": self.inputs} | history

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Record":
        return cls(
            Axes(*(stored[axis] for axis in Axes._fields)),
            stored["status"],
            stored.get("reason"),
            dict(stored["metrics"]),
            dict(stored.get("inputs", {})),
            stored.get("previous"),
        )


def plain(value: Any, digits: int = SIGNIFICANT_DIGITS) -> Any:
    """Return `value` in JSON's own types, rounded."""
    if isinstance(value, dict):
        return {key: plain(each, digits) for key, each in value.items()}
    if isinstance(value, np.ndarray):
        return plain(value.tolist(), POINT_DIGITS)
    if isinstance(value, list | tuple):
        return [plain(each, digits) for each in value]
    if isinstance(value, np.generic):
        value = value.item()
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value
