"""A split as WebDataset shards, with every file of each sample."""

import io
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath

from probeaudit.audit.splitting.writers.links import inside
from probeaudit.audit.splitting.writers.sets import Run, Sets
from probeaudit.support.errors import InputError

SHARD_BYTES = 2**30

Sample = tuple[str, dict[str, bytes]]  # A key, and the contents of its files by their endings.


def write(folder: Path, sets: Sets) -> list[str]:
    homes: dict[tuple[int, str], str] = {}
    for run in sets.runs():
        for key in _keys(run):
            if homes.setdefault((id(run.table), key), run.set) != run.set:
                raise InputError(
                    f"the pictures of the sample {key!r} are in two sets. Add --group __key__"
                )
    for name, runs in sets.by_set().items():
        samples = _with_unique_keys(sample for run in runs for sample in _samples(run))
        sample = next(samples, None)
        for shard in count():
            with tarfile.open(folder / f"{name}-{shard:06}.tar", "w") as tar:
                while sample and tar.offset < SHARD_BYTES:
                    for ending, contents in sample[1].items():
                        member = tarfile.TarInfo(f"{sample[0]}.{ending}")
                        member.size = len(contents)
                        tar.addfile(member, io.BytesIO(contents))
                    sample = next(samples, None)
            if not sample:
                break
    return []


def _split_name(name: str) -> tuple[str, str]:
    """Return a file's key (its path up to the first full stop of its name), and the rest."""
    path: PurePosixPath = inside(name)
    stem, _, ending = path.name.partition(".")
    return str(path.parent / stem), ending


def _keys(run: Run) -> list[str]:
    archive, members = run.table.details["archive"], run.table.details["members"]
    return list(dict.fromkeys(_split_name(archive.names[row])[0] for row in members[run.rows]))


def _samples(run: Run) -> Iterator[Sample]:
    archive = run.table.details["archive"]
    files: dict[str, dict[str, int]] = defaultdict(dict)
    for member, name in enumerate(archive.names):
        key, ending = _split_name(name)
        files[key][ending] = member
    for key in _keys(run):
        yield key, dict(zip(files[key], archive.read(list(files[key].values())), strict=True))


def _with_unique_keys(samples: Iterator[Sample]) -> Iterator[Sample]:
    """Shards often number their samples from 0, and neighbours with one key would be merged."""
    taken: set[str] = set()
    for key, files in samples:
        candidates = (f"{key}-{number}" if number > 1 else key for number in count(1))
        taken.add(unique := next(each for each in candidates if each not in taken))
        yield unique, files
