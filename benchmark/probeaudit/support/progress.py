"""Progress bars for the long steps."""

import sys
from typing import Any


def progress_bar(description: str, total: int, unit: str, done: int = 0) -> Any:
    """A tqdm bar that stays hidden for short steps, and updates rarely in a log file."""
    from tqdm import tqdm

    interactive = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=unit,
        delay=1,
        leave=False,
        mininterval=0.2 if interactive else 15,
        maxinterval=60,
    )
