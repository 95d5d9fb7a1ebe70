"""Batches of picture work, run through joblib."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from probeaudit.support.progress import progress_bar


def map_batches(
    work: Callable[..., list[Any]], items: Sequence[Any], *shared: Any, title: str
) -> Iterator[Any]:
    """The results of `work(batch, *shared)` over batches of `items`, end to end and in order.

    Threads are the default: the decoders release the GIL, and threads start at no cost. Inside
    `joblib.parallel_config` the caller's backend and number of jobs apply.
    """
    size = min(256, len(items) // 16 + 8)
    tasks = (delayed(work)(items[at : at + size], *shared) for at in range(0, len(items), size))
    backend, jobs = get_active_backend()
    # Freeing one large block teaches glibc to keep its heap. Without that it returns each decoded
    # picture's memory to the system, and faulting it back in costs as much as the decoding.
    np.empty(30 * 2**20, np.uint8)
    streams = backend.supports_return_generator
    run = Parallel(
        jobs or -1, prefer="threads", batch_size=1, return_as="generator" if streams else "list"
    )
    with progress_bar(title, len(items), "image") as progress:
        for results in run(tasks):
            progress.update(len(results))
            yield from results
