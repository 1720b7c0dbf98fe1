"""The data-bin: encoded corpora that are memory-mapped, and the manifest that lists them."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from docctx.annotation.pipeline import Pipeline
from docctx.annotator import Rendering
from docctx.core.arrays import Ids, Sequences
from docctx.core.storage import Inventory, copy_folder, output_folder, read_json, write_json
from docctx.core.storage.mapping import mapped
from docctx.encoding.preprocessor import DESCRIPTION, FOLDER, KEPT, Preprocessor, described_folder
from docctx.encoding.vocabulary import NO_VALUE, RESERVED_VALUES, Vocabulary
from docctx.errors import InputError, OptionError
from docctx.options import AnnotationOptions

logger = logging.getLogger(__name__)

KIND, VERSION = "docctx data-bin", 1
MANIFEST = "manifest.json"
LENGTH_LIMIT = 512
"""Longer training pairs are left out, unless fairseq-train is told otherwise."""
LENGTH_TYPE = "<u4"
NOTE = "about.txt"
NOTE_TEXT = (
    "The vocabularies and annotators of the checkpoints beside this folder. They cannot be used without it.\n"
)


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
    held_out: bool = False
    """Whether this dev set was taken from the training text."""

    def path(self, folder: Path, role: str, language: str, column: str) -> Path:
        return folder / "data" / f"{self.split}{self.number}.{language}.{role}.{column}"

    def is_sound(self) -> bool:
        """Its strings become file names, so they must be plain words."""
        pairs = [pair.partition("-")[::2] for pair in self.pairs]
        words = [self.split, *self.sources, *self.targets, *(code for pair in pairs for code in pair)]
        return (
            self.lines >= 0
            and all(re.fullmatch(r"\w+", word) for word in words)
            and all(source in self.sources for source, _ in pairs)
            and (self.split != "train" or all(target in self.targets for _, target in pairs))
            and set(self.selected) <= set(self.pairs)
        )


def is_marked(stored: StoredSet, options: AnnotationOptions) -> bool:
    """Whether it is stored which target subwords depend on context."""
    return (stored.split == "train" or stored.held_out) and bool(options.target_context or options.formality)


def goes_both_ways(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether a language is a source and a target. In a back-translated corpus, it can only be one of them."""
    return not {source for source, _ in pairs}.isdisjoint(target for _, target in pairs)


def id_type(vocabulary: Vocabulary) -> str:
    factors = [len(values) + len(RESERVED_VALUES) for values in vocabulary.factor_values.values()]
    return "<u2" if max(len(vocabulary.source_symbols), len(vocabulary.target), *factors) <= 2**16 else "<u4"


def write_manifest(folder: Path, sets: list[StoredSet]) -> None:
    write_json(folder / MANIFEST, KIND, VERSION, {"sets": [asdict(stored) for stored in sets]})


def write_empty_databin(folder: Path, vocabulary: Vocabulary) -> None:
    """A data-bin with a pretrained model's vocabulary, no annotation and no data."""
    sources = sorted({pair.partition("-")[0] for pair in vocabulary.prompts})
    Preprocessor(Pipeline(AnnotationOptions(), folder / FOLDER), vocabulary, sources).save(folder)
    write_manifest(folder, [])


class DataBin:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = described_folder(Path(folder))
        manifest = read_json(self.folder / MANIFEST, KIND, VERSION, {"sets": list[StoredSet]})
        self._inventory = Inventory(self.folder)
        self._inventory.check(MANIFEST)
        self.sets = [StoredSet(**stored) for stored in manifest["sets"]]
        if not all(stored.is_sound() for stored in self.sets):
            raise _damaged(self.folder / MANIFEST)
        self.preprocessor = Preprocessor.load(self.folder)
        if self.preprocessor.pipeline.options.context and not self.preprocessor.documents:
            self.preprocessor = replace(self.preprocessor, documents=self._directions_with_context())

    def copy_preprocessor(self, folder: Path) -> None:
        copy_folder(self.folder / FOLDER, folder / FOLDER)
        self.preprocessor.save(folder)

    def keep_preprocessor(self, save_dir: Path) -> None:
        """Checkpoints are of no use without their vocabulary, and a data-bin may be prepared again or deleted."""
        kept, fingerprint = save_dir / KEPT, self.preprocessor.fingerprint
        is_needed = (kept / DESCRIPTION).exists() and any(save_dir.glob("checkpoint*.pt"))
        if is_needed and Preprocessor.load(kept).fingerprint != fingerprint:
            raise OptionError(
                f"{save_dir} has checkpoints of another vocabulary or annotation than {self.folder}; "
                "give a new --save-dir"
            )
        if kept.exists() and any(kept.iterdir()) and not (kept / NOTE).exists():
            raise OptionError(
                f"{kept} is where training keeps the vocabulary; move it, or give a new --save-dir"
            )
        with output_folder(kept, NOTE) as folder:
            self.copy_preprocessor(folder)
            write_manifest(folder, [])
            (folder / NOTE).write_text(NOTE_TEXT, encoding="utf-8")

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
        return self.preprocessor.direction(source, target)

    def find(self, split: str, source: str, target: str) -> list[StoredSet]:
        """The sets of a direction. In dev and test sets, any stored source goes with any stored target."""
        found = [
            stored for stored in self.sets if stored.split == split and f"{source}-{target}" in stored.pairs
        ] or [
            stored
            for stored in self.sets
            if stored.split == split != "train"
            and source in stored.sources
            and target in stored.targets
            and self.preprocessor.reads_documents(source, target) in self._reads_documents(stored, source)
        ]
        if not found:
            has = ", ".join(self.pairs(split)) or "none"
            raise OptionError(
                f"{self.folder} has no {split} data for {source}-{target} (it has {has}); "
                "add it with docctx-prepare --like"
            )
        return found

    def check_back_translation(self, directions: Sequence[tuple[str, str]]) -> None:
        """Release 0.2.0 stored a back-translated corpus in every direction, without saying which side is human."""
        corpora: dict[str, list[tuple[str, str]]] = {}
        for stored in self.sets:
            if stored.back_translated:
                corpora.setdefault(stored.corpus, []).extend(
                    pair.partition("-")[::2] for pair in stored.pairs
                )
        for corpus, pairs in corpora.items():
            trained = [pair for pair in directions if pair in pairs]
            names = ", ".join(map("-".join, trained))
            if goes_both_ways(trained):
                raise OptionError(
                    f"{self.folder} has the back-translated corpus {corpus} as {names}, but only the direction into "
                    f"its human side may be trained; prepare a new data-bin with --like {self.folder} "
                    "--back-translated DIR:LANG, where LANG is machine output, or give that direction in --lang-pairs"
                )
            if trained and goes_both_ways(pairs):
                logger.warning(
                    f"{self.folder} does not say which side of the back-translated corpus {corpus} is machine "
                    f"output; it is trained as {names}, which is right only if the target side is human text"
                )

    def source(self, stored: StoredSet, language: str) -> Sequences:
        source = self._sequences(
            stored, "source", language, 1 + len(self.preprocessor.vocabulary.factor_values)
        )
        if (
            stored.split != "train"
            and self.preprocessor.pipeline.options.context
            and not any(self._reads_documents(stored, language))
        ):
            # Release 0.2.0 gave dev and test lines their context even where no training line had any.
            return source.keep(source.rows[:, -1] == NO_VALUE)
        return source

    def target(self, stored: StoredSet, language: str) -> Sequences | None:
        if language not in stored.targets:
            return None
        return self._sequences(stored, "target", language, 1)

    def sentence_lengths(self, stored: StoredSet, language: str) -> Ids:
        """The length of each source without its context and the tags before it."""
        return self._map(stored.path(self.folder, "source", language, "own"), LENGTH_TYPE, stored.lines)

    def marks(self, stored: StoredSet, source: str, target: str) -> Sequences | None:
        """A `Mark` for each subword of the targets."""
        if not is_marked(stored, self.preprocessor.pipeline.options):
            return None
        lengths = self._map(stored.path(self.folder, "target", target, "lengths"), LENGTH_TYPE, stored.lines)
        marks = self._map(
            stored.path(self.folder, "pair", f"{source}-{target}", "marks"), "u1", int(lengths.sum())
        )
        return Sequences.from_lengths(marks[:, None], lengths)

    def kept_lines(self, stored: StoredSet, source: str, target: str) -> Ids:
        """The lines that are examples of a direction: all of them, unless its corpus had a keep file."""
        lines = np.arange(stored.lines, dtype=np.uint32)
        if (pair := f"{source}-{target}") not in stored.selected:
            return lines
        return lines[self._map(stored.path(self.folder, "pair", pair, "keep"), "u1", stored.lines) > 0]

    def _reads_documents(self, stored: StoredSet, source: str) -> set[bool]:
        """For the set's directions from `source`, whether they were trained with documents."""
        pairs = (pair.partition("-")[::2] for pair in stored.pairs)
        return {self.preprocessor.reads_documents(*pair) for pair in pairs if pair[0] == source}

    def _directions_with_context(self) -> dict[str, bool]:
        """What release 0.2.0 did not record: for each direction, whether a training line has context."""
        tags = len(self.preprocessor.pipeline.rendered_as(Rendering.TAG))
        found: dict[str, bool] = {}
        for stored in self.sets:
            for pair in stored.pairs if stored.split == "train" else ():
                language = pair.partition("-")[0]
                path = stored.path(self.folder, "source", language, "lengths")
                found[pair] = found.get(pair) or bool(
                    (
                        self._map(path, LENGTH_TYPE, stored.lines)
                        > self.sentence_lengths(stored, language) + tags
                    ).any()
                )
        return found

    def _sequences(self, stored: StoredSet, role: str, language: str, streams: int) -> Sequences:
        lengths = self._map(stored.path(self.folder, role, language, "lengths"), LENGTH_TYPE, stored.lines)
        path = stored.path(self.folder, role, language, "ids")
        ids = self._map(path, id_type(self.preprocessor.vocabulary), streams * int(lengths.sum()))
        return Sequences.from_lengths(ids.reshape(-1, streams), lengths)

    def _map(self, path: Path, dtype: str, count: int) -> Ids:
        if not count:
            return np.empty(0, dtype)
        self._inventory.check(path.relative_to(self.folder).as_posix())
        if not path.is_file() or path.stat().st_size != count * np.dtype(dtype).itemsize:
            raise _damaged(path)
        return mapped(path).view(dtype)


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing or damaged; copy or prepare the data-bin again")
