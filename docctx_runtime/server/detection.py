"""Which language a text is in."""

from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

from docctx.core.languages import base_language

SAMPLE_CHARACTERS = 2000
CLEARLY = 0.9
"""A language that is not served is reported only if it is this likely. Short texts resemble many languages."""
_LOADING = Lock()


class Detection(NamedTuple):
    language: str
    confidence: float
    """A percentage, among the languages that were considered."""


def detect(text: str, expected: Sequence[str]) -> list[Detection]:
    """Best first: the `expected` languages, after any other that the text is clearly in. A tie keeps their order."""
    sample = text.strip()[:SAMPLE_CHARACTERS]
    if not any(map(str.isalpha, sample)):
        return [Detection(expected[0], 0.0)]
    with _LOADING:
        identifier = _identifier()
    ranked = identifier.rank(sample)
    likelihoods = {base_language(code): likelihood for code, likelihood in reversed(ranked)}
    found = {code: likelihoods.get(base_language(code), 0.0) for code in expected}
    best, likelihood = ranked[0]
    if likelihood >= CLEARLY and base_language(best) not in map(base_language, expected):
        found[best] = likelihood
    total = sum({base_language(code): each for code, each in found.items()}.values()) or 1
    detections = [Detection(code, round(100 * each / total, 1)) for code, each in found.items()]
    first, *others = sorted(detections, key=lambda each: -each.confidence)
    return [first, *(each for each in others if each.confidence >= 1)]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
