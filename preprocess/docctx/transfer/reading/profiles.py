"""[incr tsdb()] profiles, plain or gzipped."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from delphin import tsdb
from delphin.exceptions import PyDelphinException

from docctx.errors import InputError
from docctx.transfer.graphs.faults import NO_PARSE, UNREADABLE, Unusable


def read_profile(path: Path) -> dict[int, tuple[str, str | Unusable]]:
    """By i-id, the text and its MRS: the one that the treebank prefers, or else the first."""
    if not tsdb.is_database_directory(path):
        raise InputError(f"{path} is not an [incr tsdb()] profile: it has no relations file; check the path")
    try:
        return _parses(tsdb.Database(path, encoding="utf-8-sig"))
    except (PyDelphinException, LookupError, ValueError, TypeError, EOFError, OSError, zlib.error) as error:
        raise InputError(f"{path}: the profile is damaged ({error}); copy or export it again") from None


def _parses(profile: tsdb.Database) -> dict[int, tuple[str, str | Unusable]]:
    def rows(table: str, *columns: str) -> Iterator[Any]:
        is_stored = any((profile.path / name).exists() for name in (table, f"{table}.gz"))
        if table == "item" or (is_stored and table in profile.schema):
            yield from (row for row in _select(profile, table, columns) if row[0] is not None)

    item_of = dict(rows("parse", "parse-id", "i-id"))
    # Sorted, so that the treebank's latest version has the last word.
    active = {
        parse: count for parse, _, count in _in_order(rows("tree", "parse-id", "t-version", "t-active"))
    }
    choices = _in_order(rows("preference", "parse-id", "t-version", "result-id"))
    preferred = {parse: result for parse, _, result in choices}
    best: dict[int, tuple[tuple[bool, int], str | Unusable]] = {}
    for parse, result, mrs in rows("result", "parse-id", "result-id", "mrs"):
        item, rank = item_of.get(parse, -1), (result != preferred.get(parse), result or 0)
        if active.get(parse) != 0 and (item not in best or rank < best[item][0]):
            best[item] = rank, mrs or Unusable(UNREADABLE, "the result has no MRS")
    missing = Unusable(NO_PARSE, "it has no result that the treebank accepts")
    return {
        item: (text or "", best[item][1] if item in best else missing)
        for item, text in rows("item", "i-id", "i-input")
    }


def _select(profile: tsdb.Database, table: str, columns: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
    """`Database.select_from` fails on a blank line."""
    fields = {field.name: (position, field.datatype) for position, field in enumerate(profile.schema[table])}
    wanted = [fields[column] for column in columns]
    with tsdb.open(profile.path, table, encoding=profile.encoding) as lines:
        for line in lines:
            if line.strip():
                values = tsdb.split(line.rstrip("\r\n"))
                yield tuple(tsdb.cast(datatype, values[position]) for position, datatype in wanted)


def _in_order(rows: Iterator[Any]) -> list[Any]:
    """By version. Of several choices in one version, the first comes last."""
    return sorted(rows, key=lambda row: (row[1] or 0, -(row[2] or 0)))
