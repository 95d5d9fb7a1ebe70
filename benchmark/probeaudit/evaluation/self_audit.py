"""The benchmark's own folds, put through the public audit."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from probeaudit.evaluation.analyses.answers import Metrics
from probeaudit.evaluation.study import Study
from probeaudit.scenarios.gridworld.states import Rows
from probeaudit.scenarios.splits import Fold

if TYPE_CHECKING:
    from probeaudit.audit import Result


def audit_fold(
    study: Study, fold: Fold, *, fitted: Mapping[str, Rows] | None = None, pixels: bool = False
) -> "Result":
    """Of what `fold` claims, and of the rows that things were `fitted` on.

    Frames are compared by digest, unless the scenario shares them by design. With `pixels` the
    audit gets the frames themselves too, and so also looks for near duplicates.
    """
    from probeaudit.audit import Data, audit

    def data(rows: Rows) -> Data:
        frames, groups = study.frames(rows), {column: rows[column] for column in fold.held_out}
        if not study.scenario.lookalikes:
            groups["image"] = np.array(frames.digests)
        images = frames.unpacked() if pixels else None
        return Data(images=images, keys={"state": rows["state"]}, groups=groups)

    seen = {name: data(rows) for name, rows in (fitted or {}).items() if len(rows)}
    # Both: what may be fitted on must be clean, and so must the rollouts that it came from.
    train = data(np.concatenate([fold.timesteps, fold.train]))
    return audit(train, {"test": data(fold.test)}, fitted=seen)


def leaked(results: Iterable["Result"]) -> dict[str, int]:
    """For each check that looks for a leak, the test rows that it found in all of `results`."""
    found: Counter[str] = Counter()
    for check in (check for result in results for check in result.checks):
        if check.kind == "leak" and check.status != "not_applicable":
            found[check.name] += check.leaked
    return dict(found)


def ceiling(study: Study, rows: Rows) -> Metrics:
    """How far frames with more than one label hold down any probe on `rows`."""
    from probeaudit.audit import Data, audit

    data = Data(keys={"image": np.array(study.frames(rows).digests)}, labels=rows["label"])
    result = audit(data, {"all": data})
    found = result.check("label_conflicts").evidence
    return {
        "n": len(rows),
        "distinct_frames": result.check("distinct_items").evidence["distinct_items"],
        "conflicting_frames": found["conflicting_items"],
        **{name: found[name] for name in ("accuracy_ceiling", "balanced_accuracy_ceiling")},
    }
