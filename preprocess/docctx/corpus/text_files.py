"""One language of a corpus, read line by line whatever its file format."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, repeat, zip_longest
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from docctx.core.limits import MAX_SENTENCE_CHARACTERS, too_long
from docctx.core.lines import DECOMPRESSORS, plain_name, read_lines
from docctx.corpus import READERS
from docctx.document import Sentence, Span, clean_line
from docctx.errors import InputError

logger = logging.getLogger(__name__)

NO_LABELS: Mapping[str, str] = {}
SURROGATE = re.compile("[\ud800-\udfff]")


class Line(NamedTuple):
    """One line of a corpus in one language. In markup it is a `<seg>`, and in CoNLL-U a sentence."""

    document_id: str | None
    """None if the format has no ids."""
    text: str
    annotated: Sentence | None = None
    """The text with the words and layers that the file gives, if it gives any."""


class Row(NamedTuple):
    """The same line of each file of a corpus."""

    new_document: str | None
    """The id of the document that begins here, or None if none does. It is empty where the corpus has no ids."""
    is_blank: bool
    """Whether the line is empty in every file."""
    lines: tuple[Line, ...]
    labels: Mapping[str, str] = NO_LABELS
    """By name, the values that this line has, such as its speaker."""


class Unit(NamedTuple):
    """A sentence and its translations, in a file that holds several languages."""

    line: int
    document: str | None
    texts: Sequence[str]
    """In the order of `TextFile.languages_read`."""
    labels: Mapping[str, str]


# Twice as quick as `Line(...)`, which runs Python code.
_make_line = partial(tuple.__new__, Line)


@dataclass(frozen=True)
class Reader:
    """A file format of corpora."""

    read: Callable[["TextFile"], Iterator[Line]]
    """Yields the lines, with text that has been through `clean_line`."""
    file_names: tuple[str, ...]
    """Patterns for its names in a corpus folder, in which `{split}` and `{language}` stand for those.

    Files that match the same group `stem` are translations of each other.
    """
    endings: tuple[str, ...] = ()
    """These select the format for a file that is named on the command line. The first is the usual one."""
    document_mark: str = ""
    """For a format with document ids, a pattern that shows that a file makes use of them."""
    ids_must_agree: bool = False
    """Whether translations in this format must have the same document ids."""
    line_numbers: Callable[[Path, str], Iterator[int]] | None = None
    """From a path and a language, where each `Line` begins in the file, if there are other lines in between."""
    languages_in: Callable[[Path, Sequence[str]], set[str]] | None = None
    """For a file whose name has no language: the languages in it, spelt as in the given codes."""
    units: Callable[["TextFile"], Iterator[Unit]] | None = None
    """For a format that holds several languages, a way to read them all in one pass."""
    is_guess: Callable[[Path, Sequence[str]], bool] | None = None
    """Whether only the order of the given codes says which languages a file has."""
    is_memory: bool = False
    """A translation memory gives only units that have all the languages read, and a document may come back."""


def reader_of(format: str) -> Reader:
    return resolve_name(READERS[format])


def formats_by_ending() -> dict[str, str]:
    return {ending: format for format in READERS for ending in reader_of(format).endings}


@dataclass(frozen=True)
class TextFile:
    """A file, or standard input, with the text of one language."""

    language: str
    path: Path | None
    """None is standard input."""
    format: str = "text"
    factor_files: Mapping[str, Path] = field(default_factory=dict)
    """By factor name, a file with one value for each space-separated word."""
    columns: tuple[str, ...] = ()
    """The factors of a `word|factor` file, in order."""
    labels: tuple[str, ...] = ()
    """The labels to read, where the file itself has a column or a field of that name."""
    label_files: Mapping[str, Path] = field(default_factory=dict)
    """By label, a file with one value for each line or document. It overrides a column."""
    together: tuple[str, ...] = ()
    """Of a file that holds several languages, all those that are read, with the source first."""

    @property
    def languages_read(self) -> tuple[str, ...]:
        return self.together or (self.language,)

    @property
    def name(self) -> str:
        return str(self.path or "standard input")

    @property
    def reader(self) -> Reader:
        return reader_of(self.format)

    @property
    def has_ids(self) -> bool:
        return bool(self.reader.document_mark or self.reader.units)

    @property
    def is_file(self) -> bool:
        """Whether it can be read twice, as a pipe cannot."""
        return self.path is not None and self.path.is_file()

    @property
    def unit(self) -> str:
        """What the file has one of for each sentence. Markup has other lines between its segments."""
        return "segment" if self.reader.line_numbers or self.reader.units else "line"

    def position(self, number: int) -> str:
        """Where the `Line` with this number is, for a message. Markup is read again to find that."""
        numbers: Iterable[int] = ()
        if self.reader.units and self.is_file:
            numbers = (unit.line for unit in self.reader.units(self))
        elif self.reader.line_numbers and self.path and self.is_file:
            numbers = self.reader.line_numbers(self.path, self.language)
        found = next(islice(numbers, number - 1, None), None)
        return f"line {found:,}" if found else f"{self.unit} {number:,}"

    def place(self, number: int) -> str:
        return f"{self.name}, {self.position(number)}"

    def mentions(self, pattern: str) -> bool:
        """Whether the file has this anywhere. A pipe cannot be read ahead, so there the answer is no."""
        return self.is_file and any(map(re.compile(pattern, re.IGNORECASE).search, read_lines(self.path)))

    def lines_of(self, units: Iterable[Unit]) -> Iterator[Line]:
        index = self.languages_read.index(self.language)
        return (_make_line((unit.document, unit.texts[index], None)) for unit in units)

    def read(self, units: Iterable[Unit] | None = None) -> Iterator[Line]:
        """`units` are this file's, where its other languages are being read too."""
        lines = self._within_limit(self.reader.read(self) if units is None else self.lines_of(units))
        for name, path in self.factor_files.items():
            lines = _with_factor(lines, name, path, self.name)
        return lines

    def _within_limit(self, lines: Iterable[Line]) -> Iterator[Line]:
        for number, line in enumerate(lines, 1):
            if len(line.text) > MAX_SENTENCE_CHARACTERS:
                raise too_long(self.place(number), line.text)
            yield line


@dataclass(frozen=True)
class GivenLines(TextFile):
    """Lines from a program or the command line, read as those of a file are."""

    path: None = None
    lines: Iterable[str] = ()
    label: str = "the text"

    @property
    def name(self) -> str:
        return self.label

    def read(self, units: Iterable[Unit] | None = None) -> Iterator[Line]:
        for number, line in enumerate(self._within_limit(self._given()), 1):
            if SURROGATE.search(line.text):
                raise InputError(f"{self.place(number)}: has bytes that are not UTF-8 text; convert them")
            yield line

    def _given(self) -> Iterator[Line]:
        return _plain_lines(self.lines)


def _plain_lines(texts: Iterable[str]) -> Iterator[Line]:
    return map(_make_line, zip(repeat(None), map(clean_line, texts), repeat(None)))


PLAIN_TEXT = Reader(
    lambda file: _plain_lines(read_lines(file.path, of_sentences=True)),
    (r"(?P<stem>{split})\.(?!xml$){language}",),
)


def _with_factor(lines: Iterator[Line], name: str, path: Path, text_name: str) -> Iterator[Line]:
    for number, (line, factors) in enumerate(zip_longest(lines, read_lines(path)), 1):
        document, text, sentence = line or (None, "", None)
        words, values = list(re.finditer(r"[^ \t]+", text)), re.findall(r"[^ \t]+", clean_line(factors or ""))
        if len(words) != len(values):
            raise InputError(
                f"{path}, line {number:,}: {len(values)} values for the {len(words)} words in {text_name}; "
                "give one for each space-separated word, and - for none"
            )
        if line:
            sentence = sentence or Sentence(text)
            sentence.layers[name] = [
                Span(*word.span(), value) for word, value in zip(words, values, strict=True) if value != "-"
            ]
            yield Line(document, text, sentence)


def input_file(
    language: str,
    path: Path | None,
    format: str | None,
    columns: tuple[str, ...],
    labels: tuple[str, ...] = (),
) -> TextFile:
    """A file named on the command line, with the files `PATH.FACTOR` and `STEM.LABEL` beside it."""
    if path is None:
        return TextFile(language, None, format or "text", columns=columns)
    plain = path.with_suffix("") if path.suffix in DECOMPRESSORS else path
    beside = {name: Path(f"{plain}.{name}") for name in columns}
    factor_files = {name: file for name, file in beside.items() if file.is_file()}
    format = format or formats_by_ending().get(plain.suffix.lower(), "text")
    beside = files_by_name(path.parent) if labels and path.is_file() else {}
    of_labels = label_files(_stem(path, language) or plain.stem, labels, beside)
    return TextFile(language, path, format, factor_files, columns, labels, of_labels)


def files_by_name(folder: Path) -> dict[str, Path]:
    """The files that are not hidden, by their names in lower case and without compression."""
    paths = (path for path in sorted(folder.iterdir(), reverse=True) if not path.is_dir())
    # Where both are there, the plain file is the one that was unpacked, and perhaps edited since.
    return dict(sorted({plain_name(p).lower(): p for p in paths if not p.name.startswith(".")}.items()))


def label_files(stem: str, names: Iterable[str], paths: Mapping[str, Path]) -> dict[str, Path]:
    """Among `paths`, which are by lower-case name, those like `train.speaker` or `train.speakers.tsv`."""
    return {
        name: paths[file]
        for name in names
        for ending in ("s.tsv", ".tsv", "s", "")  # The last that is there is kept.
        if (file := f"{stem}.{name}{ending}".lower()) in paths
    }


def _stem(path: Path, language: str) -> str | None:
    """`test` for `test.en`."""
    endings = "|".join(map(re.escape, [*formats_by_ending(), *DECOMPRESSORS]))
    named = re.fullmatch(rf"(.+)\.{language.replace('_', '[-_]')}(?:{endings})*", path.name, re.IGNORECASE)
    return named[1] if named else None


def docids_beside(file: TextFile) -> Path | None:
    """`test.docids` for `test.en`, so that a file of a corpus has the documents that docctx-prepare saw."""
    if file.path is None:
        return None
    stem = _stem(file.path, file.language)
    for ending in ("", *DECOMPRESSORS):
        if stem and (path := file.path.with_name(f"{stem}.docids{ending}")).is_file():
            logger.info("documents are those of %s", path)
            return path
    return None
