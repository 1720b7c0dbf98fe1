"""What BabelNet has answered, kept between runs because a day's quota is small."""

import sqlite3
import zlib
from typing import NamedTuple

from docctx.errors import InputError
from docctx.storage import cache_folder


class Query(NamedTuple):
    language: str
    pos: str
    lemma: str


class AnswerCache:
    """Each answer is committed on its own, so a killed run loses none."""

    def __init__(self) -> None:
        path = cache_folder() / "babelnet-1.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(path, timeout=60, isolation_level=None)
            self._database.executescript(
                "CREATE TABLE IF NOT EXISTS words (language TEXT, pos TEXT, lemma TEXT, synsets TEXT,"
                " PRIMARY KEY (language, pos, lemma));"
                "CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply BLOB);"
            )
        except sqlite3.Error as error:
            raise InputError(f"{path}: {error}; move it away to start a new BabelNet cache") from None

    def close(self) -> None:
        self._database.close()

    def synsets(self, query: Query) -> str | None:
        """In BabelNet's order; empty if it has none, and None if it was never asked."""
        select = "SELECT synsets FROM words WHERE language = ? AND pos = ? AND lemma = ?"
        row = self._database.execute(select, query).fetchone()
        return row[0] if row else None

    def keep_synsets(self, query: Query, synsets: str) -> None:
        self._database.execute("INSERT OR REPLACE INTO words VALUES (?, ?, ?, ?)", (*query, synsets))

    def reply(self, request: str) -> bytes | None:
        row = self._database.execute("SELECT reply FROM replies WHERE request = ?", (request,)).fetchone()
        return zlib.decompress(row[0]) if row else None

    def keep_reply(self, request: str, reply: bytes) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO replies VALUES (?, ?)", (request, zlib.compress(reply))
        )
