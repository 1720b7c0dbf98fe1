"""The sentences that an annotation changed most."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from sacrebleu import CHRF

from docctx.document import Document
from docctx.encoding.preprocessor import Preprocessor
from docctx.formats.notation import format_lines
from docctx_runtime.evaluation.testset import AlignedText

EACH_WAY = 4
SHORTEST_REFERENCE = 30
"""In characters. In a shorter line, any change is a large one."""
LONGEST_SHOWN = 2000
SENTENCES_BEFORE = 2
"""Or as many as the system reads, if that is more."""


def largest_changes(
    text: AlignedText,
    direction: tuple[str, str],
    preprocessor: Preprocessor,
    before: Sequence[str],
    after: Sequence[str],
) -> list[dict[str, Any]]:
    """The greatest gains in chrF, then the greatest losses, each with its annotation and the sentences before it."""
    references, chrf = text.lines(1), CHRF()
    changes = {
        line: chrf.sentence_score(new, [reference]).score - chrf.sentence_score(old, [reference]).score
        for line, (old, new, reference) in enumerate(zip(before, after, references, strict=True))
        if old != new and len(reference) >= SHORTEST_REFERENCE and max(len(old), len(new)) <= LONGEST_SHOWN
    }
    ranked = sorted(changes, key=changes.__getitem__)
    chosen = [line for line in ranked[::-1][:EACH_WAY] if changes[line] > 0]
    chosen += [line for line in ranked[:EACH_WAY] if changes[line] < 0]

    sentences, starts, pipeline = text.sources(), [*text.starts, len(text.rows)], preprocessor.pipeline
    annotated: dict[int, str] = {}
    earlier: dict[int, range] = {}
    shown = max(SENTENCES_BEFORE, pipeline.options.source_context)
    for number in {bisect_right(starts, line) for line in chosen}:
        first, last = starts[number - 1 : number + 1]
        document = pipeline.annotate(Document(direction[0], sentences[first:last]))
        annotated.update(enumerate(format_lines(document, pipeline.renderings, 0), first))
        earlier |= {line: range(max(first, line - shown), line) for line in chosen if first <= line < last}
    return [
        {
            "line": text.numbers[line],
            "change": changes[line],
            "context": [
                {"source": annotated[other], "output": after[other]}
                for other in earlier[line]
                if max(len(sentences[other].text), len(after[other])) <= LONGEST_SHOWN
            ],
            "source": annotated[line],
            "reference": references[line],
            "baseline": before[line],
            "output": after[line],
        }
        for line in chosen
    ]
