"""Finding the parallel files in a corpus folder, or beside one file of a corpus."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from docctx.core.languages import base_language, pair_in_name
from docctx.core.lines import plain_name
from docctx.corpus import READERS
from docctx.corpus.keep import keep_file_names
from docctx.corpus.parallel_files import ParallelFiles
from docctx.corpus.published import NOT_CORPORA, Candidate, candidates
from docctx.corpus.text_files import TextFile, files_by_name, formats_by_ending, label_files, reader_of
from docctx.corpus.units import mention
from docctx.errors import InputError

logger = logging.getLogger(__name__)

Pair = tuple[str, str]
SPLITS = {"train": "train", "dev": "valid", "valid": "valid", "test": "test", "tst": "test"}
SPLIT = f"(?P<split>{'|'.join(SPLITS)})"
LANGUAGE = r"(?P<language>[a-z][a-z0-9_]*)"


def find_files(
    location: Path,
    name: str,
    pairs: Sequence[Pair],
    columns: tuple[str, ...],
    labels: tuple[str, ...] = (),
    unnamed: str = "train",
) -> list[ParallelFiles]:
    """The sets of files that serve any of `pairs`, in a folder, or with the stem of one file.

    `columns` names the factors in use. `unnamed` is the split of a set whose name gives none.
    """
    languages = {code for pair in pairs for code in pair}
    if location.is_dir():
        paths = offered = _by_plain_name(location, languages)
    else:
        paths = _by_plain_name(location.parent, languages) if location.parent.is_dir() else {}
        offered = _of_one_set(location, paths, pairs)
    search = _Search(name, pairs, columns, labels, paths)
    groups = _group_by_stem(offered, pairs, columns)
    for (split, stem), (sides, present) in groups.items():
        search.add(split, stem, sides, present, groups)
    search.add_published(offered, unnamed, is_named=not location.is_dir())
    for split, stem in groups:
        sides = groups[split, stem][0]
        if search.found and sides and not any(files.split == split for files in search.found):
            logger.warning(
                "%s is not used: it has no counterpart for --pairs", next(iter(sides.values())).path
            )
    if search.found:
        for fault in search.faults:
            mention(f"not read: {fault}", logging.WARNING)
        return search.found
    source, target = pairs[0]
    wanted = ", ".join(map("-".join, pairs))
    if search.faults:
        raise search.faults[0]
    if location.is_dir():
        raise InputError(
            f"{location} has no files for {wanted}; name them like train.{source} and train.{target}, or change --pairs"
        )
    raise InputError(
        f"{location} is no corpus for {wanted}; give a folder, a TMX, XLIFF, TSV, CSV or JSON Lines file, "
        f"or one of two files like NAME.{source} and NAME.{target}"
    )


def _of_one_set(location: Path, paths: Mapping[str, Path], pairs: Sequence[Pair]) -> dict[str, Path]:
    """The file itself, and those that differ from it in their language. fairseq's `train` for `train.en` will do."""
    name = next(
        (name for name, path in paths.items() if path.name == location.name), plain_name(location).lower()
    )
    format = formats_by_ending().get(Path(name).suffix)
    if location.is_file() and format and reader_of(format).units:
        return {name: location}
    if location.is_file():
        codes = "|".join(code for pair in pairs for code in pair)
        stem = re.sub(rf"(-src|-ref)?\.({codes}|[a-z]{{2,3}})(\.(txt|sgml?|xml|conllu|factored))?$", "", name)
    else:
        stem = name
    found = {
        other: path
        for other, path in paths.items()
        if other == name or re.fullmatch(rf"{re.escape(stem)}(-src|-ref)?\.\w+(\.\w+)?", other)
        if (format := formats_by_ending().get(Path(other).suffix)) is None or not reader_of(format).units
    }
    if not found and not location.exists():
        raise InputError(f"{location} is not a folder or a file; check the path")
    return found


@dataclass
class _Search:
    """The sets that have been found so far."""

    corpus: str
    pairs: Sequence[Pair]
    columns: tuple[str, ...]
    labels: tuple[str, ...]
    paths: Mapping[str, Path]
    found: list[ParallelFiles] = field(default_factory=list)
    faults: list[InputError] = field(default_factory=list)
    """Why files that might have been meant cannot be used."""

    def add(
        self,
        split: str,
        stem: str,
        sides: Mapping[str, TextFile],
        present: set[str],
        others: Collection[tuple[str, str]],
        pairs: Sequence[Pair] | None = None,
        part: str = "",
    ) -> None:
        """`present` is every language that the stem has, and `others` the splits and stems beside it."""
        served = [
            (source, target)
            for source, target in (self.pairs if pairs is None else pairs)
            if source in sides
            and (target in sides or (split == "test" and present == {source}))
            and not any(twin in others for twin in _named_for(split, stem, source, target))
        ]
        if not served:
            return
        keep_files = {
            pair: self.paths[file]
            for pair in served
            for file in reversed(keep_file_names(stem, *pair))
            if file in self.paths and split == "train"
        }
        docids = self.paths.get(f"{stem}.docids")
        of_labels = label_files(stem, self.labels, self.paths)
        ordered = [replace(sides[code], labels=self.labels, label_files=of_labels) for code in sorted(sides)]
        files = ParallelFiles(
            self.corpus, split, served, ordered, docids, stem=stem, keep_files=keep_files, part=part
        )
        self.found.append(files.serving(served))

    def add_published(self, offered: Mapping[str, Path], unnamed: str, is_named: bool) -> None:
        """`train.en` hides `train.en-de.en`, which hides `Europarl.en-de.en`: the one is often cut from the other."""
        has_own_names = bool(self.found)
        possible = [
            each for each in candidates(offered, self.pairs) if is_named or not NOT_CORPORA.match(each.stem)
        ]
        stems = {(each.split or unnamed, each.stem) for each in possible}
        for has_split in (True, False):
            taken = {(files.split, pair) for files in self.found for pair in files.pairs}
            for each in (each for each in possible if bool(each.split) == has_split):
                split = each.split or unnamed
                same = {pair for files in self.found if files.stem == each.stem for pair in files.pairs}
                pairs = [pair for pair in self.pairs if (split, pair) not in taken and pair not in same]
                if each.format == "text":
                    self._add_text(each, split, pairs, stems)
                elif pairs := [pair for pair in pairs if pair[0] != pair[1]]:
                    try:
                        may_guess = not has_own_names and (has_split or len(possible) == 1)
                        self._add_units(each, split, pairs, stems, may_guess)
                    except InputError as error:
                        if not has_own_names and (has_split or reader_of(each.format).is_memory):
                            raise
                        self.faults.append(error)

    def _add_text(
        self, each: Candidate, split: str, pairs: list[Pair], stems: Collection[tuple[str, str]]
    ) -> None:
        sides = {
            code: TextFile(
                code, path, "text", _factor_files(each.stem, code, self.columns, self.paths), self.columns
            )
            for code, path in each.paths.items()
        }
        # Beside other sets, a lone `output.de` is no corpus.
        if len(sides) == 1 and not each.split and any(len(files.sides) > 1 for files in self.found):
            return
        endings = (name.removeprefix(f"{each.stem}.") for name in self.paths)
        present = {
            *sides,
            *(code for code in endings if code.isalpha() and _names_language(code, set(sides))),
        }
        named = set(map(base_language, pair_in_name(each.stem, sides) or ()))
        pairs = [pair for pair in pairs if pair[1] in sides or not named or base_language(pair[1]) in named]
        self.add(split, each.stem, sides, present, stems, pairs)

    def _add_units(
        self,
        each: Candidate,
        split: str,
        pairs: list[Pair],
        stems: Collection[tuple[str, str]],
        may_guess: bool,
    ) -> None:
        path, reader = each.paths[""], reader_of(each.format)
        wanted = tuple(dict.fromkeys(code for pair in pairs for code in pair))
        has = reader.languages_in(path, wanted) if reader.languages_in else set()
        if not may_guess and reader.is_guess and reader.is_guess(path, wanted):
            has = set()  # Among other files, `notes.tsv` is no corpus just because it has two columns.
        pairs = [pair for pair in pairs if has.issuperset(pair)]
        if not pairs:
            fault = f"it has {', '.join(sorted(has))}" if has else "it names no language"
            self.faults.append(
                InputError(
                    f"{path} has no pairs in {' and '.join(wanted)}: {fault}; "
                    "ask for the languages that it has, or correct their names in it"
                )
            )
        # A memory's units need not have the same languages, so each two languages have their own lines.
        parts: dict[frozenset[str], list[Pair]] = defaultdict(list)
        for pair in pairs:
            parts[frozenset(pair if reader.is_memory else ())].append(pair)
        for served in parts.values():
            together = tuple(dict.fromkeys(code for pair in served for code in pair))
            sides = {
                code: TextFile(
                    code,
                    path,
                    each.format,
                    _factor_files(each.stem, code, self.columns, self.paths),
                    together=together,
                )
                for code in together
            }
            part = f".{'-'.join(together)}" if len(parts) > 1 else ""
            self.add(split, each.stem, sides, has, stems, served, part)


def _factor_files(
    stem: str, language: str, columns: Sequence[str], paths: Mapping[str, Path]
) -> dict[str, Path]:
    beside = {factor: f"{stem}.{language}.{factor.lower()}" for factor in columns}
    return {factor: paths[file] for factor, file in beside.items() if file in paths}


def list_folder(folder: Path, sets: Iterable[ParallelFiles]) -> tuple[list[str], list[str]]:
    """The names of the files that `sets` read, and of all else in the folder that is not hidden."""
    read = {path for files in sets for path in files.paths}
    others = [
        path
        for path in (folder.iterdir() if folder.is_dir() else ())
        if path not in read and not path.name.startswith(".")
    ]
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
            found = languages_in(path, sorted(languages))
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
            factor_files = _factor_files(match["stem"], language, columns, paths)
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
