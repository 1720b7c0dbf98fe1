"""Documents with their references."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from docctx.core.batching import batches_by_cost
from docctx.core.languages import base_language
from docctx.core.limits import batch_cost
from docctx.corpus.documents import Row, read_rows
from docctx.corpus.folder import ParallelFiles
from docctx.corpus.text_files import Line, TextFile, input_file
from docctx.document import Sentence
from docctx.errors import InputError, OptionError

CHUNK = 250


@dataclass(frozen=True)
class AlignedText:
    """Files side by side, without the lines that are blank in all of them."""

    rows: list[Row]
    file_lines: Sequence[int] = field(default=(), repr=False)

    @classmethod
    def read(cls, sides: Sequence[TextFile], docids: Path | None = None) -> "AlignedText":
        rows, numbers = [], []
        for number, row in enumerate(read_rows(sides, docids), 1):
            if not row.is_blank:
                rows.append(row)
                numbers.append(number)
        if not rows:
            raise InputError(f"{sides[0].name} has no text; check the path")
        return cls(rows, numbers)

    @classmethod
    def of_corpus(cls, files: ParallelFiles, source: str, target: str, limit: int | None) -> "AlignedText":
        """As docctx-prepare reads it: in training text without any mark, each line is a document."""
        sides = [side for language in (source, target) for side in files.sides if side.language == language]
        whole = cls.read(sides, files.docids)
        rows = [row if files.has_documents else row._replace(new_document="") for row in whole.rows[:limit]]
        return cls(rows, whole.numbers[:limit])

    @property
    def numbers(self) -> Sequence[int]:
        """Each row's line in the files, from 1."""
        return self.file_lines or range(1, len(self.rows) + 1)

    @property
    def starts(self) -> list[int]:
        return [index for index, row in enumerate(self.rows) if row.new_document is not None]

    def lines(self, side: int) -> list[str]:
        return [row.lines[side].text for row in self.rows]

    def with_blank_lines(self, lines: Sequence[str]) -> list[str]:
        """One line for each row, laid out as the files are."""
        by_number = dict(zip(self.numbers, lines, strict=True))
        return [by_number.get(number, "") for number in range(1, self.numbers[-1] + 1)]

    def sources(self) -> list[Sentence]:
        """The first side, afresh, since annotating a sentence changes it."""
        segments = (row.lines[0] for row in self.rows)
        return [
            Sentence(text, given.words, dict(given.layers)) if given else Sentence(text)
            for _, text, given in segments
        ]

    def source_rows(self) -> Iterator[Row]:
        for row, sentence in zip(self.rows, self.sources(), strict=True):
            yield Row(row.new_document, not sentence.text, (Line(None, sentence.text, sentence),), row.labels)


def source_and_reference(
    direction: tuple[str, str], source: Path, reference: Path | None, columns: tuple[str, ...] = ()
) -> list[TextFile]:
    """Without a `reference`, the first file holds both languages."""
    sides = [
        input_file(direction[0], source, None, columns),
        input_file(direction[1], reference or source, None, ()),
    ]
    if not reference and not sides[0].reader.languages_in:
        raise OptionError(f"{source} holds one language; name the file of references after it")
    return sides


def chunks(*sides: Sequence[str]) -> Iterator[list[Sequence[str]]]:
    """A few lines of each text at a time, so that what is computed from them stays small."""
    for lines in batches_by_cost(
        zip(*sides, strict=True), CHUNK, lambda line: batch_cost(max(line, key=len))
    ):
        yield list(zip(*lines, strict=True))


def published_codes(folder: Path, pattern: str, source: str, target: str) -> tuple[str, str]:
    """The codes in a set's file names: `de` serves `de_ch`, unless a file matches `pattern` with the latter."""
    if any(folder.glob(pattern.format(source=source, target=target))):
        return source, target
    return base_language(source), base_language(target)
