"""How likely a model finds given translations, with the source annotated by its own pipeline."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from docctx.core.arrays import Ids
from docctx.document import Sentence, clean_line
from docctx.encoding.databin import LENGTH_LIMIT
from docctx.encoding.stream import SourceStream
from docctx_runtime.stages.context import with_context
from docctx_runtime.stages.segment import Context
from docctx_runtime.translator import BUFFER, Translator


def log_probabilities(
    translator: Translator,
    sentences: Sequence[Sentence],
    starts: Sequence[int],
    candidates: Sequence[Sequence[str]],
    known: Sequence[str] = (),
) -> Iterator[list[float] | None]:
    """For each sentence, that of each of its candidates; None where a side is longer than any in training.

    Layers that a sentence has are kept, and the others are added to it. A model with target context reads the
    `known` translations of the sentences before it.
    """
    for first, last, openings in _buffers(starts, len(sentences)):
        stream = SourceStream(translator.preprocessor, translator.source, translator.target)
        rows = stream.encode(sentences[first:last], openings)
        sources = [Context(each, ()) for each in rows]
        if known and translator.preprocessor.pipeline.options.target_context:
            sources = _in_context(translator, sentences[first:last], rows, openings, known[first:last])
        for start in range(first, last, 2 * BUFFER):  # A long document is scored in chunks.
            end = min(last, start + 2 * BUFFER)
            yield from _scored(translator, sources[start - first : end - first], candidates[start:end])


def _in_context(
    translator: Translator,
    sentences: Sequence[Sentence],
    rows: Sequence[Ids],
    starts: Sequence[int],
    known: Sequence[str],
) -> list[Context]:
    preprocessor, found, openings = translator.preprocessor, [], set(starts)
    earlier: deque[tuple[Ids, str]] = deque(maxlen=preprocessor.pipeline.options.source_context)
    direction = translator.source, translator.target
    reads_documents = preprocessor.reads_documents(*direction)
    for line, (sentence, own) in enumerate(zip(sentences, rows, strict=True)):
        if line in openings or not sentence.text or not reads_documents:
            earlier.clear()
        alone, _ = preprocessor.encode_alone(sentence)
        context = (
            with_context(sentence, own, len(alone), list(earlier), preprocessor, direction)
            if earlier
            else None
        )
        found.append(context or Context(own, ()))
        earlier.append((alone, clean_line(known[line])))
    return found


def _scored(
    translator: Translator, sources: Sequence[Context], candidates: Sequence[Sequence[str]]
) -> Iterator[list[float] | None]:
    # Equal candidates are scored once, so that rounding cannot break their tie.
    distinct = [list(dict.fromkeys(map(clean_line, texts))) for texts in candidates]
    encoded = translator.preprocessor.vocabulary.target.encode([text for texts in distinct for text in texts])
    every = map(encoded.__getitem__, range(len(encoded)))
    targets = [list(islice(every, len(texts))) for texts in distinct]
    fit = [
        max(map(len, [rows, *own])) < LENGTH_LIMIT for (rows, _), own in zip(sources, targets, strict=True)
    ]
    pairs = [(sources[line], target) for line, own in enumerate(targets) if fit[line] for target in own]
    rows, contexts = [source.rows for source, _ in pairs], [source.target for source, _ in pairs]
    scores = map(math.fsum, translator.engine.subword_scores(rows, [pair[1] for pair in pairs], contexts))
    for texts, wanted, fits in zip(distinct, candidates, fit, strict=True):
        found = dict(zip(texts, scores, strict=False)) if fits else None
        yield None if found is None else [found[clean_line(text)] for text in wanted]


def _buffers(starts: Sequence[int], lines: int) -> Iterator[tuple[int, int, list[int]]]:
    """Whole documents, about `BUFFER` lines at a time."""
    first = 0
    openings: list[int] = []
    for start in [*starts, lines]:
        if start - first >= BUFFER or start == lines:
            yield first, start, openings
            first, openings = start, []
        openings.append(start - first)
