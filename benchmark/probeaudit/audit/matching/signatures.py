"""Whole-picture descriptors, which propose copies even of pictures too small for keypoints.

Both are computed from grey thumbnails, a batch at a time.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

SIDE = 32
ZOOM = 0.78
"""The share of each side that the second gradient signature covers, to meet a crop half way."""

_CELLS, _DIRECTIONS = 6, 8
_RINGS, _SPOKES, _HARMONICS = 8, 48, 8
GRADIENT_SIZE = _DIRECTIONS * _CELLS**2
RING_SIZE = (2 * _RINGS - 1) * (_HARMONICS + 1)


def _pooling(share: float) -> NDArray:
    centres = SIDE / 2 + (np.arange(_CELLS) - (_CELLS - 1) / 2) * share * SIDE / _CELLS
    offsets = np.arange(SIDE) + 0.5 - centres[:, None]
    weights = np.exp(-0.5 * (offsets / (0.55 * share * SIDE / _CELLS)) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


_POOLING = np.hstack([np.kron(each, each).T for each in map(_pooling, (1, ZOOM))]).astype("f4")
_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
_COMPASS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype("f4")
_PLACES = np.arange(GRADIENT_SIZE).reshape(_DIRECTIONS, _CELLS, _CELLS)
MIRRORED = _PLACES[(_DIRECTIONS // 2 - np.arange(_DIRECTIONS)) % _DIRECTIONS, :, ::-1].ravel()
"""The order of a gradient signature's values that gives the mirror image's signature."""


def gradient_signatures(thumbnails: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Return N x 2 signatures, of the whole and the middle: edge energy by direction and place.

    The pooling is soft and the energy is compressed, so small shifts and tone curves change little.
    """
    down, across = np.gradient(thumbnails, axis=(1, 2))
    along = _COMPASS @ np.stack([across, down], axis=1).reshape(len(thumbnails), 2, -1)
    np.maximum(along, 0, out=along)
    along *= along
    pooled = (along.reshape(-1, SIDE**2) @ _POOLING).reshape(len(along), _DIRECTIONS, 2, -1)
    pooled = np.sqrt(np.sqrt(pooled.transpose(0, 2, 1, 3).reshape(len(along), 2, -1)))
    return (pooled * (255 / (pooled.max(axis=2, keepdims=True) + 1e-9)) + 0.5).astype(np.uint8)


@lru_cache(64)
def _ring_weights(aspect: float) -> NDArray:
    """Return the matrix that takes a flat thumbnail to its smoothed brightness along circles."""
    radii = np.linspace(0.16, 0.92, _RINGS) * SIDE / 2
    points = (radii[:, None] * np.exp(2j * np.pi * np.arange(_SPOKES) / _SPOKES)).ravel()
    across, down = (
        np.exp(-0.5 * ((np.arange(SIDE)[:, None] + 0.5 - SIDE / 2 - places) / 0.9) ** 2)
        for places in (points.real * min(1, 1 / aspect), points.imag * min(1, aspect))
    )
    weights = (down[:, None] * across).reshape(SIDE**2, -1)
    weights[weights < 1e-4] = 0  # Smaller ones would be subnormal in float32, and slow.
    return (weights / weights.sum(axis=0)).astype("f4")


def rings(thumbnails: NDArray, aspects: NDArray) -> NDArray:
    """Return each thumbnail's brightness along circles about its picture's centre."""
    steps = np.round(np.log(aspects) * 24).clip(-30, 30)
    flat = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    circles = np.empty((len(flat), _RINGS * _SPOKES), np.float32)
    for step in np.unique(steps).tolist():
        circles[steps == step] = flat[steps == step] @ _ring_weights(np.exp(step / 24))
    return circles.reshape(-1, _RINGS, _SPOKES)


def _spectra(circles: NDArray) -> NDArray:
    return np.fft.rfft(circles - circles.mean(axis=(-2, -1), keepdims=True))


def ring_signatures(circles: NDArray) -> NDArray[np.uint8]:
    """Return signatures of a batch of `rings` that no mirror or turn about the centre changes."""
    spectra = _spectra(circles)[..., : _HARMONICS + 1]
    # Each ring's own strength, and how it lies against the next one.
    parts = np.hstack([np.abs(spectra), np.abs(np.diff(spectra, axis=1))])
    parts = np.sqrt(parts.reshape(len(circles), -1))
    return (parts * (255 / (parts.max(axis=1, keepdims=True) + 1e-9)) + 0.5).astype(np.uint8)


def best_turns(queries: NDArray, references: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return, for pairs of `rings`, the best correlation, its angle, and whether it is mirrored."""
    ours, theirs = (_spectra(each)[..., 1:] for each in (queries, references))
    ours, theirs = (each * np.arange(1, each.shape[-1] + 1) ** 0.75 for each in (ours, theirs))
    norms = np.linalg.norm(ours, axis=(1, 2)) * np.linalg.norm(theirs, axis=(1, 2)) + 1e-9
    products = np.stack([(ours.conj() * theirs).sum(axis=1), (ours * theirs).sum(axis=1)], axis=1)
    angles = np.arange(2 * _SPOKES) * np.pi / _SPOKES
    waves = np.exp(1j * np.arange(1, ours.shape[-1] + 1)[:, None] * angles)
    scores = (products @ waves).real.reshape(len(ours), -1) / norms[:, None]
    mirrored, step = np.divmod(scores.argmax(axis=1), len(angles))
    return scores.max(axis=1), angles[step], mirrored > 0
