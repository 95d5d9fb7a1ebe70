"""Turning what happens in a case into records. This runs where the case runs."""

import json
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pytest

from probeaudit.encoders.specs import Encoder
from probeaudit.evaluation.analyses.tasks import Task
from probeaudit.evaluation.provenance import definition_input, method_input
from probeaudit.evaluation.roster import Features
from probeaudit.evaluation.study import Study
from probeaudit.plugin.collection import name_of, parameters
from probeaudit.results.records import FAILED, Axes, Record
from probeaudit.settings import Settings
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.outcomes import NotNeeded, Unavailable, Undefined

# Records travel as JSON in `user_properties`, the one channel that survives pytest-xdist.
PROPERTY = "probeaudit"
GATES = ("leak", "control")


@dataclass
class Notes:
    """What a case's fixtures have learnt."""

    metrics: dict[str, Any] = field(default_factory=dict)
    features: Features | None = None
    study: Study | None = None
    task: Task | None = None


def notes(item: pytest.Item) -> Notes:
    return item.stash.setdefault(_NOTES, Notes())


_NOTES = pytest.StashKey[Notes]()


class Recording:
    """A case marked `records("analysis")` leaves a record, however it ends."""

    def __init__(self, settings: Settings) -> None:
        self._named, self._encoders = settings.named, settings.encoders
        self._method, self._definition = cache(method_input), cache(definition_input)
        self._sent: set[Axes] = set()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        error = call.excinfo.value if call.excinfo else None
        if call.when == "teardown" or (call.when == "setup" and not error):
            return (yield)

        status, reason = self._ending(item, error)
        # Before the report is made: a traceback is slow to draw, and would bury the message.
        if error and not (reason or "").startswith(FAILED):
            _end_with(call, lambda: pytest.skip(f"{status.replace('_', ' ')}: {reason}"))
        elif isinstance(error, ProbeauditError):
            _end_with(call, lambda: pytest.fail(str(error), pytrace=False))
        report = yield
        if not isinstance(error, NotNeeded | pytest.skip.Exception):
            records = [record.to_json() for record in self._records(item, status, reason)]
            report.user_properties.append((PROPERTY, json.dumps(records)))
        return report

    def _ending(self, item: pytest.Item, error: BaseException | None) -> tuple[str, str | None]:
        if not error:
            return "ok", None
        # A gate that could not be evaluated has not been passed. The baseline is a table's cell.
        gate = any(map(item.get_closest_marker, GATES)) and not item.get_closest_marker("probe")
        if isinstance(error, Undefined) and not gate:
            return "undefined", str(error)
        named = parameters(item).get("encoder") in self._named
        missing_default = isinstance(error, Unavailable) and not (gate or named)
        if missing_default or isinstance(error, NotNeeded | pytest.skip.Exception):
            return "not_run", str(error)
        return "not_run", FAILED + (str(error).strip().partition("\n")[0] or repr(error))

    def _records(self, item: pytest.Item, status: str, reason: str | None) -> list[Record]:
        given, noted = parameters(item), notes(item)
        if claim := given.get("claim"):
            inputs = dict(self._method(claim.scenario))
            for claimed in (each for each in self._encoders if each.name == claim.encoder):
                inputs |= self._definition(claimed)
            return [Record(claim.axes, status, reason, inputs=inputs)]
        if not (marker := item.get_closest_marker("records")):
            return []
        names = {axis: name_of(given.get(axis)) for axis in Axes._fields}
        axes = Axes(**names | {"analysis": marker.args[0]} | dict(marker.kwargs))

        inputs = dict(self._method(given["scenario"]))
        metrics = noted.metrics if status == "ok" else {}
        about: list[Record] = []
        if noted.study and metrics:
            inputs |= noted.study.inputs
            about += self._context(axes, noted.study, noted, dict(inputs))
        if isinstance(encoder := given.get("encoder"), Encoder):
            own = self._method(given["scenario"]) | self._definition(encoder)
            own |= noted.features.inputs() if noted.features else {}
            inputs |= own
            place = Axes(axes.scenario, "encoder", encoder.name)
            if noted.features:
                about += [Record(place, metrics=noted.features.description(), inputs=own)]
            else:
                about += [Record(place, status, reason, inputs=own)]
        return [Record(axes, status, reason, metrics, inputs), *about]

    def _context(
        self, axes: Axes, study: Study, noted: Notes, inputs: dict[str, str]
    ) -> Iterator[Record]:
        """What a reader needs beside a record that has a value for each state. Sent once."""
        wanted: dict[Axes, Callable[[], dict[str, Any]]] = {}
        if "ranks" in noted.metrics and noted.task:
            wanted[axes._replace(analysis="answers", encoder=None)] = noted.task.answers.to_metrics
        if wanted or axes.analysis in ("umap", "dataset"):
            wanted[Axes(axes.scenario, "frames")] = study.atlas
        for place in wanted.keys() - self._sent:
            self._sent.add(place)
            yield Record(place, metrics=wanted[place](), inputs=inputs)


def _end_with(call: pytest.CallInfo, ending: Callable[[], object]) -> None:
    call.excinfo = pytest.CallInfo.from_call(ending, call.when).excinfo
