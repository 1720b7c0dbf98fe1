"""Labels of a line or a document, such as its speaker, from files beside the text."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from docctx.core.lines import plain_name, read_lines
from docctx.document import clean_line
from docctx.errors import InputError

if TYPE_CHECKING:
    from docctx.corpus.documents import Row

NO_VALUE = ("", "-")


def label_files(stem: str, names: Iterable[str], paths: Mapping[str, Path]) -> dict[str, Path]:
    """Among `paths`, which are by lower-case name, those like `train.speaker` or `train.speakers.tsv`."""
    return {
        name: paths[file]
        for name in names
        for ending in ("s.tsv", ".tsv", "s", "")  # The last that is there is kept.
        if (file := f"{stem}.{name}{ending}".lower()) in paths
    }


def with_label(rows: Iterator["Row"], name: str, path: Path, text_name: str) -> Iterator["Row"]:
    by_document = plain_name(path).lower().endswith(".tsv")
    for row, value in (_of_documents if by_document else _of_lines)(rows, path, text_name):
        yield row if row.is_blank or value in NO_VALUE else row._replace(labels={**row.labels, name: value})


def _of_lines(rows: Iterator["Row"], path: Path, text_name: str) -> Iterator[tuple["Row", str]]:
    values = map(clean_line, read_lines(path, of_sentences=True))
    given = lines = 0
    for lines, row in enumerate(rows, 1):
        value = next(values, None)
        given += value is not None
        if value is None and not row.is_blank:
            lines += sum(1 for _ in rows)
            break
        yield row, value or ""
    else:
        surplus = [number for number, value in enumerate(values, given + 1) if value]
        if not surplus:
            return
        given = surplus[-1]
    raise InputError(
        f"{path} has {given:,} lines but {text_name} has {lines:,}; give one value for each line, and - for none"
    )


def _of_documents(rows: Iterator["Row"], path: Path, text_name: str) -> Iterator[tuple["Row", str]]:
    values: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, of_sentences=True), 1):
        document, value, *more = (*map(clean_line, line.split("\t")), "")
        if any(more) or (document and "\t" not in line):
            raise InputError(
                f"{path}, line {number:,}: found {line[:40]!r}; write a document id, a tab and a value"
            )
        if document and values.setdefault(document, value) != value:
            raise InputError(f'{path}, line {number:,}: document "{document}" has a second value; keep one')
    value, any_known = "", not values
    for row in rows:
        if row.new_document is not None:
            value, any_known = values.get(row.new_document, ""), any_known or row.new_document in values
        yield row, value
    if not any_known:
        raise InputError(
            f"{path} names no document of {text_name}; give the text a docids file with the same ids"
        )
