"""Finding the parallel files in a corpus folder."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from docctx.core.languages import base_language
from docctx.core.passage import Block
from docctx.corpus import READERS
from docctx.corpus.documents import has_document_marks, into_blocks, read_rows, without_trailing_blanks
from docctx.corpus.keep import keep_file_names
from docctx.corpus.labels import label_files
from docctx.corpus.text_files import TextFile, files_by_name, reader_of
from docctx.errors import InputError

logger = logging.getLogger(__name__)

SPLITS = {"train": "train", "dev": "valid", "valid": "valid", "test": "test", "tst": "test"}
SPLIT = f"(?P<split>{'|'.join(SPLITS)})"
LANGUAGE = r"(?P<language>[a-z][a-z0-9_]*)"


@dataclass(frozen=True)
class ParallelFiles:
    """Files that translate each other line by line, and the directions they serve."""

    corpus: str
    split: str
    pairs: list[tuple[str, str]]
    sides: list[TextFile]
    """A test set may lack the target side."""
    docids: Path | None
    back_translated: bool = False
    needs_documents: bool = True
    stem: str = ""
    keep_files: Mapping[tuple[str, str], Path] = field(default_factory=dict)
    """For the directions that train on a selection of the pairs."""
    line_by_line: bool = False
    """Whether each line is annotated alone, whatever documents the files have."""
    max_lines: int | None = None
    """The lines after these are never read."""

    @property
    def name(self) -> str:
        return f"{self.corpus}/{self.stem}"

    @property
    def sources(self) -> list[str]:
        return sorted({source for source, _ in self.pairs})

    @property
    def targets(self) -> list[str]:
        return sorted({target for _, target in self.pairs} & {side.language for side in self.sides})

    @cached_property
    def has_documents(self) -> bool:
        """Text without marks is one document, except training text, which may have been shuffled."""
        return self.split != "train" or has_document_marks(self.sides, self.docids, self.max_lines)

    @property
    def paths(self) -> set[Path]:
        """Every file that is read."""
        of_sides = (
            path
            for side in self.sides
            for path in (side.path, *side.factor_files.values(), *side.label_files.values())
        )
        return {path for path in (*of_sides, self.docids, *self.keep_files.values()) if path}

    def place(self, language: str, factor: str, line: int) -> str:
        """Where the values of a factor on a line come from, for a message."""
        (side,) = (side for side in self.sides if side.language == language)
        path = side.factor_files.get(factor)
        return f"{path}, line {line:,}" if path else side.place(line)

    def serving(self, pairs: list[tuple[str, str]]) -> "ParallelFiles":
        """The same set with only the files that these directions need."""
        sources = {source for source, _ in pairs}
        sides = [
            side if side.language in sources else replace(side, factor_files={})
            for side in self.sides
            if any(side.language in pair for pair in pairs)
        ]
        keep_files = {pair: path for pair, path in self.keep_files.items() if pair in pairs}
        return replace(self, pairs=pairs, sides=sides, keep_files=keep_files)

    def blocks(self) -> Iterator[Block]:
        rows = without_trailing_blanks(islice(read_rows(self.sides, self.docids), self.max_lines))
        if self.line_by_line or not self.has_documents:
            rows = (row._replace(new_document="") for row in rows)
        return into_blocks(self.sides, rows, self.needs_documents)


def find_files(
    folder: Path,
    name: str,
    pairs: Sequence[tuple[str, str]],
    columns: tuple[str, ...],
    labels: tuple[str, ...] = (),
) -> list[ParallelFiles]:
    """The sets of files in `folder` that serve any of `pairs`. `columns` names the factors in use."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder; a corpus is a folder of files such as train.en, train.de"
        )
    paths = _by_plain_name(folder, {code for pair in pairs for code in pair})
    groups = _group_by_stem(paths, pairs, columns)
    found = []
    for (split, stem), (sides, present) in groups.items():
        served = [
            (source, target)
            for source, target in pairs
            if source in sides
            and (target in sides or (split == "test" and present == {source}))
            and not any(twin in groups for twin in _named_for(split, stem, source, target))
        ]
        if served:
            keep_files = {
                pair: paths[file]
                for pair in served
                for file in reversed(keep_file_names(stem, *pair))
                if file in paths and split == "train"
            }
            docids = paths.get(f"{stem}.docids")
            of_labels = label_files(stem, labels, paths)
            ordered = [replace(sides[code], labels=labels, label_files=of_labels) for code in sorted(sides)]
            files = ParallelFiles(name, split, served, ordered, docids, stem=stem, keep_files=keep_files)
            found.append(files.serving(served))
    for split, stem in groups:
        sides = groups[split, stem][0]
        if found and sides and not any(files.split == split for files in found):
            logger.warning(
                "%s is not used: it has no counterpart for --pairs", next(iter(sides.values())).path
            )
    if not found:
        source, target = pairs[0]
        raise InputError(
            f"{folder} has no files for {', '.join(map('-'.join, pairs))}; "
            f"name them like train.{source} and train.{target}, or change --pairs"
        )
    return found


def list_folder(folder: Path, sets: Iterable[ParallelFiles]) -> tuple[list[str], list[str]]:
    """The names of the files that `sets` read, and of all else in the folder that is not hidden."""
    read = {path for files in sets for path in files.paths}
    others = [path for path in folder.iterdir() if path not in read and not path.name.startswith(".")]
    return sorted(path.name for path in read), sorted(path.name + "/" * path.is_dir() for path in others)


def _by_plain_name(folder: Path, languages: set[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for name, path in files_by_name(folder).items():
        for code in languages:  # Only a code that was asked for: `pt-BR` is a language, but `en-de` is not.
            name = re.sub(rf"(?<=\.){code.replace('_', '-')}(?=\.|$)", code, name)
        paths.setdefault(name, path)
    return paths


def _group_by_stem(
    paths: dict[str, Path], pairs: Sequence[tuple[str, str]], columns: tuple[str, ...]
) -> dict[tuple[str, str], tuple[dict[str, TextFile], set[str]]]:
    """By split and stem: the sides that `pairs` have, and every language that has a file."""
    languages, sources = {code for pair in pairs for code in pair}, {source for source, _ in pairs}
    ranks: dict[tuple[str, str], int] = {}
    groups: dict[tuple[str, str], tuple[dict[str, TextFile], set[str]]] = defaultdict(lambda: ({}, set()))
    patterns = [
        (format, re.compile(pattern.format(split=SPLIT, language=LANGUAGE)))
        for format in READERS
        for pattern in reader_of(format).file_names
    ]
    for name, path in paths.items():
        matches = ((format, pattern.fullmatch(name)) for format, pattern in patterns)
        format, match = next(((format, match) for format, match in matches if match), ("", None))
        if not match or match["language"] == "docids":
            continue
        sides, present = groups[SPLITS[match["split"]], match["stem"]]
        found = {match["language"]}
        if not match["language"] and (languages_in := reader_of(format).languages_in):
            found = languages_in(path, languages)
        present |= {code for code in found if _names_language(code, languages)}
        for language in sorted(found & languages):
            # An annotated file replaces the plain one. WMT has each language as a source and as a reference.
            rank = (format != "text") + (("-src." if language in sources else "-ref.") in name)
            earlier = ranks.get((match["stem"], language), -1)
            if rank == earlier:
                raise InputError(
                    f"{sides[language].path} and {path} both hold the {language} text; remove one"
                )
            if rank < earlier:
                continue
            ranks[match["stem"], language] = rank
            beside = {factor: f"{match['stem']}.{language}.{factor.lower()}" for factor in columns}
            factor_files = {factor: paths[file] for factor, file in beside.items() if file in paths}
            sides[language] = TextFile(language, path, format, factor_files, columns)
    return groups


def _names_language(ending: str, asked: set[str]) -> bool:
    """Not `log`; nor `bak`, which is Bashkir only among other codes of three letters."""
    lengths = {2, *(len(code.partition("_")[0]) for code in asked)}
    return ending in asked or (len(base_language(ending)) == 2 and len(ending.partition("_")[0]) in lengths)


def _named_for(split: str, stem: str, source: str, target: str) -> Iterator[tuple[str, str]]:
    """What this set would be called in the other direction: campaigns publish much the same text for both."""
    for joint in ("-", ""):
        if source != target and f"{target}{joint}{source}" in stem:
            yield split, stem.replace(f"{target}{joint}{source}", f"{source}{joint}{target}")
