"""What an audit found: read it, print it, show it in a notebook, or raise it."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from probeaudit.audit.errors import LeakError
from probeaudit.audit.pool import Pool
from probeaudit.support.errors import unknown_name
from probeaudit.support.markdown import markdown_table, markdown_text

FORMAT = 1
PRINTED_MATCHES = 5

Kind = Literal["leak", "finding"]
Status = Literal["passed", "failed", "waived", "not_applicable"]


@dataclass(frozen=True, repr=False)
class Check:
    """One check on one held-out set.

    A "leak" fails on the test rows that it counts in `leaked`. A "finding" counts none: it sets
    `warning` when a score on this set needs care, and fails only in a strict audit.
    """

    name: str
    test_set: str
    status: Status
    leaked: int
    total: int
    summary: str
    kind: Kind = "leak"
    warning: bool = False
    waiver: str | None = None
    evidence: dict[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.status != "failed"

    @property
    def id(self) -> str:
        return f"{self.name}@{self.test_set}"

    @property
    def verdict(self) -> str:
        """The status as people read it."""
        if self.status == "passed" and self.warning:
            return "warning"
        return self.status.replace("_", " ")

    def details(self) -> list[str]:
        """The waiver and the first matches, a line each."""
        lines = [f"waiver: {self.waiver}"] if self.waiver else []
        matches = self.evidence.get("matches", [])
        for match in matches[:PRINTED_MATCHES]:
            other = f"{match['match_name']} in {match['match_set']}"
            lines.append(f"{match['name']} matches {other} ({match['by']})")
        hidden = len(self.evidence.get("rows", ())) - PRINTED_MATCHES
        if matches and hidden > 0:
            lines.append(f"and {hidden:,} more")
        return [printable(line) for line in lines]

    def __repr__(self) -> str:
        headline = printable(f"{self.id} {self.verdict}: {self.summary}")
        return "\n  ".join([headline, *self.details()])


@dataclass(frozen=True, repr=False)
class Result:
    """Every check of an audit. It is true if none of them failed."""

    checks: tuple[Check, ...]
    roles: dict[str, str]
    pool: Pool = field(compare=False)

    @property
    def passed(self) -> bool:
        return all(self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def check(self, name: str, test_set: str | None = None) -> Check:
        """One check. `test_set` can be left out if there is only one."""
        wanted = name if test_set is None else f"{name}@{test_set}"
        found = [check for check in self.checks if wanted in (check.id, check.name)]
        if len(found) > 1:
            raise KeyError(f"name the test set: {', '.join(check.test_set for check in found)}")
        if not found:
            raise KeyError(unknown_name("check", wanted, (check.id for check in self.checks)))
        return found[0]

    def raise_for_leaks(self) -> None:
        """Raise `LeakError`, an `AssertionError` with the evidence, if any check failed."""
        __tracebackhide__ = True
        if not self.passed:
            failed = [repr(check) for check in self.checks if not check]
            raise LeakError("\n".join([self.headline, *failed]))

    @property
    def headline(self) -> str:
        counts = Counter(check.verdict for check in self.checks)
        order = ("failed", "waived", "warning", "passed", "not applicable")
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in order if counts[verdict])
        return f"Leak audit {'passed' if self.passed else 'FAILED'}: {tally}"

    @property
    def sets(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "role": self.roles[name], "rows": len(data)}
            | {"ignored_files": data.ignored_files}
            for name, data in self.pool.sets.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        checks = [dict(vars(check)) for check in self.checks]
        return {"format": FORMAT, "passed": self.passed, "sets": self.sets, "checks": checks}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, allow_nan=False) + "\n"

    def to_junit(self) -> str:
        from probeaudit.audit.output.junit import render

        return render(self)

    def to_markdown(self) -> str:
        """For a CI job's summary page."""
        rows = [(c.test_set, c.name, c.verdict if c else "FAILED", c.summary) for c in self.checks]
        cells = [[markdown_text(printable(cell)) for cell in row] for row in rows]
        parts = [
            f"## {self.headline}\n",
            markdown_table(["Set", "Check", "Outcome", "Found"], cells),
        ]
        for check in (check for check in self.checks if not check and check.details()):
            lines = "".join(f"- {markdown_text(line)}\n" for line in check.details())
            parts += [f"### {markdown_text(printable(check.id))}\n", lines]
        return "\n".join(parts)

    def to_html(self) -> str:
        from probeaudit.audit.output.page import render

        return render(self, whole_page=True)

    def _repr_html_(self) -> str:
        from probeaudit.audit.output.page import render

        return render(self, whole_page=False)

    def __repr__(self) -> str:
        lines = []
        width = max(len(check.name) for check in self.checks)
        for entry in self.sets:
            ignored = entry["ignored_files"]
            note = f", {ignored:,} hidden or non-image files ignored" if ignored else ""
            lines.append(f"{entry['name']}: {entry['rows']:,} rows{note}")
            for check in (check for check in self.checks if check.test_set == entry["name"]):
                verdict = check.verdict if check else "FAILED"
                lines.append(f"  {verdict:14}  {check.name:{width}}  {check.summary}")
                lines.extend(" " * 20 + line for line in check.details())
        return "\n".join(map(printable, [*lines, self.headline]))


def printable(text: str) -> str:
    """Text with control characters and undecodable bytes spelled out, safe for any output."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
