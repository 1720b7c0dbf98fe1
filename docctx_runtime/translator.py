"""Documents in, translations out."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from docctx.core.batching import answered_when_done, as_they_arrive, batches_by_cost, overlapped
from docctx.core.limits import batch_cost
from docctx.corpus.annotated import parse_factored
from docctx.corpus.documents import Row, read_rows
from docctx.corpus.text_files import GivenLines, TextFile, docids_beside, input_file
from docctx.document import Sentence
from docctx.encoding.preprocessor import Preprocessor
from docctx_runtime.consistency.settings import Consistency
from docctx_runtime.engine.decoding import Engine
from docctx_runtime.engine.exported import read_description
from docctx_runtime.stages.segment import Segment, Translation, Unit
from docctx_runtime.stages.sequence import Stages
from docctx_runtime.stages.units import GivenText, with_word_alignment

FIRST_BUFFER, BUFFER = 16, 1024
"""Lines that are sorted by length together. The first buffers are small, so that output begins at once."""
LONGEST_WAIT = 10_000
"""An annotation that looks ahead waits for the end of the document, or for this many of its lines."""

Text = Iterable[str | Sentence | Unit]
Lines = list[tuple[int, Row]]
"""Each with its number."""


class Model:
    """An exported model in memory. Translators for several directions can share one."""

    def __init__(
        self, folder: str | os.PathLike[str], device: str = "auto", workers: int | None = None
    ) -> None:
        self.folder = Path(folder)
        self.description = read_description(self.folder)
        self.preprocessor = Preprocessor.load(self.folder)
        self.engine = Engine(self.folder, self.description, self.preprocessor.vocabulary, device, workers)


class Translator:
    """Translates with an exported model.

    >>> translator = Translator("model", source="en", target="de")
    >>> translator.translate(["The agenda was adopted.", "However, it was later revised."])

    With `consistency`, a term that a document repeats is translated alike throughout. Without `split`, a line is
    one sentence. With `bare`, the model gets each line as it is, and its output is not checked.
    `formality` and `labels` are for every line that has none of its own.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model,
        source: str | None = None,
        target: str | None = None,
        *,
        beam: int = 5,
        batch_size: int | None = None,
        device: str = "auto",
        workers: int | None = None,
        consistency: bool | Consistency = False,
        split: bool = True,
        bare: bool = False,
        formality: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self.model = model = model if isinstance(model, Model) else Model(model, device, workers)
        self.preprocessor = model.preprocessor
        self.source, self.target = direction = self.preprocessor.direction(source, target)
        self.engine = model.engine.forcing(self.preprocessor.vocabulary.target_prefix(*direction))
        labels = {**(labels or {}), **({"formality": formality} if formality else {})}
        self.stages = Stages(
            self.preprocessor, direction, model.description.lengths.source, split, bare, labels
        )
        self._decode = partial(self.engine.decode, beam=beam, batch_size=batch_size)
        self.reviser = None
        if consistency:
            from docctx_runtime.consistency.reviser import load_reviser

            settings = consistency if isinstance(consistency, Consistency) else Consistency()
            self.reviser = load_reviser(
                model.folder, direction, self.engine, settings, self.stages.finished_text
            )

    def translate(self, lines: Text, docids: Iterable[object] | None = None) -> list[str]:
        """One translation for each line. A document runs to an empty line, a new id or the end."""
        return list(self.stream(lines, docids))

    def stream(self, lines: Text, docids: Iterable[object] | None = None) -> Iterator[str]:
        """The same, for any number of lines: about two thousand are read ahead."""
        return (result.text for result in self.results(lines, docids))

    def results(
        self,
        lines: Text,
        docids: Iterable[object] | None = None,
        *,
        word_alignment: bool = False,
        nbest: int = 0,
    ) -> Iterator[Translation]:
        """The same, with each line's score, alignment and warnings, and on request up to `nbest` translations."""
        if isinstance(lines, str):
            raise TypeError("give the lines of a document, not one string: text.split('\\n'), or [text]")
        ids = None if docids is None else GivenLines("", lines=map(str, docids), label="docids")
        text = GivenText(self.source, lines=lines, aligns_words=word_alignment)
        return self.translate_rows(read_rows([text], ids), nbest=nbest)

    def translate_units(
        self, units: Iterable[Unit], *, word_alignment: bool = False, nbest: int = 0
    ) -> Iterator[Translation]:
        """The units of one document, each with its tags on its translation."""
        return self.results(units, word_alignment=word_alignment, nbest=nbest)

    def parse(self, line: str) -> Sentence:
        """A line in the `word|factor` notation, with this model's factors."""
        columns = self.preprocessor.factor_columns
        self.preprocessor.pipeline.check_source(GivenLines(self.source, format="factored"))
        return parse_factored(line, columns, repr(line[:60]))

    def read(self, path: str | os.PathLike[str], format: str | None = None) -> Iterator[Row]:
        """A file of lines or CoNLL-U, with the factor files and document ids beside it, for `translate_rows`."""
        side = self.input_file(Path(path), format)
        return read_rows([side], docids_beside(side))

    def input_file(self, path: Path | None, format: str | None) -> TextFile:
        """With the files of factors and labels beside it. Without a path it is standard input."""
        preprocessor = self.preprocessor
        side = input_file(
            self.source, path, format, preprocessor.factor_columns, tuple(preprocessor.vocabulary.labels)
        )
        preprocessor.pipeline.check_source(side)
        return side

    def translate_rows(
        self, rows: Iterable[Row], *, word_alignment: bool = False, nbest: int = 0
    ) -> Iterator[Translation]:
        rows = map(with_word_alignment, rows) if word_alignment else rows
        return chain.from_iterable(self._finished(self.first_translations(rows), True, nbest))

    def first_translations(self, rows: Iterable[Row]) -> Iterator[list[Segment]]:
        """Segments that are decoded in their context and checked, but not yet made consistent or restored."""
        buffers = batches_by_cost(enumerate(rows, 1), BUFFER, _weight)
        return self._in_context(overlapped(self._decoded, self._encoded(buffers, look_ahead=True)))

    def answer(
        self, rows: Iterable[Row], look_ahead: bool, *, word_alignment: bool = False, nbest: int = 0
    ) -> Iterator[list[Translation]]:
        """For a command: translations a few at a time, without waiting for input that is not needed."""
        rows = map(with_word_alignment, rows) if word_alignment else rows
        buffers = as_they_arrive(enumerate(rows, 1), BUFFER, _weight, FIRST_BUFFER)
        return self._finished(
            self._in_context(answered_when_done(self._decoded, self._encoded(buffers, look_ahead))),
            look_ahead,
            nbest,
        )

    def _encoded(self, buffers: Iterable[Lines], look_ahead: bool) -> Iterator[list[Segment]]:
        stream = self.stages.new_stream()
        waits = look_ahead and self.preprocessor.pipeline.looks_ahead
        if waits and self.preprocessor.reads_documents(self.source, self.target):
            buffers = _whole_documents(buffers)
        return (self.stages.before_decoding(buffer, stream, look_ahead) for buffer in buffers)

    def _decoded(self, segments: Sequence[Segment]) -> list[Segment]:
        return self.stages.decoded(segments, self._decode)

    def _in_context(self, buffers: Iterator[list[Segment]]) -> Iterator[list[Segment]]:
        revise = self.stages.new_context_reviser()
        for segments in buffers:
            if revise:
                revise(segments, self._decode)
            yield segments

    def _finished(
        self, buffers: Iterable[list[Segment]], look_ahead: bool, nbest: int
    ) -> Iterator[list[Translation]]:
        if self.reviser:
            buffers = map(self.engine.with_attention, self.reviser.revise_stream(buffers, look_ahead))
        return (list(self.stages.after_decoding(segments, nbest)) for segments in buffers if segments)


def _weight(line: tuple[int, Row]) -> int:
    return batch_cost(line[1].lines[0].text)


def _whole_documents(buffers: Iterable[Lines]) -> Iterator[Lines]:
    """The documents that each buffer completes. One that goes on for too long is passed on in parts."""
    unfinished: Lines = []
    waited = 0
    for buffer in buffers:
        finished: Lines = []
        for line in buffer:
            if line[1].new_document is not None:
                finished += unfinished
                unfinished, waited = [], 0
            unfinished.append(line)
            waited += _weight(line)
            if line[1].is_blank or waited >= LONGEST_WAIT:
                finished += unfinished
                if waited >= LONGEST_WAIT:  # What follows must not count, or the result would hang on timing.
                    yield finished
                    finished = []
                unfinished, waited = [], 0
        if finished:
            yield finished
    if unfinished:
        yield unfinished
