"""Text with inline codes, as every format reads and writes it, and its way to the translator's units and back."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple, cast

from docctx_runtime.stages.segment import Tag, Translation, Unit
from docctx_runtime.stages.tags import markup_order

LETTER = re.compile(r"[^\W\d_]")
SPACES = re.compile(r"[ \t\n\r\f]+")
ENDS_SENTENCE = re.compile(r"[.!?…。！？؟।][\"'”’»)\]」』 \xa0]*$")
NOT_TEXT = re.compile("[\0-\x08\x0b\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
"""XML cannot hold these."""
PLACEHOLDER = "{0}"
LINK, SUPERSCRIPT = "a", "sup"
"""The keys that every format gives these two, since a note's number is written with them."""


class Kind(Enum):
    OPEN = auto()
    CLOSE = auto()
    POINT = auto()
    """It takes no room in the sentence: a comment, a bookmark, a note's mark."""
    VERBATIM = auto()
    """Words that are not translated."""
    VARIABLE = auto()
    """It stands for a word if it has no letter or digit beside it, and is a point otherwise."""
    OBJECT = auto()
    """A picture or the like. It is a variable within a sentence, and a point at its edge."""
    LINE = auto()
    """A line break. It is a point if the sentence goes on in lower case, and a break otherwise."""
    BREAK = auto()
    """What lies on its two sides is translated apart."""


@dataclass(eq=False, slots=True)
class Code:
    """A piece of markup within text."""

    kind: Kind
    markup: Any = ""
    """Whatever the format needs to write it again."""
    key: Hashable = None
    """The same for an opening code and its closing one."""
    text: str = ""
    """The words of a verbatim code."""
    keeps_order: bool = False
    """It may not change places with another such code. Nor may an opening or closing code that has no partner."""


Content = list[str | Code]


class Paragraph:
    """Its `content` is the source until it has taken the translations of its `units`."""

    def __init__(self, content: Content, line: int | None = None, translation: str | None = None) -> None:
        """With a `translation`, it is context for the others, and stays as it is."""
        self.content, self.line = content, line
        self.translations: list[Translation] = []
        self._parts: list[Code | _Stretch] = []
        if translation is None:
            self._parts = list(_stretches(_joined(content)))
            self.units = [part.unit for part in self._parts if isinstance(part, _Stretch) and part.unit]
        else:
            source = " ".join(plain_text(content).split())
            known = Unit(source, translation=" ".join(translation.split()))
            self.units = [known] if LETTER.search(source) else []

    def take(self, translations: Sequence[Translation]) -> None:
        self.translations, remaining = list(translations), iter(translations)
        if self._parts:
            self.content = []
        for part in self._parts:
            if isinstance(part, Code):
                self.content.append(part)
            else:
                self.content += part.restored(next(remaining)) if part.unit else part.content


def plain_text(content: Content) -> str:
    return "".join(
        item if isinstance(item, str) else " " if item.kind in (Kind.LINE, Kind.BREAK) else item.text
        for item in content
    )


def _is_space(item: str | Code) -> bool:
    return isinstance(item, str) and not item.strip()


def _joined(content: Content) -> Content:
    joined: Content = []
    for is_text, group in groupby(content, lambda item: isinstance(item, str)):
        items = list(group)
        joined += filter(None, ["".join(map(str, items))]) if is_text else items
    return joined


def _stretches(content: Content) -> Iterator["Code | _Stretch"]:
    stretch: Content = []
    last_words = ""
    for index, item in enumerate(content):
        if isinstance(item, str):
            last_words = item.rstrip()[-10:] or last_words
        elif item.kind is Kind.BREAK or (
            item.kind is Kind.LINE and not _goes_on(last_words, content[index + 1 : index + 6])
        ):
            yield from (_Stretch(stretch), item)
            stretch, last_words = [], ""
            continue
        stretch.append(item)
    yield _Stretch(stretch)


def _goes_on(before: str, following: Content) -> bool:
    for item in following:
        if isinstance(item, Code):
            if item.kind in (Kind.LINE, Kind.BREAK):
                break
        elif item.strip():
            return bool(before) and not ENDS_SENTENCE.search(before) and item.lstrip()[0].islower()
    return False


def _partners(content: Content) -> dict[int, int]:
    """Each opening code's closing one, and the reverse, by index. Of pairs that overlap, the first is kept."""
    partners: dict[int, int] = {}
    opened: list[tuple[int, Hashable]] = []
    counts: dict[Hashable, int] = defaultdict(int)
    for index, item in enumerate(content):
        if isinstance(item, Code) and item.kind is Kind.OPEN:
            opened.append((index, item.key))
            counts[item.key] += 1
        elif isinstance(item, Code) and item.kind is Kind.CLOSE and counts[item.key]:
            while True:
                start, key = opened.pop()
                counts[key] -= 1
                if key == item.key:
                    break
            partners[start], partners[index] = index, start
    return partners


class _Gap(NamedTuple):
    """What lies between two words, in order. White space goes outside of the pairs that end and begin there."""

    closings: list[Content]
    before_space: Content
    space: str
    after_space: Content
    openings: list[Content]


class _Stretch:
    """What lies between two breaks. It has a unit if it has a letter to translate.

    Codes at its edges are kept out of the unit. So is a point at the inner edge of a pair, which travels with
    that end of the pair.
    """

    def __init__(self, content: Content) -> None:
        self.content = content
        self.unit: Unit | None = None
        if not any(isinstance(item, str) and LETTER.search(item) for item in content):
            return
        self._partners = _partners(content)
        self._ordered = [
            item
            for index, item in enumerate(content)
            if isinstance(item, Code)
            and (item.keeps_order or (item.kind in (Kind.OPEN, Kind.CLOSE) and index not in self._partners))
        ]
        self._words = self._find_words()
        self._ends: list[tuple[Content, Content]] = []
        """For each tag, what is written where it opens and where it closes."""
        self.unit = self._as_unit(*self._without_edges())

    def _find_words(self) -> dict[int, str]:
        """The text that the translator gets for each item. A pair that is left without any becomes two points."""
        content, partners = self.content, self._partners
        words = {n: item for n, item in enumerate(content) if isinstance(item, str) and item.strip()}
        for index, item in enumerate(content):
            if isinstance(item, str):
                continue
            if item.kind is Kind.VERBATIM:
                words[index] = item.text.strip() or PLACEHOLDER
            elif item.kind in (Kind.VARIABLE, Kind.OBJECT) and self._stands_alone(index, item.kind):
                words[index] = PLACEHOLDER
            elif item.kind is Kind.OPEN and self._is_number_of_a_note(index, item):
                for inner in range(index, partners[index]):
                    words.pop(inner, None)
        before = [0, *accumulate(index in words for index in range(len(content)))]
        self._partners = {one: other for one, other in partners.items() if before[one] != before[other]}
        return words

    def _beside(self, index: int, step: int) -> str:
        """The nearest character on one side."""
        near = (
            self.content[max(0, index - 8) : index][::-1] if step < 0 else self.content[index + 1 : index + 9]
        )
        text = next(filter(None, (plain_text([item]) for item in near)), "")
        return text[-1:] if step < 0 else text[:1]

    def _stands_alone(self, index: int, kind: Kind) -> bool:
        before, after = self._beside(index, -1), self._beside(index, 1)
        if kind is Kind.OBJECT and not all(
            plain_text(side).strip()
            for side in (self.content[max(0, index - 8) : index], self.content[index + 1 : index + 9])
        ):
            return False
        return (not before.strip() or before in "([\"'“‘«") and not after.isalnum()

    def _is_number_of_a_note(self, index: int, code: Code) -> bool:
        """The model would read `word<sup>1</sup>` as `word1`."""
        end = self._partners.get(index, index)
        if code.key not in (LINK, SUPERSCRIPT) or not index < end < index + 16:
            return False
        return bool(self._beside(index, -1).strip()) and not LETTER.search(
            plain_text(self.content[index:end])
        )

    def _without_edges(self) -> tuple[int, int]:
        first, last = 0, len(self.content) - 1
        while True:
            if first not in self._words and first not in self._partners:
                first += 1
            elif last not in self._words and last not in self._partners:
                last -= 1
            elif self._partners.get(first) == last:
                first, last = first + 1, last - 1
            else:
                self._before, self._after = self.content[:first], self.content[last + 1 :]
                return first, last

    def _as_unit(self, first: int, last: int) -> Unit:
        parts: list[str] = []
        tags: list[Tag] = []
        opened: list[int] = []
        length = 0

        def add_tag(opening: Content, size: int = 0) -> None:
            if opening:
                tags.append(Tag(length, length + size, len(tags), is_opaque=size > 0))
                self._ends.append((opening, []))

        words = [index for index in range(first, last + 1) if index in self._words]
        for left, right in pairwise([first - 1, *words, last + 1]):
            gap = self._gap(left, right)
            for closing in gap.closings:
                self._close(tags, opened.pop(), length, closing)
            if right > last:
                self._after.insert(0, gap.space)
                break
            add_tag(gap.before_space)
            if left < first:
                self._before.append(gap.space)
            elif gap.space:
                parts.append("\xa0" if gap.space == "\xa0" else " ")
                length += 1
            add_tag(gap.after_space)
            for opening in gap.openings:
                opened.append(len(tags))
                add_tag(opening)
            word, item = self._words[right], self.content[right]
            if isinstance(item, Code):
                add_tag([item], len(word))
            parts.append(word if isinstance(item, Code) else SPACES.sub(" ", word.strip()))
            length += len(parts[-1])
        return Unit("".join(parts), tuple(tags))

    def _gap(self, left: int, right: int) -> _Gap:
        before, after = self._words.get(left, ""), self._words.get(right, "")
        items = [
            (-1, before[len(before.rstrip()) :]),
            *enumerate(self.content[left + 1 : right], left + 1),
            (-1, after[: len(after) - len(after.lstrip())]),
        ]
        closings: list[Content] = []
        openings: list[Content] = []
        loose: Content = []
        for index, item in items:
            if index > self._partners.get(index, index):
                inside = max((n + 1 for n, each in enumerate(loose) if not _is_space(each)), default=0)
                closings.append([*loose[:inside], item])
                loose = loose[inside:]
            elif index in self._partners:
                openings.append([item])
            elif openings and (not _is_space(item) or any(len(each) > 1 for each in openings)):
                openings[-1].append(item)
            else:
                loose.append(item)
        space = plain_text([each for each in loose if _is_space(each)])
        has_line = any(isinstance(item, Code) and item.kind is Kind.LINE for _, item in items)
        # A space that stays in a pair, beside a point, must still keep two words apart for the model.
        parts_words = before.rstrip()[-1:].isalnum() and after.lstrip()[:1].isalnum()
        if has_line or (parts_words and any(item and _is_space(item) for _, item in items)):
            space = space or " "
        first = next((n for n, each in enumerate(loose) if plain_text([each]).isspace()), len(loose))
        clinging, others = (
            [each for each in side if not _is_space(each)]
            for side in (loose[: first + 1], loose[first + 1 :])
        )
        return _Gap(closings, clinging, space, others, openings)

    def _close(self, tags: list[Tag], number: int, end: int, closing: Content) -> None:
        """A pair that holds only an opaque tag becomes a part of it."""
        tags[number] = tag = tags[number]._replace(end=end)
        if len(tags) == number + 2 and tags[-1].is_opaque and tags[-1][:2] == tag[:2]:
            tags[number:] = [tag._replace(is_opaque=True)]
            self._ends[number][0].extend([*self._ends.pop()[0], *closing])
        else:
            self._ends[number][1].extend(closing)

    def restored(self, translation: Translation) -> Content:
        content: Content = []
        written = 0
        for offset, tag, is_opening in markup_order(translation.tags):
            content.append(translation.text[written:offset])
            content += self._ends[cast(int, tag.id)][not is_opening]
            written = tag.end if tag.is_opaque else max(written, offset)
        content.append(translation.text[written:])
        content = [
            SPACES.sub(" ", NOT_TEXT.sub("", item)) if isinstance(item, str) else item
            for item in _joined(content)
        ]
        return self._in_allowed_order(_joined([*self._before, *_tight_lines(content), *self._after]))

    def _in_allowed_order(self, content: Content) -> Content:
        """If codes that must keep their order have lost it, all codes take their places in the source's order."""
        ordered = set(self._ordered)
        if [item for item in content if item in ordered] == self._ordered:
            return content
        codes = (item for item in self.content if isinstance(item, Code))
        return [item if isinstance(item, str) else next(codes) for item in content]


def _tight_lines(content: Content) -> Content:
    """A line break takes the place of the space that the translator got for it."""
    tight: Content = []
    begins_line = False
    for item in content:
        if isinstance(item, str):
            item, begins_line = item.lstrip(" ") if begins_line else item, False
        elif item.kind is Kind.LINE:
            begins_line = True
            if tight and isinstance(tight[-1], str):
                tight[-1] = tight[-1].rstrip(" ")
        elif item.kind not in (Kind.OPEN, Kind.CLOSE, Kind.POINT):
            begins_line = False
        tight.append(item)
    return tight
