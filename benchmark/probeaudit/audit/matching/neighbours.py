"""Nearest neighbours in n log n time, whatever the data.

A k-d tree degrades to comparing every pair when the points are nearly all alike, which is what
frames from a fixed camera are. Here the work in each cell of a random partition is bounded.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.values import Codes

SKETCH_SIZE = 128
EXHAUSTIVE_PAIRS = 100_000_000
CELL_PAIRS = 2_000_000
PARTITIONS = 4
_BLOCK = 2_000_000


def sketch(vectors: NDArray) -> NDArray[np.float32]:
    """A seeded random projection, which keeps distances to within about a tenth."""
    centre = vectors[:: len(vectors) // 256 + 1].mean(axis=0, dtype=np.float32)
    if vectors.shape[1] <= SKETCH_SIZE:
        return vectors - centre
    shape = (vectors.shape[1], SKETCH_SIZE)
    projection = np.random.default_rng(0).standard_normal(shape, np.float32) / SKETCH_SIZE**0.5
    blocks = np.array_split(vectors, vectors.size // _BLOCK + 1)
    return np.concatenate([(block - centre) @ projection for block in blocks])


def nearest(
    points: NDArray[np.float32],
    queries: Codes,
    references: Codes,
    count: int,
    families: Codes | None = None,
) -> tuple[Codes, NDArray[np.float32]]:
    """For each query, its `count` nearest references and their distances, in no order.

    Both are indices of `points`. A reference in the query's own family is passed over, and an
    unfilled place has an infinite distance. Up to `EXHAUSTIVE_PAIRS` every pair is compared.
    """
    found = np.zeros((len(queries), count), np.intp)
    squares = np.full((len(queries), count), np.inf, np.float32)
    positions = np.arange(len(queries))
    exhaustive = len(queries) * len(references) <= EXHAUSTIVE_PAIRS
    generator = np.random.default_rng(0)
    for _ in range(1 if exhaustive else PARTITIONS):
        cells = _cells(points, queries, positions, references, generator)
        for asking, cell in [(positions, references)] if exhaustive else cells:
            if not len(asking) or not len(cell):
                continue
            centre = points[cell].mean(axis=0)  # Keeps float32 exact enough in a tight cluster.
            known = points[cell] - centre
            norms = np.einsum("ij,ij->i", known, known)
            for rows in np.array_split(asking, len(asking) * len(cell) // _BLOCK + 1):
                asked = points[queries[rows]] - centre
                table = asked @ (-2 * known.T)
                table += norms
                if families is not None:
                    table[families[queries[rows], None] == families[cell]] = np.inf
                best, scores = _smallest(table, count)
                scores += np.einsum("ij,ij->i", asked, asked)[:, None]
                best = cell[best]
                repeated = best[:, :, None] == found[rows, None, :]
                scores[(repeated & np.isfinite(squares[rows, None, :])).any(axis=2)] = np.inf
                keep, squares[rows] = _smallest(np.hstack([squares[rows], scores]), count)
                found[rows] = np.take_along_axis(np.hstack([found[rows], best]), keep, axis=1)
    return found, np.sqrt(np.maximum(squares, 0))


def _smallest(table: NDArray, count: int) -> tuple[Codes, NDArray]:
    """The columns and values of each row's smallest entries. Overwrites `table`."""
    rows = np.arange(len(table))
    columns, values = [], []
    for _ in range(count):  # For a small count this is several times faster than argpartition.
        columns.append(table.argmin(axis=1))
        values.append(table[rows, columns[-1]])
        table[rows, columns[-1]] = np.inf
    return np.stack(columns, axis=1), np.stack(values, axis=1)


def _cells(
    points: NDArray, queries: Codes, asking: Codes, cell: Codes, generator: np.random.Generator
) -> Iterator[tuple[Codes, Codes]]:
    """Halve the references along a direction in which they vary, until few pairs are left."""
    if len(asking) * len(cell) <= CELL_PAIRS or len(cell) <= 512:
        yield asking, cell
        return
    sample = points[generator.choice(cell, 128)]
    direction = generator.standard_normal(len(sample), np.float32) @ (sample - sample.mean(axis=0))
    heights = points[cell] @ direction
    order = np.argsort(heights)
    middle, margin = len(cell) // 2, len(cell) // 32
    below = points[queries[asking]] @ direction <= heights[order[middle]]
    # The halves overlap, so that a cut seldom falls between a copy and its original.
    yield from _cells(points, queries, asking[below], cell[order[: middle + margin]], generator)
    yield from _cells(points, queries, asking[~below], cell[order[middle - margin :]], generator)
