"""[incr tsdb()] profiles, plain or gzipped."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from delphin import tsdb

from docctx.corpus.lines import read_lines
from docctx.errors import InputError
from docctx.transfer.graphs.faults import NO_PARSE, UNREADABLE, Unusable

TEXT_COLUMNS = ("i-input", "mrs")
CURE = "copy or export the profile again"


def read_profile(path: Path) -> dict[int, tuple[str, str | Unusable]]:
    """By i-id, the text and its MRS: the one that the treebank prefers, or else the first."""
    if not tsdb.is_database_directory(path):
        raise InputError(f"{path} is not an [incr tsdb()] profile: it has no relations file; check the path")
    best = _best_results(path)
    missing = Unusable(NO_PARSE, "it has no result that the treebank accepts")
    parses: dict[int, tuple[str, str | Unusable]] = {}
    for item, text in _rows(path, "item", "i-id", "i-input"):
        if item in parses:
            raise InputError(f"{path} has two items with the i-id {item}; give each its own")
        parses[item] = text or "", best.get(item, missing)
    return parses


def _best_results(path: Path) -> dict[int, str | Unusable]:
    item_of = dict(_rows(path, "parse", "parse-id", "i-id"))
    # Sorted, so that the treebank's latest version has the last word.
    trees = _in_order(_rows(path, "tree", "parse-id", "t-version", "t-active"))
    active = {parse: count for parse, _, count in trees}
    choices = _in_order(_rows(path, "preference", "parse-id", "t-version", "result-id"))
    preferred = {parse: result for parse, _, result in choices}
    ranks: dict[int, tuple[bool, int]] = {}
    best: dict[int, str | Unusable] = {}
    for parse, result, mrs in _rows(path, "result", "parse-id", "result-id", "mrs"):
        item, rank = item_of.get(parse, -1), (result != preferred.get(parse), result or 0)
        if active.get(parse) != 0 and (item not in ranks or rank < ranks[item]):
            ranks[item], best[item] = rank, mrs or Unusable(UNREADABLE, "the result has no MRS")
    return best


def _rows(path: Path, table: str, *columns: str) -> Iterator[Any]:
    """`tsdb.Database` fails on a blank line or a byte-order mark, and names no line when it does."""
    try:
        file = tsdb.get_path(path, table)
    except tsdb.TSDBError:
        if table == "item":
            raise InputError(f"{path} has no table of items; {CURE}") from None
        return
    declared = _columns(path, table)
    for number, line in enumerate(read_lines(file), 1):
        if not line.strip():
            continue
        if lacking := [column for column in columns if column not in declared]:
            raise InputError(f"{path / 'relations'} gives {table} no column {lacking[0]}; {CURE}")
        try:
            values = line.split(tsdb.FIELD_DELIMITER)
            if "\r" in line and len(values) > len(declared):  # Rows that only a carriage return ends.
                raise ValueError
            row = tuple(_value(column, values[declared.index(column)]) for column in columns)
        except (tsdb.TSDBError, ValueError, IndexError):
            raise InputError(
                f"{file}, line {number:,}: not a row with {', '.join(columns)}; {CURE}"
            ) from None
        if row[0] is not None:
            yield row


def _value(column: str, raw: str) -> str | int | None:
    if column in TEXT_COLUMNS:
        return tsdb.unescape(raw)
    return int(raw) if raw.strip() else None


def _columns(path: Path, table: str) -> list[str]:
    columns, current = [], ""
    for line in read_lines(path / "relations"):
        words = line.partition("#")[0].split()
        if len(words) == 1 and words[0].endswith(":"):
            current = words[0][:-1]
        elif words and current == table:
            columns.append(words[0])
    return columns


def _in_order(rows: Iterator[Any]) -> list[Any]:
    """By version. Of several choices in one version, the first comes last."""
    return sorted(rows, key=lambda row: (row[1] or 0, -(row[2] or 0)))
