"""Word alignment: IBM model 2 with a diagonal prior (Dyer et al. 2013), whose two directions learn by agreement
(Liang et al. 2006). Tokens are any strings. It is deterministic, which the ready-made aligners are not."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from docctx.encoding.sequences import Ids, ranges
from docctx.errors import InputError

Tokens = Sequence[str]
Pair = tuple[Tokens, Tokens]
Floats = NDArray[np.floating]

LEARNT_CELLS = 40_000_000
"""Learning reads pairs until the products of their lengths add up to this: about 50,000 pairs of Europarl."""
LONGEST_LEARNT = 150
CELLS_AT_ONCE = 500_000
UNALIGNED = 0.08
SMOOTHING = 0.3
"""A count spread over all of a token's partners, so that a rare token does not collect the unaligned ones."""
FLOOR = 1e-6
KEPT_COUNT = 0.01
COPY_PROBABILITY = 0.5
"""Of a token that was never seen, given itself: names and numbers."""


class Grid(NamedTuple):
    """Every source token beside every target token of its pair, row after row, for many pairs."""

    rows: Ids
    """[cells]: the source token, counted through all the pairs."""
    columns: Ids
    closeness: Floats


@dataclass(frozen=True)
class WordAligner:
    source_tokens: list[str]
    target_tokens: list[str]
    keys: Ids
    """In order: source id * number of target tokens + target id."""
    counts: Floats
    """How often each of `keys` is expected to be linked."""
    source_frequency: Ids
    target_frequency: Ids
    diagonal: float

    @classmethod
    def learn(cls, pairs: Iterable[Pair], diagonal: float = 4.0, iterations: int = 5) -> "WordAligner":
        """From the first `LEARNT_CELLS` of `pairs`. `diagonal` is 0 where the orders are unrelated."""
        source_index: dict[str, int] = {}
        target_index: dict[str, int] = {}
        batches = [
            (
                [(len(source), len(target)) for source, target in batch],
                _numbered(
                    (source for source, _ in batch), lambda t: source_index.setdefault(t, len(source_index))
                ),
                _numbered(
                    (target for _, target in batch), lambda t: target_index.setdefault(t, len(target_index))
                ),
            )
            for batch in _batches(_learnable(pairs))
        ]
        width, none = len(target_index), np.zeros(0, np.int64)
        distinct: list[tuple[Ids, Ids]] = []
        for lengths, sources, targets in batches:
            grid = _grid(lengths, diagonal)
            met, inverse = np.unique(sources[grid.rows] * width + targets[grid.columns], return_inverse=True)
            distinct.append((met, inverse.astype(np.int32)))
        keys = np.unique(np.concatenate([none, *(own for own, _ in distinct)]))
        entries = [(np.searchsorted(keys, own), places) for own, places in distinct]
        left, right = (np.bincount(np.concatenate([none, *(batch[n] for batch in batches)])) for n in (1, 2))

        def with_counts(keys: Ids, counts: Floats) -> "WordAligner":
            return cls(list(source_index), list(target_index), keys, counts, left, right, diagonal)

        model = with_counts(keys, np.ones(len(keys)))
        for iteration in range(iterations):
            counts = np.zeros(len(keys))
            for (lengths, sources, targets), (own, places) in zip(batches, entries, strict=True):
                tables = [table[own][places] for table in model._tables]
                forward, backward = model._posteriors(_grid(lengths, diagonal), sources, targets, *tables)
                # At first neither direction knows enough for their agreement to mean anything.
                links = forward * backward if iteration > 1 else (forward + backward) / 2
                counts[own] += np.bincount(places, links)
            model = with_counts(keys, counts)
        kept = model.counts >= KEPT_COUNT
        return with_counts(keys[kept], model.counts[kept].astype(np.float32))

    def probabilities(self, pairs: Iterable[Pair]) -> Iterator[tuple[Floats, Floats]]:
        """For each pair, P(target token | source token) and the reverse, both [source length, target length]."""
        for batch in _batches(pairs):
            *_, forward, backward = self._look_up(batch)
            yield from zip(_by_pair(forward, batch), _by_pair(backward, batch), strict=True)

    def posteriors(self, pairs: Iterable[Pair]) -> Iterator[Floats]:
        """For each pair, [source length, target length]: how likely each link is, by both directions."""
        for batch in _batches(pairs):
            forward, backward = self._posteriors(*self._look_up(batch))
            yield from _by_pair(np.sqrt(forward * backward), batch)

    def align(self, pairs: Iterable[Pair], threshold: float = 0.4) -> Iterator[list[tuple[int, int]]]:
        """For each pair, its links as (source position, target position), in order."""
        for posterior in self.posteriors(pairs):
            yield [(source, target) for source, target in np.argwhere(posterior >= threshold).tolist()]

    def translations(self, token: str) -> dict[str, float]:
        """P(target token | `token`), most likely first."""
        index, width = self._indices[0].get(token, -1), len(self.target_tokens)
        first, last = np.searchsorted(self.keys, [index * width, (index + 1) * width])
        likely = first + np.argsort(-self.counts[first:last], kind="stable")
        return {self.target_tokens[self.keys[at] % width]: float(self._tables[0][at]) for at in likely}

    def save(self, path: Path) -> None:
        """The file is part of another format, which has the version."""
        tokens = np.frombuffer(json.dumps([self.source_tokens, self.target_tokens]).encode(), np.uint8)
        arrays = {name: getattr(self, name) for name in _STORED}
        with path.open("wb") as file:
            np.savez_compressed(file, tokens=tokens, diagonal=self.diagonal, **arrays)

    @classmethod
    def load(cls, path: Path) -> "WordAligner":
        try:
            with np.load(path) as stored:
                sources, targets = json.loads(stored["tokens"].tobytes())
                arrays = {name: stored[name] for name in _STORED}
                return cls(sources, targets, diagonal=float(stored["diagonal"]), **arrays)
        except (ValueError, KeyError, EOFError, BadZipFile):
            raise InputError(f"{path} is damaged; make it again") from None

    @cached_property
    def _indices(self) -> list[dict[str, int]]:
        sides = self.source_tokens, self.target_tokens
        return [{token: index for index, token in enumerate(tokens)} for tokens in sides]

    @cached_property
    def _tables(self) -> list[Floats]:
        """P(target | source) and P(source | target) for each of `keys`."""
        givens = np.divmod(self.keys, max(1, len(self.target_tokens)))
        totals = (np.bincount(given, self.counts)[given] for given in givens)
        return [(self.counts / (total + SMOOTHING)).astype(np.float32) for total in totals]

    @cached_property
    def _unigrams(self) -> list[Floats]:
        """The last entry of each is for an unknown token, whose id is -1."""
        sides = self.source_frequency, self.target_frequency
        return [np.append(counts, 1) / (counts.sum() + 1) for counts in sides]

    def _look_up(self, batch: Sequence[Pair]) -> tuple[Grid, Ids, Ids, Floats, Floats]:
        grid = _grid([(len(source), len(target)) for source, target in batch], self.diagonal)
        sources, targets = (
            _numbered((pair[side] for pair in batch), lambda token, index=index: index.get(token, -1))  # type: ignore[misc]
            for side, index in enumerate(self._indices)
        )
        row_ids, column_ids = sources[grid.rows], targets[grid.columns]
        known = (row_ids >= 0) & (column_ids >= 0)
        wanted, places = np.unique(row_ids * len(self.target_tokens) + column_ids, return_inverse=True)
        at = np.searchsorted(self.keys, wanted)
        found = at < len(self.keys)
        found[found] = self.keys[at[found]] == wanted[found]
        spellings: dict[str, int] = {}
        left, right = (
            _numbered(
                (pair[side] for pair in batch), lambda token: spellings.setdefault(token, len(spellings))
            )
            for side in (0, 1)
        )
        unknown = np.where(
            left[grid.rows] == right[grid.columns], np.float32(COPY_PROBABILITY), np.float32(0)
        )
        tables = []
        for table in self._tables:
            values = np.zeros(len(wanted), np.float32)
            values[found] = table[at[found]]
            tables.append(np.where(known, values[places], unknown))
        return grid, sources, targets, tables[0], tables[1]

    def _posteriors(
        self, grid: Grid, sources: Ids, targets: Ids, forward: Floats, backward: Floats
    ) -> tuple[Floats, Floats]:
        """For each cell: that its target token comes from its source token, and the reverse."""

        def posterior(table: Floats, produced: Ids, alone: Floats) -> Floats:
            scores = (table + FLOOR) * grid.closeness
            linked, prior = (
                np.bincount(produced, weights, len(alone)) for weights in (scores, grid.closeness)
            )
            total = linked + prior * alone * UNALIGNED / (1 - UNALIGNED)
            return scores / total.astype(np.float32)[produced]

        return (
            posterior(forward, grid.columns, self._unigrams[1][targets]),
            posterior(backward, grid.rows, self._unigrams[0][sources]),
        )


_STORED = ("keys", "counts", "source_frequency", "target_frequency")


def _learnable(pairs: Iterable[Pair]) -> Iterator[Pair]:
    cells = 0
    for source, target in pairs:
        if source and target and max(len(source), len(target)) <= LONGEST_LEARNT:
            yield source, target
            cells += len(source) * len(target)
            if cells >= LEARNT_CELLS:
                return


def _batches(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    batch, cells = [], 0
    for pair in pairs:
        batch.append(pair)
        cells += 1 + len(pair[0]) * len(pair[1])
        if cells >= CELLS_AT_ONCE:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch


def _numbered(sentences: Iterable[Tokens], number: Callable[[str], int]) -> Ids:
    return np.fromiter(map(number, chain.from_iterable(sentences)), np.int64)


def _grid(lengths: Sequence[tuple[int, int]], diagonal: float) -> Grid:
    heights, widths = np.array(lengths, np.int64).T
    row_widths = np.repeat(widths, heights)
    rows = np.repeat(np.arange(heights.sum()), row_widths)
    columns = ranges(np.repeat(np.cumsum(widths) - widths, heights), row_widths)
    down, across = (
        ((ranges(np.zeros_like(sizes), sizes) + 0.5) / np.repeat(sizes, sizes)).astype(np.float32)
        for sizes in (heights, widths)
    )
    return Grid(rows, columns, np.exp(-diagonal * np.abs(np.repeat(down, row_widths) - across[columns])))


def _by_pair(cells: Floats, batch: Sequence[Pair]) -> Iterator[Floats]:
    start = 0
    for source, target in batch:
        end = start + len(source) * len(target)
        yield cells[start:end].reshape(len(source), len(target))
        start = end
