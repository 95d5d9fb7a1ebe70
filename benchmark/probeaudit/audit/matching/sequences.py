"""The search for neighbouring frames: numbered files whose pictures change as in time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching.descriptors import Descriptors
from probeaudit.audit.matching.neighbours import in_blocks, sample
from probeaudit.audit.matching.numbering import MIN_FRAMES, Numbered
from probeaudit.audit.matching.summary import SIDE, thumbnails
from probeaudit.data.values import Codes

# In time, the next frame is nearer than the third next at least this often. In a set that is only
# sorted by class or by subject, it is so a little over half the time.
_ORDERED, _SUPPORTED = 0.8, 0.65
_LAG = 3
_CHANCE = 0.6
_FALSE_ALARMS = 1e-3
MAX_GAP = 2
"""Frames are neighbours if their numbers are at most this many of the usual steps apart."""
# A step is a cut if it is this many times the large steps around it.
_CUT, _CUT_AT_A_BOUNDARY, _AROUND = 2.5, 1.25, 5


class Frames(NamedTuple):
    """A sequence in time, with one place for each number."""

    sequence: Numbered
    places: Codes
    """The place of each of the sequence's rows."""
    steps: NDArray
    """How much the picture changes from each place to the next, against the steps around it."""
    near: NDArray[np.bool_]
    """Whether each place's number is near enough to the next one's."""
    numbers: Codes


def frames_in_time(found: Descriptors, items: Codes, sequences: Iterable[Numbered]) -> list[Frames]:
    """Return those of `sequences` whose pictures confirm that the numbers are an order in time.

    A short sequence says little alone, so it also counts if all those numbered like it do.
    """
    measured = []
    totals: dict[int, NDArray] = defaultdict(lambda: np.zeros(2, int))
    for sequence in sequences:
        views = found.first_views[items[sequence.rows]]
        sequence = sequence._replace(
            rows=sequence.rows[views >= 0], numbers=sequence.numbers[views >= 0]
        )
        numbers, first, places = np.unique(sequence.numbers, return_index=True, return_inverse=True)
        if len(numbers) < MIN_FRAMES:
            continue
        steps, longer = _changes(found, views[views >= 0][first])
        shorter = steps[: len(longer)], steps[_LAG - 1 :]
        # Each long step is set against the short one at its start and at its end.
        score = (
            np.array(
                [
                    sum((s < longer).sum() for s in shorter),
                    sum((s != longer).sum() for s in shorter),
                ]
            )
            // 2
        )
        totals[sequence.field] += score
        measured.append((sequence, numbers, places, steps, score))
    confirmed = []
    for sequence, numbers, places, steps, score in measured:
        alone = _is_ordered(score, _FALSE_ALARMS / len(measured))
        together = _is_ordered(totals[sequence.field], _FALSE_ALARMS)
        if alone or (together and score[0] >= _SUPPORTED * score[1]):
            reach = MAX_GAP * float(np.median(np.diff(numbers)))
            confirmed.append(
                Frames(sequence, places, _relative(steps), np.diff(numbers) <= reach, numbers)
            )
    return confirmed


def _changes(found: Descriptors, views: Codes) -> tuple[NDArray, NDArray]:
    """Return the change from each picture to the next, and to the `_LAG`th next.

    What is compared is where each departs from the sequence's background, blurred so that a thing
    that has moved a little still overlaps itself.
    """
    background = np.median(
        thumbnails(found.views[sample(views)[:: 16 if len(views) > 512 else 1]]), axis=0
    )

    def foreground(block: Codes) -> NDArray:
        values = thumbnails(found.views[block]) - background
        size = np.sqrt(np.abs(values))
        # Signed too, or a scene that only pans would depart from its background everywhere alike.
        planes = [size[:, : SIDE**2], np.copysign(size, values)[:, : SIDE**2] / 2]
        luma = [_LUMA @ plane.reshape(-1, SIDE, SIDE) @ _LUMA.T for plane in planes]
        chroma = size[:, SIDE**2 :].reshape(-1, SIDE // 2, SIDE // 2, 2).transpose(0, 3, 1, 2)
        parts = [*luma, _CHROMA @ chroma @ _CHROMA.T]
        return np.hstack([part.reshape(len(block), -1) for part in parts])

    points = in_blocks(foreground, views)
    one, other = (np.linalg.norm(points[lag:] - points[:-lag], axis=1) for lag in (1, _LAG))
    return one, other


def _smoothing(side: int) -> NDArray:
    """Return the matrix that blurs a line of a thumbnail and takes 8 values from it."""
    blurred = cv2.GaussianBlur(np.eye(side, dtype=np.float32), (1, 0), 0, sigmaY=side / 20)
    return cv2.resize(blurred, (side, 8), interpolation=cv2.INTER_AREA)


_LUMA, _CHROMA = _smoothing(SIDE), _smoothing(SIDE // 2)


def _is_ordered(score: NDArray, false_alarms: float) -> bool:
    """Return whether the wins are a high share, and surely above chance by the Chernoff bound."""
    wins, trials = score.tolist()
    if not trials or (share := wins / trials) < _ORDERED:
        return False
    lost = (1 - share) * np.log((1 - share + 1e-12) / (1 - _CHANCE))
    return bool(trials * (share * np.log(share / _CHANCE) + lost) > -np.log(false_alarms))


def _relative(steps: NDArray) -> NDArray:
    padded = np.pad(steps, _AROUND, mode="reflect")
    around = np.delete(
        np.lib.stride_tricks.sliding_window_view(padded, 2 * _AROUND + 1), _AROUND, 1
    )
    return steps / (np.percentile(around, 70, axis=1) + 1e-6)


def continuous_links(frames: Frames) -> NDArray:
    """Return the pairs of rows, as 2 x N, that follow each other with no cut between them."""
    moves = np.diff(frames.places)
    step = frames.places[:-1].clip(max=len(frames.steps) - 1)
    linked = (moves == 0) | (frames.near[step] & (frames.steps[step] <= _CUT))
    return np.array([frames.sequence.rows[:-1], frames.sequence.rows[1:]])[:, linked]


def crossings(frames: Frames, held_out: NDArray[np.bool_]) -> Iterator[tuple[int, int, int]]:
    """Yield a held-out row, a row of the other side next to it, and the gap between their numbers.

    `held_out` has an entry for every row. Where the sides meet only once in a stretch, they may
    be two recordings numbered on from one another, so there the step must be an ordinary one.
    """
    rows, places = frames.sequence.rows, frames.places
    ours = held_out[rows]
    theirs = np.full(len(frames.numbers) + 1, -1)
    theirs[places[~ours]] = rows[~ours]
    meets = np.diff(theirs[:-1] >= 0)
    meetings = np.convolve(meets, np.ones(2 * _AROUND + 1))[_AROUND:-_AROUND]
    smooth = frames.near & (frames.steps <= np.where(meetings > 1, _CUT, _CUT_AT_A_BOUNDARY))
    for row, place in zip(rows[ours].tolist(), places[ours].tolist(), strict=True):
        for other in (place - 1, place + 1):
            if theirs[other] >= 0 and smooth[min(place, other)]:
                yield row, int(theirs[other]), int(frames.numbers[place] - frames.numbers[other])
