"""`Results`: the records of one or more runs, and the results.json that stores them."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probeaudit.results import views
from probeaudit.results.merging import ANSWER_COLUMNS, merge
from probeaudit.results.migration import REVISION, migrated
from probeaudit.results.records import Axes, Record
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.files import replacing

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
FILE_NAME = "results.json"
SIZE_LIMIT = 256 * 2**20


def load(path: str | os.PathLike[str]) -> "Results":
    """Read the results in a results.json, or in the folder that holds one."""
    path = Path(path).expanduser()
    return Results.read(path / FILE_NAME if path.is_dir() else path)


@dataclass(frozen=True, repr=False)
class Results:
    """Records by their axes. `to_frame()` gives them as a table."""

    records: dict[Axes, Record] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    """The latest digest of everything that a record can depend on."""
    provenance: dict[str, Any] = field(default_factory=dict)

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each record: its five axes, `status`, `reason` and scalar metrics."""
        return views.to_frame(self.records.values())

    def __repr__(self) -> str:
        return views.as_text(self.records)

    def _repr_html_(self) -> str:
        return views.as_html(self.records)

    def merged(
        self, records: Iterable[Record], inputs: Mapping[str, str], provenance: dict[str, Any]
    ) -> "Results":
        """Return these results after a run that gave `records` and saw `inputs`."""
        return Results(*merge(self.records, self.inputs, records, inputs), provenance)

    @cached_property
    def by_scenario(self) -> dict[str, list[Record]]:
        found: dict[str, list[Record]] = {}
        for axes, record in self.records.items():
            found.setdefault(axes.scenario, []).append(record)
        return found

    def select(self, scenario: str, *analyses: str) -> list[Record]:
        return [r for r in self.by_scenario.get(scenario, []) if r.axes.analysis in analyses]

    @classmethod
    def read(cls, path: Path) -> "Results":
        """Read a results.json of this or an earlier release."""
        try:
            if path.stat().st_size > SIZE_LIMIT:
                raise ValueError(f"it is over {SIZE_LIMIT // 2**20} MB")
            return cls._from_json(path, path.read_bytes())
        except OSError as error:
            raise ProbeauditError(f"cannot read {path}: {error.strerror}") from error
        except ValueError as error:
            raise ProbeauditError(
                f"{path} is damaged, or is not probeaudit's ({error}). Restore it or move it away."
            ) from error

    @classmethod
    def _from_json(cls, path: Path, data: bytes) -> "Results":
        from pydantic_core import from_json

        from probeaudit.results.schema import validated

        parsed = from_json(data.decode(json.detect_encoding(data)))
        for key, known in (("format", FORMAT), ("revision", REVISION)):
            if isinstance(parsed, dict) and type(found := parsed.get(key)) is int and found > known:
                raise ProbeauditError(
                    f"{path} has {key} {found}, and this release reads {key} {known}. "
                    "Upgrade probeaudit."
                )
        stored = validated(parsed)
        records = [Record.from_json(record) for record in stored["records"]]
        inputs, provenance = stored.get("inputs", {}), stored.get("provenance", {})
        if "revision" not in stored:
            records, inputs = migrated(records, inputs, provenance)
        by_axes = {record.axes: record for record in records}
        for record in records:
            _check_answers(record, by_axes)
        return cls(by_axes, inputs, provenance)

    def write(self, path: Path) -> None:
        """Write results.json with a record a line, so that a diff shows which ones changed."""
        head = {"format": FORMAT, "revision": REVISION}
        opening = json.dumps(
            head | {"provenance": self.provenance, "inputs": self.inputs}, indent=1
        )
        lines = [json.dumps(r.to_json(), allow_nan=False) for r in self.records.values()]
        parts = opening.removesuffix("\n}"), ',\n "records": [\n', ",\n".join(lines), "\n]}\n"
        with replacing(path) as file:
            file.write("".join(parts).encode())


def _check_answers(record: Record, records: Mapping[Axes, Record]) -> None:
    """Raise if a probe has not one rank for each test row, as after an edit or a git merge."""
    if "ranks" not in record.metrics:
        return
    answers = records.get(record.axes._replace(analysis="answers", encoder=None))
    if answers and answers.metrics:
        texts = record.metrics["ranks"], *(answers.metrics.get(name) for name in ANSWER_COLUMNS)
        if None in texts or len({str(text).count(" ") for text in texts}) > 1:
            raise ValueError(f"{' '.join(filter(None, record.axes))} does not fit its answers")
