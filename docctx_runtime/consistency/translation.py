"""Consistency for the translator: the model's n best, and its decoder."""

from collections.abc import Callable, Sequence
from itertools import chain, count
from pathlib import Path

from docctx.corpus.documents import Row
from docctx.encoding.encoder import TextEncoder
from docctx.encoding.sequences import Ids
from docctx_runtime.consistency.redecoding import Redecoder
from docctx_runtime.consistency.reviser import Reviser
from docctx_runtime.consistency.segments import Hypothesis, Segment
from docctx_runtime.consistency.settings import Consistency
from docctx_runtime.consistency.sources import SourceText
from docctx_runtime.consistency.store import read_resources
from docctx_runtime.consistency.windows import Revision
from docctx_runtime.engine import Engine

Submit = Callable[[Sequence[Row], Sequence[Sequence[Ids]]], Callable[[], list[str]]]
"""Takes a window's rows and the parts of each, and returns what waits for the next translations."""


class ConsistentTranslation:
    def __init__(
        self,
        model: Path,
        source: str,
        target: str,
        encoder: TextEncoder,
        engine: Engine,
        settings: Consistency,
    ) -> None:
        self._engine, self._pieces, self._source_text = engine, encoder.vocabulary.pieces, SourceText(encoder)
        self.resources, self.redecoder = (
            read_resources(model, source, target),
            Redecoder(engine, self._pieces),
        )
        self._reviser = Reviser(self.resources, settings, self.redecoder)

    def start(self, beam: int, batch_size: int | None, look_ahead: bool) -> Submit:
        """For one stream, whose windows are submitted and waited for in order. An empty window ends it.

        They are plain translation's own windows, since the model's choice in a near tie can depend on its batch.
        """
        revision, numbers = Revision(self._reviser), count(1)

        def submit(rows: Sequence[Row], lines: Sequence[Sequence[Ids]]) -> Callable[[], list[str]]:
            wait = self.n_best([(next(numbers), parts) for parts in lines], beam, batch_size)
            return lambda: revision(rows, *wait(), hold=look_ahead and bool(rows))

        return submit

    def n_best(
        self, lines: Sequence[tuple[int, Sequence[Ids]]], beam: int, batch_size: int | None
    ) -> Callable[[], tuple[list[list[Segment]], list[str]]]:
        """Start decoding numbered lines. The result waits for the segments of each, and its plain translation."""
        wait = self._engine.search([part for _, parts in lines for part in parts], beam, batch_size, beam)
        decode = self._pieces.decode

        def found() -> tuple[list[list[Segment]], list[str]]:
            outputs, segments, plain = iter(wait()), [], []
            for number, parts in lines:
                own = [(rows, next(outputs)) for rows in parts]
                plain.append(decode(chain.from_iterable(best[0].pieces for _, best in own)))
                segments.append(
                    [
                        Segment(
                            number,
                            self._source_text(rows),
                            [
                                Hypothesis(decode(each.pieces), each.score, len(each.pieces) + 1)
                                for each in best
                                if each.is_whole or each is best[0]
                            ],
                            rows,
                        )
                        for rows, best in own
                    ]
                )
            return segments, plain

        return found
