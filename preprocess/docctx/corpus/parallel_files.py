"""One set of a corpus: the files that translate each other, and which of their lines it uses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from docctx.core.passage import Block
from docctx.corpus.documents import (
    Row,
    has_document_marks,
    into_blocks,
    read_rows,
    rows_blanked,
    rows_within,
    without_trailing_blanks,
)
from docctx.corpus.keep import read_keep_file
from docctx.corpus.text_files import TextFile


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
    part: str = ""
    """Tells apart the sets that one file of many languages gives."""
    held_out: tuple[range, ...] = ()
    """Lines, from 0, that are blank in a training set. A dev set with the same files has only these."""

    @property
    def name(self) -> str:
        return f"{self.corpus}/{self.stem}{self.part}"

    @property
    def sources(self) -> list[str]:
        return sorted({source for source, _ in self.pairs})

    @property
    def targets(self) -> list[str]:
        return sorted({target for _, target in self.pairs} & {side.language for side in self.sides})

    @cached_property
    def has_documents(self) -> bool:
        """Text without marks is one document, except training text, which may have been shuffled."""
        is_training_text = self.split == "train" or bool(self.held_out)
        return not is_training_text or has_document_marks(self.sides, self.docids, self.max_lines)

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

    def rows(self) -> Iterator[Row]:
        """The lines of this set, and its documents, as they are trained on."""
        rows: Iterator[Row] = islice(read_rows(self.sides, self.docids), self.max_lines)
        if self.held_out:
            rows = (rows_within if self.split == "valid" else rows_blanked)(rows, self.held_out)
        rows = without_trailing_blanks(rows)
        if self.line_by_line or not self.has_documents:
            rows = (row if row.is_blank and self.held_out else row._replace(new_document="") for row in rows)
        return rows

    def blocks(self) -> Iterator[Block]:
        return into_blocks(self.sides, self.rows(), self.needs_documents)

    def kept(self, keep_file: Path, lines: int) -> NDArray[np.bool_]:
        """A keep file's marks for the `lines` of this set."""
        last = self.held_out[-1].stop if self.held_out else 0
        if self.split == "valid":
            return read_keep_file(keep_file, last, last)[np.concatenate(self.held_out)][:lines]
        return read_keep_file(keep_file, max(lines, last), last if last > lines else self.max_lines)[:lines]
