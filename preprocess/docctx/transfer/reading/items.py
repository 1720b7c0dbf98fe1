"""Items from JSON Lines, from SimpleMRS text and from profiles. Their MRSs are still text here."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from docctx.corpus.lines import read_lines
from docctx.errors import InputError
from docctx.transfer.graphs.faults import NO_PARSE, UNPAIRED, UNREADABLE, Unusable
from docctx.transfer.graphs.mrs_text import UNWRITABLE
from docctx.transfer.reading.profiles import read_profile
from docctx.transfer.reading.splitting import chunks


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
            for number, line in enumerate(read_lines(path), 1):
                if line.strip():
                    yield _json_item(line, str(path), number, ("src", "tgt"))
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
    name = str(path or "standard input")
    for line, on_line in groupby(chunks(read_lines(path)), lambda chunk: chunk.line):
        for nth, (_, content, sentence) in enumerate(on_line, 1):
            if content and content.startswith("{"):
                yield _json_item(content, name, line, (prefix,))
            else:
                side = Side(sentence, content or Unusable(NO_PARSE, "ACE found none"))
                yield Item(f"{name}, line {line:,}", line if nth == 1 else f"{line}.{nth}", (side,))


def read_sides(path: Path) -> Iterator[list[Side]]:
    """All the parses of a file, one list a language."""
    has_two = path.is_file() and any(line.lstrip().startswith("{") for line in read_lines(path))
    for prefix in ("src", "tgt") if has_two else ("src",):
        yield [item.sides[0] for item in read_sources(path, prefix)]


def _json_item(line: str, name: str, number: int, prefixes: Sequence[str]) -> Item:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    given = record.get("id") if isinstance(record, dict) else None
    if not isinstance(given, int | str) or UNWRITABLE.search(str(given)):
        given = number
    sides = tuple(_json_side(record, prefix) for prefix in prefixes)
    return Item(f"{name}, line {number:,}", given, sides)


def _json_side(record: object, prefix: str) -> Side:
    if not isinstance(record, dict):
        return Side("", Unusable(UNREADABLE, "the line is not a JSON object"))
    text, mrs = str(record.get(f"{prefix}_text") or ""), record.get(f"{prefix}_mrs", 0)
    if mrs is None or mrs == "":
        return Side(text, Unusable(NO_PARSE, f'"{prefix}_mrs" is empty'))
    return Side(text, mrs if isinstance(mrs, str) else Unusable(UNREADABLE, f'no string "{prefix}_mrs"'))


def _profile_pairs(source: Path, target: Path) -> Iterator[Item]:
    profiles = read_profile(source), read_profile(target)
    absent = "", Unusable(UNPAIRED, "that profile has no item with this i-id")
    for number in profiles[0] | profiles[1]:
        sides = tuple(Side(*profile.get(number, absent)) for profile in profiles)
        yield Item(f"{source}, item {number}", number, sides)
