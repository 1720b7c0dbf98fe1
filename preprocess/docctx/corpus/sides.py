"""One language of a corpus, read into segments whatever its file format."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from docctx.corpus import markup
from docctx.corpus.lines import DECOMPRESSORS, read_lines
from docctx.document import Sentence, Span, clean_line
from docctx.errors import InputError

Segment = tuple[str | None, str, Sentence | None]
"""The document's id if the format has ids, the text, and the annotation if the format has any."""


@dataclass(frozen=True)
class Side:
    language: str
    path: Path | None
    """None is standard input."""
    format: str = "text"
    factor_files: Mapping[str, Path] = field(default_factory=dict)
    """By factor name, a file with one value for each space-separated word."""
    columns: tuple[str, ...] = ()
    """The factors of a `word|factor` file, in order."""

    @property
    def name(self) -> str:
        return str(self.path or "standard input")

    @property
    def has_ids(self) -> bool:
        return self.format in ("conllu", "sgml", "talks")

    def mentions(self, pattern: str) -> bool:
        """Whether the file has this anywhere. A pipe cannot be read ahead, so there the answer is no."""
        if self.path is None or not self.path.is_file():
            return False
        return any(map(re.compile(pattern, re.IGNORECASE).search, read_lines(self.path)))

    def segments(self) -> Iterator[Segment]:
        segments = READERS[self.format](self)
        for name, path in self.factor_files.items():
            segments = _with_factor(segments, name, path, self.name)
        return segments


def _text(side: Side) -> Iterator[Segment]:
    return ((None, clean_line(line), None) for line in read_lines(side.path))


def _sgml(side: Side) -> Iterator[Segment]:
    assert side.path
    return ((name, clean_line(text), None) for name, text in markup.read_segments(side.path, side.language))


def _talks(side: Side) -> Iterator[Segment]:
    assert side.path
    return ((name, clean_line(text), None) for name, text in markup.read_talks(side.path))


def _conllu(side: Side) -> Iterator[Segment]:
    from docctx.formats.conllu import read_conllu

    # An attribute that the file has anywhere is given everywhere, in a document without it too.
    given = [name for name in side.columns if side.mentions(rf"[\t|]{name}=")]
    for number, document in enumerate(read_conllu(side.path, side.language), 1):
        for sentence in document.sentences:
            sentence.layers = {name: [] for name in given} | sentence.layers
            yield document.id or str(number), sentence.text, sentence


def _factored(side: Side) -> Iterator[Segment]:
    # A file that has coreference tags has all that it is meant to have, so no resolver adds more.
    given = ("chains", "coref") if "coref" in side.columns or side.mentions("<b_crf>") else ()
    for number, line in enumerate(read_lines(side.path), 1):
        sentence = parse_factored(line, side.columns, f"{side.name}, line {number:,}")
        sentence.layers = {name: [] for name in given} | sentence.layers
        yield None, sentence.text, sentence


def parse_factored(line: str, columns: tuple[str, ...], place: str) -> Sentence:
    """A line as `docctx-annotate` prints it."""
    from docctx.formats.notation import parse_sentence

    try:
        sentence = parse_sentence(clean_line(line), columns)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    for name in columns:
        sentence.layers.setdefault(name, [])
    return sentence


def _with_factor(segments: Iterator[Segment], name: str, path: Path, text_name: str) -> Iterator[Segment]:
    for number, (segment, line) in enumerate(zip_longest(segments, read_lines(path)), 1):
        document, text, sentence = segment or (None, "", None)
        words, values = list(re.finditer(r"[^ \t]+", text)), re.findall(r"[^ \t]+", clean_line(line or ""))
        if len(words) != len(values):
            raise InputError(
                f"{path}, line {number:,}: {len(values)} values for the {len(words)} words in {text_name}; "
                "give one for each space-separated word, and - for none"
            )
        if segment:
            sentence = sentence or Sentence(text)
            sentence.layers[name] = [
                Span(*word.span(), value) for word, value in zip(words, values, strict=True) if value != "-"
            ]
            yield document, text, sentence


READERS = {"text": _text, "factored": _factored, "conllu": _conllu, "sgml": _sgml, "talks": _talks}
ENDINGS = {".factored": "factored", ".conllu": "conllu", ".sgm": "sgml", ".sgml": "sgml", ".xml": "sgml"}


def input_side(language: str, path: Path | None, format: str | None, columns: tuple[str, ...]) -> Side:
    """A file named on the command line, with the files `PATH.FACTOR` beside it."""
    if path is None:
        if format == "sgml":
            raise InputError("SGML and XML cannot be read from standard input; name the file")
        return Side(language, None, format or "text", columns=columns)
    plain = path.with_suffix("") if path.suffix in DECOMPRESSORS else path
    beside = {name: Path(f"{plain}.{name}") for name in columns}
    factor_files = {name: file for name, file in beside.items() if file.is_file()}
    return Side(language, path, format or ENDINGS.get(plain.suffix.lower(), "text"), factor_files, columns)
