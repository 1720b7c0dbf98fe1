"""Finding a lexicon's lemmas, of one word or several, in analysed text."""

from collections.abc import Sequence
from functools import lru_cache

from docctx.document import Word
from docctx.synsets.store import Table, lemma_key
from docctx.synsets.words import CONTENT_POS, is_negation

Entry = tuple[str, str]
"""A part of speech and a lemma that the table has."""

Match = tuple[int, int, Entry | None]
"""The words `first:last + 1` and their entry."""

NEGATION: Entry = ("", "NEG")

_spelling = lru_cache(maxsize=1 << 17)(lemma_key)


class Matcher:
    def __init__(self, language: str, table: Table) -> None:
        self.language = language
        self.table = table

    def match(self, words: Sequence[Word]) -> list[Match]:
        """Every word is in one match."""
        return [(index, index, self._entry(word)) for index, word in enumerate(words)]

    def _entry(self, word: Word) -> Entry | None:
        if is_negation(self.language, _spelling(word.text), word):
            return NEGATION
        if pos := CONTENT_POS.get(word.upos):
            for lemma in (_spelling(word.lemma), _spelling(word.text)):
                if lemma in self.table[pos]:
                    return pos, lemma
        return None
