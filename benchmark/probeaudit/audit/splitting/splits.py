"""Make a split that does not leak, or repair one. Either way the result is audited again."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.audit.check import Check
from probeaudit.audit.errors import NoCleanSplitError
from probeaudit.audit.matching.clusters import Links, components, explain, find_ties
from probeaudit.audit.pool import Pool
from probeaudit.audit.result import Result
from probeaudit.audit.splitting.balance import cut_by_time, deal
from probeaudit.audit.splitting.manifest import write_manifest
from probeaudit.audit.suite import Suite, refuse_unusable
from probeaudit.data.dataset import Data
from probeaudit.data.reading import Side, read_side
from probeaudit.data.sets import read_sides
from probeaudit.data.table import Columns
from probeaudit.data.values import Codes
from probeaudit.support.errors import InputError
from probeaudit.support.text import printable

# A side with less than this much of its wanted size is no answer to what was asked.
LEAST_SHARE = 0.25
_NOTABLE_MISS = 0.25
_ROUNDS = 20


@dataclass(frozen=True, repr=False)
class Split:
    """Clean sets, and the `audit` that shows it. `notes` say what had to give."""

    sides: dict[str, Side]
    audit: Result
    notes: tuple[str, ...]

    @property
    def rows(self) -> dict[str, Codes]:
        """For each set, the positions of its rows in the data that they came from."""
        return {name: side.rows for name, side in self.sides.items()}

    def __getitem__(self, name: str) -> Data:
        return self.sides[name].data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV or TSV manifest with a `split` column. It never replaces an input."""
        write_manifest(Path(path), self.sides)

    def __repr__(self) -> str:
        total = sum(map(len, self.rows.values()))
        sizes = ", ".join(f"{name} {len(rows) / total:.1%}" for name, rows in self.rows.items())
        return "\n".join([repr(self.audit), *map(printable, [f"Split: {sizes}", *self.notes])])


def split(
    data: Any,
    *,
    test_size: float = 0.2,
    validation_size: float = 0.0,
    seed: int = 0,
    embedding_radius: float | None = None,
    **names: Any,
) -> Split:
    """Split `data` so that no duplicate, near duplicate or group crosses.

    The sides come as near as the ties allow to the wanted shares of the rows and of each class.
    With a time column and no groups, the later rows are held out instead. `names` choose the
    columns, as in `read`. Raises `NoCleanSplitError` if the data is too tied together.
    """
    if not (test_size > 0 and validation_size >= 0 and test_size + validation_size < 1):
        raise InputError(
            "the test and validation sizes are shares of the rows that must leave some to train "
            f"on, such as 0.2 and 0.1, not {test_size} and {validation_size}"
        )
    if seed < 0:
        raise InputError(f"the seed cannot be negative: {seed}")
    wanted = {"train": 1 - test_size - validation_size, "validation": validation_size}
    wanted = {name: share for name, share in (wanted | {"test": test_size}).items() if share}
    whole = read_side(data, Columns(**names))
    refuse_unusable("the data", whole.data)
    pool = Pool({"the data": whole.data}, embedding_radius)
    if embedding_radius is None and pool.embedding_search:
        pool.embedding_search.radius *= 1.25  # The training part alone will be a little sparser.
    ties = find_ties(pool)
    for _ in range(_ROUNDS):
        places = _place(pool, ties, wanted, seed)
        sides = {name: whole.part(places == place) for place, name in enumerate(wanted)}
        suite = _suite(sides, embedding_radius=embedding_radius)
        failures = _failures(suite)
        if not failures:
            return Split(sides, suite.run_all(), _misses(pool, ties, wanted, places))
        for check in failures:
            ties[check.name] = np.hstack([ties[check.name], _crossing(check, sides)])
    raise NoCleanSplitError(f"near duplicates still cross the split after {_ROUNDS} tries")


def repair(
    train: Any,
    tests: Any = None,
    *,
    train_value: Any = None,
    validation: str | Collection[str] = (),
    embedding_radius: float | None = None,
    **names: Any,
) -> Split:
    """Keep a split, but drop the held-out rows that leak. The arguments are those of `audit`.

    Raises `NoCleanSplitError` if a held-out set has no clean row.
    """
    given = read_sides(train, tests, Columns(**names), train_value)
    sides = dict(given)
    causes: dict[str, list[str]] = {}
    while True:
        suite = _suite(sides, validation=validation, embedding_radius=embedding_radius)
        failures = _failures(suite)
        if not failures:
            break
        # Validation goes first: a test row that copies only a dropped row can stay.
        first = [check for check in failures if suite.roles[check.test_set] == "validation"]
        for name in dict.fromkeys(check.test_set for check in first or failures):
            own = [check for check in failures if check.test_set == name]
            causes.setdefault(name, []).extend(f"{c.name} {c.leaked:,}" for c in own)
            keep = np.ones(len(sides[name].rows), bool)
            keep[np.concatenate([check.evidence["rows"] for check in own])] = False
            if not keep.any():
                tied = "; ".join(f"{check.name}: {check.summary}" for check in own)
                raise NoCleanSplitError(f"every row of {name} leaks, so split afresh. {tied}")
            sides[name] = sides[name].part(keep)
    notes = tuple(
        f"Dropped {len(given[name].rows) - len(sides[name].rows):,} of "
        f"{len(given[name].rows):,} rows from {name} ({', '.join(listed)})"
        for name, listed in causes.items()
    )
    return Split(sides, suite.run_all(), notes)


def _suite(sides: Mapping[str, Side], **options: Any) -> Suite:
    return Suite({name: side.data for name, side in sides.items()}, **options)


def _failures(suite: Suite) -> list[Check]:
    """Only the checks that compare rows: fitting probes can wait for the final audit."""
    comparing = ("duplicates", "near_duplicates", "group:", "time")
    checks = (suite.run(*key) for key in suite if key[0].startswith(comparing))
    return [check for check in checks if not check]


def _crossing(check: Check, sides: Mapping[str, Side]) -> Links:
    own = sides[check.test_set].rows
    matches = check.evidence["matches"]
    return np.array(
        [(own[m["row"]], sides[m["match_set"]].rows[m["match_row"]]) for m in matches]
    ).T


def _place(pool: Pool, ties: Mapping[str, Links], wanted: Mapping[str, float], seed: int) -> Codes:
    blocks = components(pool.size, ties.values())
    shares = np.array(list(wanted.values()))
    if _by_time(pool):
        places = cut_by_time(blocks, pool.times, shares)
    elif blocks.max() + 1 >= len(shares):
        places = deal(blocks, pool.labels.clip(0), shares, seed)
    else:
        places = np.zeros_like(blocks)
    sizes = np.bincount(places, minlength=len(shares))
    for name, size, share in zip(wanted, sizes, shares, strict=True):
        if size < LEAST_SHARE * share * pool.size:
            best = f" near that size (the best gives {name} {size:,} rows)" if size else ""
            raise NoCleanSplitError(f"no clean split exists{best}: {_obstacle(pool, ties)}")
    return places


def _by_time(pool: Pool) -> bool:
    """Where no group crosses, the order within each group holds by itself."""
    return pool.sets[pool.train].time is not None and not pool.groups


def _obstacle(pool: Pool, ties: Mapping[str, Links]) -> str:
    ordered = ", and held-out rows must be later than all the others" if _by_time(pool) else ""
    return explain(pool.size, ties) + ordered


def _misses(
    pool: Pool, ties: Mapping[str, Links], wanted: Mapping[str, float], places: Codes
) -> tuple[str, ...]:
    got = np.bincount(places) / pool.size
    return tuple(
        f"{name} has {actual:.1%} of the rows, not {share:.1%}: {_obstacle(pool, ties)}"
        for (name, share), actual in zip(wanted.items(), got, strict=True)
        if abs(actual - share) > _NOTABLE_MISS * share and name != "train"
    )
