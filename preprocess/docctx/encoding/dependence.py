"""Which words of a translation depend on the sentences before it, by rules like those of Fernandes et al. (2023).

Training uses them to weight subwords and to choose examples, and translation to choose what it decodes again.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from itertools import islice

import numpy as np
import regex

from docctx.annotation import formality
from docctx.core.arrays import Ids
from docctx.core.languages import base_language
from docctx.core.passage import Passage
from docctx.core.word_cache import WordCache
from docctx.encoding.tokenizers import Tokenizer
from docctx.encoding.vocabulary import Vocabulary


class Mark(IntEnum):
    """Why a target subword depends on context. A line is known by the highest mark that it has."""

    NONE, REPEATED, FORMAL, PRONOUN, INFORMAL = range(5)


REGISTER_MARKS = {formality.FORMAL: Mark.FORMAL, formality.INFORMAL: Mark.INFORMAL}
FEWEST_LINES_OF_A_REGISTER = 200


def _words(alternatives: str) -> "regex.Pattern[str]":
    return regex.compile(rf"(?<!\w)(?:{alternatives})(?!\w)", regex.IGNORECASE)


ANAPHORS = {
    "en": _words(
        r"it|they|them|(?:th(?:is|at|ese|ose)|the|which|an?|another)(?: \w+)? ones?(?! of)|mine|yours|ours|theirs"
        r"|^(?:these|those|some|all|both|most|one)(?= (?:is|are|was|were|ha[sdv]e?|will|can|of them))"
    ),
    "fr": _words(
        r"ils?|elles?|lui|^(?:sa|son|ses)|(?:je|tu|on|ne|me|te|[nv]ous) (?:l[ea]|l(?=['’]\w)['’]\w+)"
    ),
    "de": _words(r"er|sie|es|ihn|ihm|ihr|^(?:sein|ihr)(?:e[mnrs]?)?"),
    "nl": _words(r"hij|zij|ze|hem|haar|^(?:het|die|deze)(?= (?:is|was|zijn|waren|heeft|wordt))"),
}
"""By source language, the words whose translation may have to agree with an earlier noun."""
IMPERSONAL = {
    "en": _words(
        r"it(?:['’]s| is| was| (?:would|will|may|might|must|should|can) (?:not |also )?be| has been)"
        r"(?: (?:not|also|now|very|quite|therefore|\w+ly)){0,3} "
        r"(?:(?:im)?possible|important|(?:un)?necessary|essential|vital|crucial|(?:un)?clear|true|obvious|(?:un)?likely"
        r"|(?:high )?time|hard|difficult|easy|right|wrong|worth|a (?:pity|shame|fact)|thought|believed|said|understood"
        r"|expected|hoped|up) (?:to|that|for|whether|if|how|\w+ing)"
        r"|it (?:seems|appears|turns out|follows|means) (?:to me )?that|(?:make|made|makes) it (?:clear|possible)"
    ),
    "fr": _words(
        r"il (?:n['’e] ?)?(?:me |nous |vous |en )?(?:y|fau\w+|fall\w+|s['’]agi\w+|conv(?:ient|iendrait)|importe|existe"
        r"|va de soi|suffit|semble(?:rait)? qu\w*|(?:vous|te) pla[iî]t"
        r"|(?:est|serait|était|sera)(?: \w+){1,3} (?:que?|de|d(?=['’])))"
    ),
    "de": _words(r"es (?:gibt|gab|geht um|tut mir)|(?:gibt|gab|geht) es"),
}
DOUBTFUL = {"en": _words(r"it(?:['’]s)?(?: \w+){1,6} (?:that|to|whether|if|how|same)")}
"""Too often impersonal to learn from."""
GENDERED = {
    "en": _words(r"he|she|it|him|her|his|its"),
    "fr": _words(
        r"ils?|elles?|eux|celui|celles?|ceux|(?:mien|tien|sien)(?:ne)?s?|(?<=-)l[ea]"
        r"|(?<=(?<!\w)(?:je|tu|ils?|elles?|on|ne|me|te|[nv]ous) )l[ea]"
    ),
    "de": _words(r"er|sie|es|ihn|ihm|ihr"),
    "es": _words(r"él|ell[ao]s?|(?<=(?<!\w)(?:no|me|te|se|nos|yo) )l[ao]s?|\w+[aeiáéí]r(?:se)?l[ao]s?"),
    "it": _words(r"ess[aeio]|lui|lei|(?<=(?<!\w)(?:non|me|te|se|ce|ve) )l[aeio]|\w+[aei]rl[aeio]"),
    "nl": _words(r"hij|zij|ze|hem|haar"),
    "ro": _words(r"el|ea|ei|ele|acesta|aceasta|aceștia|acestea|îl"),
}
"""By target language, the pronouns that show a gender."""
WORDS_BEFORE_AN_ANAPHOR = 10
"""After more words than this, the antecedent is usually in the same sentence."""
WORD = regex.compile(r"\p{L}{4,}")
COMMONEST_SUBWORDS, STEM = 1500, 6


class Dependence:
    """The rules for one direction."""

    def __init__(self, vocabulary: Vocabulary, source: str, target: str) -> None:
        self._vocabulary, self._source, self._target = (
            vocabulary,
            base_language(source),
            base_language(target),
        )
        self._stems = [
            WordCache(_TermStem(tokenizer)).__getitem__
            for tokenizer in (vocabulary.source, vocabulary.target)
        ]

    @property
    def knows_anaphors(self) -> bool:
        return self._source in ANAPHORS

    def has_anaphor(self, source: str) -> bool:
        """Any sentence may have one, if the language drops its pronouns or has no rule here."""
        if not self.knows_anaphors:
            return True
        return any(
            source.count(" ", 0, start) <= WORDS_BEFORE_AN_ANAPHOR
            for start, _ in islice(_referring(ANAPHORS, self._source, source), 1)
        )

    def differ_in_gender(self, first: str, second: str) -> bool:
        """Whether two translations may have other pronouns."""
        if self._target not in GENDERED:
            return True
        ours, theirs = (
            [text[start:end].lower() for start, end in _referring(GENDERED, self._target, text)]
            for text in (first, second)
        )
        return ours != theirs

    def terms(self, source: str, target: str) -> tuple[set[str], set[str]]:
        """The stems of each side's words, less the commonest."""
        ours, theirs = (
            set(map(stem, WORD.findall(text))) - {""}
            for stem, text in zip(self._stems, (source, target), strict=True)
        )
        return ours, theirs

    def register(self, source: str, target: str) -> str | None:
        if self._target not in formality.LANGUAGES:
            return None
        return formality.register(target, self._target, source, self._source)

    def strays(self, source: str, target: str, register: str) -> int:
        return formality.strays(target, self._target, register, source, self._source)

    def subwords_against(self, register: str) -> tuple[int, ...]:
        """The target subwords that are a form of address of the other register, or the ending of one."""
        return self._subwords_by_register[
            formality.FORMAL if register == formality.INFORMAL else formality.INFORMAL
        ]

    @cached_property
    def _subwords_by_register(self) -> dict[str, tuple[int, ...]]:
        tokenizer = self._vocabulary.target
        found: dict[str, list[int]] = {register: [] for register in REGISTER_MARKS}
        for index in tokenizer.text_ids:
            spelling = tokenizer.spellings([tokenizer.text_ids[-1], index])[1].decode(errors="replace")
            # A word may count only at the start of a sentence, or only inside one.
            word = spelling.lstrip()
            for text in (word, f"so {word}", *[f"parl{word}"] * (word == spelling)) if len(word) > 1 else ():
                if spans := [span for span in formality.markers(text, self._target) if span.end == len(text)]:
                    found[spans[0].value].append(index)
                    break
        return {register: tuple(ids) for register, ids in found.items()}

    def marks(self, sources: Passage, targets: Passage, reach: int) -> Ids:
        """A `Mark` for each subword of the targets, where a line's context is the `reach` lines before it."""
        subwords, offsets = self._vocabulary.target.encode_with_offsets(targets.lines)
        marks, starts = np.zeros(len(offsets), np.uint8), set(sources.starts)
        earlier: list[tuple[set[str], set[str]]] = []
        for line, (source, target) in enumerate(zip(sources.lines, targets.lines, strict=True)):
            if line in starts:
                earlier = []
            terms = self.terms(source, target) if reach else (set(), set())
            first, last = subwords.offsets[line : line + 2]
            for start, end, mark in self._marked(source, target, terms, earlier):
                marks[slice(*first + np.searchsorted(offsets[first:last], (start, end)))] = mark
            earlier = [*earlier, terms][-reach:] if reach else []
        return marks

    def _marked(
        self,
        source: str,
        target: str,
        terms: tuple[set[str], set[str]],
        earlier: Sequence[tuple[set[str], set[str]]],
    ) -> list[tuple[int, int, Mark]]:
        found: list[tuple[int, int, Mark]] = []
        if repeated := {stem for ours, theirs in earlier if ours & terms[0] for stem in theirs & terms[1]}:
            words = WORD.finditer(target)
            found += [
                (word.start(), word.end(), Mark.REPEATED)
                for word in words
                if self._stems[1](word[0]) in repeated
            ]
        doubtful = DOUBTFUL.get(self._source)
        if (
            earlier
            and self._target in GENDERED
            and self.has_anaphor(source)
            and not (doubtful and doubtful.search(source))
        ):
            found += [(*span, Mark.PRONOUN) for span in _referring(GENDERED, self._target, target)]
        if register := self.register(source, target):
            markers = formality.markers(target, self._target)
            found += [
                (start, end, REGISTER_MARKS[register]) for start, end, shown in markers if shown == register
            ]
        return found


def _referring(pronouns: "dict[str, regex.Pattern[str]]", language: str, text: str) -> list[tuple[int, int]]:
    """Where the pronouns are, less those that refer to nothing, as in `it is clear that`."""
    found = [pronoun.span() for pronoun in pronouns[language].finditer(text)]
    if found and language in IMPERSONAL:
        empty = [phrase.span() for phrase in IMPERSONAL[language].finditer(text)]
        return [(start, end) for start, end in found if not any(a <= start < b for a, b in empty)]
    return found


class _TermStem:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def __call__(self, word: str) -> str:
        """Empty for a word so common that its repetition says nothing."""
        ids = self._tokenizer.encode_word(word := word.lower())
        is_common = len(ids) == 1 and self._tokenizer.frequency_rank(ids[0]) < COMMONEST_SUBWORDS
        return "" if is_common else word.removesuffix("s")[:STEM]
