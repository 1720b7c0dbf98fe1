"""Items from JSON Lines, from SimpleMRS text and from profiles. Their MRSs are still text here."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from docctx.corpus.lines import read_lines
from docctx.errors import InputError
from docctx.transfer.graphs.faults import NO_PARSE, UNPAIRED, UNREADABLE, Unusable
from docctx.transfer.reading.profiles import read_profile


class Side(NamedTuple):
    text: str
    mrs: str | Unusable


class Item(NamedTuple):
    place: str
    id: int | str
    sides: tuple[Side, ...]
    """The source, then the target if it was asked for."""


def read_pairs(paths: Sequence[Path]) -> Iterator[Item]:
    """Each path is a JSON Lines file, or a source profile whose target profile comes next."""
    remaining = iter(paths)
    for path in remaining:
        if not path.is_dir():
            yield from _json_items(_numbered(path), str(path), ("src", "tgt"))
        elif (target := next(remaining, None)) and not target.is_file():
            yield from _profile_pairs(path, target)
        else:
            raise InputError(f"{path} is a folder; give a source profile and then its target profile")


def read_sources(path: Path | None, prefix: str = "src") -> Iterator[Item]:
    """From a profile, or from a file or standard input that holds JSON Lines or SimpleMRS."""
    if path and path.is_dir():
        for number, parse in read_profile(path).items():
            yield Item(f"{path}, item {number}", number, (Side(*parse),))
        return
    name, lines = str(path or "standard input"), _numbered(path)
    first = list(islice(lines, 1))
    if first and re.match(r"\s*\[(?!\s*(\{|$))|SENT:|SKIP:|NOTE:", first[0][1]):
        yield from _simplemrs_items(chain(first, lines), name)
    else:
        yield from _json_items(chain(first, lines), name, (prefix,))


def read_sides(path: Path) -> Iterator[list[Side]]:
    """All the parses of a file, one list a language."""
    has_two = path.is_file() and next(_numbered(path), (0, ""))[1].lstrip().startswith("{")
    for prefix in ("src", "tgt") if has_two else ("src",):
        yield [item.sides[0] for item in read_sources(path, prefix)]


def _numbered(path: Path | None) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(read_lines(path), 1) if line.strip())


def _json_items(lines: Iterable[tuple[int, str]], name: str, prefixes: Sequence[str]) -> Iterator[Item]:
    for number, line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        identifier = record.get("id") if isinstance(record, dict) else None
        if not (isinstance(identifier, int) or (isinstance(identifier, str) and identifier.isprintable())):
            identifier = number
        sides = tuple(_json_side(record, prefix) for prefix in prefixes)
        yield Item(f"{name}, line {number:,}", identifier, sides)


def _json_side(record: object, prefix: str) -> Side:
    if not isinstance(record, dict):
        return Side("", Unusable(UNREADABLE, "the line is not a JSON object"))
    text, mrs = str(record.get(f"{prefix}_text") or ""), record.get(f"{prefix}_mrs", 0)
    if mrs is None or mrs == "":
        return Side(text, Unusable(NO_PARSE, f'"{prefix}_mrs" is empty'))
    return Side(text, mrs if isinstance(mrs, str) else Unusable(UNREADABLE, f'no string "{prefix}_mrs"'))


def _simplemrs_items(lines: Iterable[tuple[int, str]], name: str) -> Iterator[Item]:
    """An MRS may take several lines, as in ACE's output, whose `SENT:` and `SKIP:` lines are understood."""
    text, start, depth = "", 0, 0
    parts: list[str] = []

    def item(mrs: str | Unusable) -> Item:
        return Item(f"{name}, line {start:,}", start, (Side(text, mrs),))

    for number, line in lines:
        if parts and re.match(r"\s*\[\s*(L?TOP:)|SENT:|SKIP:", line):  # The one before was never closed.
            yield item(" ".join(parts))
            parts, depth = [], 0
        if not parts:
            start = number
            if line.startswith(("SENT:", "SKIP:", "NOTE:")):
                text = line[6:]
                if line.startswith("SKIP:"):
                    yield item(Unusable(NO_PARSE, "ACE found none"))
                continue
        # Strings may hold brackets. A derivation follows ACE's MRS after a semicolon.
        masked = re.sub(r'"(?:[^"\\]|\\.)*"?', lambda found: "_" * len(found[0]), line).partition(" ; ")[0]
        parts.append(line[: len(masked)])
        depth += masked.count("[") - masked.count("]")
        if depth <= 0:
            yield item(" ".join(parts))
            parts, depth = [], 0
    if parts:
        yield item(" ".join(parts))


def _profile_pairs(source: Path, target: Path) -> Iterator[Item]:
    profiles = read_profile(source), read_profile(target)
    absent = "", Unusable(UNPAIRED, "that profile has no item with this i-id")
    for number in profiles[0] | profiles[1]:
        sides = tuple(Side(*profile.get(number, absent)) for profile in profiles)
        yield Item(f"{source}, item {number}", number, sides)
