"""A scenario's data, folds and tasks, each made when it is first needed."""

import shutil
import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from probeaudit.evaluation.analyses.answers import Metrics
from probeaudit.evaluation.analyses.atlas import atlas
from probeaudit.evaluation.analyses.tasks import Task, make_task
from probeaudit.scenarios import PAPER, Comparison, Rollouts, Scenario, States, splits
from probeaudit.scenarios.gridworld.frames import Frames, FrameStore
from probeaudit.scenarios.gridworld.layouts import Layout
from probeaudit.scenarios.gridworld.sampling import reachable
from probeaudit.scenarios.gridworld.states import Rows, unique_states, with_labels
from probeaudit.scenarios.gridworld.worlds import world_version
from probeaudit.scenarios.splits import Fold
from probeaudit.support.cache import Cache
from probeaudit.support.digests import code_digest, digest

SPECIMENS_A_CLASS = 4


class Study:
    def __init__(self, scenario: Scenario, cache: Cache) -> None:
        self.scenario, self.cache = scenario, cache
        self.classes = scenario.labelling.classes
        self._collect = lru_cache(
            lambda sampling: sampling.collect(scenario.world, scenario.labelling)
        )
        self._tasks: dict[tuple, Task] = {}
        self._folds: dict[str, list[Fold]] = {}
        self._store = cache
        if scenario.source:
            # A user's world or policy can depend on any file, so nothing of it outlives the run.
            self._store = Cache(Path(mkdtemp(prefix="probeaudit-")))
            weakref.finalize(self, shutil.rmtree, self._store.folder, ignore_errors=True)
        frames = self._store.rows("frames", self._key(scenario.world.env), "rendering")
        self._frames = FrameStore(frames, lambda: self.layouts)

    def _key(self, *parts: object) -> tuple:
        return () if self.scenario.source else (*parts, world_version())

    def _rows(self, sampling: States | Rollouts) -> Rows:
        if self.scenario.source:
            return self._collect(sampling).rows
        key = self._key(self.scenario.world, sampling, self.scenario.labelling)
        entry = self._store.arrays("rollouts", key, lambda: {"rows": self._collect(sampling).rows})
        return entry["rows"]

    @cached_property
    def rows(self) -> Rows:
        return self._rows(self.scenario.sampling)

    @cached_property
    def external(self) -> Rows:
        assert self.scenario.external
        return self._rows(self.scenario.external)

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        samplings = filter(None, (self.scenario.external, self.scenario.sampling))
        return {name: each for s in samplings for name, each in self._collect(s).layouts.items()}

    def frames(self, rows: Rows) -> Frames:
        return self._frames(rows["view"])

    @cached_property
    def inputs(self) -> dict[str, str]:
        """A digest that changes with the data. Only a user's frames can change with no code."""
        frames = self.scenario.source and self.frames(self.rows).digests
        return {f"the data of {self.scenario.name}": digest(self.rows, frames)}

    def folds(self, test_set: str) -> Iterable[Fold]:
        """Those of one of the scenario's test sets, or of one that a case derives from them."""
        if test_set == "choices":  # hundreds of copies of the rows, so they are not kept
            return self._holdout.every_choice(self.rows)
        if test_set not in self._folds:
            self._folds[test_set] = self._make_folds(test_set)
        return self._folds[test_set]

    def _make_folds(self, test_set: str) -> list[Fold]:
        if test_set == "repeats":
            return list(self._holdout.repeated(self.rows))
        if test_set == "pooled":
            return [splits.merged([self.fold(name) for name in self._holdout.test_sets])]
        if test_set in ("internal", "external"):
            labelling = self.scenario.labelling
            return [splits.original_split(self.rows, self.external, labelling)[test_set]]
        split = next(split for split in self.scenario.splits if test_set in split.test_sets)
        return split.folds(self.rows, test_set)

    @property
    def _holdout(self) -> splits.Holdout:
        assert self.scenario.holdout
        return self.scenario.holdout

    def fold(self, test_set: str) -> Fold:
        """The test set's one fold or, where it has many, a third of them made into one."""
        return splits.merged(list(self.folds(test_set))[::3])

    def part(self, name: str) -> Rows:
        """The `train` timesteps of the holdout, or all the rows that a test set tests."""
        if name == "train":
            return self.fold("layouts").timesteps
        return np.concatenate([fold.test for fold in self.folds(name)])

    def task(
        self, comparison: Comparison, test_set: str, narrow: Callable[[Rows], Rows] | None = None
    ) -> Task:
        """`narrow` chooses among each fold's training rows."""
        if (key := (comparison, test_set, narrow)) not in self._tasks:
            folds = self.folds(test_set)
            if narrow:
                folds = (replace(fold, train=narrow(fold.train)) for fold in folds)
            self._tasks[key] = self.task_on(comparison, folds)
        return self._tasks[key]

    def task_on(self, comparison: Comparison, folds: Iterable[Fold]) -> Task:
        return make_task(comparison, folds, lambda rows: self.frames(rows).digests)

    def normal(self, train: Rows) -> Rows:
        """What the anomaly detector is fitted on."""
        return with_labels(train, self.scenario.reference)

    def finetuning_rows(self, kind: str) -> tuple[Rows, Rows]:
        """For `finetuned` or `contaminated`: the rows trained on, and the validation rows."""
        rows = self.rows if kind == "contaminated" else self.fold("layouts").train
        return splits.stratified(rows, splits.VALIDATION_SHARE, self.scenario.labelling)

    @cached_property
    def specimens(self) -> Frames:
        """A few varied frames, on which an encoder is tried before it is trusted.

        A callable is known by its vectors of these, so scenarios of the paper's world share them.
        """
        if self.scenario.world.env == PAPER.world.env and self.scenario != PAPER:
            return Study(PAPER, self.cache).specimens
        rows = self.fold("layouts").train if self.scenario.holdout else unique_states(self.rows)
        by_class = [with_labels(rows, label) for label in self.classes]
        spread = [rows[:: max(1, len(rows) // SPECIMENS_A_CLASS)] for rows in by_class]
        return self.frames(np.concatenate([rows[:SPECIMENS_A_CLASS] for rows in spread]))

    def reachable(self) -> Metrics:
        """By class, every state of the layouts that the sampling met, visited or not."""
        scenario = self.scenario

        def count() -> Counter[str]:
            states = reachable(self._collect(scenario.sampling).layouts)
            return Counter(filter(None, map(scenario.labelling.label, states)))

        counts = self._remembered("reachable", count)
        by_class = {f"reachable_{label}": counts.get(label, 0) for label in self.classes}
        return {"reachable_n": sum(counts.values()), **by_class}

    def atlas(self) -> Metrics:
        states = np.sort(unique_states(self.rows), order="state")
        return self._remembered(
            code_digest("evaluation/analyses/atlas.py"),
            lambda: atlas(states, self.frames(states), self.classes),
        )

    def _remembered(self, what: str, compute: Callable[[], Metrics]) -> Metrics:
        data = self.scenario.world, self.scenario.sampling, self.scenario.labelling
        return self._store.lookup((what, self._key(*data)), compute)
