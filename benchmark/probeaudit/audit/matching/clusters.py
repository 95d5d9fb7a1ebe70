"""Which rows must stay on one side of a split, and why."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.pool import Pool, first_rows
from probeaudit.data.values import Codes

if TYPE_CHECKING:
    from probeaudit.audit.matching.near import Search

Links = NDArray[np.intp]  # 2 x N: each column is a pair of rows.


def links(codes: Codes) -> Links:
    """Each row linked to the first with its code."""
    rows = np.arange(len(codes))
    first = first_rows(codes, rows)[codes]
    return np.array([rows, first])[:, (first >= 0) & (first != rows)]


def components(size: int, all_links: Iterable[Links]) -> Codes:
    """A code for each of `size` rows, the same for rows that a chain of links joins."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = np.hstack([np.empty((2, 0), np.intp), *all_links])
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(size, size))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def find_ties(pool: Pool) -> dict[str, Links]:
    """The links between the pool's rows, by the name of the check that would find them."""
    ties = {f"group:{name}": links(codes) for name, codes in pool.groups.items()}
    if pool.identities:
        ties["duplicates"] = np.hstack([links(codes) for codes in pool.identities.values()])
    for search in pool.searches.values():
        near = _near_links(search, components(pool.size, ties.values()))
        ties["near_duplicates"] = np.hstack([near, ties.get("near_duplicates", near[:, :0])])
    return ties


def explain(size: int, ties: Mapping[str, Links]) -> str:
    """Name the ties inside the largest block of rows, and what leaving out each would gain."""
    blocks = components(size, ties.values())
    largest = blocks == np.bincount(blocks).argmax()
    causes = []
    for name, pairs in ties.items():
        if largest[pairs[0]].any():
            rest = components(size, (other for key, other in ties.items() if key != name))
            causes.append(f"{name} (without it the largest block is {np.bincount(rest).max():,})")
    if not causes:
        return f"there are {size:,} rows"
    return f"{largest.sum():,} of {size:,} rows are tied together by {' and '.join(causes)}"


def _near_links(search: "Search", blocks: Codes) -> Links:
    """Enough links to join all near copies, without listing every pair of them.

    Each round links an item to a copy in another block, so the blocks that have one at least halve.
    """
    holder = first_rows(search.codes, np.arange(len(blocks)))[:-1]
    found = [links(search.codes)]
    found[0] = found[0][:, blocks[found[0][0]] != blocks[found[0][1]]]
    items = asking = np.flatnonzero(holder >= 0)
    while len(asking):
        blocks = components(blocks.max() + 1, [blocks[found[-1]]])[blocks]
        partners = search.match(asking, items, blocks[holder])
        asking = asking[partners >= 0]
        found.append(holder[np.array([asking, partners[partners >= 0]])])
    return np.hstack(found)
