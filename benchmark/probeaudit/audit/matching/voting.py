"""Finding the pictures that share keypoints with a query, by hashing their codes."""

import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching.descriptors import Descriptors
from probeaudit.audit.matching.keypoints import MIRROR
from probeaudit.data.values import Codes

CANDIDATES = 4
_TABLES = 6
_STEADY_BITS = 34  # The lowest frequencies, which an edit flips least often.
_BUCKET = 8
_MATCHING_BITS = 11
_MIN_VOTES = 3
_VIEWS_A_BLOCK = 1024
_INDEX_BITS = 32


def vote(found: Descriptors, queries: Codes, references: Codes, families: Codes) -> NDArray:
    """Return rows of a query view, a reference view and whether it is mirrored, likeliest first.

    Keypoints that agree in a table's bits and nearly agree in the rest vote for their two pictures
    at their difference in angle and scale. Chance agreements scatter, and a copy's coincide.
    `families` has a code for each view, and views of one family do not vote for each other.
    """
    queries, references = (v[found.views["keypoints"][v] > 0] for v in (queries, references))
    if not len(queries) or not len(references):
        return np.empty((0, 3), np.intp)
    known = _keypoints(found, references)
    bits = int(np.clip(np.log2(len(known)) + 2, 18, 26))
    generator = np.random.default_rng(0)
    blocks = [
        _keypoints(found, part)
        for part in np.array_split(queries, len(queries) // _VIEWS_A_BLOCK + 1)
    ]
    matches: list[list[NDArray]] = [[] for _ in blocks]
    codes = found.keypoints["code"]
    for _ in range(_TABLES):
        mask = np.uint64(sum(1 << int(bit) for bit in generator.permutation(_STEADY_BITS)[:bits]))
        # A hash above its keypoint's number: one sort then orders both.
        table = _hash(codes[known], mask, bits) << np.uint64(_INDEX_BITS) | known
        table.sort()
        starts = np.zeros(2**bits + 1, np.int32)
        np.cumsum(
            np.bincount((table >> np.uint64(_INDEX_BITS)).view(np.int64), minlength=2**bits),
            out=starts[1:],
        )
        members = table.astype(np.uint32)
        sorted_codes = codes[members]
        for block, own in zip(blocks, matches, strict=True):
            asked = np.concatenate([codes[block], codes[block] ^ MIRROR])
            keys = _hash(asked, mask, bits).view(np.int64)
            first, sizes = starts[keys], starts[keys + 1] - starts[keys]
            taken = np.minimum(sizes, _BUCKET)
            asking = np.repeat(np.arange(len(asked)), taken)
            # Each keypoint reads its own stretch of a large bucket, so no picture is always missed.
            first = first + np.arange(len(asked)) % (sizes - taken + 1)
            places = np.repeat(first - np.cumsum(taken) + taken, taken) + np.arange(len(asking))
            close = np.bitwise_count(asked[asking] ^ sorted_codes[places]) <= _MATCHING_BITS
            own.append(asking[close] << _INDEX_BITS | members[places[close]])
    view_of = np.repeat(np.arange(len(found.views), dtype=np.int32), found.views["keypoints"])
    return np.vstack(
        [
            _tally(found, view_of, families, b, np.concatenate(own))
            for b, own in zip(blocks, matches, strict=True)
        ]
    )


def _keypoints(found: Descriptors, views: Codes) -> NDArray[np.uint32]:
    counts = found.views["keypoints"][views]
    offsets = np.repeat(found.keypoint_starts[views] - np.cumsum(counts) + counts, counts)
    return (offsets + np.arange(counts.sum())).astype(np.uint32)


def _hash(codes: NDArray, mask: np.uint64, bits: int) -> NDArray[np.uint64]:
    return (codes & mask) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)


def _tally(
    found: Descriptors, view_of: NDArray, families: Codes, block: NDArray, matches: NDArray
) -> NDArray:
    """Return the best candidates of a block's views, given its matches as packed pairs."""
    matches.sort()
    matches = matches[np.diff(matches, prepend=-1) > 0]
    mirrored, place = np.divmod(matches >> _INDEX_BITS, len(block))
    ours, theirs = block[place], matches & (2**_INDEX_BITS - 1)
    query, reference = (view_of[each].astype(np.int64) for each in (ours, theirs))
    ours, theirs = found.keypoints[ours], found.keypoints[theirs]
    turn = theirs["turn"] + np.where(mirrored, ours["turn"], -ours["turn"])
    levels = theirs["level"].astype(int) - ours["level"] + 8
    pairs = (query * len(found.views) + reference) * 2 + mirrored
    others = families[query] != families[reference]
    # Two grids of bins, half a bin apart, so that one of them does not cut a copy's votes in two.
    grids = [
        pairs * 256 + grid * 128 + ((turn + np.uint8(16 * grid)) >> 5) * 16 + (levels + grid) // 3
        for grid in (0, 1)
    ]
    bins, votes = np.unique(np.concatenate([each[others] for each in grids]), return_counts=True)
    pairs, votes = bins[votes >= _MIN_VOTES] // 256, votes[votes >= _MIN_VOTES]
    pairs = pairs[np.lexsort((-votes, pairs // (2 * len(found.views))))]
    pairs = pairs[np.sort(np.unique(pairs, return_index=True)[1])]
    query, reference = np.divmod(pairs // 2, len(found.views))
    rank = np.arange(len(query)) - np.searchsorted(query, query)
    return np.stack([query, reference, pairs % 2], axis=1)[rank < CANDIDATES]
