"""Telling a host that is slow or busy from one that will not give us the weights.

Only the second lets a fallback run. Otherwise the model in a run would depend on the hour.
"""

import time
from collections.abc import Callable
from typing import TypeVar

from probeaudit.support.errors import ProbeauditError

T = TypeVar("T")
BUSY_STATUSES = (408, 425, 429, 500, 502, 503, 504)
WAITS_SECONDS = (1, 2, 4, 8)
LONGEST_WAIT_SECONDS = 300  # the hub counts requests over five minutes


class HostBusy(ProbeauditError):
    """The host timed out or asked us to come back later."""

    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.wait = int(retry_after) if retry_after and retry_after.isdecimal() else None


def with_retries(request: Callable[[], T], after: HostBusy | None = None) -> T:
    """Call `request` until its host is no longer busy, waiting as long as the host asks.

    `after` is the outcome of a first try that the caller has already made.
    """
    busy = after
    for usual in WAITS_SECONDS:
        if busy:
            if (wait := usual if busy.wait is None else busy.wait) > LONGEST_WAIT_SECONDS:
                break
            time.sleep(wait)
        try:
            return request()
        except HostBusy as error:
            busy = error
    assert busy
    raise busy
