"""Which columns of a table hold which language, the document id and the labels."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

from docctx.core.languages import base_language, identify, pair_in_name
from docctx.corpus.units import DOCUMENT_FIELD, field_name, match_languages

SOURCE, TARGET = "source", "target"
ROLES = {
    **dict.fromkeys(("source", "src", "input", "original"), SOURCE),
    **dict.fromkeys(("target", "tgt", "trg", "output", "translation", "reference", "ref"), TARGET),
}
FILLERS = re.compile(
    r"^(translation|text|sentence|segment|source|src|target|tgt)[\W_]+|[\W_]+(text|sentence|segment|translation)$"
)
NUMBER = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
IDENTIFIER = re.compile(r"[!-~]*[\d/_][!-~]*")
IDENTIFIED_CHARACTERS, NO_LANGUAGE = 5000, "zxx"


@dataclass(frozen=True)
class Columns:
    texts: dict[str, int]
    """By language, spelt as it was asked for."""
    document: int | None = None
    fields: dict[str, int] = field(default_factory=dict)
    """Every column that has a name, by `field_name`."""
    is_guess: bool = False
    """Whether only the order of the options says what the languages are."""


@lru_cache(maxsize=256)
def heading_of(cell: str, wanted: tuple[str, ...]) -> str | None:
    """The language or the role that a cell names: `fr` for `text_fr` or `French`, and `source` for `src`."""
    from langcodes import find, tag_is_valid

    name = FILLERS.sub("", cell.strip().lower())
    if name in ROLES:
        return ROLES[name]
    if bracketed := re.fullmatch(r"\w+ ?\(([a-z]{2,3}([-_]\w+)?)\)", name):
        name = bracketed[1] if bracketed[1] not in ("us", "uk") else name  # Those are regions.
    code = name.replace("-", "_")
    if code in wanted:
        return code
    if re.fullmatch(r"[a-z]{2,3}(_[a-z]{2}|_[a-z]{4}|_\d{3}){0,2}", code):
        is_wanted = base_language(code) in map(base_language, wanted)
        return code if is_wanted or (len(code) != 3 and code != "id" and tag_is_valid(code)) else None
    if named := re.fullmatch(r"([^\W\d_]{4,})( \(.+\))?", name):
        with suppress(LookupError):
            found = base_language(str(find(named[1])))
            return found if len(found) == 2 or found in wanted else None
    return None


def is_header(cells: Sequence[str], wanted: tuple[str, ...]) -> bool:
    """A pair of sentences hardly ever consists of the names of two languages."""
    return len({heading_of(cell, wanted) for cell in cells if len(cell) < 50} - {None}) > 1


def named_columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], file_name: str, wanted: tuple[str, ...]
) -> Columns:
    headings = [heading_of(cell, wanted) for cell in header]
    fields = {field_name(cell): index for index, cell in enumerate(header)}
    document = next((index for name, index in fields.items() if DOCUMENT_FIELD.fullmatch(name)), None)
    languages = {index: code for index, code in enumerate(headings) if code and code not in (SOURCE, TARGET)}
    if len(languages) < 2 and SOURCE in headings and TARGET in headings:
        pair = headings.index(SOURCE), headings.index(TARGET)
        texts, is_guess = _languages_of(pair, rows, file_name, wanted)
        return Columns(texts, document, fields, is_guess)
    return Columns(_as_wanted(languages, wanted), document, fields)


def unnamed_columns(rows: Sequence[Sequence[str]], file_name: str, wanted: tuple[str, ...]) -> Columns:
    """The text is in the first two columns that do not hold scores or ids."""
    width = max(map(len, rows), default=0)
    values = [[row[index] for row in rows if index < len(row) and row[index]] for index in range(width)]
    document = next((index for index in range(width) if width > 2 and _has_runs(values[index])), None)
    worded = [
        index
        for index, cells in enumerate(values)
        if index != document and not all(map(IDENTIFIER.fullmatch, cells))
    ]
    first, second = worded[:2] if len(worded) > 1 else (0, 1)
    texts, is_guess = _languages_of((first, second), rows, file_name, wanted)
    return Columns(texts, None if document in (first, second) else document, {}, is_guess)


def _has_runs(cells: Sequence[str]) -> bool:
    """Whether the cells look like document ids: single words that repeat, and never come back."""
    runs = [cell for cell, _ in groupby(cells)]
    if not runs or len(runs) != len(set(runs)) or any(" " in cell or NUMBER.fullmatch(cell) for cell in runs):
        return False
    if all(map(IDENTIFIER.fullmatch, runs)):
        return len(runs) < len(cells) and (len(runs) > 1 or not runs[0].isdecimal())
    return 1 < len(runs) <= len(cells) / 2


def _languages_of(
    pair: tuple[int, int], rows: Sequence[Sequence[str]], file_name: str, wanted: tuple[str, ...]
) -> tuple[dict[str, int], bool]:
    """The file's name gives them, else the text, else the order of `wanted`, which is a guess."""
    if named := pair_in_name(file_name, wanted):
        return _as_wanted(dict(zip(pair, named, strict=True)), wanted), False
    samples = [" ".join(row[index] for row in rows if index < len(row)) for index in pair]
    seen = [identify(sample[:IDENTIFIED_CHARACTERS]) for sample in samples]
    found = _as_wanted(dict(zip(pair, seen, strict=True)), wanted)
    known = {code: index for code, index in found.items() if code in wanted and seen[0] != seen[1]}
    # Little text is often misjudged, and varieties and endings such as `src` cannot be identified.
    is_sure = seen[0] != seen[1] and min(map(len, samples)) >= 200 and not {"src", "tgt"} & set(wanted)
    if len(wanted) != 2 or len(known) == 2 or is_sure:
        return {code: index for code, index in found.items() if code != NO_LANGUAGE}, False
    left = iter(index for index in pair if index not in known.values())
    return {code: known[code] if code in known else next(left) for code in wanted}, True


def _as_wanted(languages: dict[int, str], wanted: tuple[str, ...]) -> dict[str, int]:
    spelt = dict(zip(match_languages(wanted, tuple(languages.values())), wanted, strict=True))
    pairs = [(spelt.get(place, code), index) for place, (index, code) in enumerate(languages.items())]
    return dict(reversed(pairs))  # Of two columns in one language, the first.
