"""The pairs of a data-bin as a fairseq dataset."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from fairseq.data import FairseqDataset

from docctx.encoding.databin import DataBin, StoredSet
from docctx.encoding.parts import TrainedLengths
from docctx.encoding.sequences import Ids, Sequences
from docctx.encoding.vocabulary import tag_rows
from fairseq_docctx.data.collation import Sample, collate

logger = logging.getLogger(__name__)


@dataclass
class Bitext:
    """One direction of one corpus."""

    corpus: str
    direction: str
    tags: Ids
    source: Sequences
    target: Sequences | None
    sentence_lengths: Ids
    lines: Ids
    """Those in use."""

    @classmethod
    def load(cls, databin: DataBin, stored: StoredSet, source: str, target: str) -> "Bitext":
        sources = databin.source(stored, source)
        tags = databin.encoder.vocabulary.direction_tags(target, stored.back_translated)
        return cls(
            stored.corpus,
            f"{source}-{target}",
            tag_rows(tags, sources.rows.shape[1]),
            sources,
            databin.target(stored, target),
            databin.sentence_lengths(stored, source),
            np.arange(stored.lines, dtype=np.uint32),
        )

    def tagged(self, rows: Ids) -> Ids:
        return np.concatenate((self.tags, rows)) if len(self.tags) and len(rows) else rows

    def lengths(self) -> tuple[Ids, Ids]:
        """Of both sides of the lines in use, as the model receives them."""
        source = self.source.lengths[self.lines] + len(self.tags) + 1
        return source, np.ones_like(source) if self.target is None else self.target.lengths[self.lines] + 1

    def keep_learnable(self, longest_source: int, longest_target: int) -> None:
        source, target = self.lengths()
        no_source, no_target = source == len(self.tags) + 1, target == 1
        too_long = ~no_source & ~no_target & ((source > longest_source) | (target > longest_target))
        for reason, lines in (("have an empty side", no_source != no_target), ("are too long", too_long)):
            if lines.any():
                logger.warning(
                    f"{self.corpus} {self.direction}: leaving out {lines.sum():,} pairs that {reason}, "
                    f"the first at line {self.lines[lines.argmax()] + 1:,}"
                )
        self.lines = self.lines[~(no_source | no_target | too_long)]


class ParallelDataset(FairseqDataset):
    """An index counts through the bitexts' lines in use. Examples are read when a batch is collated."""

    def __init__(self, bitexts: Sequence[Bitext], by_source_only: bool = False) -> None:
        self.bitexts = bitexts
        self.offsets = np.cumsum([0, *(len(bitext.lines) for bitext in bitexts)])
        lengths = (bitext.lengths() for bitext in bitexts)
        self.sizes = np.concatenate(
            [(pair[0] if by_source_only else np.maximum(*pair)).astype(np.int32) for pair in lengths]
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> int:
        return int(index)

    def num_tokens(self, index: int) -> int:
        return int(self.sizes[index])

    def collater(self, samples: Sequence[int]) -> Sample:
        if not len(samples):  # A rank for which no batch is left.
            return {}
        indices = np.array(samples)
        numbers = np.searchsorted(self.offsets, indices, "right") - 1
        ids, sources, targets = [], [], []
        for number in np.unique(numbers):
            bitext, own = self.bitexts[number], indices[numbers == number]
            lines = bitext.lines[own - self.offsets[number]]
            ids += own.tolist()
            sources += [bitext.tagged(rows) for rows in _lines(bitext.source, lines)]
            targets += [] if bitext.target is None else _lines(bitext.target, lines)
        sample = collate(ids, sources, targets if len(targets) == len(sources) else None)
        return {**sample, "direction": bitext.direction}  # Only training batches mix directions.

    def trained_lengths(self) -> TrainedLengths:
        sources = np.concatenate([bitext.sentence_lengths[bitext.lines] for bitext in self.bitexts])
        return TrainedLengths.of(sources, np.concatenate([bitext.lengths()[1] for bitext in self.bitexts]))


def _lines(side: Sequences, lines: Ids) -> list[Ids]:
    starts, ends = side.offsets[lines].tolist(), side.offsets[lines + 1].tolist()
    return [side.rows[start:end] for start, end in zip(starts, ends, strict=True)]
