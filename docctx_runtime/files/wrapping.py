"""Cutting a translation where its source was cut, and wrapping it into lines."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from unicodedata import east_asian_width

import regex

from docctx_runtime.stages.segment import SentenceAlignment
from docctx_runtime.stages.units import UNSPACED

MAY_BEGIN_A_LINE = regex.compile(
    r"(?<=[^\s«(\[] )(?<!^[-–—♪♫] )(?=[^\s?!:;»%)\]♪♫])"
    rf"|(?<=[{UNSPACED}、。，！？])(?=[{UNSPACED}])(?![\p{{M}}ゃゅょっ])"
)
"""French has a space before `?` and after `«`, but no line ends there."""
PAUSE = re.compile(r"[,;:.!?…、。，！？–—][\"'”’»)\]]*\s*$")
PAUSE_IS_WORTH = 12
"""A cut that followed punctuation goes so many characters out of its way to follow some again."""


def width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(each) in "WF") for each in text)


def line_starts(text: str) -> list[int]:
    return [found.start() for found in MAY_BEGIN_A_LINE.finditer(text)]


def matching_cuts(
    source: str, cuts: Sequence[int], target: str, sentences: Sequence[SentenceAlignment] = ()
) -> list[int]:
    """Where words begin in `target`, as far through their sentence as `cuts` are in `source`.

    They rise, and are fewer than `cuts` only if there are too few words.
    """
    if source == target:
        return list(cuts)
    starts = line_starts(target)
    if len(starts) <= len(cuts):
        return starts
    known = [
        (0, 0),
        *((each.source[0], each.target[0]) for each in sentences[1:]),
        (len(source), len(target)),
    ]
    chosen, first = [], 0
    for number, cut in enumerate(cuts):
        at = min(max(bisect_left(known, (cut,)), 1), len(known) - 1)
        (source_start, start), (source_end, end) = known[at - 1 : at + 1]
        ideal = start + (cut - source_start) * (end - start) / max(1, source_end - source_start)
        worth = PAUSE_IS_WORTH * _follows_pause(source, cut)
        last = len(starts) - len(cuts) + number
        near = min(max(bisect_left(starts, ideal), first), last)
        first = min(
            range(max(first, near - 8), min(last, near + 8) + 1),
            key=lambda n: abs(starts[n] - ideal) - worth * _follows_pause(target, starts[n]),
        )
        chosen.append(starts[first])
        first += 1
    return chosen


def filled(text: str, limit: int, first_limit: int | None = None) -> list[int]:
    """Where lines begin if each takes as many words as fit. A longer word has a line to itself."""
    cuts: list[int] = []
    line = fitting = 0
    for end in [*line_starts(text), len(text)]:
        room = limit if cuts or first_limit is None else first_limit
        if fitting > line and width(text[line:end].rstrip()) > room:
            cuts.append(line := fitting)
        fitting = end
    return cuts


def balanced(text: str, limit: int) -> list[int]:
    """As few lines as `filled` makes, but of like length."""
    fewest = len(filled(text, limit))
    return filled(text, bisect_left(range(limit), True, key=lambda each: len(filled(text, each)) <= fewest))


def _follows_pause(text: str, offset: int) -> bool:
    return bool(PAUSE.search(text, max(0, offset - 4), offset))
