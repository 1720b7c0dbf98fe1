"""Lines into sentences. A model that was trained on sentences drops all but the first of a paragraph.

sentencex finds the boundaries. The rules here correct the mistakes that it makes on news text.
"""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate

import sentencex

from docctx.core.languages import base_language
from docctx.core.spans import slices
from docctx_runtime.stages.protecting import verbatim_spans
from docctx_runtime.stages.segment import Segment

MAY_HAVE_A_BOUNDARY = re.compile(r"[^\w ,'’\-](?=.)")
MASKED = re.compile(r"[^\S ]|[\u200b\u2060\ufeff]|(?<!\w)['’]|['’](?!\w)|[\"«»‹›“”„‟‘‚()\[\]「」『』（）]")
"""sentencex never cuts inside quotation marks or brackets, so it gets spaces in their place."""
CLOSING_MARKS = re.compile(r"[\"'«‹“‘»›”’)\]]*(?:\s[»›\"])?(?=\s)|[”’」』）]*")
STOP_BEFORE_A_WORD = re.compile(r"(?<=\w)[.!?] +(?=[¿¡]?(\w+))")

TITLES = (
    "Ms|Mx|Brig|Gov|Sen|Rep|Prof|Dr|St|Jr|MM|Mme|Mmes|Mlle|Mgr|Sra|Srta|Sig|Dott|Dhr|Mevr|Dl|Dna|Tsd|Mio|Mrd"
)
ABBREVIATION = re.compile(rf"(?<![\w.])(?!(?<=\d )(?-i:m[ms]))(?:{TITLES})\.$", re.IGNORECASE)
INITIAL = re.compile(r"(?:^|[ .])[^\W\d_]\.$")
MAY_PRECEDE_A_NAME = re.compile(r"(?:^|[ .])(?:[^\W\d]|[A-Z][a-z]{1,2}|vs|cf)\.$")
LONG_WORD = re.compile(r"[^\W\d]{8}\.$")
ORDINAL = re.compile(r"(?:^| )\d{1,3}\.$")
ORDINALS_WITH_A_STOP = set("bs cs da de et fi hr hu is lv nb no sk sl sr tr".split())  # noqa: SIM905
TIME_ZONE = re.compile(r"[ap]\.m\. +(?:[A-Z]{2,4}|Eastern|Central|Mountain|Pacific|\w+day)\b")
LABEL = re.compile(r"[^\W\d]{5}(?:[^\W\d]| ){0,25}:(?= )")
"""`WARNING:` is translated apart, so that it can come back in capitals."""
QUOTING_PARTICLE = re.compile("[」』）](?:と|って)")
"""In Japanese the sentence goes on after what it quotes."""
LOOK_BACK = 12


class SentenceSplitter:
    def __init__(self, language: str, is_function_word: Callable[[str], bool]) -> None:
        """A function word has a capital only where it begins a sentence."""
        self._language, self._is_function_word = base_language(language), is_function_word

    def __call__(self, line: Segment) -> list[Segment]:
        """Each sentence keeps its share of the words and layers that came with the line."""
        cuts = list(self.cuts(line.sentence.text))
        if not cuts:
            return [line]
        return [
            Segment(line.line, sentence, span, line.opens_document and number == 0, origin=line.origin)
            for number, (span, sentence) in enumerate(slices(line.sentence, cuts))
        ]

    def cuts(self, text: str) -> Iterator[int]:
        """Where each sentence but the last ends."""
        if not MAY_HAVE_A_BOUNDARY.search(text):
            return
        masked = _masked(text)
        sentences = sentencex.segment(self._language, masked)[:-1]
        stops = {
            end - len(sentence) + len(sentence.rstrip()): end
            for sentence, end in zip(sentences, accumulate(map(len, sentences)), strict=True)
        }
        ends = {stop for stop, following in stops.items() if not self._goes_on(text, masked, stop, following)}
        ends |= {
            found.start() + 1 for found in STOP_BEFORE_A_WORD.finditer(masked) if self._is_certain(found)
        }
        if (label := LABEL.match(masked)) and label[0].isupper() and not masked.isupper():
            ends.add(label.end())
        for stop in sorted(ends):
            closing = CLOSING_MARKS.match(text, stop)
            if (cut := closing.end() if closing else stop) < len(text):
                yield cut

    def _goes_on(self, text: str, masked: str, stop: int, following: int) -> bool:
        before, after = masked[max(0, stop - LOOK_BACK) : stop], masked[following : following + 1]
        is_quoted = bool(text[stop:following].strip())
        if (
            not (before.strip() and after.strip())
            or after in ".,;:"
            or (before[-1] == "." and stop == following)
        ):
            return True
        return bool(
            (
                after.islower() and (is_quoted or not re.search(r"[^\W\d]\.$|[!?]$", before))
            )  # "Why?" she asked.
            or (after.islower() and text[0].isupper() and before[-1] != ".")
            or QUOTING_PARTICLE.match(text, stop)
            or ABBREVIATION.search(before)
            or (self._language != "en" and INITIAL.search(before))
            or (self._language in ORDINALS_WITH_A_STOP and ORDINAL.search(before))
            or TIME_ZONE.match(masked, max(0, stop - len("a.m.")))
        )

    def _is_certain(self, stop: re.Match[str]) -> bool:
        """sentencex misses a boundary before a number, and after a word that could be an abbreviation."""
        before, word = stop.string[max(0, stop.start() - LOOK_BACK) : stop.start() + 1], stop[1]
        if word[0].isdigit():
            return bool(LONG_WORD.search(before))
        is_after_a_title = ABBREVIATION.search(before) or MAY_PRECEDE_A_NAME.search(before)
        return word.istitle() and len(word) > 1 and not is_after_a_title and self._is_function_word(word)


def _masked(text: str) -> str:
    """Of the same length, and with no stop inside an address or code."""
    parts, copied = [], 0
    for start, end, kind in verbatim_spans(text):
        parts += [text[copied:start], ("X" if kind == "name" else " ") * (end - start)]
        copied = end
    return MASKED.sub(" ", "".join(parts) + text[copied:])
