"""Which encoders run, and their vectors for a study's rows."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np

from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.encoders.embedder import Embedder
from probeaudit.encoders.finetuning import FinetunedModel
from probeaudit.encoders.hardware import Hardware
from probeaudit.encoders.models import Model, describe, model_for
from probeaudit.encoders.recipe import Examples, Recipe
from probeaudit.encoders.specs import Encoder
from probeaudit.evaluation.analyses import scoring
from probeaudit.evaluation.analyses.answers import Metrics
from probeaudit.evaluation.analyses.probes import Probe, out_of_fold
from probeaudit.evaluation.analyses.samples import Sample
from probeaudit.evaluation.analyses.tasks import Task
from probeaudit.evaluation.provenance import vector_inputs
from probeaudit.evaluation.study import Study
from probeaudit.scenarios.gridworld.states import Rows, counted_states
from probeaudit.support.cache import Arrays
from probeaudit.support.digests import code_digest, versions
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.outcomes import NotNeeded, Unavailable

T = TypeVar("T")


class Features:
    """One encoder on one study. Only the frames that are asked for are embedded."""

    def __init__(
        self, study: Study, encoder: Encoder, embedder: Embedder, threads: int | None
    ) -> None:
        self._study, self.encoder, self.embedder, self._threads = study, encoder, embedder, threads
        self.details = embedder.details
        self.lost: Unavailable | None = None
        tuned_on = study.finetuning_rows(encoder.finetuning) if encoder.finetuning else ()
        self._seen = [state for rows in tuned_on for state in rows["state"]]

    def __call__(self, rows: Rows) -> Sample:
        distinct, counts = counted_states(rows)
        try:
            vectors = self.embedder(self._study.frames(distinct))
        except Unavailable as reason:  # the cached vectors were not enough
            self.lost = reason
            raise
        return Sample(distinct["state"], distinct["label"], vectors, counts, self.seen(distinct))

    def seen(self, states: Rows) -> np.ndarray:
        return np.isin(states["state"], self._seen)

    def scores(self, probe: Probe, task: Task) -> np.ndarray:
        """Kept under the vectors and folds themselves, so scenarios that share a fit share it."""
        vectors = self(task.states).vectors
        data = vectors, task.truth, task.states["layout"], [part[1:] for part in task.parts]
        code = (
            code_digest("evaluation/analyses/probes.py", "support/kernel.py"),
            versions("scikit-learn", "numpy"),
        )

        def fit() -> Arrays:
            return {"scores": out_of_fold(probe, task, vectors, self._threads)}

        return self._study.cache.arrays("scores", (probe, data, code), fit)["scores"]

    def score(self, probe: Probe, task: Task) -> Metrics:
        return scoring.score(task, self.scores(probe, task), self.seen(task.states))

    def spread(self, probe: Probe, task: Task) -> Metrics:
        return scoring.spread(task, self.scores(probe, task), self.seen(task.states))

    def assert_unseen(self, metrics: Metrics) -> None:
        """So that no selection of cases is green over a leak, with or without the gate."""
        if (leaked := metrics["leaked_rows"]) and self.encoder.finetuning != "contaminated":
            raise AssertionError(f"{leaked} of {metrics['n']} test rows were seen in training")
        if (shared := metrics["shared_frames"]) and not self._study.scenario.lookalikes:
            raise AssertionError(f"{shared} of {metrics['n']} test rows show a training frame")

    def description(self) -> dict[str, Any]:
        return describe(self.encoder, self.embedder.model, self.details)

    def inputs(self) -> dict[str, str]:
        """Digests that change when this encoder's vectors would."""
        scenario, model = self._study.scenario.name, self.embedder.model
        return vector_inputs(scenario, self.encoder, model, self.description())


class Roster:
    def __init__(
        self, hardware: Hardware, recipes: dict[str, Recipe], selected: Collection[str]
    ) -> None:
        """`selected` names the encoders with a case in this run: only they can displace another."""
        self._hardware, self._recipes, self._selected = hardware, recipes, selected
        self._settled: dict[tuple[str, str], Features | ProbeauditError] = {}
        self._embedders: dict[Any, Embedder | ProbeauditError] = {}

    def features(self, study: Study, encoder: Encoder) -> Features:
        for name in encoder.stands_in_for:
            if name in self._selected and isinstance(self._settle(study, BUILT_IN[name]), Features):
                raise NotNeeded(f"a fallback that is not needed, since {name} loads")
        settled = self._settle(study, encoder)
        if isinstance(settled, ProbeauditError):
            raise settled.with_traceback(None)
        return settled

    def _settle(self, study: Study, encoder: Encoder) -> Features | ProbeauditError:
        def features() -> Features | ProbeauditError:
            embedder = self._embedder(study, encoder)
            if isinstance(embedder, ProbeauditError):
                return embedder
            return Features(study, encoder, embedder, self._hardware.threads)

        settled = _once(self._settled, (study.scenario.name, encoder.name), features)
        return (isinstance(settled, Features) and settled.lost) or settled

    def _embedder(self, study: Study, encoder: Encoder) -> Embedder | ProbeauditError:
        """Scenarios share one, unless its model depends on their frames."""

        def make() -> Embedder:
            model = self._model(study, encoder)
            return Embedder(encoder.name, model, study.cache, self._unload_all)

        tried_on = tuple(study.specimens.digests) if encoder.kind == "callable" else ()
        key = encoder.name, tried_on, encoder.finetuning and study.scenario.name
        return _once(self._embedders, key, make)

    def _unload_all(self) -> None:
        """Cases run in order of encoder, so one model in memory at a time is enough."""
        for embedder in self._embedders.values():
            if isinstance(embedder, Embedder):
                embedder.unload()

    def _model(self, study: Study, encoder: Encoder) -> Model:
        arguments = encoder, study.specimens, study.cache, self._hardware
        if not encoder.finetuning:
            return model_for(*arguments)
        train, validation = (
            Examples(study.frames(rows), study.scenario.labelling.codes(rows["label"]))
            for rows in study.finetuning_rows(encoder.finetuning)
        )
        return FinetunedModel(*arguments, self._recipes[encoder.finetuning], (train, validation))


def _once(
    made: dict[Any, T | ProbeauditError], key: Any, make: Callable[[], T | ProbeauditError]
) -> T | ProbeauditError:
    if key not in made:
        try:
            made[key] = make()
        except ProbeauditError as reason:  # kept, so that no later case tries again
            made[key] = reason
    return made[key]
