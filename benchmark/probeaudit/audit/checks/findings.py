"""Facts about a split that are not leaks, but that change what a score on it means."""

from collections.abc import Sequence

import numpy as np

from probeaudit.audit.checks.subject import Subject
from probeaudit.audit.pool import Matches, first_rows
from probeaudit.audit.result import Check
from probeaudit.data.values import Codes, combine

_NO_ITEMS = "no images, keys or embeddings were given"
_NAMED_CLASSES = 5


def label_conflicts(subject: Subject, check: str) -> Check:
    pool = subject.pool
    reason = lacks_labels(subject) or (_NO_ITEMS if pool.inputs is None else None)
    if reason or pool.inputs is None:
        return subject.not_applicable(check, str(reason), finding=True)
    items, labels = pool.inputs, pool.labels
    rows, train = pool.rows(subject.name), pool.rows(*subject.training)
    both = np.concatenate([train, rows])
    first = first_rows(items, both)
    dissenting = first_rows(items, both[labels[both] != labels[first[items[both]]]])
    own_first, own_dissenting = first[items[rows]], dissenting[items[rows]]
    partners = np.where(labels[rows] != labels[own_first], own_first, own_dissenting)
    conflicts = int((dissenting >= 0).sum())
    plain, balanced = _ceilings(items[rows], labels[rows])
    train_plain, train_balanced = _ceilings(items[train], labels[train])
    summary = f"{conflicts:,} inputs have more than one label"
    if conflicts:
        summary += (
            f": accuracy cannot pass {plain:.1%} here ({balanced:.1%} balanced),"
            f" or {train_plain:.1%} on {subject.training_name}"
        )
    return subject.finding(
        check,
        summary,
        warning=conflicts > 0,
        conflicting_items=conflicts,
        accuracy_ceiling=plain,
        balanced_accuracy_ceiling=balanced,
        train_accuracy_ceiling=train_plain,
        train_balanced_accuracy_ceiling=train_balanced,
        **subject.listing(
            Matches.none(rows).otherwise(partners, "label"),
            lambda row, partner: f"labelled {pool.label(row)}, against {pool.label(partner)}",
        ),
    )


def missing_classes(subject: Subject, check: str) -> Check:
    if reason := lacks_labels(subject):
        return subject.not_applicable(check, reason, finding=True)
    pool = subject.pool
    here = first_rows(pool.labels, pool.rows(subject.name))
    there = first_rows(pool.labels, pool.rows(*subject.training))
    not_here = sorted(map(pool.label, there[(there >= 0) & (here < 0)]))
    not_there = sorted(map(pool.label, here[(here >= 0) & (there < 0)]))
    gaps = [
        f"{name} lacks {_some(classes)}"
        for name, classes in ((subject.name, not_here), (subject.training_name, not_there))
        if classes
    ]
    return subject.finding(
        check,
        "; ".join(gaps) or f"both sides have all {(here >= 0).sum():,} classes",
        warning=bool(gaps),
        missing_from_test=not_here,
        missing_from_train=not_there,
    )


def distinct_items(subject: Subject, check: str) -> Check:
    pool = subject.pool
    if pool.inputs is None:
        return subject.not_applicable(check, _NO_ITEMS, finding=True)
    counts = np.unique(pool.inputs[pool.rows(subject.name)], return_counts=True)[1]
    return subject.finding(
        check,
        f"{subject.total:,} rows hold {len(counts):,} distinct items",
        warning=len(counts) < subject.total,
        distinct_items=len(counts),
        most_copies=int(counts.max()),
    )


def test_overlap(subject: Subject, check: str, others: Sequence[str]) -> Check:
    """Test sets may overlap, as nothing is learnt from them, but their scores are then linked."""
    if not subject.pool.identities:
        return subject.not_applicable(check, "no images or keys were given", finding=True)
    matches = subject.pool.copies(subject.name, others)
    shared = int(matches.found.sum())
    summary = f"{shared:,} of {subject.total:,} rows are also in another test set"
    if shared:
        summary += ". If a model is chosen on that set, declare it as validation"
    return subject.finding(check, summary, warning=shared > 0, **subject.listing(matches))


def lacks_labels(subject: Subject) -> str | None:
    pool = subject.pool
    bare = [name for name in (*subject.training, subject.name) if pool.sets[name].labels is None]
    return f"{bare[0]} has no labels" if bare else None


def _ceilings(items: Codes, labels: Codes) -> tuple[float, float]:
    """The best accuracy, and the best balanced accuracy, of any function of the input."""
    _, first, counts = np.unique(combine([items, labels]), return_index=True, return_counts=True)
    class_sizes = np.bincount(labels)

    def best(gains: np.ndarray) -> float:
        per_item = np.zeros(items.max() + 1)
        np.maximum.at(per_item, items[first], gains)
        return round(float(per_item.sum()), 12)

    classes = np.count_nonzero(class_sizes)
    return best(counts / len(items)), best(counts / class_sizes[labels[first]] / classes)


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_CLASSES
    return ", ".join(names[:_NAMED_CLASSES]) + (f" and {more:,} more" if more > 0 else "")
