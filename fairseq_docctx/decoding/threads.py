"""Searching several batches at once. Cores that share one small product mostly wait for each other."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

Batch = TypeVar("Batch")
Result = TypeVar("Result")
MOST_THREADS = 4
"""More would queue for the interpreter."""


def thread_count() -> int:
    return min(torch.get_num_threads(), MOST_THREADS)


def side_by_side(search: Callable[[Batch], Result], batches: Sequence[Batch]) -> list[Result]:
    cores, threads = torch.get_num_threads(), min(thread_count(), len(batches))
    if threads < 2:
        return list(map(search, batches))

    def on_its_cores(batch: Batch) -> Result:
        torch.get_num_threads()  # A thread's first use of PyTorch would otherwise undo the next line.
        torch.set_num_threads(cores // threads)
        return search(batch)

    try:
        return list(_pool(threads).map(on_its_cores, batches))
    finally:
        torch.set_num_threads(cores)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)
