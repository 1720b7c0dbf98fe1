"""Documents in, text out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from queue import Queue
from threading import Thread

from docctx.corpus.arrivals import as_they_arrive, filled
from docctx.corpus.documents import Row, read_rows
from docctx.corpus.limits import weight
from docctx.corpus.sides import GivenSide
from docctx.document import Sentence
from docctx.encoding.encoder import TextEncoder
from docctx.encoding.parts import Splitter
from docctx.encoding.sequences import Ids
from docctx.encoding.stream import SourceStream
from docctx_runtime.consistency.settings import Consistency
from docctx_runtime.engine import Engine
from docctx_runtime.exported import read_description

FIRST_WINDOW, WINDOW = 16, 1024
"""Lines that are sorted by length together. The first windows are small, so that output begins at once."""
LONGEST_WAIT = 10_000
"""An annotation that looks ahead waits for the end of the document, or for this many of its lines."""
SUBMITTED_TOKENS = 200_000
"""A token that waits in the engine takes nearly a kilobyte. Only very long lines or documents have more."""


class Translator:
    """Translates with an exported model.

    >>> translator = Translator("model", source="en", target="de")
    >>> translator.translate(["The agenda was adopted.", "However, it was later revised."])

    With `consistency`, a term that a document repeats is translated alike throughout.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        source: str | None = None,
        target: str | None = None,
        *,
        beam: int = 5,
        batch_size: int | None = None,
        device: str = "auto",
        workers: int | None = None,
        consistency: bool | Consistency = False,
    ) -> None:
        self._description = read_description(Path(model))
        self.encoder = TextEncoder.load(model)
        self.source, self.target = self.encoder.direction(source, target)
        self.beam, self.batch_size = beam, batch_size
        self._splitter = Splitter(self.encoder)
        self.engine = Engine(Path(model), self._description, self.encoder.vocabulary, device, workers)
        self.consistent = None
        if consistency:
            from docctx_runtime.consistency.translation import ConsistentTranslation

            settings = consistency if isinstance(consistency, Consistency) else Consistency()
            self.consistent = ConsistentTranslation(
                Path(model), self.source, self.target, self.encoder, self.engine, settings
            )

    def translate(self, lines: Iterable[str], docids: Iterable[object] | None = None) -> list[str]:
        """One translation for each line. A document runs to an empty line, a new id or the end."""
        return list(self.stream(lines, docids))

    def stream(self, lines: Iterable[str], docids: Iterable[object] | None = None) -> Iterator[str]:
        """The same, for any number of lines: about two thousand are read ahead."""
        if isinstance(lines, str):
            raise TypeError("give the lines of a document, not one string: text.split('\\n'), or [text]")
        ids = None if docids is None else GivenSide("", lines=map(str, docids), label="docids")
        return self.stream_rows(read_rows([GivenSide(self.source, lines=lines)], ids))

    def stream_rows(self, rows: Iterator[Row]) -> Iterator[str]:
        waiting: Callable[[], list[str]] = list
        for started in self._started(filled(rows, WINDOW, _weight), look_ahead=True):
            yield from waiting()  # The next window has been annotated while this one was decoded.
            waiting = started
        yield from waiting()

    def answer(self, rows: Iterable[Row], look_ahead: bool) -> Iterator[list[str]]:
        """For a command: translations a few at a time, without waiting for input that is not needed."""
        queue: Queue[Callable[[], list[str]] | Exception | None] = Queue(1)

        def annotate() -> None:
            try:
                for started in self._started(as_they_arrive(rows, WINDOW, _weight, FIRST_WINDOW), look_ahead):
                    queue.put(started)
                queue.put(None)
            except Exception as error:
                queue.put(error)

        Thread(target=annotate, daemon=True).start()
        while result := queue.get():
            if isinstance(result, Exception):
                raise result
            if translations := result():
                yield translations

    def _started(self, windows: Iterable[list[Row]], look_ahead: bool) -> Iterator[Callable[[], list[str]]]:
        document = SourceStream(self.encoder, self.source, self.target)
        submit = (
            self.consistent.start(self.beam, self.batch_size, look_ahead) if self.consistent else self._submit
        )
        waits = look_ahead and self.encoder.pipeline.looks_ahead
        for window in _whole_documents(windows) if waits else windows:
            yield submit(window, self.encode(document, window, look_ahead))
        if self.consistent:
            yield submit([], [])

    def encode(self, document: SourceStream, rows: Sequence[Row], look_ahead: bool = True) -> list[list[Ids]]:
        """For each row, the parts that the model receives."""
        sentences = [given or Sentence(text) for _, text, given in (row.segments[0] for row in rows)]
        starts = [index for index, row in enumerate(rows) if row.opens is not None]
        longest = self._description.lengths.source
        return [
            self._splitter.split(source, longest) if len(source) else []
            for source in document.encode(sentences, starts, look_ahead)
        ]

    def _submit(self, rows: Sequence[Row], lines: Sequence[Sequence[Ids]]) -> Callable[[], list[str]]:
        portions = filled(chain.from_iterable(lines), SUBMITTED_TOKENS, len)
        waits = (self.engine.submit(portion, self.beam, self.batch_size) for portion in portions)
        started = list(islice(waits, 1))

        def texts() -> list[str]:
            # Each portion is submitted before the one ahead of it is waited for; the last item only fills a pair.
            outputs = (output for wait, _ in pairwise(chain(started, waits, started)) for output in wait())
            decode = self.encoder.vocabulary.pieces.decode
            return [decode(chain.from_iterable(islice(outputs, len(parts)))) for parts in lines]

        return texts


def _weight(row: Row) -> int:
    return weight(row.segments[0][1])


def _whole_documents(windows: Iterable[list[Row]]) -> Iterator[list[Row]]:
    """The documents that each window completes. One that goes on for too long is passed on in parts."""
    unfinished: list[Row] = []
    waited = 0
    for window in windows:
        finished: list[Row] = []
        for row in window:
            if row.opens is not None:
                finished += unfinished
                unfinished, waited = [], 0
            unfinished.append(row)
            waited += _weight(row)
            if row.blank or waited >= LONGEST_WAIT:
                finished += unfinished
                if waited >= LONGEST_WAIT:  # What follows must not count, or the result would hang on timing.
                    yield finished
                    finished = []
                unfinished, waited = [], 0
        if finished:
            yield finished
    if unfinished:
        yield unfinished
