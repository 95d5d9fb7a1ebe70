"""The UMAP layout of the distinct states."""

import os
import sys
import warnings

import numpy as np
from platformdirs import user_cache_path

from probeaudit.evaluation.analyses.answers import Metrics
from probeaudit.evaluation.analyses.samples import Sample
from probeaudit.support.cache import Cache
from probeaudit.support.digests import code_digest, versions

UMAP_SETTINGS = {"n_neighbors": 15, "min_dist": 0.1, "random_state": 42}


def project(sample: Sample, classes: tuple[str, ...], cache: Cache) -> Metrics:
    """By class, each state's `x` and `y`. Cached: UMAP takes longer to import than a warm run."""
    order = np.argsort(sample.states)  # a seeded layout still varies with the order of its rows
    vectors, labels = sample.vectors[order], sample.labels[order]
    key = vectors, code_digest("evaluation/analyses/projection.py"), versions("umap-learn", "numba")
    points = cache.arrays("umap", key, lambda: {"points": _umap(vectors)})["points"]
    return {
        axis: {label: points[labels == label, column] for label in classes}
        for column, axis in enumerate("xy")
    }


def _umap(vectors: np.ndarray) -> np.ndarray:
    # Numba would keep what it compiles, a minute's work, inside site-packages.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("probeaudit") / "numba"))
    if "umap" not in sys.modules:
        print("\nStarting UMAP. On its first use it compiles for a minute.", file=sys.stderr)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about optional extras and, with a seed, about threads
        from umap import UMAP

        # Without this flag, umap-learn 0.6 lays points out unlike the releases before it.
        return UMAP(**UMAP_SETTINGS, compatibility_layout=True, n_jobs=1).fit_transform(vectors)
