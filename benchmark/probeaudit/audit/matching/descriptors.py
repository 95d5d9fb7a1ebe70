"""One pass over the pictures: which have the same pixels, and what the searches need of each.

An *item* is a distinct picture. It has no views if it is compared only exactly, one if it is
opaque, and up to three if it is translucent.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching.entries import Header, array_digest, read_entries, unpack
from probeaudit.audit.matching.keypoints import KEYPOINT
from probeaudit.audit.matching.store import Store, cache_key
from probeaudit.audit.matching.summary import VIEW
from probeaudit.data.pictures import Stored, anchored, decode, fetch
from probeaudit.data.values import Codes, factorise
from probeaudit.support.errors import InputError
from probeaudit.support.parallel import map_batches

NAMED_FAILURES = 200
_BLOCK = 4096


@dataclass(frozen=True)
class Descriptors:
    """The distinct pictures among some rows."""

    codes: Codes
    """The item of each row."""
    pictures: list[Any]
    digests: NDArray
    """For each item, a digest of the file or array of its first row, as 16 bytes."""
    views: NDArray
    owners: Codes
    """The item of each of `views`, in ascending order."""
    keypoints: NDArray
    """Those of all the views, end to end."""
    store: Store

    @cached_property
    def first_views(self) -> Codes:
        """Return the first view of each item, or -1 if it is compared only exactly."""
        first = np.full(len(self.pictures), -1)
        first[self.owners[::-1]] = np.arange(len(self.owners))[::-1]
        return first

    @cached_property
    def keypoint_starts(self) -> Codes:
        return np.concatenate([[0], np.cumsum(self.views["keypoints"])])

    def views_of(self, items: Codes) -> Codes:
        return np.flatnonzero(np.isin(self.owners, items))

    def keypoints_of(self, view: int) -> NDArray:
        return self.keypoints[self.keypoint_starts[view] : self.keypoint_starts[view + 1]]


def describe(pictures: Sequence[Any], locate: Callable[[int], str], store: Store) -> Descriptors:
    """Read each distinct path, object and file content once. `locate` names a row in an error."""
    source_of_row, _ = factorise([p if isinstance(p, str | Stored) else id(p) for p in pictures])
    first_rows = np.unique(source_of_row, return_index=True)[1].tolist()
    sources = anchored(pictures[row] for row in first_rows)
    headers: dict[bytes, Header] = {}
    holders: list[int] = []
    digests, failures = [], []
    views, keypoints = bytearray(), bytearray()
    for source, found in enumerate(read_entries(sources, store)):
        if isinstance(found, str):
            failures.append((first_rows[source], found))
            continue
        digests.append(found.digest)
        if found.digest not in headers:
            headers[found.digest], own_views, own_keypoints = unpack(found.content)
            holders.append(source)
            views += own_views
            keypoints += own_keypoints
    _refuse(failures, locate)

    files = [sources[source] for source in holders]
    item_of_file, _ = factorise(_pixel_digests(headers, files, store))
    first_files = np.unique(item_of_file, return_index=True)[1]
    file_of_view = np.repeat(np.arange(len(files)), [header.views for header in headers.values()])
    records, points = np.frombuffer(views, VIEW), np.frombuffer(keypoints, KEYPOINT)
    if len(first_files) < len(files):
        kept = np.isin(file_of_view, first_files)
        points = points[np.repeat(kept, records["keypoints"])]
        records, file_of_view = _compact(records, np.flatnonzero(kept)), file_of_view[kept]
    file_of_row = factorise(digests)[0][source_of_row]
    file_digests = np.frombuffer(b"".join(headers), "V16")
    return Descriptors(
        codes=item_of_file[file_of_row],
        pictures=[files[file] for file in first_files.tolist()],
        digests=file_digests[first_files],
        views=records,
        owners=item_of_file[file_of_view],
        keypoints=points,
        store=store,
    )


def _compact(records: NDArray, kept: Codes) -> NDArray:
    """Move the kept records to the front, in place, since a copy would double the peak memory."""
    for start in range(0, len(kept), _BLOCK):
        block = kept[start : start + _BLOCK]
        records[start : start + len(block)] = records[block]
    return records[: len(kept)]


def _refuse(failures: list[tuple[int, str]], locate: Callable[[int], str]) -> None:
    lines = [f"{locate(row)}: {cause}" for row, cause in failures[:NAMED_FAILURES]]
    if len(failures) == 1:
        raise InputError(f"cannot read the image {lines[0]}")
    if len(failures) > NAMED_FAILURES:
        lines.append(f"and {len(failures) - NAMED_FAILURES:,} more")
    if failures:
        raise InputError("\n  ".join([f"cannot read {len(failures):,} images:", *lines]))


def _pixel_digests(headers: dict[bytes, Header], files: list[Any], store: Store) -> list[bytes]:
    """Return digests that are equal just where the pixels are, decoding few JPEGs in full.

    A JPEG that was read at a reduced scale can only equal another that is the same at that scale,
    or a picture of its size that was read whole.
    """
    whole_sizes = {(h.width, h.height) for h in headers.values() if not h.reduced}
    uses = Counter(header.pixels for header in headers.values() if header.reduced)
    doubtful = {
        cache_key(b"pixels", digest): file
        for file, (digest, h) in enumerate(headers.items())
        if h.reduced and (uses[h.pixels] > 1 or (h.width, h.height) in whole_sizes)
    }
    known = store.get(list(doubtful))
    if missing := [key for key in doubtful if key not in known]:
        pictures = [files[doubtful[key]] for key in missing]
        computed = list(map_batches(_digest_batch, pictures, title="Reading images in full"))
        known |= zip(missing, computed, strict=True)
        store.put(zip(missing, computed, strict=True))
    found = [header.pixels for header in headers.values()]
    for key, file in doubtful.items():
        found[file] = known[key]
    return found


def _digest_batch(pictures: Sequence[Any]) -> list[bytes]:
    return [array_digest(decode(picture)) for picture in fetch(pictures)]
