"""What the model was told about each line, and which words its context changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from docctx.annotator import Rendering
from docctx_runtime.server.content import translate_documents
from docctx_runtime.stages.segment import PROTECTED, Translation, Unit
from docctx_runtime.stages.units import WORD
from docctx_runtime.translator import Text, Translator

Record = dict[str, Any]


def shown_layers(translator: Translator) -> list[str]:
    """Those that reach the model."""
    preprocessor = translator.preprocessor
    rendered = (name for name, how in preprocessor.pipeline.renderings.items() if how is not Rendering.NONE)
    return [*rendered, *preprocessor.vocabulary.labels]


def annotated_sentences(translator: Translator, lines: Text) -> defaultdict[int, list[Record]]:
    """By the number of the line. A stand-in for text that is copied has that text as its value."""
    names = {name: name for name in shown_layers(translator)} | {PROTECTED: "copied"}
    found = defaultdict(list)
    for segment in translator.segments(lines):
        if segment.is_decoded:
            annotations = [
                {"layer": shown, **span._asdict()}
                for name, shown in names.items()
                for span in segment.sentence.layers.get(name, ())
            ]
            found[segment.line].append({"text": segment.sentence.text, "annotations": annotations})
    return found


def changed_words(translator: Translator, lines: Sequence[tuple[Unit, Translation]]) -> list[list[Record]]:
    """For each line, where it differs from its sentences translated one at a time, without a glossary."""
    pipeline = translator.preprocessor.pipeline
    has_context = pipeline.needs_documents or pipeline.options.formality or translator.reviser
    sentences = [
        (number, _part(unit, *pair.source), pair.target)
        for number, (unit, translation) in enumerate(lines)
        for pair in translation.alignment
        if has_context and unit.translation is None
    ]
    alone = translate_documents(translator.with_consistency(False), [[unit] for _, unit, _ in sentences])
    changes: list[list[Record]] = [[] for _ in lines]
    for (number, _, (start, end)), (other,) in zip(sentences, alone, strict=True):
        changes[number] += _differences(lines[number][1].text, start, end, other.text)
    return changes


def _part(unit: Unit, start: int, end: int) -> Unit:
    tags = [
        tag._replace(start=tag.start - start, end=tag.end - start)
        for tag in unit.tags
        if tag.is_opaque and start <= tag.start < tag.end <= end
    ]
    return Unit(unit.text[start:end], tags, labels=unit.labels)


def _differences(text: str, start: int, end: int, alone: str) -> Iterator[Record]:
    """Words that context removed give an empty range."""
    ours, theirs = list(WORD.finditer(text, start, end)), list(WORD.finditer(alone))
    matcher = SequenceMatcher(None, [word[0] for word in ours], [word[0] for word in theirs])
    for operation, first, last, other_first, other_last in matcher.get_opcodes():
        if operation != "equal":
            opening = ours[first].start() if first < len(ours) else end
            others = theirs[other_first:other_last]
            yield {
                "target": [opening, ours[last - 1].end() if first < last else opening],
                "alone": alone[others[0].start() : others[-1].end()] if others else "",
            }
