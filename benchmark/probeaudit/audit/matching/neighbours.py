"""Nearest neighbours: exact up to a limit, and through a FAISS inverted file past it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.values import Codes
from probeaudit.support.parallel import one_blas_thread

EXACT_PAIRS, EXACT_PAIRS_IF_SPREAD = 1_000_000_000, 100_000_000
PROBED_CELLS = 40
# Up to here NumPy answers in less time than FAISS takes to import.
_FEW_PAIRS = 10_000_000
_BLOCK = 2048
_SAMPLE = 2000


class Projection(NamedTuple):
    """A centre, and the directions in which some vectors vary most, as columns."""

    centre: NDArray[np.float32]
    axes: NDArray[np.float32]
    spreads: NDArray[np.float32]

    @classmethod
    def fit(cls, vectors: NDArray, size: int) -> "Projection":
        """Return the first `size` principal components, from a seeded randomised range finder."""
        with one_blas_thread():
            return cls._fit(vectors, size)

    @classmethod
    def _fit(cls, vectors: NDArray, size: int) -> "Projection":
        vectors = vectors.astype(np.float32)
        centre = vectors.mean(axis=0)
        vectors -= centre
        basis = np.eye(vectors.shape[1], dtype=np.float32)
        if vectors.shape[1] > 3 * size:
            mix = np.random.default_rng(0).standard_normal((len(vectors), size + 16), np.float32)
            basis = np.linalg.qr(vectors.T @ mix)[0]
            basis = np.linalg.qr(vectors.T @ (vectors @ basis))[0]
            vectors = vectors @ basis
        variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(float) / len(vectors))
        largest = slice(None, -size - 1, -1)
        spreads = np.sqrt(variances[largest].clip(0))
        return cls(centre, (basis @ axes[:, largest]).astype("f4"), spreads.astype("f4"))

    def __call__(self, vectors: NDArray) -> NDArray[np.float32]:
        return (vectors - self.centre) @ self.axes


def sample(indices: Codes) -> Codes:
    """Return evenly spaced indices, enough to fit a `Projection` on."""
    return indices[:: len(indices) // _SAMPLE + 1]


def in_blocks(compute: Callable[[Codes], NDArray], indices: Codes) -> NDArray:
    """Return `compute(indices)`, a block at a time so that its intermediate arrays stay small."""
    first = compute(indices[:_BLOCK])
    result = np.empty((len(indices), *first.shape[1:]), first.dtype)
    result[:_BLOCK] = first
    for start in range(_BLOCK, len(indices), _BLOCK):
        result[start : start + _BLOCK] = compute(indices[start : start + _BLOCK])
    return result


def nearest(
    queries: NDArray, references: NDArray, count: int, *, spread: bool = False
) -> tuple[Codes, NDArray]:
    """Return each query's nearest references and their distances, nearest first.

    There are `count` of them, or fewer if there are fewer references. A place that the inverted
    file could not fill has an infinite distance. Points that are evenly `spread`, as whitened
    ones are, can be scanned as 4-bit codes, which would blur a tight cluster of frames.
    """
    count, pairs = min(count, len(references)), len(queries) * len(references)
    if pairs <= _FEW_PAIRS:
        table = queries @ (-2 * references.T) + np.einsum("ij,ij->i", references, references)
        found = np.argpartition(table, count - 1, axis=1)[:, :count]
        found = np.take_along_axis(found, np.take_along_axis(table, found, 1).argsort(axis=1), 1)
        squares = np.take_along_axis(table, found, 1) + (queries**2).sum(axis=1, keepdims=True)
    elif pairs <= (EXACT_PAIRS_IF_SPREAD if spread else EXACT_PAIRS) or len(references) < _SAMPLE:
        import faiss

        squares, found = faiss.knn(queries, references, count)
    else:
        index = _inverted_file(references, spread=spread)
        # Its tables take kilobytes for each query, so it is asked a block at a time.
        blocks = np.array_split(queries, len(queries) // (8 * _BLOCK) + 1)
        answers = (index.search(block, count) for block in blocks)
        squares, found = map(np.vstack, zip(*answers, strict=True))
        squares[found < 0] = np.inf
    return found.clip(0), np.sqrt(squares.clip(0))


def _inverted_file(references: NDArray, *, spread: bool) -> Any:
    import faiss

    width, root = references.shape[1], len(references) ** 0.5
    if spread:
        index = faiss.index_factory(width, f"IVF{int(root)},PQ{width // 2}x4fs,RFlat")
        faiss.ParameterSpace().set_index_parameter(index, "k_factor_rf", 2)
    else:
        index = faiss.index_factory(width, f"IVF{int(min(5 * root, root**2 / 40))},Flat")
    cells = faiss.extract_index_ivf(index)
    cells.cp.max_points_per_centroid, cells.cp.niter, cells.nprobe = 40, 5, PROBED_CELLS
    index.train(references[:: max(1, len(references) // (40 * cells.nlist))])
    index.add(references)
    return index


def true_distances(
    vectors: Callable[[Codes], NDArray], queries: Codes, candidates: Codes, wanted: NDArray
) -> tuple[NDArray, NDArray]:
    """Return each query's distances to its candidates, and the largest gap in any one value.

    Both are infinite where not `wanted`.
    """
    distances, peaks = np.full((2, *candidates.shape), np.inf, np.float32)
    for pairs in np.array_split(np.argwhere(wanted), wanted.sum() // 128 + 1):
        if len(pairs):
            rows, columns = pairs.T
            distinct, places = np.unique(rows, return_inverse=True)
            gaps = vectors(candidates[rows, columns]) - vectors(queries[distinct])[places]
            distances[rows, columns] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
            peaks[rows, columns] = np.abs(gaps, out=gaps).max(axis=1)
    return distances, peaks
