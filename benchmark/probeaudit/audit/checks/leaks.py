"""The checks that gate: each counts held-out rows that something was learnt from."""

import numpy as np

from probeaudit.audit.checks.subject import Subject
from probeaudit.audit.pool import Matches, first_rows
from probeaudit.audit.result import Check
from probeaudit.data.text import display


def duplicates(subject: Subject, check: str) -> Check:
    pool = subject.pool
    if not pool.identities:
        return subject.not_applicable(check, "no images or keys were given")
    matches = pool.copies(subject.name, subject.against)
    items = next(iter(pool.identities.values()))[matches.rows]
    return subject.leak(
        check,
        matches,
        f"have the same {' or '.join(pool.identities)} as a row of {subject.sources}",
        leaked_items=len(np.unique(items[matches.found])),
    )


def near_duplicates(subject: Subject, check: str) -> Check:
    pool = subject.pool
    if not pool.searches:
        tiny = pool.sets[subject.name].images is not None
        reason = "no images or embeddings were given"
        return subject.not_applicable(check, "the images are tiny or symbolic" if tiny else reason)
    matches = pool.near_copies(subject.name, subject.against)
    evidence: dict[str, float] = {}
    if pool.embedding_search:
        evidence["embedding_radius"] = pool.embedding_search.radius
    what = f"nearly copy a row of {subject.sources}"
    if "similar pixels" in pool.searches:
        skipped = int((pool.searches["similar pixels"].codes[matches.rows] < 0).sum())
        evidence["compared_only_exactly"] = skipped
        what += f" ({skipped:,} are too small or dark to judge)" if skipped else ""
    return subject.leak(check, matches, what, None, **evidence)


def group(subject: Subject, check: str, column: str) -> Check:
    pool = subject.pool
    codes, rows = pool.groups[column], pool.rows(subject.name)
    partners = first_rows(codes, pool.rows(*subject.against))[codes[rows]]
    shared = len(np.unique(codes[rows][partners >= 0]))
    groups = len(np.unique(codes[rows]))
    return subject.leak(
        check,
        Matches.none(rows).otherwise(partners, column),
        f"share their {column} with {subject.sources} ({shared:,} of {groups:,} groups)",
        lambda row, _: f"{column} {display(pool.cell(row, lambda data: data.groups[column]))}",
        shared_groups=shared,
        groups=groups,
    )


def time_order(subject: Subject, check: str, column: str) -> Check:
    """A held-out row must be later than every training row of its group, or of all the data."""
    pool = subject.pool
    codes = pool.groups[column] if column else np.zeros(pool.size, np.intp)
    rows, references = pool.rows(subject.name), pool.rows(*subject.against)
    newest_first = references[np.argsort(-pool.times[references], kind="stable")]
    latest = first_rows(codes, newest_first)[codes[rows]]
    partners = np.where(pool.times[rows] <= pool.times[latest], latest, -1)

    def cause(*pair: int) -> str:
        own, other = (display(pool.cell(row, lambda data: data.time)) for row in pair)
        return f"time {own} is not after {other}"

    scope = f" with their {column}" if column else ""
    what = f"are not later than every row of {subject.sources}{scope}"
    return subject.leak(check, Matches.none(rows).otherwise(partners, "time"), what, cause)


def fit(subject: Subject, check: str, *, validation: bool) -> Check:
    """`check` is also the name of the pool's set of rows that the fitted thing saw."""
    if validation:
        return subject.not_applicable(check, "a validation set is there to be seen")
    matches = subject.pool.any_copies(subject.name, [check])
    return subject.leak(check, matches, f"or their copies were seen by {check.partition(':')[2]}")
