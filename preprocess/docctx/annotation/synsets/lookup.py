"""Which words get a synset, and how a lexicon's lemmas, of one word or several, are found in analysed text."""

from collections.abc import Sequence

from docctx.annotation.synsets.lexicon import Table, lemma_key
from docctx.core.word_cache import WordCache
from docctx.document import Word

CONTENT_POS = {
    "NOUN": "n", "PROPN": "n", "NUM": "n", "X": "n", "VERB": "v", "AUX": "v", "ADJ": "a", "ADV": "r",
}  # fmt: skip

COARSE_POS = {
    "NOUN": "NOUN", "PROPN": "NOUN", "NUM": "NOUN", "X": "NOUN", "VERB": "VERB", "AUX": "VERB",
    "ADJ": "ADJECTIVE", "ADV": "ADVERB", "PRON": "PRONOUN", "DET": "DETERMINER", "ADP": "PREPOSITION",
    "CCONJ": "CONJUNCTION", "SCONJ": "CONJUNCTION", "PART": "PARTICLE", "INTJ": "INTERJECTION",
    "PUNCT": "PUNCTUATION", "SYM": "SYMBOL",
}  # fmt: skip

NEGATIONS = {
    "de": {"nicht", "kein", "keine", "keinem", "keinen", "keiner", "keines", "keins"},
    "en": {"not", "n't", "no", "cannot"},
    "es": {"no"},
    "fr": {"ne", "n'", "pas", "non"},
    "it": {"non", "no"},
    "nl": {"niet", "geen"},
    "ro": {"nu", "n-"},
}


def is_negation(language: str, spelling: str, upos: str) -> bool:
    """The noun in `un pas` or `No. 5` is none."""
    return spelling in NEGATIONS.get(language, ()) and upos not in ("NOUN", "PROPN")


Entry = tuple[str, str]
"""A part of speech and a lemma that the table has."""

Match = tuple[int, int, Entry | None]
"""The words `first:last + 1` and their entry."""

Spellings = tuple[str, ...]

NEGATION: Entry = ("", "NEG")


class Matcher:
    def __init__(self, language: str, table: Table, *, multiwords: bool) -> None:
        self.language = language
        self.table = table
        self._beginnings = _beginnings(table) if multiwords else set()
        self._described = WordCache(self._describe_word)

    def match(self, words: Sequence[Word]) -> list[Match]:
        """Every word is in one match: from left to right, the longest that fits."""
        cache, known, count = self._described, self._beginnings, len(words)
        described = [cache[text, lemma, upos] for _, _, text, lemma, upos in words]
        matches: list[Match] = []
        last = -1
        for first, (entry, _, phrases) in enumerate(described):
            if first <= last:
                continue
            last = end = first
            while phrases and (end := end + 1) < count:
                gap = " " if words[end].start > words[end - 1].end else ""
                shorter, phrases = phrases, ()
                for phrase in shorter:
                    for spelling in described[end][1]:
                        if (longer := f"{phrase}{gap}{spelling}") in known:
                            phrases += (longer,)
                if phrases and (multiword := self._multiword(phrases, words[first], words[end])):
                    last, entry = end, multiword
            matches.append((first, last, entry))
        return matches

    def _describe_word(self, word: tuple[str, str, str]) -> tuple[Entry | None, Spellings, Spellings]:
        """Its entry, the spellings it may have in a multiword, and those of them that begin one."""
        text, lemma, upos = word
        text = lemma_key(text)
        if is_negation(self.language, text, upos):
            return NEGATION, (), ()  # In no multiword, so that NEG is never lost.
        entry: Entry | None = None
        spellings: Spellings = (text,)
        if pos := CONTENT_POS.get(upos):
            if (lemma := lemma_key(lemma)) != text:
                spellings = (text, lemma)
            if lemma in self.table[pos]:
                entry = pos, lemma
            elif text in self.table[pos]:
                entry = pos, text
        return entry, spellings, tuple(filter(self._beginnings.__contains__, spellings))

    def _multiword(self, phrases: Spellings, first: Word, last: Word) -> Entry | None:
        for phrase in phrases:
            for pos in "nvra":
                if phrase in self.table[pos] and _can_be(pos, first, last):
                    return pos, phrase
        return None


def _can_be(pos: str, first_word: Word, last_word: Word) -> bool:
    """Keeps `the city` from being the City of London, and `dogs did` from being the noun `dog do`."""
    first, last = CONTENT_POS.get(first_word.upos), CONTENT_POS.get(last_word.upos)
    if pos == "n":
        return first is not None and (last == "n" or (first, last) == ("n", "a"))
    return pos != "v" or "v" in (first, last)


def _beginnings(table: Table) -> set[str]:
    """Each lemma that an analyser may split, and what is left of it when words are taken off its end."""
    found = set()
    for lemmas in table.values():
        for lemma in lemmas:
            if " " in lemma or "-" in lemma or "'" in lemma:
                found.add(lemma)
                for end, character in enumerate(lemma):
                    if character in " -'":
                        found.add(lemma[:end])
                        if character != " ":
                            found.add(lemma[: end + 1])
    return found
