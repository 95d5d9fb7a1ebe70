"""Running batches of picture work through joblib."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from probeaudit.support.progress import progress_bar

# Work of this many seconds repays the time that processes take to start.
_PROCESSES_FROM = 2.0


def map_batches(
    work: Callable[..., list[Any]],
    items: Sequence[Any],
    *shared: Any,
    title: str,
    portable: bool = False,
    seconds_each: float = 0.0005,
) -> Iterator[Any]:
    """Yield the results of `work(batch, *shared)` over batches of `items`, in order.

    Threads start at no cost, but work on small pictures mostly holds the GIL. So long work goes to
    processes, if its items are `portable`. Inside `joblib.parallel_config` the caller's backend and
    number of jobs apply.
    """
    size = min(256, len(items) // 16 + 8)
    tasks = (
        delayed(_run)(work, items[at : at + size], *shared) for at in range(0, len(items), size)
    )
    backend, jobs = get_active_backend()
    is_long = portable and len(items) * seconds_each > _PROCESSES_FROM
    streams = backend.supports_return_generator
    run = Parallel(
        (jobs or -1) if len(items) > size else 1,
        prefer="processes" if is_long else "threads",
        batch_size=1,
        return_as="generator" if streams else "list",
    )
    with one_blas_thread(), progress_bar(title, len(items), "image") as progress:
        with _ignoring_ctrl_c() if is_long and streams else nullcontext():
            batches = run(tasks)
        for results in batches:
            progress.update(len(results))
            yield from results


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Let the workers that start meanwhile ignore Ctrl-C: joblib stops them, with no traceback."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def one_blas_thread() -> AbstractContextManager:
    """Hold BLAS to one thread. On small matrices its threads only spin, badly so on a busy host."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def _run(work: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
    # Freeing one large block teaches glibc to keep its heap. Without that it returns each decoded
    # picture's memory to the system, and faulting it back in costs as much as the decoding.
    np.empty(30 * 2**20, np.uint8)
    return work(*arguments)
