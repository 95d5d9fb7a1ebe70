"""Audit any split of images or rollouts for leaks, and make or repair one that has none."""

from probeaudit.audit.check import Check
from probeaudit.audit.checks.controls import (
    majority_predictions,
    probe_score,
    shuffled_label_scores,
)
from probeaudit.audit.errors import LeakError, NoCleanSplitError
from probeaudit.audit.result import Result
from probeaudit.audit.splitting.extending import extend
from probeaudit.audit.splitting.making import split
from probeaudit.audit.splitting.repairing import repair
from probeaudit.audit.splitting.result import Split
from probeaudit.audit.suite import audit
from probeaudit.audit.testing import parametrize_with_checks
from probeaudit.data.dataset import Data
from probeaudit.data.reading import read
from probeaudit.support.errors import InputError

__all__ = [
    "Check",
    "Data",
    "InputError",
    "LeakError",
    "NoCleanSplitError",
    "Result",
    "Split",
    "audit",
    "extend",
    "majority_predictions",
    "parametrize_with_checks",
    "probe_score",
    "read",
    "repair",
    "shuffled_label_scores",
    "split",
]
