"""Cutting a file into its items: lines of JSON, and SimpleMRSs however they are laid out, as in ACE's output."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from docctx.transfer.graphs.mrs_text import STRING

ACE_LINES = ("SENT:", "SKIP:", "NOTE:")
# Strings and surface predicates may hold brackets. A derivation follows ACE's MRS after a semicolon.
TOKEN = re.compile(
    rf"{STRING}|(?<![^\s\[])_[^\s_]++_|(?P<top>\[\s*L?TOP:)|(?P<open>\[)|(?P<close>\])|(?P<derivation> ; )"
)


class Chunk(NamedTuple):
    line: int
    """Where it begins."""
    content: str | None
    """None where ACE found no parse."""
    sentence: str = ""


def chunks(lines: Iterable[str]) -> Iterator[Chunk]:
    """A line that is neither JSON nor MRS is a chunk too, so that it is counted."""
    sentence, start, depth = "", 0, 0
    parts: list[str] = []

    def finished() -> Iterator[Chunk]:
        nonlocal depth
        if content := " ".join(parts).strip():
            yield Chunk(start, content, sentence)
        parts.clear()
        depth = 0

    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith(("{", *ACE_LINES)):
            yield from finished()  # It was never closed.
        if not parts:
            start = number
            if not line.lstrip().startswith("["):
                if line.startswith(ACE_LINES):
                    sentence = line[6:]
                if line.startswith("SKIP:"):
                    yield Chunk(number, None, sentence)
                elif line.strip() and not line.startswith(ACE_LINES):
                    yield Chunk(number, line.strip())
                continue
        done, end = 0, len(line)
        for token in TOKEN.finditer(line):
            if token.lastgroup == "derivation":
                end = token.start()
                break
            if token.lastgroup == "top" or (token.lastgroup == "open" and depth == 0):
                parts.append(line[done : token.start()])
                yield from finished()
                start, done = number, token.start()
            depth += (token.lastgroup in ("top", "open")) - (token.lastgroup == "close")
        parts.append(line[done:end])
        if depth <= 0:
            yield from finished()
    yield from finished()
