"""Giving the model the characters, spaces and case that it was trained on."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

import regex

from docctx.core.languages import ANALYSED_LANGUAGES, base_language
from docctx.core.spans import rewritten
from docctx.core.word_cache import WordCache
from docctx.document import Sentence, Span
from docctx.encoding.tokenizers import Tokenizer
from docctx_runtime.stages.alphabet import Alphabet
from docctx_runtime.stages.segment import PROTECTED, SPELLING, Segment

ODD_SPACES = re.compile("^ +|(?<! ) +$|(?<= ) +")
SPACE_BEFORE_A_STOP = re.compile(r"(?<! ) +[.,!?]")
WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
TYPOGRAPHIC_FORM = re.compile(r"[ﬀ-ﬆĲĳ\uff00-\uffef\d]")
"""Ligatures, full-width forms and a script's own digits are no part of a word's spelling."""
CASELESS_LETTER = regex.compile(r"\p{Lo}")
WORD_IN_CAPITALS = regex.compile(r"\b\p{Lu}{3,}\b")
LONG_LOWER_CASE_WORD = regex.compile(r"(?<![\w'’\-])\p{Ll}{5}")
NOUNS_HAVE_CAPITALS = ("de", "lb")
LONGEST_ACRONYM = 4
COMMONEST_SUBWORDS = 1500


def normalise_characters(segment: Segment, alphabet: Alphabet) -> None:
    sentence = segment.sentence
    text = sentence.text
    edits = [
        Span(found.start(), found.end(), plain)
        for found in alphabet.unusual.finditer(text)
        if (plain := alphabet.plain(found[0])) not in (None, found[0])
    ]
    if edits:
        respelt = {
            edit.start
            for edit in edits
            if text[edit.start].isalnum() and not TYPOGRAPHIC_FORM.match(text[edit.start])
        }
        words = (word for word in WORD.finditer(text) if not respelt.isdisjoint(range(*word.span())))
        spellings = [Span(word.start(), word.end(), word[0]) for word in words] if respelt else []
        sentence, _ = rewritten(
            Sentence(text, sentence.words, {**sentence.layers, SPELLING: spellings}), edits
        )
    if edits or segment.protected or "  " in text:
        # What stood between a word and its full stop may have been taken out.
        gaps = {span.start for span in sentence.layers.get(PROTECTED, ()) if span.start == span.end}
        spaces = {found.span() for found in ODD_SPACES.finditer(sentence.text)}
        spaces |= {
            (found.start(), found.start() + 1)
            for found in SPACE_BEFORE_A_STOP.finditer(sentence.text)
            if found.end() - 1 in gaps and found.start()
        }
        sentence, _ = rewritten(sentence, [Span(*place, "") for place in sorted(spaces)])
    segment.sentence = sentence


class Truecaser:
    """Finds the usual case of a word. The tokenizer tells which of its forms is commonest."""

    def __init__(self, tokenizer: Tokenizer, language: str) -> None:
        self._tokenizer, self._language = tokenizer, base_language(language)
        self._usual = WordCache(self._usual_form).__getitem__

    def __call__(self, segment: Segment) -> None:
        text = segment.sentence.text
        own = " ".join(word.value for word in self._words(segment, LETTERS)) if segment.protected else text
        if not own.isascii() and CASELESS_LETTER.search(own):
            return  # Among Chinese or Arabic words, capitals are those of a name.
        if own.replace("ß", "").isupper():
            words = self._words(segment, LETTERS)
            segment.is_in_capitals = any(len(word.value) > 1 and word.value != "OK" for word in words)
            edits = list(self._recased(text, words)) if segment.is_in_capitals else []
        elif self._is_title(segment):
            capitalised = [word for word in self._words(segment, LETTERS) if word.value.istitle()]
            edits = list(self._recased(text, capitalised[1:], may_open=False))
        else:
            in_capitals = self._words(segment, WORD_IN_CAPITALS)
            edits = list(self._recased(text, list(filter(self._is_stressed, in_capitals))))
        if edits:
            sentence = segment.sentence
            stressed = [Span(*edit[:2], text[edit.start : edit.end]) for edit in edits]
            stressed = [span for span in stressed if span.value.isupper() and not segment.is_in_capitals]
            layers = {**sentence.layers, SPELLING: [*sentence.layers.get(SPELLING, ()), *stressed]}
            segment.sentence, _ = rewritten(Sentence(text, sentence.words, layers), edits)

    def is_function_word(self, word: str) -> bool:
        """Taken to be a short word that is among the commonest in lower case."""
        ids = self._tokenizer.encode_word(self._lower(word))
        return (
            len(word) <= 5
            and len(ids) == 1
            and self._tokenizer.frequency_rank(ids[0]) < COMMONEST_SUBWORDS
            and self._usual(word).islower()
        )

    def _words(self, segment: Segment, pattern: "regex.Pattern[str]") -> list[Span]:
        stand_ins = {span.start for span in segment.protected if span.end > span.start}
        found = pattern.finditer(segment.sentence.text)
        return [Span(word.start(), word.end(), word[0]) for word in found if word.start() not in stand_ins]

    def _is_title(self, segment: Segment) -> bool:
        """`Annual Report`, but not `Angela Merkel`, `We met in May.` or `Haben Sie Zeit`."""
        text = segment.sentence.text
        if self._language in NOUNS_HAVE_CAPITALS or LONG_LOWER_CASE_WORD.search(text):
            return False
        words = self._words(segment, LETTERS)
        capitalised = [word.value for word in words[1:] if word.value.istitle() and len(word.value) > 1]
        if len(capitalised) == 1 and text.endswith((".", "!", "?")):
            return False
        ordinary = sum(self._usual(word).islower() for word in capitalised)
        long_and_lower = sum(word.value.islower() and len(word.value) > 3 for word in words)
        return 2 * ordinary >= len(capitalised) > 2 * long_and_lower

    def _is_stressed(self, word: Span) -> bool:
        """A common word that is written in capitals, and not an acronym that the model knows."""
        encode = self._tokenizer.encode_word
        return len(encode(word.value)) > 2 and len(encode(word.value.lower())) == 1

    def _recased(self, text: str, words: list[Span], may_open: bool = True) -> Iterator[Span]:
        first = LETTERS.search(text) if may_open and words else None
        for start, end, word in words:
            follows_apostrophe = start > 1 and text[start - 1] in "'’" and text[start - 2].isalpha()
            is_initial = "." in (text[start - 1 : start], text[end : end + 1]) or text.startswith("O'", start)
            if len(word) == 1 and is_initial and not follows_apostrophe:
                continue
            usual = self._lower(word) if follows_apostrophe and len(word) < 3 else self._usual(word)
            if first and start == first.start():
                usual = word[0] + usual[1:]
            if usual != word:
                yield Span(start, end, usual)

    def _usual_form(self, word: str) -> str:
        lower = self._lower(word)
        forms = (lower, word[0] + lower[1:], word.upper())
        encoded = {form: self._tokenizer.encode_word(form) for form in forms}
        if len(word) == 1:
            return word if (word, self._language) == ("I", "en") else lower
        if whole := [form for form in forms if len(encoded[form]) == 1]:
            return min(whole, key=lambda form: self._tokenizer.frequency_rank(encoded[form][0]))
        if self._dictionary is None:
            return min(forms[:2], key=lambda form: len(encoded[form]))
        known = [form for form in forms if form in self._dictionary]
        if known:
            return min(known, key=lambda form: len(encoded[form]))
        return word if len(word) <= LONGEST_ACRONYM else forms[1]

    def _lower(self, word: str) -> str:
        return (word.replace("I", "ı").replace("İ", "i") if self._language in ("az", "tr") else word).lower()

    @cached_property
    def _dictionary(self) -> Mapping[str, str] | None:
        from docctx.analysis.dictionary import load_dictionary

        return load_dictionary(self._language) if self._language in ANALYSED_LANGUAGES else None
