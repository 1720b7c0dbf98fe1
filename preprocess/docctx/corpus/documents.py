"""Reading the files of a corpus side by side, finding its documents, and gathering those into blocks."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, repeat, tee, zip_longest
from pathlib import Path

from docctx.core.limits import MAX_DOCUMENT_CHARACTERS, MAX_DOCUMENT_LINES
from docctx.core.passage import Block, Passage
from docctx.corpus.labels import with_fields, with_label
from docctx.corpus.text_files import NO_LABELS, Line, Row, TextFile
from docctx.document import Sentence
from docctx.errors import BackendError, InputError

BLOCK_LINES, BLOCK_CHARACTERS = 1000, 1_000_000
"""A block of documents, the unit of work and of caching, ends with the document that reaches either size."""
PAST_END = Line(None, "")
"""This very object stands where a file has ended and another still has blank lines."""


# Twice as quick as `Row(...)`, which runs Python code.
_make_row = partial(tuple.__new__, Row)


def read_rows(sides: Sequence[TextFile], docids: Path | TextFile | None = None) -> Iterator[Row]:
    """A document runs to a line that is blank on every side, a new id, or the end.

    The labels are those of the first side.
    """
    sides = _together(sides)
    rows = _side_by_side(sides, docids)
    if sides[0].labels and sides[0].is_file and (units := sides[0].reader.units):
        rows = with_fields(rows, (unit.labels for unit in units(sides[0])))
    for name, path in sides[0].label_files.items():
        rows = with_label(rows, name, path, sides[0].name)
    return rows


def _together(sides: Sequence[TextFile]) -> list[TextFile]:
    """A file that is given for several sides is read for all their languages at once."""
    return [
        replace(
            side, together=tuple(dict.fromkeys(other.language for other in sides if other.path == side.path))
        )
        if side.reader.units and not side.together
        else side
        for side in sides
    ]


def _streams(files: Sequence[TextFile]) -> list[Iterator[Line]]:
    """A file of several languages is parsed once."""
    keys = [(file.path, file.format, file.together) for file in files]
    shared = {
        key: list(tee(file.reader.units(file), keys.count(key)))
        for key, file in dict(zip(keys, files, strict=True)).items()
        if file.reader.units
    }
    return [
        file.read(shared[key].pop() if key in shared else None) for key, file in zip(keys, files, strict=True)
    ]


def _side_by_side(sides: Sequence[TextFile], docids: Path | TextFile | None) -> Iterator[Row]:
    files = list(sides)
    if docids:
        files.append(docids if isinstance(docids, TextFile) else TextFile("", docids))
    streams = _streams(files)
    # Ids come from the docids file, else from the first side whose format has them.
    naming = len(sides) if docids else next((n for n, side in enumerate(sides) if side.has_ids), 0)
    must_agree, may_return = [], files[naming].reader.is_memory
    if not docids and sides[naming].reader.ids_must_agree:
        must_agree = [n for n, side in enumerate(sides) if side.reader.ids_must_agree and n != naming]
    current, after_blank, first_odd_blank = None, True, 0
    with closing(_SeenIds()) as seen:
        for number, lines in enumerate(zip_longest(*streams), 1):
            if None in lines:
                if any(line and line.text for line in lines):
                    raise _unequal(files, streams, lines, number, current, first_odd_blank)
                if lines[0] is None:
                    continue
                lines = tuple(line or PAST_END for line in lines)
            if docids:
                name, lines = lines[-1].text, lines[:-1]
            else:
                name = lines[naming].document_id
            blanks = 0
            for line in lines:  # Quicker than a comprehension, and this runs for every line of a corpus.
                if not line.text:
                    blanks += 1
            if blanks == len(lines):
                after_blank = True
                yield Row(None, True, lines)
                continue
            if blanks and not first_odd_blank:
                first_odd_blank = number
            if docids and not name:
                raise InputError(
                    f"{files[-1].place(number)}: no document id; give one for every line of text"
                )
            for other in must_agree:
                if lines[other].document_id != name:
                    raise InputError(
                        f"{sides[naming].place(number)} is in document {name!r} but {sides[other].place(number)} "
                        f"is in {lines[other].document_id!r}; give both the same documents, in one order"
                    )
            if name != current and not may_return:
                seen.add(name, files[naming], number)
            yield _make_row(
                ((name or "") if after_blank or name != current else None, False, lines, NO_LABELS)
            )
            current, after_blank = name, False


def has_document_marks(sides: Sequence[TextFile], docids: Path | None, max_lines: int | None = None) -> bool:
    """Whether there are ids, or a blank line with text before and after it."""
    naming = next((side for side in sides if side.has_ids), None)
    if docids:
        return True
    if naming and naming.reader.units:
        has_ids = any(line.document_id for line in islice(naming.read(), 1))
        if has_ids or naming.reader.is_memory:
            return has_ids
    elif naming and naming.mentions(naming.reader.document_mark):
        return True
    if not naming and all(line.text for line in islice(sides[0].read(), max_lines)):
        return False  # Quicker than reading every side.
    openings = (row for row in islice(read_rows(sides, docids), max_lines) if row.new_document is not None)
    return len(list(islice(openings, 2))) == 2


def without_trailing_blanks(rows: Iterable[Row]) -> Iterator[Row]:
    blanks = 0
    for row in rows:
        if row.is_blank:
            blank, blanks = row, blanks + 1
            continue
        if blanks:
            yield from repeat(blank, blanks)
            blanks = 0
        yield row


def rows_within(rows: Iterator[Row], stretches: Sequence[range]) -> Iterator[Row]:
    """`stretches` are in order, and each begins a document."""
    position = 0
    for lines in stretches:
        yield from islice(rows, lines.start - position, lines.stop - position)
        position = lines.stop


def rows_blanked(rows: Iterator[Row], stretches: Sequence[range]) -> Iterator[Row]:
    """With blank rows for those in `stretches`, so that the others keep their numbers."""
    position = 0
    for lines in stretches:
        yield from islice(rows, lines.start - position)
        for row in islice(rows, len(lines)):
            yield Row(None, True, (Line(None, ""),) * len(row.lines))
        position = lines.stop
    for row in islice(rows, 1):  # The rest of a document that was cut is a document.
        yield row if row.is_blank else row._replace(new_document=row.new_document or "")
    yield from rows


class _SeenIds:
    """On disk, so that memory does not grow with the number of documents."""

    @cached_property
    def _ids(self) -> sqlite3.Connection:
        """Opened for the first id, since a server reads a text without any for each request."""
        ids = sqlite3.connect("", check_same_thread=False)
        ids.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, line INTEGER) WITHOUT ROWID")
        return ids

    def add(self, name: str | None, file: TextFile, line: int) -> None:
        try:
            self._ids.execute("INSERT INTO ids VALUES (?, ?)", (name, line))
        except sqlite3.IntegrityError:
            (first,) = self._ids.execute("SELECT line FROM ids WHERE id = ?", (name,)).fetchone()
            raise InputError(
                f'{file.place(line)}: document "{name}" began at {file.position(first)} and comes back after '
                "another; keep a document's lines together, or give each part its own id"
            ) from None
        except sqlite3.OperationalError as error:
            raise BackendError(
                f"{file.place(line)}: cannot keep the document ids in a temporary file ({error}); "
                "free some space, or set TMPDIR"
            ) from None

    def close(self) -> None:
        if "_ids" in vars(self):
            self._ids.close()


def _unequal(
    files: Sequence[TextFile],
    streams: Sequence[Iterator[Line]],
    row: Sequence[Line | None],
    number: int,
    document: str | None,
    first_odd_blank: int,
) -> InputError:
    short = row.index(None)
    long = next(index for index, line in enumerate(row) if line and line.text)
    place = f'the shorter ends in document "{document}"' if document else "every line needs its counterpart"
    if first_odd_blank:
        place = f"they may part at {files[short].position(first_odd_blank)}, which is blank on one side only"
    # A side that ended among blank lines has fewer than `number`, so a file is counted anew.
    texts = (line.text for line in files[short].read()) if files[short].is_file else repeat("", number - 1)
    counts, has_returns = 0, False
    for text in texts:
        counts, has_returns = counts + 1, has_returns or "\r" in text
    if has_returns:
        place = "it has bare carriage returns, and only a line feed ends a line"
    # A pipe or an iterator may never end.
    more = f"{number + sum(1 for _ in streams[long]):,}" if files[long].is_file else "more"
    return InputError(
        f"{files[short].name} has {counts:,} {files[short].unit}s but {files[long].name} has {more}; "
        f"{place}; align the files"
    )


def into_blocks(
    sides: Sequence[TextFile], rows: Iterable[Row], needs_documents: bool = True
) -> Iterator[Block]:
    """Whole documents, gathered until they fill a block. One past the limit is cut if nothing depends on it."""
    held: list[Row] = []
    opened = characters = before_document = before_block = 0
    for number, row in enumerate(rows):
        too_many = number - opened >= MAX_DOCUMENT_LINES
        too_long = too_many or characters - before_document > MAX_DOCUMENT_CHARACTERS
        if row.new_document is not None or (too_long and not needs_documents):
            opened, before_document = number, characters
            if len(held) >= BLOCK_LINES or characters - before_block >= BLOCK_CHARACTERS:
                yield _as_block(sides, held)
                held, before_block = [], characters
        elif too_long:
            limit = f"{MAX_DOCUMENT_LINES:,} lines" if too_many else f"{MAX_DOCUMENT_CHARACTERS:,} characters"
            raise InputError(
                f"{sides[0].place(opened + 1)}: a document of over {limit} begins; "
                "mark where its documents end, with blank lines or a docids file"
            )
        held.append(row)
        characters += len(row.lines[0].text)
    if held:
        yield _as_block(sides, held)


def _as_block(sides: Sequence[TextFile], rows: Sequence[Row]) -> Block:
    starts = [index for index, row in enumerate(rows) if row.new_document is not None or index == 0]
    ids = [rows[index].new_document or "" for index in starts]
    names = {name for row in rows for name in row.labels}
    labels = {name: [row.labels.get(name, "") for row in rows] for name in names}
    block = {}
    for side, column in zip(sides, zip(*(row.lines for row in rows), strict=True), strict=True):
        _, texts, given = zip(*column, strict=True)
        sentences = [sentence or Sentence("") for sentence in given] if any(given) else None
        block[side.language] = Passage(side.language, list(texts), starts, ids, sentences, labels)
    return block
