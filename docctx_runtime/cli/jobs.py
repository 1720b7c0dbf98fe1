"""One input of docctx-translate and the bytes of its output, made here or by tasks for a cluster."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from docctx.core.limits import MAX_DOCUMENT_CHARACTERS, MAX_DOCUMENT_LINES
from docctx.errors import InputError
from docctx_runtime.files.formats import TEXT, refusing_markup

if TYPE_CHECKING:
    from docctx.corpus.documents import Row
    from docctx_runtime.chunks import Lines
    from docctx_runtime.cluster import Task
    from docctx_runtime.stages.segment import Translation
    from docctx_runtime.translator import Translator


class Job(NamedTuple):
    """None is standard input or output."""

    path: Path | None
    format: str
    output: Path | None

    @property
    def name(self) -> str:
        return str(self.path or "standard input")


def translated(translator: "Translator", job: Job, args: Namespace) -> Iterator[bytes]:
    """The output, in parts that can be written at once."""
    if job.format != TEXT:
        yield from _file_task(job, args)(translator)
    elif (job.path or Path("/dev/stdin")).is_file():
        chunks = translator.chunks(_rows(translator, job, args), translator.buffer_size)
        yield from _translated_chunks(chunks, args.json, args.nbest, translator)
    else:
        at_keyboard = job.path is None and sys.stdin.isatty()
        for translations in translator.answer(
            _rows(translator, job, args), not at_keyboard, word_alignment=args.json, nbest=args.nbest
        ):
            yield _lines(translations, args.json)


def tasks(translator: "Translator", job: Job, args: Namespace, buffer_size: int) -> Iterator["Task"]:
    """Their outputs, joined, are what `translated` gives for a file."""
    if job.format != TEXT:
        yield _file_task(job, args)
        return
    for chunk in translator.chunks(_rows(translator, job, args), buffer_size):
        yield partial(_translated_chunks, [list(_bounded(chunk, job.name))], args.json, args.nbest)


def _bounded(chunk: Iterable["Lines"], name: str) -> Iterator["Lines"]:
    """A task is in memory whole, so its last document has the limits of one in a corpus."""
    start = characters = 0
    for buffer in chunk:
        for number, row in buffer:
            if not start or row.new_document is not None:
                start, characters = number, 0
            characters += len(row.lines[0].text)
            if number - start >= MAX_DOCUMENT_LINES or characters > MAX_DOCUMENT_CHARACTERS:
                raise InputError(
                    f"{name}, line {start:,}: --dask gives each document to one worker, and this one has over "
                    f"{MAX_DOCUMENT_LINES:,} lines or {MAX_DOCUMENT_CHARACTERS:,} characters; "
                    "mark the documents with blank lines or --docids"
                )
        yield buffer


def _rows(translator: "Translator", job: Job, args: Namespace) -> Iterator["Row"]:
    from docctx.corpus.documents import read_rows
    from docctx.corpus.text_files import docids_beside

    named = args.input_format or args.format
    side = translator.input_file(job.path, named)
    rows = read_rows([side], args.docids or docids_beside(side))
    return rows if named else refusing_markup(rows, job.name)


def _translated_chunks(
    chunks: Iterable[Iterable["Lines"]], as_json: bool, nbest: int, translator: "Translator"
) -> Iterator[bytes]:
    for translations in translator.translate_chunks(chunks, word_alignment=as_json, nbest=nbest):
        yield _lines(translations, as_json)


def _file_task(job: Job, args: Namespace) -> "Task":
    from docctx_runtime.files.translating import read_bytes

    return partial(_translated_file, read_bytes(job.path, job.format), job, args.json, args.nbest)


def _translated_file(
    data: bytes, job: Job, as_json: bool, nbest: int, translator: "Translator"
) -> Iterator[bytes]:
    from docctx_runtime.files.translating import json_records, translate_bytes

    if as_json:
        yield from map(_json_line, json_records(translator, data, job.format, job.name, nbest))
    else:
        yield translate_bytes(translator, data, job.format, job.name)


def _lines(translations: Iterable["Translation"], as_json: bool) -> bytes:
    return b"".join(
        _json_line(each.as_json()) if as_json else f"{each.text}\n".encode() for each in translations
    )


def _json_line(record: dict[str, Any]) -> bytes:
    return f"{json.dumps(record, ensure_ascii=False)}\n".encode()
