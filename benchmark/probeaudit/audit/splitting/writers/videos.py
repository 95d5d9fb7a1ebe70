"""A split of videos as links to their files, where each file went whole to one set."""

from pathlib import Path, PurePosixPath

import numpy as np

from probeaudit.audit.splitting.writers import listings
from probeaudit.audit.splitting.writers.folders import keep_class_numbers
from probeaudit.audit.splitting.writers.links import LinkTree, inside
from probeaudit.audit.splitting.writers.sets import Sets


def write(folder: Path, sets: Sets) -> list[str]:
    wanted: dict[str, PurePosixPath] = {}
    classes: dict[str, set[str]] = {}
    for name, side in sets.sides.items():
        every = side.table.column("video_file")
        files, first = np.unique(every[side.rows], return_index=True)
        is_whole = np.count_nonzero(np.isin(every, files)) == len(side.rows)
        if not is_whole or not all(Path(file).is_file() for file in files):
            return listings.write_row_numbers(folder, sets)
        home = sets.file_names[name]
        for file, row in zip(files, first, strict=True):
            label = inside("" if side.data.labels is None else str(side.data.labels[row]))
            classes.setdefault(home, set()).update(label.parts[:1])
            wanted[file] = home / label / Path(file).name
    tree = LinkTree(folder)
    for file, place in wanted.items():
        tree.add_picture(file, place)
    return keep_class_numbers(folder, classes)
