"""SRT and WebVTT. Only the text of cues is rewritten, so numbers, times, settings, styles and notes stay."""

import html
import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise

from docctx_runtime.files.document import File, edited
from docctx_runtime.files.turns import Character, Cue, Style, Turns, plain

TIME = r"((?:\d+:)?\d+:\d+(?:[,.]\d+)?)(?::\d+)?"
TIMING = re.compile(rf"^[ \t\ufeff]*-?{TIME}[ \t]*-->[ \t]*-?{TIME}.*\n?", re.MULTILINE)
BAD_TIMING = re.compile(r".*-->.*\d:\d|\W*\d[\d:,. ]{8,}\S{0,3}>|\s*(?:\d+:\d\d:\d\d[,.]\d+\b.*){2}")
NEXT_NUMBER = re.compile(r"(?:^[ \t\ufeff]*\d+[ \t]*\n|(?<=\n\n)[ \t]*\d+\s*\n)\Z", re.MULTILINE)
ENTITY = re.compile(r"&(?:amp|lt|gt|nbsp|quot|apos|#\d+);")

SRT_MARKUP = re.compile(
    r"</?\s*(?P<name>[ibus]|font|em|strong|span)\b[^<>\n]*>|\{(?:\\|[a-z]:)[^{}\n]*\}", re.I
)
VTT_MARKUP = re.compile(r"</?(?P<name>[a-z]+)\b[^<>\n]*>|<[\d:.]+>|\{\\[^{}\n]*\}", re.I)
SWITCH = re.compile(r"\{\\([ibus])([01])\}")
"""SubStation Alpha's way to begin and end a style, which many SRT files have."""
READING = re.compile(r"<rt\b[^<>]*>[^<]*(?:</rt>)?|</?ruby\b[^<>]*>")
"""Ruby gives the pronunciation of words that the translation does not have."""
WORD_JOINER = "\u2060"
MAX_CUE_CHARACTERS, MAX_STYLES = 5_000, 32


class SubRip:
    markup = SRT_MARKUP

    def __init__(self, file: File) -> None:
        self._file, self._text = file, file.detected_text()
        text = self._text.text
        self._check(text)
        self._has_entities = self._uses_entities(text)
        self._places, self._cues = [], []
        line, counted = 1, 0
        for timing, start, end in self._cue_texts(text):
            line, counted = line + text.count("\n", counted, start), start
            self._places.append((start, end))
            self._cues.append(self._cue(text[start:end], line, *map(_seconds, timing.groups())))
        self._turns = Turns(self._cues, file)
        self.paragraphs = self._turns.paragraphs

    def write(self) -> bytes:
        translated = self._turns.translated()
        edits = (
            (*place, partial(self._written, translated[cue]))
            for place, cue in zip(self._places, self._cues, strict=True)
            if cue in translated
        )
        return self._text.encoded(edited(self._text.text, edits))

    def _check(self, text: str) -> None:
        if text.strip() and not TIMING.search(text):
            raise self._file.error(
                "has no line like 00:00:01,000 --> 00:00:03,500, so it is not SRT; check the file"
            )

    def _uses_entities(self, text: str) -> bool:
        return bool(ENTITY.search(text))

    def _end_of_text(self, following: str, is_last: bool) -> int:
        """Blank lines may be missing between cues, or stand within one, so a cue runs to the next one's number."""
        number = None if is_last else NEXT_NUMBER.search(following, max(0, len(following) - 100))
        return number.start() if number else len(following)

    def _cue_texts(self, text: str) -> Iterator[tuple[re.Match[str], int, int]]:
        timings = list(TIMING.finditer(text))
        self._check_timings(text, 0, timings[0].start() if timings else len(text))
        for timing, after in pairwise([*timings, None]):
            assert timing
            start, limit = timing.end(), after.start() if after else len(text)
            self._check_timings(text, start, limit)
            cue = text[start : start + self._end_of_text(text[start:limit], after is None)]
            if cue.strip():
                yield timing, start + len(cue) - len(cue.lstrip()), start + len(cue.rstrip())

    def _check_timings(self, text: str, start: int, end: int) -> None:
        for line in text[start:end].split("\n"):
            if BAD_TIMING.match(line[:100]) and not self.markup.search(line) and not line.startswith("NOTE"):
                raise self._file.error(
                    f"cannot read the times in {line[:60]!r}; write them like the other cues', with -->",
                    text.count("\n", 0, text.index(line, start)) + 1,
                )

    def _cue(self, source: str, line: int, start: float, end: float) -> Cue:
        if len(source) > MAX_CUE_CHARACTERS:
            raise self._file.error(f"a cue has over {MAX_CUE_CHARACTERS:,} characters; split it", line)
        source = READING.sub("", source)
        characters: list[Character] = []
        marks, styles, copied = [], tuple[Style, ...](), 0
        for found in [*self.markup.finditer(source), None]:
            text = source[copied : found.start() if found else None]
            characters += [(each, styles) for each in (html.unescape(text) if self._has_entities else text)]
            if found:
                copied = found.end()
                if (changed := _restyled(styles, found)) is None:
                    marks.append((len(characters), found[0]))
                styles = styles if changed is None else changed[:MAX_STYLES]
        return Cue(line, start, end, characters, marks)

    def _written(self, cue: Cue) -> str:
        parts: list[str] = []
        styles: tuple[Style, ...] = ()
        for (start, mark), (end, _) in pairwise([(0, ""), *cue.marks, (len(cue.characters), "")]):
            parts.append(mark)
            for wanted, run in groupby(cue.characters[start:end], lambda character: character[1]):
                parts += [*_changes(styles, wanted), self._escaped(plain(run))]
                styles = wanted
        return "".join([*parts, *_changes(styles, ())])

    def _escaped(self, text: str) -> str:
        """SRT has no escapes of its own, so there an invisible character breaks up what looks like markup."""
        if self._has_entities:
            text = html.escape(text, quote=False).replace("\xa0", "&nbsp;")
        return re.sub(
            r"<(?=/?\s*[a-zA-Z]+\b[^<>]*>)|\{(?=\\|[a-zA-Z]:)|--(?=>)", rf"\g<0>{WORD_JOINER}", text
        )


class WebVtt(SubRip):
    markup = VTT_MARKUP

    def _check(self, text: str) -> None:
        if not re.match(r"\s*WEBVTT\b", text):
            raise self._file.error(
                "does not begin with WEBVTT, so it is not WebVTT; if it is SRT, give --format srt"
            )

    def _uses_entities(self, text: str) -> bool:
        return True

    def _end_of_text(self, following: str, is_last: bool) -> int:
        blank = re.search(r"\A\n|\n\n|(?<=\S)[ \t]*\n[ \t]+\n(?=.*\n?\Z)", following)
        return blank.start() if blank else super()._end_of_text(following, is_last)


def _seconds(time: str) -> float:
    return sum(
        float(part[:12]) * 60**place for place, part in enumerate(time.replace(",", ".").split(":")[::-1])
    )


def _restyled(styles: tuple[Style, ...], found: re.Match[str]) -> tuple[Style, ...] | None:
    """The styles after a piece of markup, or None if it is not a style's."""
    if switch := SWITCH.fullmatch(found[0]):
        name, closing, closes = switch[1], rf"{{\{switch[1]}0}}", switch[2] == "0"
    elif found["name"]:
        name, closing, closes = found["name"].lower(), f"</{found['name']}>", found[0].startswith("</")
    else:
        return None
    last = next((style for style in reversed(styles) if style.name == name), None)
    if closes or name == "v":
        styles = tuple(style for style in styles if style is not last)
    if name == "v" and "</v>" not in found.string:  # A voice need not be closed.
        closing = ""
    return styles if closes else (*styles, Style(name, found[0], closing))


def _changes(before: tuple[Style, ...], after: tuple[Style, ...]) -> list[str]:
    kept = next(
        (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b),
        min(len(before), len(after)),
    )
    return [style.closing for style in reversed(before[kept:])] + [style.opening for style in after[kept:]]
