"""Deciding whether a good alignment shows a copy, or only what honest lookalikes reach.

Two handwritten 7s, two frames of a fixed camera and two states of a grid world all align well. So
a pair's mismatch is judged against its *rivals*: the other pictures most like the query. A copy
is far closer than any rival that is not a copy too. Confidence is 1 - mismatch / rival's mismatch.
"""

import numpy as np
from numpy.typing import NDArray

SURE, PROBABLE = 0.8, 0.6
_UNSURE = (SURE + PROBABLE) / 2
NEAR_RIVALS, FAR_RIVALS = 4, 2
UNRELATED = 0.4
"""No rival counts as worse than this, so a sure copy's mismatch is at most a fifth of it."""

# With less detail than these many patches, chance alone gets closer than `UNRELATED`.
_NO_DETAIL, _ENOUGH_DETAIL = 8, 29
# With this much, two pictures agree everywhere only if they show the very same thing.
_RICH_DETAIL = 150
_COPY, _CLOSE_COPY = (1 - SURE) * UNRELATED, 0.025
_MOVED, _NUDGED = 0.05, 0.02
# Leaving a region out forgives a lot, so what remains must agree this many times better.
_ONE_REGION_PENALTY, _REGIONS_PENALTY = 2, 3.5
_SAME_SCENE, _LOOSE = 0.15, 0.25


def is_overlaid(pairs: NDArray | np.void) -> NDArray[np.bool_]:
    """Return where the differing cells look like a watermark or a patch, not a thing that moved.

    A watermark adds detail to the same picture everywhere. A patch is one small piece, and leaves
    the rest untouched.
    """
    patch = (pairs["regions"] == 1) & (pairs["whole"] < 0.14) & (pairs["rest"] < _CLOSE_COPY)
    return patch | (pairs["one_sided"] > 0.7)


def own_mismatch(pairs: NDArray) -> NDArray:
    """Return the mismatch that each pair is judged by."""
    penalty = np.where(pairs["regions"] > 1, _REGIONS_PENALTY, _ONE_REGION_PENALTY)
    return np.where(pairs["differing"] > 0, penalty * pairs["rest"], pairs["whole"])


def highest_confidence(pairs: NDArray) -> NDArray:
    """Return the confidence in each pair if it has no rival at all."""
    confidence = 1 - own_mismatch(pairs) / _chance(pairs)
    # So much detail does not agree even loosely by chance, but it may in two shots of one thing.
    loose = np.interp(pairs["whole"], [_COPY, _LOOSE], [SURE - 0.01, PROBABLE], right=0)
    confidence = np.where(
        pairs["detail"] >= 3 * _RICH_DETAIL, np.maximum(confidence, loose), confidence
    )
    moving = (pairs["differing"] > 0) & ~is_overlaid(pairs)
    return np.where(moving, np.minimum(confidence, _UNSURE), confidence)


def needs_no_rivals(pairs: NDArray) -> NDArray[np.bool_]:
    """Return which pairs are copies however many others match as well.

    They are rich in detail, agree everywhere and lie differently in their frames. That is how a
    picture with a hundred augmented copies differs from the frames of a fixed camera.
    """
    return _is_moved_copy(pairs, 2 * _CLOSE_COPY, _MOVED, _RICH_DETAIL)


def confidence(pairs: NDArray, near: NDArray, far: NDArray) -> NDArray:
    """Return the confidence in each pair, given a row of agreements with near and far rivals."""
    # Other copies are no rivals. Far down the list they are, since a fixed camera fills the list
    # with them, unless some lie differently in the frame, as a family of augmented copies does.
    others = np.hstack([pairs[:, None], near, far])
    family = _is_moved_copy(others, _CLOSE_COPY, _NUDGED, 0.8 * _ENOUGH_DETAIL).sum(axis=1) >= 2
    near_scores = np.where(_is_copy(near, _COPY), 1, near["whole"])
    far_scores = np.where(_is_copy(far, _COPY) & family[:, None], 1, far["whole"])
    # Where a part differs, others that share the rest show a scene in which things move.
    differs = pairs["differing"] > 0
    near_scores[differs], far_scores[differs] = near["rest"][differs], far["rest"][differs]
    # One near rival is let off: it may be a second copy, more heavily edited.
    rival = np.minimum(np.sort(near_scores, axis=1)[:, 1], far_scores.min(axis=1))
    against_rivals = 1 - (own_mismatch(pairs) + 1e-3) / (rival + 1e-3)
    against_rivals[rival >= 1] = 1
    against_rivals[differs & (rival < _SAME_SCENE)] = 0
    highest = highest_confidence(pairs)
    # A close match in which nothing differs deserves a look, however many rivals it has.
    against_rivals[~differs & (highest >= SURE) & (against_rivals < PROBABLE)] = PROBABLE
    in_scene = np.where(may_be_one_scene(pairs) & ~differs, scene_limit(pairs, others[:, 1:]), 1)
    return np.minimum(np.minimum(highest, against_rivals), in_scene)


def may_be_one_scene(pairs: NDArray) -> NDArray[np.bool_]:
    """Return which pairs a fixed camera could give: they differ in a part, or lie alike."""
    return (pairs["differing"] > 0) | ~_is_moved(pairs, _NUDGED)


def scene_limit(pairs: NDArray, others: NDArray, untouched: NDArray | bool = False) -> NDArray:
    """Return the most confidence in pairs whose original has `others` that differ from it in part.

    One such picture may be a second overlay. More show a fixed scene in which things move. A pair
    that is mostly `untouched` but no near copy differs somewhere too, if only in colour.
    """
    differs = (pairs["differing"] > 0)[:, None]
    apart = np.where(differs, ~_is_copy(others, 2 * _CLOSE_COPY), others["differing"] > 0)
    apart |= np.reshape(untouched, (-1, 1)) & ~differs
    witnesses = ((others["rest"] < _SAME_SCENE) & apart).sum(axis=1)
    return np.select([witnesses > 1, (witnesses == 1) & differs[:, 0]], [0, _UNSURE], 1)


def _is_moved(pairs: NDArray, move: float) -> NDArray[np.bool_]:
    return np.abs(pairs["warp"] - [1, 0, 0, 0, 1, 0]).max(axis=-1) > move


def _is_copy(pairs: NDArray, mismatch: float) -> NDArray[np.bool_]:
    return (pairs["whole"] <= mismatch) & (pairs["differing"] == 0)


def _is_moved_copy(pairs: NDArray, mismatch: float, move: float, detail: float) -> NDArray:
    return _is_moved(pairs, move) & (pairs["detail"] >= detail) & _is_copy(pairs, mismatch)


def _chance(pairs: NDArray) -> NDArray:
    return np.interp(pairs["detail"], [_NO_DETAIL, _ENOUGH_DETAIL], [1e-6, UNRELATED])
