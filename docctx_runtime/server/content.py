"""Texts, HTML and uploaded files through a translator. Those of one request share batches, but not context."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import Response

from docctx.document import BYTE_ORDER_MARK
from docctx.errors import InputError
from docctx_runtime.files.document import Document, File
from docctx_runtime.files.formats import FORMATS, TEXT
from docctx_runtime.files.translating import read_document, translate_bytes, units_of, with_translations
from docctx_runtime.server.bodies import Upload
from docctx_runtime.server.limits import MEGABYTE, UNPACKED_SIZES, Limits
from docctx_runtime.stages.segment import Translation, Unit
from docctx_runtime.translator import Translator

LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
"""A line without the white space around it, which stays as it is."""
ENDINGS = {".txt": TEXT} | {ending: name for name, format in FORMATS.items() for ending in format.endings}
BINARY = "application/octet-stream"

Line = TypeVar("Line", str, Unit)


def joined(documents: Sequence[Sequence[Line]]) -> list[Line | str]:
    """One stream, in which an empty line ends each document but the last."""
    lines: list[Line | str] = []
    for document in documents:
        lines.append("")
        lines += document
    return lines[1:]


def translate_documents(
    translator: Translator, documents: Sequence[Sequence[Line]], word_alignment: bool = False, nbest: int = 0
) -> list[list[Translation]]:
    results = iter(list(translator.results(joined(documents), word_alignment=word_alignment, nbest=nbest)))
    return [list(islice(results, bool(n), bool(n) + len(document))) for n, document in enumerate(documents)]


def translate_texts(translator: Translator, texts: Sequence[str], alternatives: int = 0) -> list[list[str]]:
    """For each text, its translation and then up to so many others. An empty line does not end a text's document."""
    count = alternatives + 1
    translated = translate_documents(
        translator, [LINE.findall(text) for text in texts], nbest=count if alternatives else 0
    )
    return [
        list(dict.fromkeys(_with_lines(text, _ranked(lines, rank)) for rank in range(count)))
        for text, lines in zip(texts, translated, strict=True)
    ]


def _ranked(lines: Sequence[Translation], rank: int) -> Iterator[str]:
    return ((line.nbest[rank] if rank < len(line.nbest) else line).text for line in lines)


def _with_lines(text: str, lines: Iterator[str]) -> str:
    return LINE.sub(lambda _: next(lines), text)


def read_html(translator: Translator, text: str) -> Document:
    """The byte-order mark overrules a `<meta charset>`, which is not true of text that was decoded already."""
    return read_document(
        translator, (BYTE_ORDER_MARK + text.removeprefix(BYTE_ORDER_MARK)).encode(), "html", "q"
    )


def translate_html(translator: Translator, texts: Sequence[str]) -> list[str]:
    documents = [read_html(translator, text) for text in texts]
    translated = translate_documents(translator, [units_of(each, "q") for each in documents])
    return [
        with_translations(document, iter(units)).decode().removeprefix(BYTE_ORDER_MARK)
        for document, units in zip(documents, translated, strict=True)
    ]


def text_of(document: Document) -> str:
    return " ".join(unit.text for paragraph in document.paragraphs for unit in paragraph.units)


def checked_upload(upload: Upload, named: str | None, limits: Limits) -> tuple[Upload, str]:
    """The file under a name without a folder, and its format."""
    name = re.sub(r"[\x00-\x1f\x7f]", "", re.split(r"[/\\]", upload.name)[-1])[-200:] or "the file"
    if not (format := named or ENDINGS.get(Path(name).suffix.lower())):
        raise InputError(f"{name}: this file format is not supported; send one of {' '.join(ENDINGS)}")
    if format == "docx" and _unpacked_size(upload.data) > (most := UNPACKED_SIZES * limits.max_bytes):
        raise HTTPException(413, f"{name} unpacks to over {most // MEGABYTE:,} MB; split it")
    return Upload(name, upload.data), format


def _unpacked_size(data: bytes) -> int:
    from docctx_runtime.files.docx import UNREADABLE

    with suppress(*UNREADABLE), zipfile.ZipFile(BytesIO(data)) as archive:  # The reader says what is wrong.
        return sum(entry.file_size for entry in archive.infolist())
    return 0


def upload_text(translator: Translator, upload: Upload, format: str) -> str:
    if format == TEXT:
        return File(upload.data, upload.name, translator.source, translator.target).utf8_text().text
    return text_of(read_document(translator, upload.data, format, upload.name))


def translate_upload(translator: Translator, upload: Upload, format: str) -> Upload:
    """`talk.srt` becomes `talk.fr.srt`."""
    if format == TEXT:
        text = File(upload.data, upload.name, translator.source, translator.target).utf8_text()
        data = text.encoded(translate_texts(translator, [text.text])[0][0])
    else:
        data = translate_bytes(translator, upload.data, format, upload.name)
    name = Path(upload.name)
    return Upload(f"{name.stem}.{translator.target}{name.suffix}", data)


def attachment(file: Upload) -> Response:
    """Never shown by a browser, which would run a translated page's scripts as this site's."""
    plain = re.sub(r"[^\w.-]", "_", file.name, flags=re.ASCII)
    headers = {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(file.name)}",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return Response(file.data, headers=headers, media_type=BINARY)
