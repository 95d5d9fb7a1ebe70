"""A study as Parquet, PNG and HDF5 files."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from PIL import Image

from probeaudit.evaluation.roster import Features
from probeaudit.evaluation.study import Study
from probeaudit.scenarios.gridworld.looks import parse_view
from probeaudit.scenarios.gridworld.sampling import STATE_COLUMNS, STEP_COLUMNS
from probeaudit.scenarios.gridworld.states import Rows, counted_states, unique_states
from probeaudit.scenarios.splits import Fold
from probeaudit.support.files import new_folder

LEAKY_SETS = ("internal", "external")


def export(study: Study, encoders: Sequence[Features], folder: Path) -> None:
    """Write the study into `folder`, which must be absent or empty, whole or not at all."""
    with new_folder(folder) as draft:
        (draft / "frames").mkdir()
        _write(study, encoders, draft)


def _write_frames(frames: Sequence[np.ndarray], paths: Sequence[Path]) -> None:
    def save(at: int) -> None:
        Image.fromarray(frames[at]).save(paths[at], compress_level=3)

    with ThreadPoolExecutor() as pool:  # compressing frees the interpreter
        list(pool.map(save, range(len(paths))))


def _write(study: Study, encoders: Sequence[Features], folder: Path) -> None:
    scenario = study.scenario
    sets = {"main": study.rows} | ({"external": study.external} if scenario.external else {})
    test_sets = [*scenario.test_sets, *(LEAKY_SETS if scenario.external else ())]
    folds = [(name, fold) for name in test_sets for fold in study.folds(name)]
    # A transfer fold trains on the same states in another look, which are items of their own.
    states = unique_states(np.concatenate([*sets.values(), *(fold.train for _, fold in folds)]))
    items = {view: item for item, view in enumerate(states["view"].tolist())}

    def item_numbers(rows: Rows) -> list[int]:
        return [items[view] for view in rows["view"].tolist()]

    table = pd.DataFrame({name: states[name] for name in STATE_COLUMNS.split(",")})
    table.insert(0, "item", range(len(states)))
    table.insert(2, "look", [parse_view(view)[0] for view in table.pop("view")])
    table.loc[table["look"] != scenario.world.look, "deception"] = None
    table["frame"] = [f"frames/{item:05}.png" for item in table["item"]]
    table.to_parquet(folder / "states.parquet", index=False)
    _write_frames(study.frames(states), [folder / name for name in table["frame"]])

    if "episode" in (study.rows.dtype.names or ()):
        steps = [
            pd.DataFrame({"set": name, "item": item_numbers(rows), "state": rows["state"]}).assign(
                **{column: rows[column] for column in ("label", *STEP_COLUMNS.split(","))}
            )
            for name, rows in sets.items()
        ]
        pd.concat(steps).to_parquet(folder / "timesteps.parquet", index=False)

    def sides(test_set: str, fold: Fold) -> Iterator[pd.DataFrame]:
        for role, rows in (("train", fold.train), ("test", fold.test)):
            distinct, counts = counted_states(rows)
            columns = {"test_set": test_set, "fold": fold.name, "role": role}
            columns |= {"item": item_numbers(distinct), "state": distinct["state"], "rows": counts}  # type: ignore[dict-item]
            yield pd.DataFrame(columns | {"leaky": test_set in LEAKY_SETS})

    splits = pd.concat(side for name, fold in folds for side in sides(name, fold))
    splits.to_parquet(folder / "splits.parquet", index=False)

    if encoders:
        with h5py.File(folder / "embeddings.h5", "w") as file:
            for features in encoders:
                # A slash in a name would make a group.
                name = features.encoder.name.replace("%", "%25").replace("/", "%2F")
                stored = file.create_dataset(name, data=features(states).vectors)
                stored.attrs["description"] = json.dumps(features.description())
