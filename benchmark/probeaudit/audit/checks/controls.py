"""Control scores, as pure functions of vectors and labels. The benchmark uses them too."""

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from probeaudit.data.values import factorise
from probeaudit.support.errors import InputError

# The kernel has a row and a column for each distinct training row, so no more than this are kept.
MAX_TRAIN_ROWS = 4000


def majority_predictions(train_labels: ArrayLike, n: int) -> NDArray:
    """Return the commonest training class, `n` times. A tie goes to the first in sorted order."""
    classes, counts = np.unique(train_labels, return_counts=True)
    return classes[np.full(n, counts.argmax())]


def balanced_accuracy(labels: ArrayLike, predictions: ArrayLike) -> float:
    """Return the mean recall of the classes that occur in `labels`."""
    classes = np.unique(labels, return_inverse=True)[1]
    hits = np.asarray(labels) == np.asarray(predictions)
    return float((np.bincount(classes, hits) / np.bincount(classes)).mean())


def lead_interval(
    labels: ArrayLike,
    predictions: ArrayLike,
    control_predictions: ArrayLike,
    items: ArrayLike,
    groups: ArrayLike,
) -> tuple[float, float]:
    """Return a 95% interval for the lead in balanced accuracy of `predictions` over a control's.

    Rows of one group rise and fall together, so it is Student's t over the groups, with a
    cluster-robust variance. `items` is the same for rows that are copies of each other.
    """
    from scipy.special import stdtrit

    classes, items, groups = (np.unique(c, return_inverse=True)[1] for c in (labels, items, groups))
    gains = np.equal(labels, predictions).astype(float) - np.equal(labels, control_predictions)
    class_sizes = np.bincount(classes)
    class_leads = np.bincount(classes, gains) / class_sizes
    weights = 1 / (len(class_sizes) * class_sizes[classes])
    count = groups.max() + 1
    if count < 2:
        return -1.0, 1.0
    residuals = np.bincount(groups, weights * (gains - class_leads[classes]))
    variance = (residuals**2).sum() * count / (count - 1)
    # A few lucky guesses show no spread at all, so allow for the weightiest going the other way.
    # One guess covers an item's copies, or a whole group if that holds one class.
    classes_held = np.bincount(np.unique([groups, classes], axis=1)[0])
    guesses = np.concatenate(
        [np.bincount(items, weights), np.bincount(groups, weights)[classes_held == 1]]
    )
    margin = stdtrit(count - 1, 0.975) * np.sqrt(variance + guesses.max() ** 2 / 2)
    lead = class_leads.mean()
    return float(max(lead - margin, -1)), float(min(lead + margin, 1))


def probe_predictions(
    train_vectors: ArrayLike, train_labels: ArrayLike, test_vectors: ArrayLike
) -> NDArray:
    """Fit the protocol's probe (a scaler and a class-balanced RBF SVM), and predict."""
    return _predict(train_vectors, np.asarray(train_labels)[None], test_vectors, seed=0)[0]


def probe_score(
    train_vectors: ArrayLike,
    train_labels: ArrayLike,
    test_vectors: ArrayLike,
    test_labels: ArrayLike,
) -> float:
    """Fit the probe, and return its balanced accuracy on the test rows."""
    _need_two_classes(test_labels, "test")
    predictions = probe_predictions(train_vectors, train_labels, test_vectors)
    return balanced_accuracy(test_labels, predictions)


def shuffled_label_scores(
    train_vectors: ArrayLike,
    train_labels: ArrayLike,
    train_items: ArrayLike,
    test_vectors: ArrayLike,
    test_labels: ArrayLike,
    test_items: ArrayLike,
    *,
    shuffles: int = 20,
    seed: int = 0,
) -> NDArray[np.float64]:
    """Return the probe's balanced accuracy under each of `shuffles` meaningless labellings.

    Labels are permuted among the distinct items of both sides, so copies keep one label and only
    memory can beat chance. A shuffle that leaves a side without one of its classes is drawn
    again, so that chance is one over the number of classes in every score.
    """
    _need_two_classes(train_labels, "training")
    _need_two_classes(test_labels, "test")
    cut = len(np.asarray(train_labels))
    labels = np.unique(np.concatenate([train_labels, test_labels]), return_inverse=True)[1]
    all_items = np.concatenate([train_items, test_items])
    _, first, items = np.unique(all_items, return_index=True, return_inverse=True)
    sides = [np.unique(side) for side in (items[:cut], items[cut:])]
    classes = len(np.unique(labels[first]))
    generator = np.random.default_rng(seed)
    labellings = []
    for _ in range(200 * shuffles):
        shuffled = generator.permutation(labels[first])
        if classes > 1 and all(len(np.unique(shuffled[side])) == classes for side in sides):
            labellings.append(shuffled[items])
        if len(labellings) == shuffles:
            break
    else:
        raise InputError("there are too few distinct items to give each side every class")
    table = np.array(labellings)
    predictions = _predict(train_vectors, table[:, :cut], test_vectors, seed)
    return np.array(list(map(balanced_accuracy, table[:, cut:], predictions)))


def _need_two_classes(labels: ArrayLike, side: str) -> None:
    if len(np.unique(labels)) < 2:
        raise InputError(f"the score is undefined: the {side} rows hold fewer than two classes")


def _predict(train: ArrayLike, labellings: NDArray, test: ArrayLike, seed: int) -> NDArray:
    """Return a row of predictions for each row of `labellings`, all from one kernel."""
    from probeaudit.support.kernel import RbfKernel, fit_classifier

    train, test = np.ascontiguousarray(train), np.asarray(test)
    if len(train) != labellings.shape[1]:
        raise InputError(f"{len(train)} training vectors have {labellings.shape[1]} labels")
    # Rows with the same vector and labels are fitted once, with a weight.
    rows = zip(map(xxhash.xxh3_128_digest, train), map(tuple, labellings.T.tolist()), strict=True)
    _, first, counts = np.unique(factorise(list(rows))[0], return_index=True, return_counts=True)
    drawn = np.sort(np.random.default_rng(seed).permutation(len(first))[:MAX_TRAIN_ROWS])
    kept, weights = first[drawn], counts[drawn] if counts.max() > 1 else None
    for labels in labellings:
        _need_two_classes(labels[kept], "training")
    kernel = RbfKernel(train[kept], weights)
    models = [fit_classifier(kernel.gram, labels[kept], weights) for labels in labellings]
    blocks = map(kernel.against, np.array_split(test, len(test) // MAX_TRAIN_ROWS + 1))
    return np.hstack([[model.predict(block) for model in models] for block in blocks])
