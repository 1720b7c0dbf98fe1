"""Annotating and encoding source text as it arrives, at translation time."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from docctx.core.arrays import Ids
from docctx.document import Sentence
from docctx.encoding.preprocessor import Preprocessor
from docctx.encoding.vocabulary import tag_rows


class SourceStream:
    """Remembers the document so far, so that lines can be encoded in batches of any size."""

    def __init__(self, preprocessor: Preprocessor, source: str, target: str) -> None:
        self._preprocessor = preprocessor
        self._source = source
        vocabulary = preprocessor.vocabulary
        self._direction = tag_rows(
            vocabulary.source_prefix(source, target), 1 + len(vocabulary.factor_values)
        )
        self._annotate = preprocessor.pipeline.start(source)
        self._previous: list[Sentence] = []
        self._reads_documents = preprocessor.reads_documents(source, target)

    def encode(
        self, sentences: Sequence[Sentence], starts: Sequence[int] = (), look_ahead: bool = True
    ) -> list[Ids]:
        """The rows of each sentence; none for an empty one.

        A document begins at each index in `starts` and after an empty line, or at every line if it did in
        training. Without `look_ahead`, a sentence's annotation is that of the lines up to it, however many
        more are in the batch.
        """
        pipeline = self._preprocessor.pipeline
        if pipeline.reads_words:
            pipeline.analyse(self._source, sentences)
        after_blanks = (index + 1 for index, sentence in enumerate(sentences) if not sentence.text)
        openings = {*starts, *after_blanks} if self._reads_documents else set(range(len(sentences) + 1))
        for first, last in pairwise(sorted({0, *openings, len(sentences)})):
            if first in openings:
                self._annotate = pipeline.start(self._source)
            step = last - first if look_ahead or not pipeline.looks_ahead else 1
            for index in range(first, last, step):
                self._annotate(sentences[index : index + step])
        if len(sentences) in openings:
            self._annotate = pipeline.start(self._source)

        known = len(self._previous)
        recent = [*self._previous, *sentences]
        recent_starts = sorted({0, *(known + index for index in openings)})
        if pipeline.options.target_context:  # That context is added when it has been translated.
            recent_starts = list(range(len(recent) + 1))
        layers = self._preprocessor.layers_of(recent)
        encoded, _ = self._preprocessor.encode([sentence.text for sentence in recent], recent_starts, layers)
        self._previous = recent[max(recent_starts[-1], len(recent) - pipeline.options.context) :]
        rows = (encoded[line] for line in range(known, len(recent)))
        return [np.concatenate((self._direction, line)) if len(line) else line for line in rows]
