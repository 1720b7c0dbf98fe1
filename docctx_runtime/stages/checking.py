"""Finding translations that loop, stop early or lose what they should copy, and decoding those sentences again."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from string import ascii_letters
from typing import NamedTuple

import regex

from docctx.core.spans import rewritten
from docctx.document import Sentence, Span
from docctx_runtime.stages.encoding import SourceEncoding
from docctx_runtime.stages.numbers import is_garbled, is_rescaled, localised, lost_numbers
from docctx_runtime.stages.protecting import YEAR_STAND_INS, stand_in_pattern, with_stand_ins
from docctx_runtime.stages.segment import PROTECTED, SPELLING, Decoder, Hypothesis, Retry, Segment

# For `re`, unlike `regex`, a vowel sign of Hindi or Thai ends a word.
WORD = regex.compile(r"\w+")
PHRASE_LOOP = regex.compile(r"(?<!\w)(\w[^\n]{0,80}?)(?:\W{1,4}\1(?!\w)){2,}", regex.IGNORECASE)
SYLLABLE_LOOP = regex.compile(r"([^\W\d_]{2,12}?)\1{2,}|([^\s\d])\2{3,}")
REPEATED_WORD = regex.compile(r"(?<!\w)(\w+)(?:\W{1,4}\1(?!\w))+", regex.IGNORECASE)
REPEAT_IN_SOURCE = regex.compile(
    r"(?<!\w)(\w+)(?:\W{1,4}(?:\w{1,3} )?\1(?!\w)){2,}|([\p{Han}\p{Hiragana}\p{Hangul}]{1,4}?)(?:\W{0,2}\2){2,}",
    regex.IGNORECASE,
)
"""`on and on and on`, or `不不不`."""
RIGHT_REPEAT = regex.compile(
    r"(?i:([nv]ous|sie|die|das|der|had|that) \1)|(?i:(\w+)-\2)|([\p{Lo}\p{M}]+)\W+\3|\d+(?:[.,'’]\d+|\s\d{3})*"
)
"""Grammar doubles some words, as in `nous nous`, `anak-anak` and `धीरे धीरे`, and a number may repeat its digits."""
STRETCHED_LETTER = regex.compile(r"(\p{L})\1{3}")
"""`Nooooo` may be translated with any number of letters."""
FEW_WORDS = 3
SHORTEST_SHARE = 0.4
"""A translation with a smaller share of both the subwords and the characters of its source has left something out."""
NO_REPEAT, RETRY_BEAM = 3, 2
"""A narrow beam keeps the cost low where a weak model fails on many sentences."""


class Faults(NamedTuple):
    """Gravest first, so that the lesser of two tuples is the better translation."""

    is_empty: bool = False
    loops: bool = False
    is_short: bool = False
    lost_stand_ins: int = 0
    lost_numbers: int = 0


def is_few_words(text: str) -> bool:
    return text.count(" ") < FEW_WORDS and len(text.encode()) < 40


def find_loop(source: str, translation: str) -> "regex.Match[str] | None":
    """A stretch that repeats more often than anything in the source does. Its first group that is set repeats."""
    words = WORD.findall(translation.lower())
    if is_few_words(source):
        patterns = [PHRASE_LOOP, REPEATED_WORD, SYLLABLE_LOOP]
    else:
        triples = len(words) - 2 - len(set(zip(words, words[1:], words[2:], strict=False)))
        may_loop = triples or any(map(str.__eq__, words, words[2:]))
        patterns = [PHRASE_LOOP, SYLLABLE_LOOP] if may_loop else [SYLLABLE_LOOP]
    for pattern in patterns:
        for found in pattern.finditer(translation):
            if found[0] in source or RIGHT_REPEAT.fullmatch(found[0]):
                continue
            if found[0].isalpha() and len(set(found[0])) == 1 and STRETCHED_LETTER.search(source):
                continue
            in_source = (
                each for kind in (pattern, REPEATED_WORD, REPEAT_IN_SOURCE) for each in kind.finditer(source)
            )
            if _repeats(found) > max(map(_repeats, in_source), default=0):
                return found
    return None


def _repeats(loop: "regex.Match[str]") -> int:
    return loop[0].lower().count((loop[1] or loop[2]).lower())


class Checker:
    def __init__(self, encoding: SourceEncoding) -> None:
        self._encoding = encoding

    def __call__(self, segments: Sequence[Segment], decode: Decoder, whole: Collection[int]) -> list[Segment]:
        """A sentence whose hypotheses all have faults is put to the model in another way, and the better way wins."""
        checked = {segment: [segment] for segment in segments}
        faults = {segment: self._rank(segment) for segment in segments if segment.is_decoded}
        failed = [
            segment for segment, found in faults.items() if any(found) and not _is_mendable(segment, found)
        ]
        for attempt in range(2):
            others = {
                each: self._reworded(each, faults[each], attempt, each.line not in whole) for each in failed
            }
            for loops in (False, True):
                if parts := [part for each in failed if faults[each].loops == loops for part in others[each]]:
                    decode(parts, Retry(RETRY_BEAM, NO_REPEAT if loops else 0))
            for segment, parts in others.items():
                found = Faults._make(map(sum, zip(*map(self._rank, parts), strict=True)))
                if found < faults[segment]:
                    checked[segment], faults[segment] = parts, found
            failed = [segment for segment in failed if faults[segment].lost_stand_ins and segment.protected]
        return [part for parts in checked.values() for part in parts]

    def faults(self, segment: Segment, hypothesis: Hypothesis) -> Faults:
        source, text = segment.sentence.text, hypothesis.text
        is_rambling = is_few_words(source) and len(text) > 3 * len(source.encode()) + 15
        stand_ins = [source[start:end] for start, end, _ in segment.protected if start < end]
        return Faults(
            not WORD.search(text),
            not hypothesis.is_whole or is_rambling or bool(find_loop(source, text)),
            self.is_short(segment, hypothesis),
            sum(len(stand_in_pattern(stand_in).findall(text)) != 1 for stand_in in stand_ins),
            len(own_lost_numbers(segment, text)),
        )

    def is_short(self, segment: Segment, hypothesis: Hypothesis) -> bool:
        source = segment.sentence.text
        return (
            len(hypothesis.text) < SHORTEST_SHARE * len(source)
            and not is_few_words(source)
            and hypothesis.length < SHORTEST_SHARE * self._encoding.length(source)
        )

    def _rank(self, segment: Segment) -> Faults:
        """Put the hypotheses with the fewest faults first, and return those faults."""
        if not any(first := self.faults(segment, segment.hypotheses[0])):
            return first
        found = {id(each): self.faults(segment, each) for each in segment.hypotheses}
        segment.hypotheses = sorted(segment.hypotheses, key=lambda each: found[id(each)])
        return found[id(segment.hypotheses[0])]

    def _reworded(self, segment: Segment, faults: Faults, attempt: int, may_cut: bool) -> list[Segment]:
        sentence = segment.sentence
        if faults.lost_stand_ins or faults.lost_numbers:
            sentence = self._with_other_stand_ins(segment, attempt)
        is_unsound = faults.is_empty or faults.loops
        # Models have seen few lines without a full stop.
        if adds_stop := is_unsound and sentence.text[-1:].isalnum():
            sentence, _ = rewritten(sentence, [Span(len(sentence.text), len(sentence.text), ".")])
        other = self._encoding.again(segment, sentence)
        other.has_added_stop = bool(adds_stop)
        return (
            self._encoding.in_parts(other, 2 + attempt)
            if faults.is_short and may_cut and not is_unsound
            else [other]
        )

    def _with_other_stand_ins(self, segment: Segment, attempt: int) -> Sentence:
        """A lost number becomes a protected span."""
        lost = own_lost_numbers(segment, segment.hypotheses[0].text)
        numbers = [span._replace(value=localised(span.value, *self._encoding.direction)) for span in lost]
        spans = sorted([*segment.protected, *numbers], key=lambda span: span[:2])
        sentence = replace(segment.sentence, layers={**segment.sentence.layers, PROTECTED: spans})
        named = [Span(start, end, "name") for start, end, _ in spans if start < end]
        return with_stand_ins(sentence, named, for_all=YEAR_STAND_INS if attempt else ())


def _is_mendable(segment: Segment, faults: Faults) -> bool:
    """Digits that are only garbled can be corrected in place."""
    if faults != Faults(lost_numbers=faults.lost_numbers):
        return False
    source, text = segment.sentence.text, segment.hypotheses[0].text
    lost, strays = own_lost_numbers(segment, text), lost_numbers(text, source)
    return len(lost) == len(strays) and all(
        is_garbled(stray.value, right.value) and not is_rescaled(stray, text, right, source)
        for stray, right in zip(strays, lost, strict=True)
    )


def own_lost_numbers(segment: Segment, translation: str) -> list[Span]:
    """Those that are no stand-ins. One that ends a word, as in `Q3` or `m²`, is taken with that word as written."""
    source = segment.sentence.text
    lost: list[Span] = []
    for start, end, _ in lost_numbers(source, translation):
        if not any(span.start < end and start < span.end for span in segment.protected):
            start = len(source[:start].rstrip(ascii_letters))
            spellings = segment.sentence.layers.get(SPELLING, ())
            written = next((span.value for span in spellings if span[:2] == (start, end)), source[start:end])
            lost.append(Span(start, end, written))
    return lost
