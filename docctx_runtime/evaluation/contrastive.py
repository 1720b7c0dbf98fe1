"""Whether a model prefers the reference to translations that differ from it in one word, and writes that word."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from docctx.core.languages import base_language, is_unspaced
from docctx.document import Sentence
from docctx_runtime.evaluation.contrastive_sets import Item
from docctx_runtime.evaluation.generation import last_translations
from docctx_runtime.evaluation.likelihood import log_probabilities
from docctx_runtime.evaluation.pronouns import PRONOUNS, words_in
from docctx_runtime.evaluation.uncertainty import Estimate, accuracy, percentage
from docctx_runtime.stages.segment import Unit
from docctx_runtime.translator import Translator

logger = logging.getLogger(__name__)

SCORED, GENERATED, STRICT = "scored", "generated", "generated_strict"
Verdicts = Mapping[str, Sequence[bool]]
"""For each way of judging, whether each item is right."""


def verdicts(translator: Translator, items: Sequence[Item], generate: bool) -> Verdicts:
    found = {SCORED: judge(translator, items)}
    if generate:
        outputs = zip(items, last_translations(translator, map(_document, items)), strict=True)
        both = [judge_output(item, output, translator.target) for item, output in outputs]
        found[GENERATED], found[STRICT] = map(list, zip(*both, strict=True))
    return found


def judge(translator: Translator, items: Sequence[Item]) -> list[bool]:
    """For each item, whether the reference is more likely than every other translation. A tie is wrong."""
    sentences = [Sentence(line) for item in items for line in (*item.context, item.source)]
    candidates = [texts for item in items for texts in (*[()] * len(item.context), item.translations)]
    known = [text for item in items for text in (*(item.target_context or [""] * len(item.context)), "")]
    *starts, _ = accumulate((1 + len(item.context) for item in items), initial=0)
    found = zip(log_probabilities(translator, sentences, starts, candidates, known), candidates, strict=True)
    scores = [each for each, texts in found if texts]
    if too_long := scores.count(None):
        logger.warning("%d items are too long for the model, and count as wrong", too_long)
    return [each is not None and each[0] > max(each[1:]) for each in scores]


def _document(item: Item) -> list[Unit]:
    given = item.target_context if item.is_context_given and item.target_context else [""] * len(item.context)
    context = (Unit(line, translation=text or None) for line, text in zip(item.context, given, strict=True))
    return [*context, Unit(item.source)]


def judge_output(item: Item, output: str, target: str) -> tuple[bool, bool]:
    """Whether the output has the reference's word, and whether it also lacks those of the wrong translations.

    A wrong word that the reference has in another place may be in the output as often.
    """
    found, reference, *others = (_words(text, target) for text in (output, *item.translations))
    wanted = {word for other in others if (word := _telling_word(reference - other, target))}
    unwanted = {word for other in others if (word := _telling_word(other - reference, target))}
    has_word = bool(wanted) and wanted <= found.keys()
    return has_word, has_word and all(found[word] <= reference[word] for word in unwanted)


def _words(text: str, target: str) -> Counter[str]:
    return words_in(" ".join(text) if is_unspaced(target) else text)


def _telling_word(changed: Counter[str], target: str) -> str:
    """Articles and adjectives change along with the word in question, which is a pronoun or else the longest."""
    return _pronoun_in(changed, target) or max(changed, key=len, default="")


def _pronoun_in(words: Counter[str], target: str) -> str:
    pronouns = PRONOUNS.get(base_language(target))
    return next((word for word in words if pronouns and word in pronouns.translations), "")


def contrastive_figures(
    items: Sequence[Item], target: str, ours: Verdicts, baseline: Verdicts | None = None
) -> dict[str, Any]:
    generated = {kind: accuracy(sum(right), len(right)) for kind, right in ours.items()}
    for kind, right in (baseline or {}).items():
        compared = estimate([ours[kind]]).figures(estimate([right]))
        generated[kind] |= {name: compared[name] for name in ("baseline", "change", "change_interval", "p")}
    figures = generated.pop(SCORED) | {"chance": chance(items)} | generated
    for label, values in groups(items, target).items():
        figures[f"by_{label}"] = {
            value: accuracy(sum(ours[SCORED][number] for number in numbers), len(numbers))
            | {kind: 100 * sum(ours[kind][number] for number in numbers) / len(numbers) for kind in generated}
            for value, numbers in values.items()
        }
    return figures


def chance(items: Sequence[Item]) -> float:
    return 100 * sum(1 / len(item.translations) for item in items) / len(items)


def groups(items: Sequence[Item], target: str) -> dict[str, dict[str, list[int]]]:
    """By label and value, the indices of the items. Where a set does not name the pronoun, it is found."""
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, item in enumerate(items):
        pronoun = _pronoun_in(words_in(item.translations[0]) - words_in(item.translations[1]), target)
        for label, value in (({"pronoun": pronoun} if pronoun else {}) | item.labels).items():
            found[label][value].append(number)
    return {label: dict(sorted(values.items())) for label, values in found.items()}


def estimate(runs: Sequence[Sequence[bool]]) -> Estimate:
    return Estimate.of([np.column_stack((right, np.ones(len(right)))) for right in runs], percentage)
