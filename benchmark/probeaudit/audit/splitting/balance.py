"""Assigning blocks of linked rows to the sides, near the wanted sizes and class balance."""

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.values import Codes

MAX_STRATA = 100_000
# The search weighs each class of each block, so past this many classes it weighs sizes alone.
_MAX_SEARCHED_CLASSES = 1000
_MOVABLE = 600
_MAX_MOVES = 200
_RESTARTS = 8
# A side's size matters at least this many times more than the balance of its classes.
_LEAST_SIZE_WEIGHT = 2.0


def assign_blocks(blocks: Codes, labels: Codes, shares: NDArray, seed: int) -> Codes:
    """Return a side for each row. There must be at least as many blocks as `shares`."""
    from scipy.sparse import coo_array

    if labels.max() >= min(MAX_STRATA, len(labels) - 1):  # Such labels are measurements.
        labels = np.zeros_like(labels)
    counts = coo_array((np.ones(len(blocks)), (blocks, labels))).tocsr()
    sizes = np.bincount(blocks)
    commonest = np.zeros(len(sizes), np.intp)
    cells = counts.tocoo()
    by_count = np.argsort(cells.data, kind="stable")
    commonest[cells.row[by_count]] = cells.col[by_count]
    if labels.max() >= _MAX_SEARCHED_CLASSES:
        labels = np.zeros_like(labels)
        counts = coo_array((np.ones(len(blocks)), (blocks, labels))).tocsr()
    class_sizes = np.bincount(labels).clip(1)
    # Small classes cannot each have their exact share, and all would round the same way. With
    # this weight, no such rounding is worth taking a side one block away from its size.
    size_weight = max(_LEAST_SIZE_WEIGHT, len(sizes) ** 0.5)

    def portions(class_counts: NDArray) -> NDArray:
        """Return shares of each class and of all rows, weighted so that squared errors add."""
        of_all = size_weight * class_counts.sum(axis=1, keepdims=True) / len(blocks)
        return np.hstack([class_counts / class_sizes / len(class_sizes) ** 0.5, of_all])

    targets = portions(shares[:, None] * class_sizes)
    generator = np.random.default_rng(seed)
    attempts = []
    for _ in range(_RESTARTS if len(sizes) <= _MOVABLE // 4 else 1):
        shuffled = generator.permutation(len(sizes))
        sides = _stratified(shuffled, commonest, sizes, shares)
        largest = shuffled[np.argsort(-sizes[shuffled], kind="stable")[: _MOVABLE // 2]]
        movable = np.union1d(largest, shuffled[: _MOVABLE // 2])
        held = coo_array((np.ones(len(blocks)), (sides[blocks], labels)), targets[:, 1:].shape)
        errors = portions(held.toarray()) - targets
        own = sides[movable]
        _improve(portions(counts[movable].toarray()), own, errors, np.bincount(sides))
        sides[movable] = own
        attempts.append((float((errors**2).sum()), sides))
    return min(attempts, key=lambda attempt: attempt[0])[1][blocks]


def cut_by_time(blocks: Codes, times: Codes, shares: NDArray) -> Codes:
    """Return a side for each row, each side wholly later than the last. Some may be empty."""
    ends = np.zeros(blocks.max() + 1, np.intp)
    np.maximum.at(ends, blocks, times)
    order = np.argsort(times, kind="stable")
    reach = np.maximum.accumulate(ends[blocks[order]])
    allowed = np.flatnonzero(reach[:-1] < times[order][1:]) + 1
    sides = np.zeros(len(blocks), np.intp)
    for wanted in np.cumsum(shares[:-1]) * len(blocks) if len(allowed) else ():
        sides[order[allowed[np.abs(allowed - wanted).argmin()] :]] += 1
    return sides


def _stratified(shuffled: Codes, commonest: Codes, sizes: Codes, shares: NDArray) -> Codes:
    """Cut each class's shuffled blocks at the wanted shares, leaving no side empty.

    What a side loses by rounding in one class is made up in the next, so that sizes hold.
    """
    first_seen = np.unique(commonest[shuffled], return_index=True)
    class_order = np.zeros(commonest.max() + 1, np.intp)
    class_order[first_seen[0]] = first_seen[1]  # random, as the blocks are
    order = shuffled[np.argsort(class_order[commonest[shuffled]], kind="stable")]
    sides = np.empty(len(order), np.intp)
    owed = np.zeros(len(shares))
    for own in np.split(order, np.flatnonzero(np.diff(commonest[order])) + 1):
        ends = np.cumsum(sizes[own])
        owed += shares * ends[-1]
        cuts = np.cumsum(owed.clip(0))
        sides[own] = np.searchsorted(cuts[:-1] * ends[-1] / cuts[-1], ends - sizes[own] / 2)
        owed -= np.bincount(sides[own], sizes[own], len(shares))
    if len(np.unique(sides)) < len(shares):
        sides[shuffled[: len(shares)]] = np.arange(len(shares))
    return sides


def _improve(portions: NDArray, sides: Codes, errors: NDArray, occupancy: Codes) -> None:
    """Make the best move or swap of blocks until none helps. Changes its last three arguments."""
    products = portions @ portions.T
    norms = products.diagonal()
    blocks = np.arange(len(sides))
    for _ in range(_MAX_MOVES):
        pulls = portions @ errors.T
        # Half the change in the squared error if a block moves to a side, or two trade places.
        moves = pulls - pulls[blocks, sides, None] + norms[:, None]
        moves[blocks, sides] = np.inf
        swaps = moves[:, sides] + moves[:, sides].T - 2 * products
        moves[occupancy[sides] == 1] = np.inf
        if min(moves.min(), swaps.min()) > -1e-14:
            return
        if moves.min() <= swaps.min():
            changes = [divmod(int(moves.argmin()), len(errors))]
        else:
            one, other = divmod(int(swaps.argmin()), len(sides))
            changes = [(one, sides[other]), (other, sides[one])]
        for block, side in changes:
            for place, sign in ((sides[block], -1), (side, 1)):
                errors[place] += sign * portions[block]
                occupancy[place] += sign
            sides[block] = side
