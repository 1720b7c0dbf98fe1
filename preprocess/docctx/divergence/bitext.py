"""The pairs that docctx-filter is given: one or two files, or the training text of a corpus folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from docctx.core.languages import language_code
from docctx.core.lines import plain_name, read_lines
from docctx.corpus.documents import PAST_END, read_rows
from docctx.corpus.folder import ParallelFiles, find_files
from docctx.corpus.published import split_in
from docctx.corpus.text_files import TextFile, input_file
from docctx.divergence.words import TextPair
from docctx.errors import InputError, OptionError

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Bitext:
    languages: tuple[str, str]
    sets: Sequence[ParallelFiles]
    """Each has the source side first."""
    folder: Path | None = None

    @classmethod
    def open(
        cls, source: str, target: str, inputs: Sequence[Location], docids: Location | None = None
    ) -> "Bitext":
        """`inputs` are a corpus folder, a file of both languages, or a file for each. `-` is standard input."""
        languages = language_code(source), language_code(target)
        if languages[0] == languages[1]:
            raise OptionError(f"-s and -t are both {source}; give the language of each side")
        if len(inputs) == 1 and Path(inputs[0]).is_dir():
            if docids:
                raise OptionError("a corpus folder has its own train.docids; leave out --docids")
            return cls(languages, _training_sets(Path(inputs[0]), languages), Path(inputs[0]))
        paths = [None if name == "-" else Path(name) for name in inputs]
        format = "tsv" if paths == [None] else None
        sides = [
            _with_its_columns(input_file(code, path, format, ()))
            for code, path in zip(languages, paths * 2, strict=False)
        ]
        if len(inputs) == 1 and sides and not sides[0].reader.units:
            (files, *_) = find_files(Path(inputs[0]), "", [languages], ())
            sides = sorted(
                map(_with_its_columns, files.sides), key=lambda side: languages.index(side.language)
            )
            docids = docids or files.docids
        if len(sides) != 2 or len(inputs) > 2 or paths == [None, None]:
            raise OptionError(
                f"{' '.join(map(str, inputs))}: give a corpus folder, or a source file and a target file"
            )
        if sides[0].reader.units and sides[0].path == sides[1].path:
            sides = [replace(side, together=languages) for side in sides]
        ids = Path(docids) if docids else None
        stem = _training_stem(sides[0].path) if sides[0].together and sides[0].path else "train"
        return cls(languages, [ParallelFiles("", "train", [languages], sides, ids, stem=stem)])

    @property
    def paths(self) -> list[Path | None]:
        """None is standard input."""
        ids = [files.docids for files in self.sets if files.docids]
        return [*(side.path for files in self.sets for side in files.sides), *ids]

    @property
    def copies(self) -> dict[str, Path]:
        """For files that were named one by one: the names under which they are a corpus folder."""
        (files,) = self.sets
        given = {"docids": files.docids}
        for side in files.sides:
            ending = next(iter(side.reader.endings), "")
            given[ending[1:] if side.together else side.language + ending] = side.path
        return _named(files.stem, given)

    @property
    def is_rereadable(self) -> bool:
        return all(path and (path.is_file() or not path.exists()) for path in self.paths)

    def count(self) -> int:
        """One quick pass, which finds bad input before any slow work."""
        return sum(1 for _ in self.pairs())

    def pairs(self) -> Iterator[TextPair]:
        """One for each line, blank ones too."""
        return (pair for files in self.sets for pair in pairs_of(files))


def _named(stem: str, by_ending: Mapping[str, Path | None]) -> dict[str, Path]:
    return {
        f"{stem}.{ending}{path.name.removeprefix(plain_name(path))}": path
        for ending, path in by_ending.items()
        if path
    }


def pairs_of(files: ParallelFiles) -> Iterator[TextPair]:
    for row in read_rows(files.sides, files.docids):
        source, target = row.lines
        if target is not PAST_END:  # A blank line past the end of the other file.
            yield source.text, target.text


def _training_stem(path: Path) -> str:
    """The file's own stem is kept, since it may give the order of a table's columns."""
    stem = Path(plain_name(path)).stem.lower()
    return stem if split_in(stem) in (None, "train") else f"train.{stem}"


def _training_sets(folder: Path, languages: tuple[str, str]) -> list[ParallelFiles]:
    sets = [files for files in find_files(folder, "", [languages], ()) if files.split == "train"]
    if not sets:
        raise InputError(f"{folder} has no train.{languages[0]} and train.{languages[1]}; name the two files")
    for files in sets:
        files.sides[:] = sorted(
            map(_with_its_columns, files.sides), key=lambda s: languages.index(s.language)
        )
    return sets


def _with_its_columns(side: TextFile) -> TextFile:
    """Only the words of a `word|factor` file are scored, so its factors need no names."""
    if side.format != "factored" or not side.is_file:
        return side
    from docctx.formats.notation import OPENNMT_SEPARATOR

    word = next((line.split()[-1] for line in read_lines(side.path) if line.strip()), "")
    count = word.count(OPENNMT_SEPARATOR) or word.count("|")
    return replace(side, columns=tuple(f"factor{number}" for number in range(1, count + 1)))
