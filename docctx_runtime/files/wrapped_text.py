"""Plain text whose paragraphs are broken into lines by hand, as in e-mail, licences and Project Gutenberg's books."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from docctx.core.languages import is_unspaced
from docctx_runtime.files.document import Edit, File, edited
from docctx_runtime.files.paragraph import ENDS_SENTENCE, Paragraph, plain_text
from docctx_runtime.files.wrapping import filled, width

LINE = re.compile(
    r"^(?P<margin>[ \t\f>]*)(?P<bullet>(?:[-*•+]|\(?(?:\d{1,3}|[a-z])\)|\d{1,3}\.)[ \t]+)?(?P<words>.*)$",
    re.MULTILINE,
)
USUAL_WIDTH, NARROWEST = 72, 30
FULL = 0.75
"""A line was wrapped if it and the next word have more than this share of the file's width."""


class WrappedText:
    def __init__(self, file: File) -> None:
        self._text = file.utf8_text()
        self._joint = "" if is_unspaced(file.source) else " "
        self._words = set(re.findall(r"\w+", self._text.text))
        lines = list(LINE.finditer(self._text.text))
        followed = sorted(
            width(line[0].rstrip()) for line, after in pairwise(lines) if _has_text(line, after)
        )
        self._width = max(NARROWEST, followed[len(followed) * 19 // 20]) if followed else USUAL_WIDTH
        self.paragraphs: list[Paragraph] = []
        self._edits: list[Edit] = []
        for number, block in self._blocks(lines):
            paragraph = Paragraph([self._unwrapped(block)], number)
            if paragraph.units:
                self.paragraphs.append(paragraph)
                self._edits.append(
                    (block[0].start("words"), block[-1].end(), partial(self._wrapped, paragraph, block))
                )

    def write(self) -> bytes:
        return self._text.encoded(edited(self._text.text, self._edits))

    def _blocks(self, lines: list[re.Match[str]]) -> Iterator[tuple[int, list[re.Match[str]]]]:
        first = 0
        for number, line in enumerate(lines[1:], 1):
            if not self._goes_on(lines[number - 1], line):
                yield first + 1, lines[first:number]
                first = number
        yield first + 1, lines[first:]

    def _goes_on(self, line: re.Match[str], after: re.Match[str]) -> bool:
        if not _has_text(line, after) or line["margin"].count(">") != after["margin"].count(">"):
            return False
        words = line["words"].rstrip()
        has_ended = bool(ENDS_SENTENCE.search(words[-10:])) or words.endswith(":")
        if after["bullet"]:  # A wrapped line may happen to begin with a number or a dash.
            is_in_list = line["bullet"] or len(line["margin"]) != len(after["margin"])
            if has_ended or is_in_list or after["bullet"][0] in "*•+-":
                return False
        elif after["words"][0].islower() and not has_ended:
            return True
        if has_ended and len(after["margin"]) > len(line["margin"]) + len(line["bullet"] or ""):
            return False
        return width(line[0].rstrip()) + 1 + width(after["words"].split()[0]) > FULL * self._width

    def _unwrapped(self, block: list[re.Match[str]]) -> str:
        """A hyphen at the end of a line is dropped if the file has the word without it."""
        parts = [block[0]["words"].strip()]
        for line in block[1:]:
            words, joint = ((line["bullet"] or "") + line["words"]).strip(), self._joint
            if (head := re.search(r"\b(\w+)-$", parts[-1][-50:])) and (tail := re.match(r"\w+", words)):
                parts[-1], joint = parts[-1].removesuffix("-" * (head[1] + tail[0] in self._words)), ""
            parts += [joint, words]
        return "".join(parts)

    def _wrapped(self, paragraph: Paragraph, block: list[re.Match[str]]) -> str:
        text, lead = plain_text(paragraph.content), block[0]["margin"] + (block[0]["bullet"] or "")
        margin = block[1]["margin"] if len(block) > 1 else re.sub(r"[^\t>]", " ", lead)
        limit = max(self._width, *(width(line[0].rstrip()) for line in block))
        cuts = filled(text, limit - len(margin), limit - len(lead))
        return f"\n{margin}".join(text[start:end].rstrip() for start, end in pairwise([0, *cuts, len(text)]))


def _has_text(*lines: re.Match[str]) -> bool:
    return all(re.search(r"[^\W_]", line["words"]) for line in lines)
