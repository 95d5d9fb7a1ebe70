"""Reading pictures in parallel into cache entries, each distinct content at most once."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import xxhash
from numpy.typing import NDArray

from probeaudit.audit.matching.store import Store, cache_key
from probeaudit.audit.matching.summary import VIEW, Summariser
from probeaudit.audit.matching.views import WORKING_SIDE
from probeaudit.data.jpeg import jpeg_size
from probeaudit.data.pictures import decode, fetch, is_portable
from probeaudit.support.parallel import map_batches

_HEADER = struct.Struct("<16sII?B")
_HELD_BYTES = 32 * 2**20
# Few enough files that the system still has them in memory when they are read a second time.
_CHUNK = 16_384


class Header(NamedTuple):
    pixels: bytes
    width: int
    height: int
    reduced: bool
    """Whether it was decoded at a reduced scale, so that `pixels` is not a digest of them all."""
    views: int


class Entry(NamedTuple):
    """The digest of a file or array, and its header, views and keypoints as they are cached."""

    digest: bytes
    content: bytes
    is_new: bool = False


def unpack(content: bytes) -> tuple[Header, bytes, bytes]:
    header = Header(*_HEADER.unpack_from(content))
    cut = _HEADER.size + header.views * VIEW.itemsize
    return header, content[_HEADER.size : cut], content[cut:]


def read_entries(pictures: Sequence[Any], store: Store) -> Iterator[Entry | str]:
    """Yield each picture's entry, or the reason why it cannot be read."""
    for start in range(0, len(pictures), _CHUNK):
        chunk = pictures[start : start + _CHUNK]
        title = "Reading images"
        if len(chunk) < len(pictures):
            title += f", part {start // _CHUNK + 1} of {-(-len(pictures) // _CHUNK)}"
        are_files = all(isinstance(picture, str | bytes) for picture in chunk)
        entries = _of_files(chunk, store, title) if are_files else _of_any(chunk, store, title)
        new = {e.digest: e.content for e in entries if isinstance(e, Entry) and e.is_new}
        store.put((cache_key(b"summary", digest), content) for digest, content in new.items())
        yield from entries


def _of_files(files: Sequence[Any], store: Store, title: str) -> list[Entry | str]:
    """Hash the files first, so that no worker is started for contents that are known or repeat."""
    digests = list(map_batches(_digest_batch, files, title=title))
    holders = {d: file for d, file in zip(digests, files, strict=True) if isinstance(d, bytes)}
    known = _cached(holders, store)
    missing = [digest for digest in holders if digest not in known]
    known.update(
        zip(missing, _of_any([holders[d] for d in missing], Store(None), title), strict=True)
    )
    return [digest if isinstance(digest, str) else known[digest] for digest in digests]


def _of_any(pictures: Sequence[Any], store: Store, title: str) -> list[Entry | str]:
    portable = is_portable(pictures)
    return list(
        map_batches(
            _entry_batch, pictures, store, title=title, portable=portable, seconds_each=0.001
        )
    )


def array_digest(pixels: NDArray, note: object = "") -> bytes:
    seed = xxhash.xxh3_64_intdigest(f"{pixels.shape}{pixels.dtype.char}{note}".encode())
    return xxhash.xxh3_128_digest(pixels.data, seed)


def _digest_batch(pictures: Sequence[Any]) -> list[bytes | str]:
    return [
        each if isinstance(each, str) else each[0]
        for chunk in _read_chunks(pictures)
        for each in chunk
    ]


def _entry_batch(pictures: Sequence[Any], store: Store) -> list[Entry | str]:
    results: list[Entry | str] = []
    for chunk in _read_chunks(pictures):
        contents = dict(each for each in chunk if not isinstance(each, str))
        known = _cached(contents, store)
        known |= _compute({d: content for d, content in contents.items() if d not in known})
        results += [each if isinstance(each, str) else known[each[0]] for each in chunk]
    return results


def _cached(digests: Iterable[bytes], store: Store) -> dict[bytes, Entry | str]:
    keys = {cache_key(b"summary", digest): digest for digest in digests}
    return {keys[key]: Entry(keys[key], found) for key, found in store.get(list(keys)).items()}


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
                chunk.append((array_digest(pixels), pixels))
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


def _compute(contents: dict[bytes, Any]) -> dict[bytes, Entry | str]:
    """Return the entry of each content, or the reason why it cannot be decoded."""
    summariser = Summariser()
    headers = {}
    results: dict[bytes, Entry | str] = {}
    for digest, content in contents.items():
        try:
            pixels = decode(content, WORKING_SIDE) if isinstance(content, bytes) else content
        except Exception as error:  # As above.
            results[digest] = _cause(error)
            continue
        size = pixels.shape[1], pixels.shape[0]
        stored = isinstance(content, bytes) and jpeg_size(content)
        reduced = bool(stored) and max(stored or ()) > max(size)
        if stored and reduced:
            longer, shorter = sorted(stored, reverse=True)
            size = (longer, shorter) if size[0] >= size[1] else (shorter, longer)
        headers[digest] = array_digest(pixels, size if reduced else ""), *size, reduced
        summariser.add(pixels, size)
    for (digest, header), (views, keypoints) in zip(
        headers.items(), summariser.finish(), strict=True
    ):
        packed = _HEADER.pack(*header, len(views) // VIEW.itemsize)
        results[digest] = Entry(digest, packed + views + keypoints, is_new=True)
    return results


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
