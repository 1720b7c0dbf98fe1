"""Running one function over a stream of items: here, on every core, or on a Dask cluster."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, TypeVar

from docctx.errors import BackendError

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10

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
        else:
            yield from self.submitted(function, chain(first, items))

    def submitted(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `map`, but even a lone item goes to a worker."""
        assert self.executor
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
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
        from docctx.core.processes import ProcessPool

        with ProcessPool(count) as executor:
            yield Workers(executor, count)


@contextmanager
def _dask_workers(scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise BackendError("--dask needs Dask; install it with: pip install distributed") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise BackendError(f"no Dask scheduler answers at {scheduler}; check the address") from None
    with client:
        _check_installed(client)
        if not (threads := sum(client.nthreads().values())):
            logger.info("waiting for a worker to join the Dask cluster at %s", scheduler)
        try:
            yield Workers(client.get_executor(pure=False), max(2, threads))
        except KilledWorker:
            raise BackendError(
                f"the Dask workers of {scheduler} keep dying, perhaps for lack of memory; see their logs"
            ) from None
        except (CancelledError, ClosedClientError):
            logging.getLogger("distributed.client").disabled = True  # Its closing would log tracebacks.
            raise BackendError(
                f"the Dask scheduler at {scheduler} has stopped or dropped the work; see its log, and run again"
            ) from None


def _check_installed(client: Any) -> None:
    """Dask itself would only report that it cannot unpickle a task."""

    def is_installed() -> (
        bool
    ):  # An inner function is pickled with its code, so it runs without this package.
        return find_spec("docctx") is not None

    answers = client.run(is_installed, on_error="ignore")
    answers[client.scheduler.address] = client.run_on_scheduler(is_installed)
    if lacking := [address for address, has_it in answers.items() if not has_it]:
        raise BackendError(
            f"Dask runs without fairseq-docctx at {', '.join(lacking)}; install it for the scheduler and every worker"
        )
