"""The data-bin: encoded corpora that are memory-mapped, and the manifest that lists them."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from docctx.encoding.encoder import TextEncoder
from docctx.encoding.sequences import Ids, Sequences
from docctx.encoding.vocabulary import RESERVED_VALUES, Vocabulary
from docctx.errors import InputError, OptionError
from docctx.storage import read_json, write_json

KIND, VERSION = "docctx data-bin", 1
LENGTH_LIMIT = 512
"""Longer training pairs are left out, unless fairseq-train is told otherwise."""
LENGTH_TYPE = "<u4"


@dataclass(frozen=True)
class StoredSet:
    """One set of parallel files. Each language is stored once as a source and once as a target."""

    corpus: str
    split: str
    number: int
    lines: int
    pairs: list[str]
    sources: list[str]
    targets: list[str]
    back_translated: bool
    selected: list[str] = field(default_factory=list)
    """The pairs that have a keep file."""

    def path(self, folder: Path, role: str, language: str, column: str) -> Path:
        return folder / "data" / f"{self.split}{self.number}.{language}.{role}.{column}"


def id_type(vocabulary: Vocabulary) -> str:
    sizes = [len(values) + len(RESERVED_VALUES) for values in vocabulary.factor_values.values()]
    return "<u2" if max([len(vocabulary.source_symbols), *sizes]) <= 2**16 else "<u4"


def append(path: Path, array: Ids, dtype: str) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(array.astype(dtype).tobytes())


def write_manifest(folder: Path, sets: list[StoredSet]) -> None:
    write_json(folder / "manifest.json", KIND, VERSION, {"sets": [asdict(stored) for stored in sets]})


class DataBin:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        manifest = read_json(self.folder / "manifest.json", KIND, VERSION)
        self.sets = [StoredSet(**stored) for stored in manifest["sets"]]
        self.encoder = TextEncoder.load(self.folder)

    def pairs(self, split: str) -> list[str]:
        return list(
            dict.fromkeys(pair for stored in self.sets if stored.split == split for pair in stored.pairs)
        )

    def first_direction(self, split: str, source: str | None, target: str | None) -> tuple[str, str]:
        """The split's first direction that has the languages which were given."""
        for ours in (pair.split("-") for pair in self.pairs(split)):
            if all(
                not typed or typed.lower() == code for typed, code in zip((source, target), ours, strict=True)
            ):
                return ours[0], ours[1]
        return self.encoder.direction(source, target)

    def find(self, split: str, source: str, target: str) -> list[StoredSet]:
        """The sets of a direction. In dev and test sets, any stored source goes with any stored target."""
        found = [
            stored for stored in self.sets if stored.split == split and f"{source}-{target}" in stored.pairs
        ] or [
            stored
            for stored in self.sets
            if stored.split == split != "train" and source in stored.sources and target in stored.targets
        ]
        if not found:
            has = ", ".join(self.pairs(split)) or "none"
            raise OptionError(
                f"{self.folder} has no {split} data for {source}-{target} (it has {has}); "
                "add it with docctx-prepare --like"
            )
        return found

    def source(self, stored: StoredSet, language: str) -> Sequences:
        return self._sequences(stored, "source", language, 1 + len(self.encoder.vocabulary.factor_values))

    def target(self, stored: StoredSet, language: str) -> Sequences | None:
        return self._sequences(stored, "target", language, 1) if language in stored.targets else None

    def sentence_lengths(self, stored: StoredSet, language: str) -> Ids:
        """The length of each source without its context and the tags before it."""
        return self._map(stored.path(self.folder, "source", language, "own"), LENGTH_TYPE, stored.lines)

    def kept_lines(self, stored: StoredSet, source: str, target: str) -> Ids:
        """The lines that are examples of a direction: all of them, unless its corpus had a keep file."""
        lines = np.arange(stored.lines, dtype=np.uint32)
        if (pair := f"{source}-{target}") not in stored.selected:
            return lines
        return lines[self._map(stored.path(self.folder, "pair", pair, "keep"), "u1", stored.lines) > 0]

    def _sequences(self, stored: StoredSet, role: str, language: str, streams: int) -> Sequences:
        lengths = self._map(stored.path(self.folder, role, language, "lengths"), LENGTH_TYPE, stored.lines)
        count = streams * int(lengths.sum())
        ids = self._map(
            stored.path(self.folder, role, language, "ids"), id_type(self.encoder.vocabulary), count
        )
        return Sequences.from_lengths(ids.reshape(-1, streams), lengths)

    def _map(self, path: Path, dtype: str, count: int) -> Ids:
        if not count:
            return np.empty(0, dtype)
        if not path.is_file() or path.stat().st_size != count * np.dtype(dtype).itemsize:
            raise InputError(f"{path} is missing or incomplete; copy or prepare the data-bin again")
        return np.asarray(np.memmap(path, dtype, "r"))
