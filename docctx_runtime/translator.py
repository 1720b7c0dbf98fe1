"""Documents in, text out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from queue import Queue
from threading import Thread

from docctx.corpus.arrivals import as_they_arrive
from docctx.corpus.documents import Row
from docctx.document import Sentence, clean_line
from docctx.encoding.encoder import TextEncoder
from docctx.encoding.parts import Splitter
from docctx.encoding.stream import SourceStream
from docctx.errors import InputError
from docctx_runtime.engine import Engine
from docctx_runtime.exported import read_description

FIRST_WINDOW, WINDOW = 16, 1024
"""Lines that are sorted by length together. The first windows are small, so that output begins at once."""
LONGEST_WAIT = 10_000
"""An annotation that looks ahead waits for the end of the document, or for this many of its lines."""


class Translator:
    """Translates with an exported model.

    >>> translator = Translator("model", source="en", target="de")
    >>> translator.translate(["The agenda was adopted.", "However, it was later revised."])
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
    ) -> None:
        self._description = read_description(Path(model))
        self.encoder = TextEncoder.load(model)
        self.source, self.target = self.encoder.direction(source, target)
        self.beam, self.batch_size = beam, batch_size
        self._splitter = Splitter(self.encoder)
        self._engine = Engine(Path(model), self._description, self.encoder.vocabulary, device, workers)

    def translate(self, lines: Iterable[str], docids: Iterable[object] | None = None) -> list[str]:
        """One translation for each line. A document runs to an empty line, a new id or the end."""
        if isinstance(lines, str):
            raise TypeError("translate takes the lines of a document, not one string; pass text.splitlines()")
        rows = list(_rows(list(lines), None if docids is None else list(docids)))
        windows = (rows[first : first + WINDOW] for first in range(0, len(rows), WINDOW))
        document = SourceStream(self.encoder, self.source, self.target)
        translations: list[str] = []
        waiting: Callable[[], list[str]] = list
        for window in self._whole_documents(windows):  # One window is annotated while the last is decoded.
            started = self._submit(document, window, look_ahead=True)
            translations += waiting()
            waiting = started
        return translations + waiting()

    def stream(self, rows: Iterable[Row], look_ahead: bool = True) -> Iterator[list[str]]:
        """Translations in input order, a few at a time, without waiting for input that is not needed."""
        started: Queue[Callable[[], list[str]] | Exception | None] = Queue(1)

        def annotate() -> None:
            try:
                document = SourceStream(self.encoder, self.source, self.target)
                windows = as_they_arrive(rows, WINDOW, FIRST_WINDOW)
                for window in self._whole_documents(windows) if look_ahead else windows:
                    started.put(self._submit(document, window, look_ahead))
                started.put(None)
            except Exception as error:
                started.put(error)

        Thread(target=annotate, daemon=True).start()
        while result := started.get():
            if isinstance(result, Exception):
                raise result
            yield result()

    def _whole_documents(self, windows: Iterable[list[Row]]) -> Iterator[list[Row]]:
        if not self.encoder.pipeline.looks_ahead:
            yield from windows
            return
        held: list[Row] = []
        open_since = 0
        for window in windows:
            cuts = [0]
            for row in window:
                if row.opens is not None or len(held) - open_since >= LONGEST_WAIT:
                    open_since = len(held)
                    cuts += [open_since] * (row.opens is None)
                held.append(row)
                if row.blank:
                    open_since = len(held)
            for first, last in zip(cuts, [*cuts[1:], open_since], strict=True):
                if last > first:
                    yield held[first:last]
            held, open_since = held[open_since:], 0
        if held:
            yield held

    def _submit(
        self, document: SourceStream, rows: Sequence[Row], look_ahead: bool
    ) -> Callable[[], list[str]]:
        sentences = [given or Sentence(text) for _, text, given in (row.segments[0] for row in rows)]
        starts = [index for index, row in enumerate(rows) if row.opens is not None]
        longest = self._description.lengths.source
        lines = [
            self._splitter.split(source, longest) if len(source) else []
            for source in document.encode(sentences, starts, look_ahead)
        ]
        wait = self._engine.submit(list(chain.from_iterable(lines)), self.beam, self.batch_size)

        def texts() -> list[str]:
            outputs, decode = iter(wait()), self.encoder.vocabulary.pieces.decode
            return [decode(chain.from_iterable(islice(outputs, len(parts)))) for parts in lines]

        return texts


def _rows(lines: Sequence[str], docids: Sequence[object] | None) -> Iterator[Row]:
    if docids is not None and len(docids) != len(lines):
        raise InputError(f"there are {len(lines):,} lines but {len(docids):,} docids; give one for each line")
    for index, text in enumerate(map(clean_line, lines)):
        opens = docids is not None and (index == 0 or docids[index] != docids[index - 1])
        yield Row("" if opens else None, not text, ((None, text, None),))
