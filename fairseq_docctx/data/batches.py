"""Choosing the pairs of an epoch, and grouping pairs of similar length into batches."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from fairseq.data.data_utils_fast import batch_by_size_vec

from docctx.core.arrays import Ids
from docctx.encoding.dependence import Mark
from fairseq_docctx.data.parallel import Bitext, ParallelDataset

KIND_SHARES = {Mark.PRONOUN: 50, Mark.INFORMAL: 15, Mark.FORMAL: 10, Mark.REPEATED: 10, Mark.NONE: 15}
"""With --prefer-dependent, in percent of the pairs that a corpus gives to an epoch."""


@dataclass(frozen=True)
class BatchLimits:
    max_tokens: int | None
    max_sentences: int | None
    multiple: int = 1

    def batches(self, indices: Ids, sizes: Ids) -> list[Ids]:
        """`sizes` has one size for each of `indices`. Among equal sizes their order is kept."""
        order = np.argsort(sizes, kind="stable")
        ordered, sizes = indices[order], sizes[order].astype(np.int64)
        if self.max_tokens:
            sizes = np.minimum(sizes, self.max_tokens)  # A longer line gets a batch to itself.
        # fairseq's wrapper, `batch_by_size`, drops a last batch whose size is not a multiple of 8.
        found = batch_by_size_vec(
            np.arange(len(sizes)), sizes, self.max_tokens or -1, self.max_sentences or -1, self.multiple
        )
        return [ordered[positions] for positions in found if len(positions)]


def epoch_sizes(bitexts: Sequence[Bitext], weights: Mapping[str, float], temperature: float) -> list[int]:
    """Pairs per epoch from each bitext. After weighting, a direction's share is its size ** (1 / temperature)."""
    weighted = [len(bitext.lines) * weights.get(bitext.corpus, 1) for bitext in bitexts]
    totals: Counter[str] = Counter()
    for bitext, size in zip(bitexts, weighted, strict=True):
        totals[bitext.direction] += size  # type: ignore[assignment]
    largest = max(totals.values()) or 1
    shares = {direction: (total / largest) ** (1 / temperature) for direction, total in totals.items()}
    scale = totals.total() / (sum(shares.values()) or 1)
    return [
        max(1, round(size / totals[bitext.direction] * shares[bitext.direction] * scale)) if size else 0
        for bitext, size in zip(bitexts, weighted, strict=True)
    ]


def _draw(available: int, wanted: int, epoch: int, seed: Sequence[int]) -> Ids:
    """The next `wanted` pairs of one shuffled cycle, so that no pair is seen twice before all are seen once."""
    if wanted in (0, available):
        return np.arange(wanted)
    cycle = np.random.default_rng(seed).permutation(available)
    return cycle[(np.arange(wanted) + (epoch - 1) * wanted) % available]


def _draw_by_kind(kinds: Ids, wanted: int, epoch: int, seed: Sequence[int]) -> Ids:
    """Each kind of line gets its share of the `wanted`. One that has too few passes on the rest."""
    lines = {kind: np.flatnonzero(kinds == kind) for kind in KIND_SHARES}
    drawn, shares = [], sum(KIND_SHARES.values())
    for kind in sorted(lines, key=lambda kind: len(lines[kind]) / KIND_SHARES[kind]):
        count = min(len(lines[kind]), round(wanted * KIND_SHARES[kind] / shares))
        drawn.append(lines[kind][_draw(len(lines[kind]), count, epoch, (*seed, kind))])
        wanted, shares = wanted - count, shares - KIND_SHARES[kind]
    return np.concatenate(drawn)


def epoch_pairs(
    dataset: ParallelDataset, wanted: Sequence[int], seed: int, epoch: int, prefer_dependent: bool = False
) -> Ids:
    """The epoch's indices, in a random order. `wanted` is how many pairs each bitext gives."""
    drawn = []
    for number, (bitext, count) in enumerate(zip(dataset.bitexts, wanted, strict=True)):
        if prefer_dependent and bitext.kinds is not None and count < len(bitext.lines):
            own = _draw_by_kind(bitext.kinds[bitext.lines], count, epoch, (seed, number))
        else:
            own = _draw(len(bitext.lines), count, epoch, (seed, number))
        drawn.append(dataset.offsets[number] + own)
    return np.random.default_rng((seed, epoch, 0)).permutation(np.concatenate(drawn))


def document_batches(dataset: ParallelDataset, lines: int) -> list[Ids]:
    """Every line once, in whole documents, for a model that reads its own earlier translations."""
    batches = []
    for offset, bitext in zip(dataset.offsets, dataset.bitexts, strict=False):
        starts = np.flatnonzero(bitext.depths[bitext.lines] == 0)
        _, firsts = np.unique(starts // lines, return_index=True)
        batches += np.split(offset + np.arange(len(bitext.lines)), starts[firsts[1:]])
    return batches


def evaluation_batches(dataset: ParallelDataset, limits: BatchLimits) -> list[Ids]:
    """Every line once. No batch mixes bitexts, since each direction is scored separately."""
    spans = zip(dataset.offsets[:-1], dataset.offsets[1:], strict=True)
    return [
        batch
        for start, end in spans
        for batch in limits.batches(np.arange(start, end), dataset.sizes[start:end])
    ]
