"""Batches from a stream that may be a file, a pipe or a keyboard."""

from collections.abc import Iterable, Iterator
from queue import Empty, Queue
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
PAUSE = 0.002
"""Seconds without a new item after which the writer is taken to be waiting for an answer."""


def as_they_arrive(items: Iterable[Item], most: int, first: int | None = None) -> Iterator[list[Item]]:
    """Up to `most` items at a time, without waiting for more than the first. An error follows what preceded it.

    Batches grow from `first` items.
    """
    queue: Queue[tuple[Item] | Exception | None] = Queue(most)

    def read() -> None:
        try:
            for item in items:
                queue.put((item,))
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    batch: list[Item] = []
    size = first or most
    while True:
        try:
            entry = queue.get(timeout=PAUSE if batch else None)
        except Empty:
            yield batch
            batch = []
            continue
        if isinstance(entry, tuple):
            batch += entry
        if batch and (len(batch) >= size or not isinstance(entry, tuple)):
            yield batch
            batch, size = [], min(most, 4 * size)
        if isinstance(entry, Exception):
            raise entry
        if entry is None:
            return
