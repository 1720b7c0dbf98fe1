"""A compiled lexicon: one table a language, in a folder that needs nothing else."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from unicodedata import normalize

from docctx.errors import InputError
from docctx.storage import atomic_path, cache_folder

FORMAT = 1
INDEX = "lexicon.json"

Table = dict[str, dict[str, str]]
"""Part of speech (n, v, a, r), then lemma, then its synsets: best first, with spaces between."""


def lemma_key(lemma: str) -> str:
    """The spelling under which a lemma is stored and looked up."""
    if lemma.isascii() and lemma.isalnum():
        return lemma.lower()
    plain = lemma.lower().replace("_", " ").replace("’", "'").replace("ş", "ș").replace("ţ", "ț")
    return " ".join(normalize("NFC", plain).split())


def build_table(senses: Iterable[tuple[str, str, str]]) -> Table:
    """From (part of speech, lemma, synset), best sense first."""
    grouped: dict[str, dict[str, dict[str, None]]] = {pos: {} for pos in "nvar"}
    for pos, lemma, synset in senses:
        grouped[pos].setdefault(lemma, {})[synset] = None
    return {pos: {lemma: " ".join(ids) for lemma, ids in lemmas.items()} for pos, lemmas in grouped.items()}


class LexiconFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def is_filled(self) -> bool:
        return (self.path / INDEX).exists()

    def digests(self) -> dict[str, str]:
        """Of each language's table."""
        if not self.is_filled():
            return {}
        try:
            index = json.loads((self.path / INDEX).read_bytes())
            if index["format"] > FORMAT:
                raise InputError(f"{self.path}: written by a newer fairseq-docctx; upgrade this one")
            return dict(index["languages"])
        except (ValueError, KeyError, TypeError):
            raise _damaged(self.path / INDEX) from None

    def read(self, language: str) -> Table:
        if language not in self.digests():
            return build_table([])
        path = self.path / f"{language}.json.gz"
        try:
            return json.loads(gzip.decompress(path.read_bytes()))
        except (OSError, EOFError, ValueError, zlib.error):
            raise _damaged(path) from None

    def write(self, tables: Mapping[str, Table], copy_from: "LexiconFolder | None" = None) -> None:
        """Add or replace languages; `copy_from` gives the rest. The index goes last, and marks success."""
        digests = self.digests()
        if copy_from:
            for language, digest in copy_from.digests().items():
                name = f"{language}.json.gz"
                self._write_file(name, (copy_from.path / name).read_bytes())
                digests[language] = digest
        for language, table in tables.items():
            content = json.dumps(table, ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode()
            self._write_file(f"{language}.json.gz", gzip.compress(content, compresslevel=5, mtime=0))
            digests[language] = sha256(content).hexdigest()
        self._write_file(INDEX, json.dumps({"format": FORMAT, "languages": digests}, sort_keys=True).encode())

    def _write_file(self, name: str, content: bytes) -> None:
        with atomic_path(self.path / name) as partial:
            partial.write_bytes(content)


def compile_once(
    rules: str, sources: Iterable[Path], read: Callable[[], Mapping[str, Table]]
) -> LexiconFolder:
    """The tables that `read` makes of `sources`, from the cache if it has seen the same bytes and `rules`."""
    key = sha256(f"{FORMAT} {rules}".encode())
    for source in sources:
        key.update(source.name.encode(errors="replace") + sha256(source.read_bytes()).digest())
    compiled = LexiconFolder(cache_folder() / "lexicons" / key.hexdigest()[:32])
    if not compiled.is_filled():
        compiled.write(read())
    return compiled


def _damaged(path: Path) -> InputError:
    return InputError(f"{path}: missing or damaged; copy its folder again, or delete it and prepare again")
