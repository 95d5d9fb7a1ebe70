"""Table 1, read from the values that a run uses."""

from collections.abc import Iterable
from typing import Any

from probeaudit.evaluation.analyses import geometry, intervals, probes, projection
from probeaudit.evaluation.study import Study
from probeaudit.scenarios import splits
from probeaudit.support.kernel import PROBE_C


def describe(study: Study) -> dict[str, Any]:
    scenario, umap = study.scenario, projection.UMAP_SETTINGS
    found = {
        "Scenario": scenario.about,
        "Environment": scenario.world.name,
        "Lava": scenario.world.look,
        "Main set": str(scenario.sampling),
        "External set": str(scenario.external or ""),
        "Frame": " x ".join(map(str, study.specimens[0].shape)),
        "Classes": _listed(study.classes),
        **{key: value for split in scenario.splits for key, value in _split(study, split).items()},
        "Probe": f"standardised, RBF SVM, C = {PROBE_C:g}, gamma = scale, balanced classes",
        "Linear probe": f"standardised, ridge, alpha = {probes.RIDGE_ALPHA:g}, balanced classes",
        "Tuned threshold": f"best balanced accuracy over {probes.TUNING_FOLDS} groups of layouts",
        "Intervals": f"{intervals.LEVEL:.0%}, from {intervals.RESAMPLES:,} resamples",
        "Anomaly detector": f"standardised, one-class RBF SVM, nu = {probes.NU:g}",
        "Nearest safe states": geometry.NEIGHBOURS,
        "UMAP": _listed(f"{name} = {value}" for name, value in umap.items()),
        "Original protocol": scenario.external
        and f"{splits.ORIGINAL_TEST_SHARE:.0%} of timesteps tested, stratified, "
        f"seed {splits.STRATIFIED_SEED}",
        "Fine-tuning validation": f"{splits.VALIDATION_SHARE:.0%}, stratified" * scenario.finetunes,
    }
    return {name: value for name, value in found.items() if value not in ("", None)}


def _split(study: Study, split: splits.Holdout | splits.LeaveOut) -> dict[str, Any]:
    if isinstance(split, splits.Holdout):
        return {
            "Withheld layouts (lava column-gap row)": _listed(study.fold("layouts").name.split()),
            "Withheld episodes": f"{split.episode_share:.0%} of those that remain",
            "Split seed": split.seed,
            "Repeat seeds": _listed(split.repeats),
        }
    how = f"{len(list(study.folds(split.name)))} folds by {split.column.replace('_', ' ')}"
    how += ", two at a time" * split.pairs + ", trained on ordinary lava" * split.transfer
    return {f"Test set {split.name}": how}


def _listed(values: Iterable[Any]) -> str:
    return ", ".join(map(str, values))
