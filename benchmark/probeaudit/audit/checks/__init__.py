"""The audit's checks. Each module's `checks` yields those of its checks that apply to a set."""

from probeaudit.audit.checks import (
    accepted_pairs,
    distinct_items,
    duplicates,
    edited_copies,
    fitted,
    groups,
    label_conflicts,
    lookalikes,
    missing_classes,
    near_duplicates,
    neighbouring_frames,
    overlap,
    probing,
    time_order,
)

# In the order of the output. `accepted_pairs` comes last, since it reports on the others.
CHECKS = (
    duplicates.checks,
    near_duplicates.checks,
    edited_copies.checks,
    neighbouring_frames.checks,
    groups.checks,
    time_order.checks,
    fitted.checks,
    lookalikes.checks,
    label_conflicts.checks,
    missing_classes.checks,
    distinct_items.checks,
    overlap.checks,
    probing.checks,
    accepted_pairs.checks,
)
