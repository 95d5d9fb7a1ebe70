"""Finding the numbered sequences in file names. Whether they are orders in time is judged later."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from probeaudit.data.roles import role_in_name
from probeaudit.data.values import Codes

MIN_FRAMES = 4
_FIELDS = 3
_MAX_DEPTH = 4
_MAX_REPEATED = 0.1
_NUMBER = re.compile(r"(\d{1,18})", re.ASCII)
_ENDING = re.compile(r"(\.rf\.[0-9a-f]+)?\.\w{2,5}$", re.ASCII)


class Numbered(NamedTuple):
    """Rows whose file names differ in one number, in the order of that number."""

    rows: Codes
    numbers: Codes
    field: int
    """Which number of the name counts, from the last, which is 1."""
    depth: int
    """How many of the folders above a file belong to the sequence's name."""


def numbered_sequences(names: Sequence[str | None], items: Codes) -> Iterator[Numbered]:
    """Yield each run of names that differ only in one of their last few numbers.

    Folders count only as far as they must to make each number stand for one picture. So a video's
    frames are one sequence in whichever set or class they were put, while sets that each count
    from 1 have no sequence in common.
    """
    templates: dict[tuple, list[tuple[int, int, str]]] = defaultdict(list)
    for row, name in enumerate(names):
        if name is not None:
            folder, _, file = name.replace("\\", "/").rpartition("/")
            parts = _NUMBER.split(_ENDING.sub("", file))
            for field in range(1, min(_FIELDS, len(parts) // 2) + 1):
                at = len(parts) - 2 * field
                templates[field, *parts[:at], *parts[at + 1 :]].append(
                    (int(parts[at]), row, folder)
                )
    folders = cache(_folders)
    for (field, *_), members in templates.items():
        for depth in range(_MAX_DEPTH + 1) if len(members) >= MIN_FRAMES else ():
            sequences: dict[tuple, list[tuple[int, int]]] = defaultdict(list)
            first: dict[tuple, tuple[int, str]] = {}
            repeated = 0
            for number, row, folder in members:
                key = folders(folder)[:depth]
                sequences[key].append((number, row))
                known_row, known_folder = first.setdefault((key, number), (row, folder))
                repeated += known_folder != folder and items[known_row] != items[row]
            if repeated <= _MAX_REPEATED * len(first):
                for frames in sequences.values():
                    if len(frames) >= MIN_FRAMES:
                        numbers, rows = np.array(sorted(frames)).T
                        yield Numbered(rows, numbers, field, depth)
                break


def _folders(folder: str) -> tuple[str, ...]:
    """Return the folders above a file, nearest first, but for those that only name a set."""
    parts = reversed(folder.split("/"))
    return tuple(p for p in parts if not role_in_name(p) or any(map(str.isdigit, p)))


def group_pattern(sequence: Numbered) -> str:
    """Return a pattern for `--group-pattern` that makes a group of each such sequence."""
    later = r"\D+\d+" * (sequence.field - 1)
    start = "[^/]+/" * sequence.depth
    return rf"(?P<sequence>{start}[^/]*?)\d+{later}[^/\d]*\.\w+$"
