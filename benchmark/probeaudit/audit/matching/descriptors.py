"""One pass over the pictures: which have the same pixels, and what the searches need of each.

An *item* is a distinct picture. It has no views if it is compared only exactly, one if it is
opaque, and up to three if it is translucent.
"""

import struct
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from probeaudit.audit.matching.keypoints import KEYPOINT
from probeaudit.audit.matching.store import Store
from probeaudit.audit.matching.summary import VIEW, Summariser
from probeaudit.audit.matching.views import WORKING_SIDE
from probeaudit.data.jpeg import jpeg_size
from probeaudit.data.pictures import Stored, anchored, decode, fetch, is_portable
from probeaudit.data.values import Codes, factorise
from probeaudit.support.errors import InputError
from probeaudit.support.parallel import map_batches

VERSION = 1
"""Of everything that the cache keeps: descriptors, and the comparisons of pairs."""

NAMED_FAILURES = 200
_HEADER = struct.Struct("<16sII?B")
_HELD_BYTES = 32 * 2**20
_WRITTEN_TOGETHER = 4096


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


class _Header(NamedTuple):
    pixels: bytes
    width: int
    height: int
    reduced: bool
    """Whether it was decoded at a reduced scale, so that `pixels` is not a digest of them all."""
    views: int


def describe(pictures: Sequence[Any], locate: Callable[[int], str], store: Store) -> Descriptors:
    """Read each distinct path, object and file content once. `locate` names a row in an error."""
    source_of_row, _ = factorise([p if isinstance(p, str | Stored) else id(p) for p in pictures])
    first_rows = np.unique(source_of_row, return_index=True)[1].tolist()
    sources = anchored(pictures[row] for row in first_rows)
    headers: dict[bytes, _Header] = {}
    holders: list[int] = []
    digests, failures, unwritten = [], [], []
    views, keypoints = bytearray(), bytearray()
    batches = map_batches(
        _describe_batch, sources, store, {}, title="Reading images", portable=is_portable(sources)
    )
    for source, found in enumerate(batches):
        if isinstance(found, str):
            failures.append((first_rows[source], found))
            continue
        digest, entry, is_new = found
        digests.append(digest)
        if digest not in headers:
            header = headers[digest] = _Header(*_HEADER.unpack_from(entry))
            holders.append(source)
            cut = _HEADER.size + header.views * VIEW.itemsize
            views += entry[_HEADER.size : cut]
            keypoints += entry[cut:]
            if is_new:
                unwritten.append((cache_key(b"summary", digest), entry))
        if len(unwritten) == _WRITTEN_TOGETHER:
            store.put(unwritten)
            unwritten.clear()
    store.put(unwritten)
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


def cache_key(*parts: bytes) -> bytes:
    return xxhash.xxh3_128_digest(b"".join(parts), VERSION)


def _compact(records: NDArray, kept: Codes) -> NDArray:
    """Move the kept records to the front, in place, since a copy would double the peak memory."""
    for start in range(0, len(kept), _WRITTEN_TOGETHER):
        block = kept[start : start + _WRITTEN_TOGETHER]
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


def _pixel_digests(headers: dict[bytes, _Header], files: list[Any], store: Store) -> list[bytes]:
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
    return [_array_digest(decode(picture)) for picture in fetch(pictures)]


def _array_digest(pixels: NDArray, note: object = "") -> bytes:
    seed = xxhash.xxh3_64_intdigest(f"{pixels.shape}{pixels.dtype.char}{note}".encode())
    return xxhash.xxh3_128_digest(pixels.data, seed)


def _describe_batch(
    pictures: Sequence[Any], store: Store, recent: dict[bytes, bytes]
) -> list[tuple[bytes, bytes, bool] | str]:
    """Return each picture's digest, its entry and whether that is new, or why it cannot be read.

    `recent` spares threads from each describing the same content, as in a folder of rollouts.
    """
    results: list[tuple[bytes, bytes, bool] | str] = []
    for chunk in _read_chunks(pictures):
        contents = dict(each for each in chunk if not isinstance(each, str))
        keys = {digest: cache_key(b"summary", digest) for digest in contents}
        cached = store.get(list(keys.values()))
        if len(recent) > _WRITTEN_TOGETHER:
            recent.clear()
        entries = {d: cached.get(key) or recent.get(d) for d, key in keys.items()}
        fresh, causes = _entries({d: contents[d] for d, entry in entries.items() if not entry})
        recent |= fresh
        for each in chunk:
            if isinstance(each, str) or each[0] in causes:
                results.append(each if isinstance(each, str) else causes[each[0]])
            else:
                digest = each[0]
                results.append(
                    (digest, entries[digest] or fresh[digest], keys[digest] not in cached)
                )
    return results


def _read_chunks(pictures: Sequence[Any]) -> Iterator[list[tuple[bytes, Any] | str]]:
    """Yield lists of a digest and content for each picture, or the cause of its failure."""
    chunk: list[tuple[bytes, Any] | str] = []
    held = 0
    for content in _fetch_or_fail(pictures):
        try:
            if isinstance(content, Exception):
                raise content
            if isinstance(content, bytes):
                chunk.append((xxhash.xxh3_128_digest(content), content))
                held += len(content)
            else:
                pixels = decode(content)
                chunk.append((_array_digest(pixels), pixels))
                held += pixels.nbytes
        except Exception as error:  # Readers report a damaged file with nearly any exception.
            chunk.append(_cause(error))
        if held > _HELD_BYTES:
            yield chunk
            chunk, held = [], 0
    yield chunk


def _fetch_or_fail(pictures: Sequence[Any]) -> Iterator[Any]:
    """Yield each picture's content, or the error of reading it."""
    done = 0
    with suppress(Exception):
        for content in fetch(pictures):
            done += 1
            yield content
    for picture in pictures[done:]:  # One by one, since a store fails for many rows at once.
        try:
            yield from fetch([picture])
        except Exception as error:
            yield error


def _entries(contents: dict[bytes, Any]) -> tuple[dict[bytes, bytes], dict[bytes, str]]:
    """Return the cache entry of each content that can be decoded, and the causes for the rest."""
    summariser = Summariser()
    headers, causes = {}, {}
    for digest, content in contents.items():
        try:
            pixels = decode(content, WORKING_SIDE) if isinstance(content, bytes) else content
        except Exception as error:  # As above.
            causes[digest] = _cause(error)
            continue
        size = pixels.shape[1], pixels.shape[0]
        stored = isinstance(content, bytes) and jpeg_size(content)
        reduced = bool(stored) and max(stored or ()) > max(size)
        if stored and reduced:
            longer, shorter = sorted(stored, reverse=True)
            size = (longer, shorter) if size[0] >= size[1] else (shorter, longer)
        headers[digest] = _array_digest(pixels, size if reduced else ""), *size, reduced
        summariser.add(pixels, size)
    entries = {
        digest: _HEADER.pack(*header, len(views) // VIEW.itemsize) + views + keypoints
        for (digest, header), (views, keypoints) in zip(
            headers.items(), summariser.finish(), strict=True
        )
    }
    return entries, causes


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
