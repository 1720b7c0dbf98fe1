"""The types every stage passes on. Annotation is stand-off: offsets count characters of `Sentence.text`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import is_normalized, normalize

BYTE_ORDER_MARK = "\ufeff"
LONG_TEXT = 5000


def clean_line(line: str) -> str:
    """The form in which every stage sees a line of text."""
    return composed(line.removeprefix(BYTE_ORDER_MARK))


def composed(text: str) -> str:
    """Stripped, and in NFC."""
    if len(text) < LONG_TEXT or is_normalized("NFC", text):
        return normalize("NFC", text.strip())
    import regex

    # `normalize` sorts a run of accents in quadratic time, so one that no language has is taken in parts.
    return "".join(normalize("NFC", part) for part in regex.split(r"(\P{M}?\p{M}{200})", text.strip()))


class Word(NamedTuple):
    """A stretch of the text. A contraction that an analyser expands (`zum`) stays one word."""

    start: int
    end: int
    text: str
    lemma: str
    upos: str


def main_part(tags: Sequence[str]) -> int:
    """Which part of an expanded contraction lends it its lemma and tag: the first content word, or the first."""
    return next((n for n, tag in enumerate(tags) if tag in ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "AUX")), 0)


class Span(NamedTuple):
    """A label on the characters `start:end` of a sentence."""

    start: int
    end: int
    value: str


@dataclass(slots=True)
class Sentence:
    """One line of a corpus, which may hold no sentence or several."""

    text: str
    words: list[Word] = field(default_factory=list)
    """In order and without overlap. Empty until an analyser or the input file gives them."""
    layers: dict[str, list[Span]] = field(default_factory=dict)
    """Spans by annotator name. In `chains` they are mentions, and those of one chain share a value."""


@dataclass(slots=True)
class Document:
    language: str
    sentences: list[Sentence]
    id: str = ""

    @classmethod
    def from_lines(cls, language: str, lines: Iterable[str]) -> "Document":
        return cls(language, [Sentence(clean_line(line)) for line in lines])
