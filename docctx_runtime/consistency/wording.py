"""Beginnings of a sentence that lead up to a wanted term, for the decoder to choose from and go on with."""

import math
from collections.abc import Iterable, Mapping
from heapq import nlargest
from itertools import product
from typing import NamedTuple

from docctx_runtime.consistency.inflections import (
    Inflections,
    lead_of,
    plain_spelling,
    resemblance,
)
from docctx_runtime.consistency.reading import Text

Choices = Mapping[str, float]
"""Ways to spell a word or a phrase, with weights."""

MOST_ADJECTIVES = 2
MOST_FORMS = 6


class Drafts(NamedTuple):
    beginnings: tuple[str, ...]
    """Each ends with the term."""
    priors: tuple[float, ...]
    """The logarithm of each one's weight, by the training text's counts."""
    rest: str
    """How the sentence went on before."""


def inflected_like(
    inflections: Inflections, lemma: str, forms: Iterable[str], text: Text, place: int
) -> dict[str, float]:
    """The likeliest of a lemma's forms for the place of a word."""
    old = text.words[place].text, text.lemmas[place]
    weights = {
        form: resemblance(form, lemma, *old) * (1 + inflections.frequency(form)) ** 0.25 for form in forms
    }
    return _best(weights, MOST_FORMS)


def drafts(
    inflections: Inflections, text: Text, span: range, term: Choices, most: int, least_share: float
) -> Drafts:
    """Put `term` for the words `span`, and word the adjectives and the lead before it anew."""
    first = span[0]
    if text.word_class(first) == "noun":
        while first > max(0, span[0] - MOST_ADJECTIVES) and text.words[first - 1].upos == "ADJ":
            first -= 1
    slots = [*(_adjective(inflections, text, place) for place in range(first, span[0])), term]
    lead = lead_of(text, first)
    weights = {}
    for (new_lead, weight), *chosen in product(
        inflections.leads_for(plain_spelling(text, lead)).items(), *(slot.items() for slot in slots)
    ):
        words = [phrase for phrase, _ in chosen]
        following, *later = (phrase.partition(" ")[0] for phrase in words)
        # A lead follows the sound of the next word only, but the gender and number of them all.
        fit = inflections.attraction_by_sound(new_lead, following)
        fit *= math.prod(inflections.attraction(new_lead, word) for word in later) ** 0.5
        weights[_joined(new_lead, " ".join(words))] = weight * fit * math.prod(each for _, each in chosen)
    before = text.text[: text.words[lead.start].start]
    best = {phrase: weight for phrase, weight in _best(weights, most).items() if weight >= least_share}
    return Drafts(
        tuple(before + _styled(phrase, text, lead.start) for phrase in best),
        tuple(map(math.log, best.values())),
        text.text[text.words[span[-1]].end :],
    )


def _adjective(inflections: Inflections, text: Text, place: int) -> Choices:
    forms = dict.fromkeys(inflections.forms_of(text.lemmas[place], "adjective")[:MOST_FORMS], 0.5)
    word = text.words[place].text
    return forms | {word.lower() if word.lower() in forms else word: 1.0}


def _joined(lead: str, phrase: str) -> str:
    return f"{lead} ".replace("' ", "'").lstrip() + phrase


def _styled(phrase: str, text: Text, place: int) -> str:
    """With the sentence's own apostrophe, and its capital if the phrase opens it."""
    if "’" in text.text:
        phrase = phrase.replace("'", "’")
    opens = place == 0 or (text.words[place - 1].upos == "PUNCT" and text.words[place - 1].text != ",")
    return phrase[0].upper() + phrase[1:] if opens and text.words[place].text[0].isupper() else phrase


def _best(weights: Choices, most: int) -> dict[str, float]:
    """The best has the weight 1."""
    best = nlargest(most, weights, key=weights.__getitem__)
    return {each: weights[each] / (weights[best[0]] or 1) for each in best}
