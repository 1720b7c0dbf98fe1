"""The input and output of fairseq-interactive, whose lines go through the same stages as docctx-translate's."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from docctx.core.batching import as_they_arrive
from docctx.core.limits import MAX_SENTENCE_CHARACTERS, batch_cost, too_long
from docctx.core.lines import read_lines
from docctx.corpus.annotated import parse_factored
from docctx.corpus.documents import Row
from docctx.corpus.text_files import Line, TextFile
from docctx.document import clean_line
from docctx.encoding.preprocessor import Preprocessor
from docctx.encoding.tokenizers import SpecialIds
from docctx_runtime.stages.segment import Segment
from docctx_runtime.stages.sequence import Stages, chosen
from fairseq_docctx.compat.commands import errors_in_one_line
from fairseq_docctx.data.batches import BatchLimits
from fairseq_docctx.data.collation import Sample, source_input, stacked
from fairseq_docctx.data.dictionary import FinishedTokens
from fairseq_docctx.decoding import beam
from fairseq_docctx.decoding.documents import can_revise
from fairseq_docctx.decoding.generator import WholeLineGenerator

WAITING_LINES = 1024
BATCH_TOKENS = 16384
"""Large, because the generator divides a batch among the cores, and they wait for each other at its end."""


def read_buffers(name: str, size: int, is_fixed: bool) -> Iterator[list[str]]:
    """Without `--buffer-size`, a buffer is the lines that are waiting: one at a keyboard, many from a file."""
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
    lines = _typed_lines(None if name == "-" else Path(name))
    with errors_in_one_line():
        if is_fixed:
            yield from iter(lambda: list(islice(lines, size)), [])
        else:
            yield from as_they_arrive(lines, WAITING_LINES, batch_cost)


def _typed_lines(path: Path | None) -> Iterator[str]:
    """Not stripped, since a tab begins a constraint."""
    for number, line in enumerate(read_lines(path, of_sentences=True), 1):
        if len(line) > MAX_SENTENCE_CHARACTERS:
            raise too_long(f"{path or 'standard input'}, line {number:,}", line)
        yield line


@dataclass(frozen=True)
class TypedBatch:
    """Passed as `src_lengths`, because fairseq-interactive gives the task nothing but that and `src_tokens`."""

    lines: Sequence[Sequence[Segment]]

    def cuda(self) -> "TypedBatch":
        return self


@dataclass(frozen=True)
class TypedLines:
    """One buffer, as both the dataset and the batch iterator that fairseq-interactive asks for."""

    lines: Sequence[Sequence[Segment]]
    constraints: torch.Tensor | None
    special: SpecialIds
    limits: BatchLimits = BatchLimits(BATCH_TOKENS, None)  # noqa: RUF009
    in_order: bool = False
    """One batch has all the lines, since each may read the translations before it."""

    def next_epoch_itr(self, shuffle: bool) -> Iterator[Sample]:
        """fairseq uses `src_tokens` only to print the `S-` lines."""
        sources = [np.concatenate([segment.rows[:, :1] for segment in line]) for line in self.lines]
        sizes = np.array([len(source) + 1 for source in sources])
        for ids in (
            [np.arange(len(sizes))] if self.in_order else self.limits.batches(np.arange(len(sizes)), sizes)
        ):
            tokens = source_input(stacked([sources[index] for index in ids]), self.special)["src_tokens"]
            yield {
                "id": torch.from_numpy(ids),
                "net_input": {
                    "src_tokens": tokens,
                    "src_lengths": TypedBatch([self.lines[n] for n in ids.tolist()]),
                },
                "constraints": None if self.constraints is None else self.constraints[ids],
            }


class InteractiveTranslation:
    def __init__(
        self, preprocessor: Preprocessor, stages: Stages, direction: tuple[str, str], is_factored: bool
    ) -> None:
        self.reviser = stages.new_context_reviser()
        self._preprocessor, self._stages, self._is_factored = preprocessor, stages, is_factored
        self._stream, self._numbers = stages.new_stream(), count(1)
        self._forced = preprocessor.vocabulary.target_prefix(*direction)
        if is_factored:
            preprocessor.pipeline.check_source(TextFile(direction[0], None, "factored"))

    def before_decoding(self, lines: Sequence[str], constraints: Tensor | None) -> list[list[Segment]]:
        """The segments of each line. A line with a constraint is not split, since any sentence could be meant."""
        rows = [self._row(line) for line in lines]
        whole = _constrained([number for number, _ in rows], constraints)
        segments = self._stages.before_decoding(rows, self._stream, False, whole)
        return [list(line) for _, line in groupby(segments, attrgetter("line"))]

    def translate(
        self,
        lines: Sequence[Sequence[Segment]],
        generator: WholeLineGenerator,
        device: torch.device,
        constraints: Tensor | None,
    ) -> list[list[beam.Hypothesis]]:
        numbers = [line[0].line for line in lines]
        by_line = None if constraints is None else dict(zip(numbers, constraints, strict=True))
        decode = partial(generator.decode, device=device, forced=self._forced, constraints=by_line)
        segments = self._stages.decoded(
            [segment for line in lines for segment in line], decode, _constrained(numbers, constraints)
        )
        if self.reviser and can_revise(generator):
            self.reviser(segments, decode)
        grouped = (list(line) for _, line in groupby(segments, attrgetter("line")))
        return [[self._printed(line, rank, generator) for rank in range(generator.nbest)] for line in grouped]

    def _row(self, line: str) -> tuple[int, Row]:
        number, text, given = next(self._numbers), clean_line(line), None
        if self._is_factored:
            given = parse_factored(line, self._preprocessor.factor_columns, f"line {number:,}")
            text = given.text
        return number, Row(None, not text, (Line(None, text, given),))

    def _printed(self, line: Sequence[Segment], rank: int, generator: WholeLineGenerator) -> beam.Hypothesis:
        """The scores are those of the model's own subwords, and the tokens spell the finished text."""
        target, text = self._preprocessor.vocabulary.target, self._stages.translation(line, rank).text
        parts: list[Any] = [chosen(segment, rank).search_result for segment in line if not segment.is_copied]
        printed = generator.joined(parts)
        if target.decode(printed["tokens"].tolist()) != text:
            ids = [*target.encode([text]).rows[:, 0].tolist(), generator.eos]
            tokens = torch.tensor(ids)
            printed["tokens"] = tokens if target.decode(ids) == text else FinishedTokens(tokens, text)
        return printed


def _constrained(numbers: Sequence[int], constraints: Tensor | None) -> set[int]:
    counts = () if constraints is None else constraints[:, 0].tolist()
    return {number for number, given in zip(numbers, counts, strict=False) if given}
