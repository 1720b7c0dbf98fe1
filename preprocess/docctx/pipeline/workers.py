"""Running one function over a stream of items: here, on every core, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from docctx.errors import BackendError

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    count: int = 1

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in the order of `items`, of which only a few are read ahead."""
        items = iter(items)
        first = list(islice(items, 2))
        if self.executor is None or len(first) < 2:  # Starting workers takes longer than one item.
            yield from map(function, chain(first, items))
            return
        running: deque[Future[Result]] = deque()
        try:
            for item in chain(first, items):
                running.append(self.executor.submit(function, item))
                if len(running) > 3 * self.count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenExecutor:
            raise BackendError(
                "a worker process died, perhaps for lack of memory; run again with fewer --workers to resume"
            ) from None
        finally:
            for future in running:
                future.cancel()


@contextmanager
def start_workers(count: int, scheduler: str | None = None) -> Iterator[Workers]:
    if scheduler:
        with _dask_workers(scheduler) as workers:
            yield workers
    elif count <= 1:
        yield Workers()
    else:
        # Forking would copy the threads and the CUDA state of a backend that is already loaded.
        context = multiprocessing.get_context("spawn")
        with _one_thread_a_child(), ProcessPoolExecutor(count, context, _follow_parent) as executor:
            yield Workers(executor, count)


@contextmanager
def _dask_workers(scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise BackendError("--dask needs Dask; install it with: pip install distributed") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise BackendError(f"no Dask scheduler answers at {scheduler}; check the address") from None
    with client:
        yield Workers(client.get_executor(pure=False), max(2, sum(client.nthreads().values())))


@contextmanager
def _one_thread_a_child() -> Iterator[None]:
    """Numerical libraries size their thread pools at import, from the environment that they inherit."""
    added = [name for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS") if name not in os.environ]
    os.environ.update(dict.fromkeys(added, "1"))
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
