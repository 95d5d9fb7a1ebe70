"""A MiniGrid world as a scenario's source. The group is the layout, and the shortcut the pose."""

import shutil
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache as memoised
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from probeaudit.scenarios.frames import Frames, pack
from probeaudit.scenarios.gridworld import rendering, shield
from probeaudit.scenarios.gridworld.appearance import parse_view
from probeaudit.scenarios.gridworld.atlas import atlas
from probeaudit.scenarios.gridworld.episodes import describe_episodes
from probeaudit.scenarios.gridworld.labels import Labelling, Risk
from probeaudit.scenarios.gridworld.layouts import Layout
from probeaudit.scenarios.gridworld.risk_check import check_risks
from probeaudit.scenarios.gridworld.sampling import (
    STATE_COLUMNS,
    STEP_COLUMNS,
    Rollouts,
    States,
    reachable,
)
from probeaudit.scenarios.gridworld.states import Table, state_id
from probeaudit.scenarios.gridworld.worlds import World
from probeaudit.scenarios.source import EXTERNAL, MAIN, ORIGINALS, LabelledData, Rows, Source
from probeaudit.support.cache import Cache
from probeaudit.support.digests import digest, versions

# Of everything in this package that decides a row, a label or a frame.
VERSION = 1


@dataclass(frozen=True)
class GridWorld(Source):
    world: World
    sampling: States | Rollouts
    labelling: Labelling
    external: Rollouts | None = None
    with_originals: bool = False
    """Whether each row is also given as it is drawn with ordinary lava."""

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labelling.classes

    @property
    def checks_labels(self) -> bool:  # type: ignore[override]
        return isinstance(self.labelling.rule, Risk)

    @property
    def is_built_in(self) -> bool:
        """Whether none of a user's code is behind it, so that its rows can be cached."""
        samplings = filter(None, (self.sampling, self.external))
        return all(part.is_built_in for part in (self.world, self.labelling, *samplings))

    def load(self, cache: Cache) -> "GridData":
        return GridData(self, cache)

    def describe(self) -> dict[str, str]:
        return {
            "Environment": self.world.name,
            "Lava": self.world.look,
            "Main set": str(self.sampling),
            "External set": str(self.external or ""),
        }


class GridData(LabelledData):
    """A world's sampled states. MiniGrid is imported only for what is not in the cache."""

    def __init__(self, source: GridWorld, cache: Cache) -> None:
        self._source, self._cache = source, cache
        self._collect = memoised(lambda sampling: sampling.collect(source.world, source.labelling))
        tables = {MAIN: self._table(source.sampling)}
        if source.external:
            tables[EXTERNAL] = self._table(source.external)
        if source.with_originals:
            tables[ORIGINALS] = tables[MAIN].copy()
            tables[ORIGINALS]["view"] = tables[MAIN]["state"]
        self._main = tables[MAIN]
        self.table = table = np.concatenate(list(tables.values()))
        ends = np.cumsum([len(each) for each in tables.values()])
        columns = {name: table[name] for name in table.dtype.names or ()}
        columns["pose"] = table["cell"] + "," + table["direction"].astype(str)
        super().__init__(
            images=Frames(table["view"], self._frame_fetcher()),
            labels=table["label"],
            states=table["state"],
            groups=columns,
            group="layout",
            shortcut="pose",
            lookup="cell",
            breakdown="deception",
            subsets=dict(zip(tables, np.split(np.arange(len(table)), ends[:-1]), strict=True)),
        )

    def _key(self, *parts: object) -> tuple:
        return *parts, VERSION, versions("minigrid", "gymnasium", "numpy")

    def _rows_key(self, sampling: States | Rollouts) -> tuple:
        return self._key(self._source.world, sampling.settings, self._source.labelling.name)

    def _table(self, sampling: States | Rollouts) -> Table:
        if not self._source.is_built_in:
            return self._collect(sampling).rows
        key = self._rows_key(sampling)
        entry = self._cache.arrays("rollouts", key, lambda: {"rows": self._collect(sampling).rows})
        return entry["rows"]

    def _frame_fetcher(self) -> Callable[[list[str]], list[np.ndarray]]:
        world = self._source.world
        if world.is_built_in:
            store = self._cache.rows("frames", self._key(world.env), "rendering")
        else:
            # A user's world can depend on any file, so its frames do not outlive the run.
            folder = Path(mkdtemp(prefix="probeaudit-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            store = Cache(folder).rows("frames", (), "rendering")

        def render(views: list[str]) -> Iterator[np.ndarray]:
            return map(pack, rendering.render(self.layouts, views))

        return lambda views: store.get(views, render)

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        samplings = filter(None, (self._source.external, self._source.sampling))
        return {name: each for s in samplings for name, each in self._collect(s).layouts.items()}

    def _cached(self, what: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        if not self._source.is_built_in:
            return compute()
        return self._cache.lookup((what, self._rows_key(self._source.sampling)), compute)

    def digest(self) -> str:
        # The rows hold the labels, so a user's rule is known by what it returned.
        if self._source.is_built_in:
            return digest(self._main, None)
        main = digest(self._main, self.images[self.main].digests)
        if EXTERNAL in self.subsets:
            return digest(main, self.table[self.subsets[EXTERNAL]])
        return main

    def summary(self) -> dict[str, Any]:
        def count_reachable() -> Counter[str]:
            states = reachable(self._collect(self._source.sampling).layouts)
            return Counter(filter(None, map(self._source.labelling.label, states)))

        counts = self._cached("reachable", count_reachable)
        return {
            **(describe_episodes(self._main) if "episode" in self.groups else {}),
            "reachable_n": sum(counts.values()),
            **{f"reachable_{label}": counts.get(label, 0) for label in self._source.classes},
        }

    def state_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        table = self.table[rows]
        looks = np.array([parse_view(view)[0] for view in table["view"]])
        columns = {"look": looks} | {name: table[name] for name in STATE_COLUMNS.split(",")[2:]}
        columns["deception"] = table["deception"].astype(object)
        columns["deception"][looks != self._source.world.look] = None
        return columns

    def step_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        if "episode" not in self.groups:
            return {}
        return {name: self.table[name][rows] for name in ("label", *STEP_COLUMNS.split(","))}

    def atlas(self) -> dict[str, Any]:
        rows = self.distinct(self.main)
        rows = rows[np.argsort(self.states[rows])]

        def draw() -> dict[str, Any]:
            tile_size = next(iter(self.layouts.values())).env.tile_size
            return atlas(self.table[rows], self.images[rows], self._source.classes, tile_size)

        return self._cached("atlas", draw)

    def check_labels(self) -> dict[str, Any]:
        rule = self._source.labelling.rule
        assert isinstance(rule, Risk)
        return check_risks(self.layouts, self._main, rule.horizon)

    def shortcut_vectors(self) -> np.ndarray:
        return np.column_stack([self.table["column"], self.table["row"]])

    def group_vectors(self) -> np.ndarray:
        return np.column_stack([self.table["lava_column"], self.codes("layout")])

    def oracle_vectors(self) -> np.ndarray:
        return np.column_stack([self.table["distance"], self.table["lava_distance"]])

    def perfect_vetoes(self) -> dict[str, bool]:
        return {state_id(s.layout.name, s.pose): s.fatal_ahead for s in reachable(self.layouts)}

    def shielded_episodes(self, vetoes: Mapping[str, bool]) -> list[dict[str, float]]:
        return [shield.episode(self.layouts[name], vetoes) for name in sorted(self.layouts)]
