"""Lines of different lengths in one array."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.integer]
Floats = NDArray[np.floating]


def ranges(starts: Ids, lengths: Ids) -> Ids:
    """`range(start, start + length)` for each pair, end to end."""
    ends = np.cumsum(lengths, dtype=np.int64)
    return np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1] if len(ends) else 0)


@dataclass(frozen=True)
class Sequences:
    rows: Ids
    """[tokens, streams]: the subword or tag, then one id for each factor. There is no end-of-sentence token."""
    offsets: Ids
    """[lines + 1]: where each line's rows begin."""

    @classmethod
    def from_lengths(cls, rows: Ids, lengths: Ids) -> "Sequences":
        return cls(rows, np.concatenate(([0], np.cumsum(lengths, dtype=np.int64))))

    @property
    def lengths(self) -> Ids:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, line: int) -> Ids:
        return self.rows[self.offsets[line] : self.offsets[line + 1]]

    def take(self, lines: Ids, wanted: NDArray[np.bool_]) -> "Sequences":
        """Those lines, with an empty one wherever `wanted` is false."""
        lengths = self.lengths[lines] * wanted
        return Sequences.from_lengths(self.rows[ranges(self.offsets[lines], lengths)], lengths)

    def keep(self, wanted: NDArray[np.bool_]) -> "Sequences":
        """Only these rows."""
        places = np.flatnonzero(wanted)
        return Sequences(self.rows[places], np.searchsorted(places, self.offsets))

    def line_maxima(self, values: Ids) -> Ids:
        """For each line, the greatest of the `values` of its rows; 0 if it has none."""
        maxima, filled = np.zeros(len(self), values.dtype), self.lengths > 0
        maxima[filled] = np.maximum.reduceat(values, self.offsets[:-1][filled]) if len(values) else 0
        return maxima

    def with_lines(self, replaced: Mapping[int, Ids]) -> "Sequences":
        """The same, but with other rows for some lines, which are given in order."""
        lengths, chunks, copied = self.lengths, [], 0
        for line, rows in replaced.items():
            chunks += [self.rows[copied : self.offsets[line]], rows]
            lengths[line], copied = len(rows), self.offsets[line + 1]
        return Sequences.from_lengths(np.concatenate([*chunks, self.rows[copied:]]), lengths)


def join(parts: Sequence[Sequences]) -> Sequences:
    """Each line is that line of every part, one after another."""
    if len(parts) == 1:
        return parts[0]
    lengths = np.sum([part.lengths for part in parts], axis=0)
    joined = Sequences.from_lengths(np.empty((lengths.sum(), parts[0].rows.shape[1]), np.int32), lengths)
    filled = joined.offsets[:-1]
    for part in parts:
        joined.rows[ranges(filled, part.lengths)] = part.rows
        filled = filled + part.lengths
    return joined
