"""Cutting long lines for analysers whose time or memory grows faster than the text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from docctx.document import Word

LONGEST_PART = 2000
LONGEST_RUN = 200
"""Characters without white space. spaCy's tokeniser is quadratic in them."""

LONG_RUN = re.compile(rf"(?<!\S)\S{{{LONGEST_RUN + 1}}}")
BEST_CUTS = (re.compile(r".*[.!?]\s", re.DOTALL), re.compile(r".*\s", re.DOTALL))


def part_bounds(line: str) -> Iterator[tuple[int, int]]:
    """Cut after a sentence if possible, else at white space, else anywhere."""
    start = 0
    while start < len(line):
        window = line[start : start + LONGEST_PART]
        length = len(window)
        if run := LONG_RUN.search(window):
            length = run.end() - 1
        elif start + length < len(line):
            length = next((cut.end() for rule in BEST_CUTS if (cut := rule.match(window))), length)
        yield start, start + length
        start += length


def analyse_in_parts(
    lines: Sequence[str], analyse: Callable[[list[str]], Iterable[list[Word]]]
) -> list[list[Word]]:
    """`analyse` is given short texts only, at least one, and none that is blank."""
    parts = [
        (number, start, line[start:end])
        for number, line in enumerate(lines)
        for start, end in part_bounds(line)
        if not line[start:end].isspace()
    ]
    analysed: list[list[Word]] = [[] for _ in lines]
    if parts:
        for (number, shift, _), words in zip(parts, analyse([text for *_, text in parts]), strict=True):
            analysed[number] += (Word(start + shift, end + shift, *rest) for start, end, *rest in words)
    return analysed
