"""What a program gives to be translated, as lines that remember where their words were."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from docctx.core.limits import MAX_SENTENCE_CHARACTERS, too_long
from docctx.core.spans import rewritten
from docctx.corpus.documents import Row
from docctx.corpus.text_files import GivenLines, Line
from docctx.document import Sentence, Span, clean_line, composed
from docctx.errors import InputError
from docctx_runtime.stages.segment import MARKERS, WORDS, Origin, Tag, Unit
from docctx_runtime.stages.tags import parents

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(
    rf"[^\W{UNSPACED}]+(?:['’](?i:[dmst]|ll|re|ve)\b|['’](?=\w))?"
    rf"|(?![\s\x1c-\x1f\ufeff])(?:(?!.?[{MARKERS}])\X|.)"
)
"""`don't` is one word and `l'eau` two. A mark is a word, and so is each character of a script without spaces."""
NUMBER_WITH_ENDING = re.compile(r"\d+(?=\D)")
LINE_BREAK = re.compile(r"[\n\r]")
BLANK = " "
"""Stands for an empty unit, since an empty line would end the document."""


@dataclass(slots=True)
class TracedSentence(Sentence):
    origin: Origin | None = None


@dataclass(frozen=True)
class GivenText(GivenLines):
    """Strings, annotated sentences and units, in any mixture."""

    lines: Iterable[str | Sentence | Unit] = ()  # type: ignore[assignment]
    aligns_words: bool = False

    def _given(self) -> Iterator[Line]:
        for number, given in enumerate(self.lines, 1):
            if not isinstance(given, str | Sentence | Unit):
                raise TypeError(
                    f"{self.place(number)}: give a string, a Sentence or a Unit, not {type(given).__name__}"
                )
            if isinstance(given, str) and not self.aligns_words and clean_line(given) == given:
                yield Line(None, given)
                continue
            if len(text := given if isinstance(given, str) else given.text) > MAX_SENTENCE_CHARACTERS:
                raise too_long(self.place(number), text)
            try:
                sentence = traced(given, self.aligns_words)
            except InputError as error:
                raise InputError(f"{self.place(number)}: {error}") from None
            yield Line(None, sentence.text, sentence)


def with_word_alignment(row: Row) -> Row:
    """A row of a file, marked so that its translation gets a word alignment."""
    document, text, given = row.lines[0]
    return row._replace(lines=(Line(document, text, traced(given or text, aligns_words=True)),))


def traced(given: str | Sentence | Unit, aligns_words: bool) -> TracedSentence:
    """A copy in the form in which the stages see a line, with a marker in place of each opaque tag's text."""
    unit = given if isinstance(given, Unit) else Unit(given if isinstance(given, str) else given.text)
    sentence = given if isinstance(given, Sentence) else Sentence(unit.text)
    text = unit.text
    parents(unit.tags, len(text))
    aligns_words = (aligns_words or bool(unit.tags)) and unit.translation is None
    opaque = [tag for tag in unit.tags if tag.is_opaque and tag.start < tag.end and aligns_words]
    markers = _markers(text, opaque)
    is_clean = not markers and clean_line(text) == text and not LINE_BREAK.search(text)
    words = [] if is_clean and not aligns_words else _words(text, unit.tags, opaque)
    edits = [] if is_clean else list(_cleaning(text, words, markers))
    numbered = [Span(*word, str(number)) for number, word in enumerate(words)]
    clean, _ = rewritten(Sentence(text, sentence.words, {**sentence.layers, WORDS: numbered}), edits)
    places = clean.layers[WORDS] if aligns_words else clean.layers.pop(WORDS)
    return TracedSentence(
        clean.text or BLANK * isinstance(given, Unit),
        list(clean.words),
        {name: list(spans) for name, spans in clean.layers.items()},
        Origin(unit, words, places, markers, clean.text),
    )


def _markers(text: str, opaque: Sequence[Tag]) -> dict[str, Tag]:
    taken = set(text) if opaque else ()
    free = (each for code in range(ord(MARKERS[0]), ord(MARKERS[-1]) + 1) if (each := chr(code)) not in taken)
    markers = dict(zip(free, opaque, strict=False))
    if len(markers) < len(opaque):
        raise InputError(f"{len(opaque):,} opaque tags, but a unit may have {len(markers):,}; split it")
    return markers


def _words(text: str, tags: Sequence[Tag], opaque: Sequence[Tag]) -> list[tuple[int, int]]:
    """No word crosses the edge of a tag, and an opaque tag is one word."""
    whole = {tag[:2] for tag in opaque}
    edges = sorted({0, len(text), *(edge for tag in tags for edge in tag[:2])})
    words = []
    for stretch in pairwise(edges):
        words += [stretch] if stretch in whole else [word.span() for word in WORD.finditer(text, *stretch)]
    return words


def _cleaning(text: str, words: Sequence[tuple[int, int]], markers: dict[str, Tag]) -> Iterator[Span]:
    """The edits that `clean_line` would make, word by word."""
    marker_at = {tag.start: marker for marker, tag in markers.items()}
    previous = 0
    for start, end in words:
        if start and not previous:
            yield Span(0, start, "")
        elif LINE_BREAK.search(text, previous, start):
            yield Span(previous, start, " ")
        if (word := marker_at.get(start) or composed(text[start:end])) != text[start:end]:
            yield Span(start, end, word)
        previous = end
    yield Span(previous, len(text), "")


def whole_words(origin: Origin, among: range) -> list[list[tuple[int, int]]]:
    """These source words, grouped where they are the fragments of one word that tags cut."""
    groups: list[list[tuple[int, int]]] = []
    for number in among:
        start, end = origin.places[number][:2]
        follows = groups and origin.places[number - 1].end == start
        if not (follows and WORD.fullmatch(origin.line, start - 1, end)):
            groups.append([])
        groups[-1].append(origin.words[number])
    return groups


def target_words(text: str, origin: Origin, among: range) -> list[tuple[int, int]]:
    """A word that tags cut in the source is cut alike if it was copied or is a number: `H|2|O`, `1|st` and `1|er`."""
    cuts: dict[str, list[int]] = {}
    numbers = set()
    for (start, end), *others in whole_words(origin, among):
        if others:
            cuts[origin.unit.text[start : others[-1][1]]] = [first - start for first, _ in others]
            numbers.add(origin.unit.text[start:end])
    words: list[tuple[int, int]] = []
    for word in WORD.finditer(text):
        number = NUMBER_WITH_ENDING.match(word[0]) if numbers else None
        inner = cuts.get(word[0]) or ([number.end()] if number and number[0] in numbers else [])
        words += pairwise(word.start() + offset for offset in (0, *inner, len(word[0])))
    return words


class Expansion:
    """A translation with the text of the opaque tags in place of their markers."""

    def __init__(self, text: str, origin: Origin) -> None:
        self._values = {each: origin.unit.text[tag.start : tag.end] for each, tag in origin.markers.items()}
        edits = [Span(at, at + 1, self._values[each]) for at, each in enumerate(text) if each in self._values]
        sentence, places = rewritten(Sentence(text), edits)
        self.text = sentence.text
        self._ends = [0, *(edit.end for edit in edits)]
        self._new_ends = [0, *(end for _, end in places)]

    def moved(self, start: int, end: int) -> tuple[int, int]:
        return self._moved(start), self._moved(end)

    def _moved(self, offset: int) -> int:
        last = bisect_right(self._ends, offset) - 1
        return self._new_ends[last] + offset - self._ends[last]

    def in_warning(self, warning: str) -> str:
        """A warning quotes a marker as `repr` spells it."""
        return re.sub(
            r"\\U(0010[0-9a-f]{4})",
            lambda code: self._values.get(chr(int(code[1], 16)), code[0])[:60],
            warning,
        )
