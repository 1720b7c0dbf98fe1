"""Documents with their references."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from docctx.corpus.documents import Row, read_rows
from docctx.corpus.folder import ParallelFiles
from docctx.corpus.sides import Side
from docctx.document import Sentence
from docctx.errors import InputError


@dataclass(frozen=True)
class AlignedText:
    """Files side by side, without the lines that are blank in all of them."""

    rows: list[Row]

    @classmethod
    def read(cls, sides: Sequence[Side], docids: Path | None = None) -> "AlignedText":
        rows = [row for row in read_rows(sides, docids) if not row.blank]
        if not rows:
            raise InputError(f"{sides[0].name} has no text; check the path")
        return cls(rows)

    @classmethod
    def of_corpus(cls, files: ParallelFiles, source: str, target: str, limit: int | None) -> "AlignedText":
        """As docctx-prepare reads it: without any mark, each line is a document."""
        sides = [side for language in (source, target) for side in files.sides if side.language == language]
        rows = cls.read(sides, files.docids).rows[:limit]
        return cls(rows if files.has_documents else [row._replace(opens="") for row in rows])

    @property
    def starts(self) -> list[int]:
        return [index for index, row in enumerate(self.rows) if row.opens is not None]

    def lines(self, side: int) -> list[str]:
        return [row.segments[side][1] for row in self.rows]

    def sources(self) -> list[Sentence]:
        """The first side, afresh, since annotating a sentence changes it."""
        segments = (row.segments[0] for row in self.rows)
        return [
            Sentence(text, given.words, dict(given.layers)) if given else Sentence(text)
            for _, text, given in segments
        ]

    def source_rows(self) -> Iterator[Row]:
        for row, sentence in zip(self.rows, self.sources(), strict=True):
            yield Row(row.opens, not sentence.text, ((None, sentence.text, sentence),))
