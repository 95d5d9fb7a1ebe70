"""Deal blocks of tied rows out to the sides, near the wanted sizes and class balance."""

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.values import Codes

MAX_STRATA = 1000
_MOVABLE = 600
_MAX_MOVES = 200
_RESTARTS = 8
# A side's size matters this many times more than the balance of its classes.
_SIZE_WEIGHT = 2.0


def deal(blocks: Codes, labels: Codes, shares: NDArray, seed: int) -> Codes:
    """A side for each row. There must be at least as many blocks as `shares`."""
    from scipy.sparse import coo_array

    if labels.max() >= MAX_STRATA:  # So many classes are a measurement, not strata.
        labels = np.zeros_like(labels)
    counts = coo_array((np.ones(len(blocks)), (blocks, labels))).tocsr()
    class_sizes = np.bincount(labels).clip(1)
    sizes = np.bincount(blocks)
    commonest = np.zeros(len(sizes), np.intp)
    cells = counts.tocoo()
    by_count = np.argsort(cells.data, kind="stable")
    commonest[cells.row[by_count]] = cells.col[by_count]

    def portions(class_counts: NDArray) -> NDArray:
        """Shares of each class and of all rows, weighted so that squared errors add up."""
        of_all = _SIZE_WEIGHT * class_counts.sum(axis=1, keepdims=True) / len(blocks)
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
    """A side for each row, each side wholly later than the one before. Some may be left empty."""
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
    """Within each class, cut the shuffled blocks at the wanted shares. No side is left empty."""
    order = shuffled[np.argsort(commonest[shuffled], kind="stable")]
    totals = np.bincount(commonest, sizes)
    before = (np.cumsum(totals) - totals)[commonest[order]]
    middles = (np.cumsum(sizes[order]) - sizes[order] / 2 - before) / totals[commonest[order]]
    sides = np.empty(len(order), np.intp)
    sides[order] = np.searchsorted(np.cumsum(shares[:-1]), middles)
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
