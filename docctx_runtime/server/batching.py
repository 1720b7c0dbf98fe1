"""Sentences of many requests share the batches of one engine.

Only decoding is shared. Each request runs the stages in a thread of its own, and waits here for its results.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import groupby
from threading import Condition, Event, Thread
from time import monotonic
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect

Item = TypeVar("Item")
Result = TypeVar("Result")

PAUSE, LONGEST_WAIT = 0.004, 0.025
"""In seconds. A free worker waits for the requests that it expects while they keep coming, but no longer than this."""
USUAL_LENGTH = 24
"""In subwords. A batch of longer sentences has fewer, since a short request may have to wait for it."""


@dataclass(eq=False)
class _Job:
    work: Callable[[list[Any]], Sequence[Any]]
    items: Sequence[Any]
    kind: Hashable
    abandoned: Event
    waiting: list[tuple[int, int]]
    """The length and the index of each item that is in no batch yet, with the longest last."""
    results: dict[int, Any] = field(default_factory=dict)
    done: Future[None] = field(default_factory=Future)


Batch = list[tuple[_Job, int]]


class Batcher:
    """Jobs take turns to put an item in a batch, so a short one never waits for a long one to end."""

    def __init__(self, workers: int, size: int, observe: Callable[[int], object] = lambda size: None) -> None:
        """`observe` is told the size of each batch."""
        self._workers, self._size, self._observe = workers, size, observe
        self._changed = Condition()
        self._queue: deque[_Job] = deque()
        self._free, self._unfinished, self._expected = workers, 0, 1
        self._last_event = self._last_batch = 0.0
        for _ in range(workers):
            Thread(target=self._work, name="batcher", daemon=True).start()

    def map(
        self,
        work: Callable[[list[Item]], Sequence[Result]],
        items: Sequence[Item],
        kind: Hashable,
        length: Callable[[Item], int],
        abandoned: Event,
    ) -> list[Result]:
        """What `work(items)` gives. Items of the same `kind` share batches, and any of their `work` may be called."""
        if not items:
            return []
        job = _Job(work, items, kind, abandoned, sorted((length(item), n) for n, item in enumerate(items)))
        with self._changed:
            self._queue.append(job)
            self._unfinished += 1
            self._last_event = monotonic()
            self._changed.notify()
        job.done.result()
        return [job.results[index] for index in range(len(items))]

    def _work(self) -> None:
        while True:
            self._run(self._next_batch())

    def _next_batch(self) -> Batch:
        with self._changed:
            while (wait := self._seconds_to_wait()) is None or wait > 0:
                self._changed.wait(wait)
            batch = self._take()
            self._free -= 1
            if self._queue:
                self._changed.notify()
            return batch

    def _seconds_to_wait(self) -> float | None:
        """Clients that have just been answered are about to ask again. Without them, batches would crumble."""
        if not self._queue:
            return None
        if len(self._queue) >= self._expected or sum(len(job.waiting) for job in self._queue) >= self._size:
            return 0
        return min(self._last_event + PAUSE, self._last_batch + LONGEST_WAIT) - monotonic()

    def _take(self) -> Batch:
        """Of the kind whose turn it is. Free workers share what is waiting."""
        kind = self._queue[0].kind
        jobs = deque(job for job in self._queue if job.kind == kind)
        size = min(self._size, -(-sum(len(job.waiting) for job in jobs) // self._free))
        batch: Batch = []
        room = self._size * USUAL_LENGTH
        while len(batch) < size and room > 0:
            job = jobs.popleft()
            length, index = job.waiting.pop()
            batch.append((job, index))
            room -= length if job.waiting else min(length, USUAL_LENGTH)  # Single sentences fill a batch.
            self._queue.remove(job)
            if job.waiting:
                jobs.append(job)
                self._queue.append(job)
        return batch

    def _run(self, batch: Batch) -> None:
        self._observe(len(batch))
        outcomes = _outcomes(batch)
        with self._changed:
            self._free += 1
            self._expected = -(-self._unfinished // self._workers)
            self._last_event = self._last_batch = monotonic()
            for (job, index), outcome in zip(batch, outcomes, strict=True):
                if not job.done.done():
                    self._record(job, index, ClientDisconnect() if job.abandoned.is_set() else outcome)

    def _record(self, job: _Job, index: int, outcome: object) -> None:
        job.results[index] = outcome
        if isinstance(outcome, Exception):
            if job.waiting:
                self._queue.remove(job)
            job.done.set_exception(outcome)
        elif len(job.results) == len(job.items):
            job.done.set_result(None)
        self._unfinished -= job.done.done()


def _outcomes(batch: Batch) -> Sequence[object]:
    """A result or an exception for each item. One that fails must not take other requests with it."""
    try:
        return batch[0][0].work([job.items[index] for job, index in batch])
    except Exception as error:
        if len({job for job, _ in batch}) == 1:
            return [error] * len(batch)
    return [outcome for _, own in groupby(batch, lambda each: each[0]) for outcome in _outcomes(list(own))]
