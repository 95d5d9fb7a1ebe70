"""One held-out set under audit, and the three kinds of verdict that a check can give on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from probeaudit.audit.check import Check, Kind, Status
from probeaudit.audit.pool import Matches, Pool

NAMED_MATCHES = 10_000


@dataclass(frozen=True)
class Subject:
    """A held-out set, with the sets that it is compared with.

    `training` names the sets that a model is trained on: for a fold, all the other folds.
    `against` names those that must not leak into it: `training`, and for a test validation too.
    """

    pool: Pool
    name: str
    training: tuple[str, ...]
    against: tuple[str, ...]
    tolerance: float
    strict: bool

    @property
    def total(self) -> int:
        return len(self.pool.sets[self.name])

    @property
    def sources(self) -> str:
        return " or ".join(self.against)

    @property
    def training_name(self) -> str:
        return " and ".join(self.training)

    def leak(
        self,
        check: str,
        matches: Matches,
        what: str,
        cause: Callable[[int, int], str] | None = None,
        **evidence: Any,
    ) -> Check:
        """`what` ends "3 of 9 rows ...". `cause` words the match of a row and its partner."""
        leaked = int(matches.found.sum())
        summary = f"{leaked:,} of {self.total:,} rows {what}"
        failed = leaked / self.total > self.tolerance
        if leaked and not failed:
            summary += f", within the tolerance of {self.tolerance * 100:g}%"
        return Check(
            check,
            self.name,
            "failed" if failed else "passed",
            leaked,
            self.total,
            summary,
            warning=bool(leaked) and not failed,
            evidence=evidence | self.listing(matches, cause),
        )

    def finding(self, check: str, summary: str, *, warning: bool, **evidence: Any) -> Check:
        status: Status = "failed" if warning and self.strict else "passed"
        return Check(
            check, self.name, status, 0, self.total, summary, "finding", warning, None, evidence
        )

    def not_applicable(self, check: str, reason: str, *, finding: bool = False) -> Check:
        kind: Kind = "finding" if finding else "leak"
        return Check(check, self.name, "not_applicable", 0, self.total, reason, kind)

    def listing(
        self, matches: Matches, cause: Callable[[int, int], str] | None = None
    ) -> dict[str, Any]:
        """Every matched row's position, and for the first of them what each one matches."""
        positions = np.flatnonzero(matches.found).tolist()
        named = []
        for position in positions[:NAMED_MATCHES]:
            row, partner = int(matches.rows[position]), int(matches.partners[position])
            home, partner_position = self.pool.home(partner)
            named.append(
                {
                    "row": position,
                    "name": self.pool.sets[self.name].row_name(position),
                    "match_set": home,
                    "match_row": partner_position,
                    "match_name": self.pool.sets[home].row_name(partner_position),
                    "by": cause(row, partner) if cause else matches.causes[position],
                }
            )
        return {"rows": positions, "matches": named}
