"""Laying stand-off spans over the words of a sentence."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter

from docctx.document import Sentence, Span, Word

_START, _END = attrgetter("start"), attrgetter("end")


def words_or_tokens(sentence: Sentence) -> Sequence[Word]:
    """The words, or for a sentence that was never analysed, what stands between white space."""
    return sentence.words or [
        Word(*token.span(), token[0], token[0], "X") for token in re.finditer(r"\S+", sentence.text)
    ]


def covered(span: Span, words: Sequence[Word | Span]) -> range:
    """The positions of the words that share a character with the span."""
    return range(bisect_right(words, span.start, key=_END), bisect_left(words, span.end, key=_START))


def values_by_word(spans: Iterable[Span], words: Sequence[Word | Span]) -> list[str]:
    """Empty for a word in no span. Where spans overlap, the later one wins."""
    values = [""] * len(words)
    for span in spans:
        positions = covered(span, words)
        values[positions.start : positions.stop] = [span.value] * len(positions)
    return values
