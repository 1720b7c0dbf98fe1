"""The English resolver that needs no download."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from docctx.annotator import Annotator, DocumentReader, Rendering
from docctx.coref.phrases import PRONOUN_FAMILY
from docctx.document import Sentence, Span, Word
from docctx.languages import base_language


class Mention(NamedTuple):
    chain: str
    line: int
    nouns: frozenset[str]
    families: tuple[str, ...]
    is_prominent: bool


def noun_phrases(words: Sequence[Word]) -> Iterator[range]:
    start = 0
    for position, word in enumerate(words):
        if word.text.lower() in PRONOUN_FAMILY:
            yield range(position, position + 1)
            start = position + 1
        elif word.upos in ("NOUN", "PROPN"):
            if position + 1 == len(words) or words[position + 1].upos not in ("NOUN", "PROPN"):
                yield range(start, position + 1)
                start = position + 1
        elif word.upos == "DET":
            start = position
        elif word.upos not in ("ADJ", "NUM"):
            start = position + 1


class Chains:
    """Links names and definite phrases by their nouns, and pronouns to the last prominent mention."""

    def __init__(self) -> None:
        self._recent: deque[Mention] = deque(maxlen=60)
        self._new_ids = count()
        self._line = 0

    def read(self, sentence: Sentence) -> list[Span]:
        self._line += 1
        spans: list[Span] = []
        for phrase in noun_phrases(sentence.words):
            words = sentence.words[phrase.start : phrase.stop]
            last = words[-1]
            nouns = frozenset(word.text.lower() for word in words if word.upos in ("NOUN", "PROPN"))
            if family := PRONOUN_FAMILY.get(last.text.lower()):
                families: tuple[str, ...] = (family,)
                found = [m for m in self._recent if family in m.families and self._line - m.line < 3]
                found.sort(key=lambda m: (m.line, m.is_prominent))
            else:
                is_name = last.upos == "PROPN"
                is_plural = last.text.lower() != last.lemma.lower()
                families = ("he", "she") if is_name else ("they",) if is_plural else ("it",)
                is_definite = is_name or words[0].text.lower() == "the"
                found = [m for m in self._recent if is_definite and nouns and nouns <= m.nouns]
            chain = found[-1].chain if found else str(next(self._new_ids))
            self._recent.append(Mention(chain, self._line, nouns, families, bool(family) or not spans))
            spans.append(Span(words[0].start, last.end, chain))
        return spans


class BuiltinResolver(Annotator):
    name = "chains"
    rendering = Rendering.NONE

    def supports(self, language: str) -> bool:
        return base_language(language) == "en"

    def identity(self, language: str) -> str:
        return "builtin rules 1"

    def start(self, language: str) -> DocumentReader:
        chains = Chains()
        return lambda sentences: [chains.read(sentence) for sentence in sentences]
