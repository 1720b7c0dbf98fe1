"""Cutting a file into chunks that can be translated apart, here or on a cluster.

Rounding in the engine depends on a sentence's batch, and so on its buffer. These buffers depend on the lines alone.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from docctx.core.limits import batch_cost
from docctx.corpus.documents import Row

Lines = list[tuple[int, Row]]
"""A buffer: rows, each with its number."""
FULL_ENOUGH = 0.75
"""A chunk with this share of a buffer ends at the next document. Most chunks are then one buffer."""


def line_cost(line: tuple[int, Row]) -> int:
    return batch_cost(line[1].lines[0].text)


def in_chunks(rows: Iterable[Row], first: int, most: int, by_document: bool) -> Iterator[Iterator[Lines]]:
    """The buffers of each chunk. Their size grows from `first` to `most`.

    With `by_document`, no document is in two chunks. An error in `rows` is raised after the lines before it.
    """
    for _, buffers in groupby(_buffers(rows, first, most, by_document), itemgetter(0)):
        yield map(itemgetter(1), buffers)


def _buffers(rows: Iterable[Row], size: int, most: int, by_document: bool) -> Iterator[tuple[int, Lines]]:
    """Each with the number of its chunk."""
    buffer: Lines = []
    chunk = in_buffer = in_chunk = 0
    try:
        for number, row in enumerate(rows, 1):
            is_between = row.new_document is not None or row.is_blank
            if in_buffer >= size or (is_between and in_chunk >= FULL_ENOUGH * size):
                yield chunk, buffer
                buffer, in_buffer, size = [], 0, min(most, 4 * size)
                if is_between or not by_document:
                    chunk, in_chunk = chunk + 1, 0
            buffer.append((number, row))
            cost = line_cost(buffer[-1])
            in_buffer, in_chunk = in_buffer + cost, in_chunk + cost
    except Exception:
        if buffer:
            yield chunk, buffer
        yield chunk + 1, []  # This ends the chunk, whose lines may be waiting for its end.
        raise
    if buffer:
        yield chunk, buffer
