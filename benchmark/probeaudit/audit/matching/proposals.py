"""Proposing originals for a picture by its signatures, each with a first guess at the warp."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching import signatures
from probeaudit.audit.matching.descriptors import Descriptors
from probeaudit.audit.matching.neighbours import Projection, in_blocks, nearest, sample
from probeaudit.data.values import Codes

NEIGHBOURS = 32
_GRADIENT_SIZE, _RING_SIZE = 96, 48
_TURNED = 4
_WHITENING = 0.75
# With fewer references than this, their own statistics are blended with those of white noise.
_FEW = 100
_WHOLE, _MIDDLE = 0, 1
_MERGED_TOGETHER = 8192


class Neighbours(NamedTuple):
    """For each query, reference views in order of likeness, and how each was seen to be alike."""

    views: Codes
    distances: NDArray
    mirrored: NDArray
    zooms: NDArray
    """The share of the reference's width that the query was taken to show."""


class _Space:
    """Signatures whitened on the references, so that what most pictures share counts for little."""

    def __init__(self, known: NDArray, size: int) -> None:
        known = _unit(known.astype(np.float32))
        if len(known) < _FEW:
            noise = np.random.default_rng(0).standard_normal((4 * _FEW, known.shape[1]))
            known = np.vstack([known, 1 / known.shape[1] ** 0.5 + 0.02 * noise])
        fitted = Projection.fit(known, size)
        weights = (fitted.spreads + 0.02 * fitted.spreads[0] + 1e-6) ** -_WHITENING
        self._project = fitted._replace(axes=fitted.axes * weights)

    def __call__(self, values: NDArray) -> NDArray[np.float32]:
        return _unit(self._project(_unit(values.astype(np.float32))))


def _unit(vectors: NDArray) -> NDArray:
    return vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + np.float32(1e-9))


def upright_neighbours(found: Descriptors, queries: Codes, references: Codes) -> Neighbours:
    """Return the references most like each query or its mirror image, whole or in the middle."""
    gradients = found.views["gradients"]
    space = _Space(gradients[sample(references), _WHOLE], _GRADIENT_SIZE)

    def points(views: Codes, part: int, mirrored: bool = False) -> NDArray:
        order = signatures.MIRRORED if mirrored else slice(None)
        return in_blocks(lambda block: space(gradients[block, part][:, order]), views)

    parts: list[tuple[NDArray, ...]] = []
    for theirs, own_parts in ((_WHOLE, (_WHOLE, _MIDDLE)), (_MIDDLE, (_WHOLE,))):
        ways = [(ours, mirrored) for ours in own_parts for mirrored in (False, True)]
        asked = np.vstack([points(queries, *way) for way in ways])
        places, distances = nearest(
            asked, points(references, theirs), NEIGHBOURS // 2 + 1, spread=True
        )
        for (ours, mirrored), near, far in zip(
            ways, np.split(places, len(ways)), np.split(distances, len(ways)), strict=True
        ):
            zoom = np.float16(signatures.ZOOM ** (theirs - ours))
            how = np.full(near.shape, mirrored), np.full(near.shape, zoom)
            parts.append((references[near].astype(np.int32), far, *how))
    blocks = []
    for start in range(0, len(queries), _MERGED_TOGETHER):
        rows = slice(start, start + _MERGED_TOGETHER)
        merged = Neighbours._make(
            np.hstack([p[rows] for p in each]) for each in zip(*parts, strict=True)
        )
        blocks.append(_distinct(found, queries[rows], merged))
    return Neighbours._make(np.vstack(each) for each in zip(*blocks, strict=True))


def _distinct(found: Descriptors, queries: Codes, merged: Neighbours) -> Neighbours:
    """Keep the nearest way in which each other picture was found, and the nearest of those."""
    owners = found.owners[merged.views]
    order = np.lexsort((merged.distances, owners), axis=1)
    owners = np.take_along_axis(owners, order, axis=1)
    unwanted = owners == found.owners[queries, None]
    unwanted[:, 1:] |= owners[:, 1:] == owners[:, :-1]
    ranked = Neighbours(*(np.take_along_axis(each, order, axis=1) for each in merged))
    ranked.distances[unwanted] = np.inf
    order = ranked.distances.argsort(axis=1, kind="stable")[:, :NEIGHBOURS]
    return Neighbours(*(np.take_along_axis(each, order, axis=1) for each in ranked))


def upright_warps(ours: NDArray, theirs: NDArray, mirrored: NDArray, zooms: NDArray) -> NDArray:
    """Return the warps that lay each query's content box on its reference's, as N x 6."""
    scales = theirs[:, 2:] / ours[:, 2:] * zooms[:, None]
    scales[:, 0] *= np.where(mirrored, -1, 1)
    shifts = theirs[:, :2] + theirs[:, 2:] / 2 - scales * (ours[:, :2] + ours[:, 2:] / 2)
    zeros = np.zeros(len(scales))
    return np.stack([scales[:, 0], zeros, shifts[:, 0], zeros, scales[:, 1], shifts[:, 1]], axis=1)


def turned_neighbours(
    found: Descriptors, queries: Codes, references: Codes
) -> tuple[Codes, NDArray]:
    """Return the references most like each query turned about its centre, and their distances."""
    rings = found.views["rings"]
    space = _Space(rings[sample(references)], _RING_SIZE)
    ours, theirs = (in_blocks(lambda block: space(rings[block]), v) for v in (queries, references))
    places, distances = nearest(ours, theirs, _TURNED + 1, spread=True)
    distances[found.owners[references[places]] == found.owners[queries, None]] = np.inf
    return references[places], distances


def turned_warps(found: Descriptors, queries: Codes, references: Codes) -> NDArray:
    """Return, for pairs of views, the correlation at the best turn and then that turn's warp."""
    sizes = [found.views["size"][views] for views in (queries, references)]
    circles = [
        signatures.rings(found.views["luma"][views], size[:, 0] / size[:, 1])
        for views, size in zip((queries, references), sizes, strict=True)
    ]
    scores, angles, mirrored = signatures.best_turns(*circles)
    cos, sin, sign = np.cos(angles), np.sin(angles), np.where(mirrored, -1, 1)
    linear = np.array([[cos, -sin * sign], [sin, cos * sign]]).transpose(2, 0, 1)
    ours, theirs = (size / size.min(axis=1, keepdims=True) for size in sizes)
    linear = linear * ours[:, None, :] / theirs[:, :, None]
    warps = np.dstack([linear, 0.5 - linear.sum(axis=2) / 2]).reshape(-1, 6)
    return np.hstack([scores[:, None], warps])


def layouts(found: Descriptors, views: Codes) -> NDArray[np.float32]:
    """Return the broad pattern of light and shade, which the frames of one scene share."""
    luma = found.views["luma"][views].reshape(len(views), 8, 4, 8, 4)
    coarse = luma.sum(axis=(2, 4), dtype=np.float32).reshape(len(views), -1)
    return _unit(coarse - coarse.mean(axis=1, keepdims=True))
