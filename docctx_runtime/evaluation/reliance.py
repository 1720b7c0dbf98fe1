"""Whether a model uses an annotation at all: what shuffling it does to the likelihood of the references."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from docctx.annotator import Rendering
from docctx.document import Sentence
from docctx.errors import InputError
from docctx_runtime.evaluation.likelihood import log_probabilities
from docctx_runtime.evaluation.testset import AlignedText
from docctx_runtime.evaluation.uncertainty import SEED, Estimate
from docctx_runtime.translator import Translator

MOST_LINES = 100_000
"""The words and annotations of them all are held, to be shuffled."""


def reliance(translator: Translator, text: AlignedText) -> dict[str, dict[str, Any]]:
    """By annotation, the mean change in nats over the lines that shuffling changed. Below 0, it is used."""
    if len(text.rows) > MOST_LINES:
        raise InputError(
            f"reliance takes up to {MOST_LINES:,} lines, not {len(text.rows):,}; a few thousand are enough"
        )
    sentences, starts, references = text.sources(), text.starts, text.lines(1)
    wanted = [
        [reference] if sentence.text else []
        for sentence, reference in zip(sentences, references, strict=True)
    ]
    before = list(log_probabilities(translator, sentences, starts, wanted, references))
    figures = {}
    for name, order, shuffled, changed in _shuffles(translator, sentences, starts):
        candidates = [
            wanted[line] if is_changed else [] for line, is_changed in zip(order, changed, strict=True)
        ]
        after = log_probabilities(
            translator, shuffled, starts, candidates, [references[line] for line in order]
        )
        changes = [
            (new[0] - old[0], 1)
            for line, new in zip(order, after, strict=True)
            if new and (old := before[line])
        ]
        figures[name] = {"lines": len(changes)}
        if changes:
            found = Estimate.of([np.array(changes)], lambda sums: float(sums[0] / sums[1])).figures()
            figures[name] |= {"change": found["score"], "interval": found["interval"]}
    return figures


def _shuffles(
    translator: Translator, sentences: Sequence[Sentence], starts: Sequence[int]
) -> Iterator[tuple[str, Sequence[int], list[Sentence], list[bool]]]:
    """The annotation, the line that each place now holds, its sentence, and whether its input has changed."""
    pipeline, chance = translator.preprocessor.pipeline, random.Random(SEED)
    lines = range(len(sentences))
    for name in pipeline.rendered_as(*set(Rendering) - {Rendering.NONE}):
        values = [span.value for sentence in sentences for span in sentence.layers[name]]
        chance.shuffle(values)
        shuffled = [
            replace(
                s, layers={**s.layers, name: [span._replace(value=values.pop()) for span in s.layers[name]]}
            )
            for s in sentences
        ]
        yield (
            name,
            lines,
            shuffled,
            [a.layers[name] != b.layers[name] for a, b in zip(sentences, shuffled, strict=True)],
        )
    if pipeline.options.source_context:
        # Lines that have context change places; a document's first line, which has none, stays.
        firsts = set(starts)
        moving = [line for line in lines if line not in firsts]
        chance.shuffle(moving)
        order = [line if line in firsts else moving.pop() for line in lines]
        yield "context", order, [sentences[line] for line in order], [line not in firsts for line in lines]
