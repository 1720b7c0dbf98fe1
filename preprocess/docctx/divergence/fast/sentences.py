"""Sums, maxima and runs over the words of many sentences at once."""

from collections.abc import Iterable, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from docctx.alignment import Floats


class Sentences:
    """Each method takes one value a word, and gives one a sentence. No sentence is empty."""

    def __init__(self, sentences: Iterable[Sized]) -> None:
        self.lengths = np.array(list(map(len, sentences)))
        self.ends = np.cumsum(self.lengths)
        self.starts = self.ends - self.lengths
        self.owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        """The sentence of each word."""
        self.positions = np.arange(len(self.owners)) - self.starts[self.owners]

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.owners, values)

    def max(self, values: NDArray[Any]) -> Floats:
        return np.maximum.reduceat(values, self.starts)

    def longest_run(self, marks: NDArray[np.bool_]) -> Floats:
        words = np.arange(len(marks))
        last_unmarked = np.maximum.accumulate(np.where(marks, words - self.positions - 1, words))
        return self.max(words - last_unmarked)

    def heaviest_window(self, values: Floats, width: int) -> Floats:
        """`values` are not negative."""
        return self.max(
            np.sum([np.roll(values, back) * (self.positions >= back) for back in range(width)], 0)
        )

    def largest(self, values: NDArray[Any], count: int) -> list[Floats]:
        """In rising order, with zeros for a sentence of fewer words."""
        ordered = values[np.lexsort((values, self.owners))]
        return [ordered[(self.ends - back).clip(0)] * (self.lengths >= back) for back in range(count, 0, -1)]
