"""The columns of a written table: the source's own, and those that the split adds."""

import os
from collections.abc import Collection, Sequence
from functools import cache
from itertools import count
from pathlib import Path

from probeaudit.data.table import normalise_name
from probeaudit.support.files import real_path

SPLIT, SOURCE_ROW, CLUSTER = "split", "source_row", "cluster"


def carried_names(names: Collection[str], split_column: str | None) -> dict[str, str]:
    """Return the name that each of the source's columns gets in the written table.

    One that is named like `split` or `source_row` becomes `original_split`, and so on. Only the
    `split` column that a repair read is left out, since ours has the same values.
    """
    ours = {normalise_name(SPLIT), normalise_name(SOURCE_ROW)}
    renamed: dict[str, str] = {}
    for name in names:
        if normalise_name(name) not in ours:
            renamed[name] = name
        elif not (normalise_name(name) == normalise_name(split_column or "") == SPLIT):
            renamed[name] = unused_name(f"original_{name}", [*names, *renamed.values()])
    return renamed


def unused_name(wanted: str, names: Collection[str]) -> str:
    """Return `wanted`, with a number after it if one of `names` is like it."""
    taken = set(map(normalise_name, names))
    candidates = (f"{wanted}_{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in candidates if normalise_name(name) not in taken)


def rebased_paths(files: Sequence[str], source: Path, target: Path) -> list[str]:
    """Return paths that lead to the same files from the `target` folder.

    An absolute path stays so, unless it lies under the `source` folder that it was read from.
    """

    @cache
    def rebased(folder: str) -> str:
        if Path(folder).is_absolute() and not Path(folder).is_relative_to(source):
            return Path(folder).as_posix()
        try:
            relative = Path(os.path.relpath(real_path(folder), real_path(target))).as_posix()
        except ValueError:  # On another Windows drive.
            return real_path(folder).as_posix()
        # A leading "./" stops a spreadsheet from running a name, and still leads to the file.
        return relative if relative[0].isalnum() or relative[0] == "." else f"./{relative}"

    return [f"{rebased(folder)}/{name}" for folder, name in map(os.path.split, files)]
