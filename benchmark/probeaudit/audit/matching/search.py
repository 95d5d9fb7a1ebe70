"""What every search for copies shares: its interface, and asking about candidates in rounds."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.values import Codes

Links = NDArray[np.intp]  # 2 x N: each column is a pair.
Accepted = Callable[[Codes, Codes], NDArray[np.bool_]]
"""Says which pairs of items the user has accepted as no copies."""


class Match(NamedTuple):
    """An item, another that it copies or may copy, and the evidence."""

    item: int
    partner: int
    by: str
    details: dict[str, Any] | None = None
    sure: bool = True


class Search(Protocol):
    """Finds one kind of copy among items. `codes` gives each row's item, or -1 if it has none."""

    codes: Codes

    def match(self, queries: Codes, references: Codes, joined: Codes | None = None) -> list[Match]:
        """Return a match for each query that copies a reference.

        With `joined`, a cluster for each item, return enough matches to join all the copies that
        are in different clusters instead.
        """


def components(size: int, all_links: Iterable[Links]) -> Codes:
    """Return a code for each of `size` rows, the same for rows that a chain of links joins."""
    pairs = np.hstack([np.empty((2, 0), np.intp), *all_links])
    if not pairs.size:  # SciPy takes longer to import than a small clean set takes to audit.
        return np.arange(size)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(size, size))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def ranks(groups: Codes) -> Codes:
    """Return how many earlier entries each entry's group has."""
    order = np.argsort(groups, kind="stable")
    found = np.empty(len(groups), np.intp)
    found[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return found


def confirm(
    ours: Codes,
    theirs: Codes,
    judge: Callable[[Codes], NDArray[np.bool_]],
    joined: Codes | None,
    accepted: Accepted | None = None,
) -> Codes:
    """Return the positions of the candidate pairs that `judge` confirms, asking it about few.

    Each item's candidates are tried in the order given, until one is confirmed or, with `joined`,
    for as long as they lie in another cluster. So many copies of one picture cost one look each.
    """
    turns = ranks(ours)
    settled = np.zeros(ours.max(initial=0) + 1, bool)
    confirmed = [np.empty(0, np.intp)]
    for turn in range(turns.max(initial=-1) + 1):
        asking = np.flatnonzero((turns == turn) & ~settled[ours])
        if joined is not None:
            low, high = np.sort([joined[ours[asking]], joined[theirs[asking]]], axis=0)
            asking = asking[(low != high) & (ranks(low * len(joined) + high) == 0)]
        if not len(asking):
            continue
        sure = asking[judge(asking)]
        if accepted:
            sure = sure[~accepted(ours[sure], theirs[sure])]
        confirmed.append(sure)
        if joined is None:
            settled[ours[sure]] = True
        else:
            joined = components(len(joined), [joined[np.array([ours[sure], theirs[sure]])]])[joined]
    return np.concatenate(confirmed)
