"""What the formats that hold several languages in one file have in common."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from docctx.core.languages import varieties_of
from docctx.corpus.text_files import Line, Reader, TextFile, Unit
from docctx.errors import InputError

logger = logging.getLogger(__name__)
Value = TypeVar("Value")

SAMPLE = 1000
"""The first units of a file show how it is laid out, and whether it has documents."""
DOCUMENT_FIELD = re.compile(r"(doc|document|talk|article|file)(id|no|name)?")


@lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    """`docid` for `Doc ID`, and `docno` for TMX's `x-doc_no` or `Txt::Doc. No.`."""
    return re.sub(r"^(x-|\w+::)|[\W_]", "", written.strip().lower())


@lru_cache(maxsize=1024)
def match_languages(wanted: tuple[str, ...], written: tuple[str, ...]) -> tuple[int | None, ...]:
    """For each wanted language, the index of the written code that serves it. No code serves two."""
    codes = [code.strip().lower().replace("-", "_") for code in written]
    chosen = {code: codes.index(code) for code in wanted if code in codes}
    for code in sorted(set(wanted) - set(chosen), key=lambda code: (-len(code), code)):
        free = [other for index, other in enumerate(codes) if index not in chosen.values()]
        if varieties := varieties_of(code, free):
            chosen[code] = codes.index(varieties[0])
    return tuple(map(chosen.get, wanted))


def lacks_languages(name: str, has: Sequence[str], wanted: Sequence[str]) -> InputError:
    found = f"it has {', '.join(has)}; name those languages" if has else "it has no text; check the path"
    return InputError(f"{name} has no text in {' with '.join(wanted)}: {found}")


@cache  # Once, though a corpus is read several times.
def mention(message: str, level: int = logging.INFO) -> None:
    logger.log(level, "%s", message)


def with_documents(units: Iterator[Unit]) -> Iterator[Unit]:
    """Either every unit has a document id or none has. Among ids, a unit without one stands alone."""
    sample = list(islice(units, SAMPLE))
    has_ids = any(unit.document for unit in sample)
    for unit in chain(sample, units):
        if has_ids != bool(unit.document):
            unit = unit._replace(document=f"line {unit.line}" if has_ids else None)
        yield unit


def unit_reader(
    read: Callable[[TextFile], Iterator[Unit]],
    endings: tuple[str, ...],
    languages_in: Callable[[Path, Sequence[str]], set[str]],
    is_memory: bool = False,
) -> Reader:
    def units(file: TextFile) -> Iterator[Unit]:
        return with_documents(read(file))

    def lines(file: TextFile) -> Iterator[Line]:
        return file.lines_of(units(file))

    return Reader(lines, (), endings, languages_in=languages_in, units=units, is_memory=is_memory)


def labels_among(fields: Mapping[str, Value], names: Sequence[str]) -> dict[str, Value]:
    """`fields` are by `field_name`."""
    return {name: fields[field_name(name)] for name in names if field_name(name) in fields}
