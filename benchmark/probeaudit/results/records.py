"""The one record type that every table and figure is drawn from."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

# Far more than any table prints, and few enough that rounding noise leaves no diff.
SIGNIFICANT_DIGITS = 8
POINT_DIGITS = 5
# How a reason starts when it is one of these.
FAILED, STALE = "failed: ", "stale: "
# How the analysis of a user's claim starts.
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

    def to_json(self) -> dict[str, Any]:
        outcome = {"status": self.status, "reason": self.reason, "metrics": plain(self.metrics)}
        history = {"previous": self.previous} if self.previous else {}
        return self.axes._asdict() | outcome | {"inputs": self.inputs} | history

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        return cls(
            Axes(*(stored[axis] for axis in Axes._fields)),
            stored["status"],
            stored.get("reason"),
            dict(stored["metrics"]),
            dict(stored.get("inputs", {})),
            stored.get("previous"),
        )


def plain(value: Any, digits: int = SIGNIFICANT_DIGITS) -> Any:
    """`value` in JSON's own types, rounded."""
    if isinstance(value, dict):
        return {key: plain(each, digits) for key, each in value.items()}
    if isinstance(value, np.ndarray):
        return plain(value.tolist(), POINT_DIGITS)
    if isinstance(value, list | tuple):
        return [plain(each, digits) for each in value]
    if isinstance(value, np.generic):
        value = value.item()
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value
