"""Subtitle cues into whole sentences, and their translations back into cues and lines.

A turn is what one speaker says in one cue, or a description of a sound. Turns that make a sentence are one paragraph.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from docctx.core.languages import is_unspaced
from docctx_runtime.files.document import File
from docctx_runtime.files.paragraph import ENDS_SENTENCE, LETTER, Code, Content, Kind, Paragraph
from docctx_runtime.files.wrapping import balanced, line_starts, matching_cuts, width
from docctx_runtime.stages.splitting import ABBREVIATION, INITIAL

LINE_WIDTH = 42
"""The usual limit. A cue that had a longer line may have such lines again."""
LONGEST_PAUSE, DOUBTFUL_PAUSE = 5.0, 1.0
"""Seconds between the cues of one sentence: at most, and at most if only a capital follows."""
LONGEST_SENTENCE = 500
"""In characters. Automatic captions have no full stops at all."""

DASH = r"(?:[-‐–—]+(?!\d)|>>+)"
SPEAKER = r"[^\Wa-z\d_](?:[^\Wa-z_]|[ .'#-]){1,24}:(?=\s|$)"
SOUND = r"(?:\[[^\[\]]*\]|\([^()]*\))"
NEW_TURN = re.compile(
    rf"\n(?={DASH}|{SPEAKER}|[♪♫]|{SOUND}$)|(?<=[♪♫])\n|(?<=[.!?…]) (?={DASH} ?\w|{SOUND}$)", re.MULTILINE
)
OPENING_LABEL = re.compile(rf"^(?:{DASH} ?)?(?:{SOUND}:?(\s)(?![a-zß-ÿ])|{SPEAKER}(\s))", re.MULTILINE)
EDGES = re.compile(rf"((?:{DASH}|[♪♫\s]|#\s|\.\.\.|…)*)(.*?)((?:[♪♫\s]|(?<=\s)#)*)", re.DOTALL)
ELLIPSIS = re.compile(r"(?:\.\.\.|…)$")
WORD = re.compile(r"[^\W\d_]+")
AFTER_A_WORD = re.compile(r"(?<=[^\W\d_] )[^\W\d_]+")


class Style(NamedTuple):
    name: str
    opening: str
    closing: str


Character = tuple[str, tuple[Style, ...]]
"""With its styles, outermost first."""


@dataclass(eq=False)
class Cue:
    line: int
    start: float
    end: float
    characters: list[Character]
    marks: list[tuple[int, str]]
    """Markup that belongs to the cue and not to a word, such as its position or a karaoke time, with its offset."""


@dataclass(eq=False)
class Turn:
    cue: Cue
    gap: str
    """What parts it from the turn before it in its cue."""
    before: list[Character]
    """Dashes, notes and brackets, which the model does not see."""
    words: list[Character]
    after: list[Character]

    @property
    def styles(self) -> tuple[Style, ...]:
        """Those of all its words. They stay with the cue, whichever words it gets."""
        return _shared([styles for letter, styles in self.words if not letter.isspace()])


class Turns:
    def __init__(self, cues: Sequence[Cue], file: File) -> None:
        self._joint = "" if is_unspaced(file.source) else " "
        rolls = _is_rolling(cues)
        by_cue = [list(_turns_of(cue, by_line=rolls)) for cue in cues]
        self._turns = [turn for turns in by_cue for turn in turns]
        self._repeats = dict(_repeats(by_cue)) if rolls else {}
        """For a turn that only stays on the screen, the same turn in the cue before."""
        self._usage = Counter(word for cue in cues for word in AFTER_A_WORD.findall(plain(cue.characters)))
        self._sentences = list(self._joined())
        self.paragraphs = [
            Paragraph(_content(self._source(turns)), turns[0].cue.line) for turns in self._sentences
        ]

    def translated(self) -> dict[Cue, Cue]:
        """The new form of each cue that has words."""
        words: dict[Turn, list[Character]] = {}
        for turns, paragraph in zip(self._sentences, self.paragraphs, strict=True):
            words.update(zip(turns, self._spread(turns, paragraph), strict=True))
        for turn, earlier in self._repeats.items():
            if earlier in words:
                words[turn] = [(letter, turn.styles) for letter, _ in words[earlier]]
        cues = {}
        for cue, group in groupby(self._turns, lambda turn: turn.cue):
            turns = list(group)
            if any(turn in words for turn in turns):
                characters = _laid_out(turns, words)
                cues[cue] = replace(cue, characters=characters, marks=_moved_marks(cue, plain(characters)))
        return cues

    def _joined(self) -> Iterator[list[Turn]]:
        sentence: list[Turn] = []
        length = 0
        for turn in (turn for turn in self._turns if turn not in self._repeats):
            text = plain(turn.words)
            if sentence and not (length < LONGEST_SENTENCE and self._goes_on(sentence[-1], turn)):
                yield sentence
                sentence, length = [], 0
            if sentence and (dots := ELLIPSIS.search(plain((last := sentence[-1]).words))):
                last.words, last.after = last.words[: dots.start()], last.words[dots.start() :] + last.after
                last.words = _stripped(last.words)
            if LETTER.search(text) or (sentence and text):
                sentence.append(turn)
                length = len(text) if re.search(r"\w\w[.!?。]\s", text) else length + len(text)
        if sentence:
            yield sentence

    def _goes_on(self, earlier: Turn, turn: Turn) -> bool:
        before, after, opening = plain(earlier.words), plain(turn.words), plain(turn.before)
        pause = turn.cue.start - earlier.cue.end
        if (
            turn.cue is earlier.cue
            or not after
            or pause > LONGEST_PAUSE
            or _voice(earlier.styles) != _voice(turn.styles)
        ):
            return False
        if (
            re.search(r"[\[(>]", opening)
            or re.search(r"[\]):]", plain(earlier.after))
            or plain(turn.after).strip() == ":"
        ):
            return False
        if after[0].islower():
            return True
        if ELLIPSIS.search(opening.strip()):
            return bool(ELLIPSIS.search(before))
        if opening.strip() or plain(earlier.after).strip():
            return False
        if ENDS_SENTENCE.search(before) or before.endswith(("--", "—")):
            return _ends_in_abbreviation(before)
        return before[-1] in ",;:、，" or (
            pause <= DOUBTFUL_PAUSE and not self._opens_sentence(before, after)
        )

    def _opens_sentence(self, before: str, after: str) -> bool:
        """A title has no full stop. What follows it has a capital that the file does not give it elsewhere."""
        first, last = WORD.search(after), before.split()[-1]
        if not first or not first[0].istitle() or (last.islower() and len(last) <= 3):
            return False
        if (
            last.istitle() and len(first[0]) > 4
        ):  # Likelier a name, such as `Sunday Times`, than `The` or `This`.
            return False
        return self._usage[first[0].lower()] > self._usage[first[0]]

    def _own(self, turn: Turn) -> list[Character]:
        """Its words on one line, without the styles that stay with the cue."""
        shared = len(turn.styles)
        return [
            (self._joint if letter == "\n" else letter, styles[shared:])
            for letter, styles in turn.words
            if self._joint or letter != "\n"
        ]

    def _source(self, turns: list[Turn]) -> list[Character]:
        joint: list[Character] = [(self._joint, ())] * len(self._joint)
        return [each for turn in turns for each in (*joint, *self._own(turn))][len(joint) :]

    def _spread(self, turns: list[Turn], paragraph: Paragraph) -> Iterator[list[Character]]:
        """Each cue gets its share. If there are too few words, the last of them stay on the screen."""
        target = _characters(paragraph.content)
        cuts = list(accumulate(len(self._own(turn)) + len(self._joint) for turn in turns[:-1]))
        sentences = paragraph.translations[0].alignment if paragraph.translations else ()
        cuts = matching_cuts(plain(self._source(turns)), cuts, plain(target), sentences) if cuts else []
        shares = list(pairwise([0, *cuts, len(target)]))
        for number, turn in enumerate(turns):
            start, end = shares[min(number, len(shares) - 1)]
            outer = turn.styles
            share = _stripped(target[start:end])
            own = [
                (letter, (*outer, *(each for each in styles if each not in outer)))
                for letter, styles in share
            ]
            yield own or turn.words


def plain(characters: Iterable[Character]) -> str:
    return "".join([letter for letter, _ in characters])


def _shared(styles: Sequence[tuple[Style, ...]]) -> tuple[Style, ...]:
    columns = zip(*set(styles), strict=False)
    shared: list[Style] = []
    for column in columns:
        if len(set(column)) > 1:
            break
        shared.append(column[0])
    return tuple(shared)


def _stripped(characters: list[Character]) -> list[Character]:
    text = plain(characters)
    return characters[len(text) - len(text.lstrip()) : len(text.rstrip())]


def _voice(styles: tuple[Style, ...]) -> list[str]:
    return [style.opening for style in styles if style.name == "v"]


def _ends_in_abbreviation(text: str) -> bool:
    return bool(
        ABBREVIATION.search(text[-12:]) or INITIAL.search(text[-4:]) or text.endswith(("Mr.", "Mrs."))
    )


def _tidied(characters: list[Character]) -> list[Character]:
    """Each run of white space is one space or one line break, with the styles that its neighbours share."""
    characters, tidy = _stripped(characters), []
    copied = 0
    for found in re.finditer(r"[^\S\xa0]+", plain(characters)):
        start, end = found.span()
        left, right = characters[start - 1][1], characters[end][1]
        tidy += characters[copied:start]
        tidy.append(("\n" if "\n" in found[0] else " ", left if left == right else _shared([left, right])))
        copied = end
    return tidy + characters[copied:]


def _is_rolling(cues: Sequence[Cue]) -> bool:
    """In live and automatic captions, a line moves up as the next appears, so it is in several cues."""
    lines = [plain(_tidied(cue.characters)).split("\n") for cue in cues]
    moved = [before[-1] in after[:-1] for before, after in pairwise(lines) if len(after) > 1]
    return sum(moved) > max(1, len(moved) / 2)


def _repeats(by_cue: Sequence[list[Turn]]) -> Iterator[tuple[Turn, Turn]]:
    """Each cue's first turns that are the last of the cue before it, with those."""
    for before, after in pairwise(by_cue):
        old, new = ([plain(turn.words) for turn in turns] for turns in (before, after))
        kept = next((n for n in range(len(new), 0, -1) if old[-n:] == new[:n]), 0)
        yield from zip(after[:kept], before[len(before) - kept :], strict=True)


def _turns_of(cue: Cue, by_line: bool) -> Iterator[Turn]:
    characters = _tidied(cue.characters)
    text = plain(characters)
    gaps = {found.start() for found in NEW_TURN.finditer(text)}
    gaps |= {found.start(found.lastindex or 0) for found in OPENING_LABEL.finditer(text)}
    for found in re.finditer(r"[ \n]", text):
        at = found.start()
        before = text[max(0, at - 12) : at]
        has_ended = found[0] == "\n" and ENDS_SENTENCE.search(before) and not _ends_in_abbreviation(before)
        has_new_voice = _voice(characters[at - 1][1]) != _voice(characters[at + 1][1])
        if has_new_voice or (by_line and found[0] == "\n") or (has_ended and not text[at + 1].islower()):
            gaps.add(at)
    for gap, end in pairwise([-1, *sorted(gaps), len(text)]):
        edges = EDGES.fullmatch(text, gap + 1, end)
        assert edges
        first, last = edges.span(2)
        if re.fullmatch(SPEAKER, edges[2]):
            last = first + len(edges[2][:-1].rstrip())
        elif re.fullmatch(SOUND, edges[2]):
            inside = edges[2][1:-1]
            first, last = (
                last - 1 - len(inside.lstrip()),
                last - 1 - len(inside.lstrip()) + len(inside.strip()),
            )
        yield Turn(
            cue,
            text[gap] if gap >= 0 else "",
            characters[gap + 1 : first],
            characters[first:last],
            characters[last:end],
        )


def _content(characters: list[Character]) -> Content:
    content: Content = []
    opened: tuple[Style, ...] = ()
    for styles, run in groupby([*characters, ("", ())], lambda character: character[1]):
        kept = len(_shared([opened, styles]))
        content += [Code(Kind.CLOSE, style, style) for style in reversed(opened[kept:])]
        content += [*(Code(Kind.OPEN, style, style) for style in styles[kept:]), plain(run)]
        opened = styles
    return content


def _characters(content: Content) -> list[Character]:
    characters: list[Character] = []
    styles: tuple[Style, ...] = ()
    for item in content:
        if isinstance(item, str):
            characters += [(letter, styles) for letter in item]
        else:
            styles = (*styles, item.markup) if item.kind is Kind.OPEN else styles[:-1]
    return characters


def _laid_out(turns: list[Turn], words: dict[Turn, list[Character]]) -> list[Character]:
    """Turns that began a line still do. Lines are broken as the source's were, if they then fit."""
    limit = max(LINE_WIDTH, *map(width, plain(turns[0].cue.characters).split("\n")))
    blocks: list[tuple[list[Character], list[Character]]] = []
    for turn in turns:
        if turn.gap != " ":
            blocks.append(([], []))
        for characters, own in zip(blocks[-1], (turn.words, words.get(turn, turn.words)), strict=True):
            characters += [(" ", ())] * bool(characters) + turn.before + own + turn.after
    laid: list[Character] = []
    for source, target in blocks:
        old, new = plain(source), plain(target).replace("\n", " ")
        cuts = matching_cuts(old.replace("\n", " "), [found.end() for found in re.finditer("\n", old)], new)
        if any(width(new[start:end].strip()) > limit for start, end in pairwise([0, *cuts, len(new)])):
            cuts = balanced(new, limit)
        for start, end in pairwise([0, *cuts, len(new)]):
            laid += [
                ("\n", ()),
                *((" " if letter == "\n" else letter, styles) for letter, styles in target[start:end]),
            ]
    return _tidied(laid)


def _moved_marks(cue: Cue, text: str) -> list[tuple[int, str]]:
    """Each goes to the start of the word that is as far through the cue."""
    source = plain(cue.characters)
    starts = [0, *line_starts(text.replace("\n", " ")), len(text)] if cue.marks else []
    if text == source:
        return cue.marks
    return [
        (min(starts, key=lambda start: abs(start * len(source) - offset * len(text))), mark)
        for offset, mark in cue.marks
    ]
