"""A file through a translator: from bytes to bytes, and from path to path."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from itertools import groupby, islice
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

from docctx.core.limits import MAX_DOCUMENT_CHARACTERS, MAX_SENTENCE_CHARACTERS
from docctx.core.lines import decode_lines, opened
from docctx_runtime.files.document import Document, File
from docctx_runtime.files.formats import FORMATS, TEXT, format_of, refusing_markup
from docctx_runtime.files.output import check_output, output_file
from docctx_runtime.stages.segment import Translation, Unit

if TYPE_CHECKING:
    from docctx_runtime.translator import Translator

MEGABYTE = 1_000_000


class UnitTranslator(Protocol):
    """What a file needs of a `Translator`."""

    source: str
    target: str

    def translate_units(self, units: Iterable[Unit]) -> Iterable[Translation]: ...


def translate_bytes(translator: UnitTranslator, data: bytes, format: str, name: str = "the file") -> bytes:
    """A translated file of the same format. Nothing is written to disk. `name` is the place in messages."""
    if format_of(None, format) == TEXT:
        return b"".join(f"{line}\n".encode() for line in _translated_lines(translator, data, name))
    document = read_document(translator, data, format, name)
    translations = iter(translator.translate_units(units_of(document, name)))
    written = with_translations(document, translations)
    next(translations, None)  # Lets the translator finish.
    return written


def with_translations(document: Document, translations: Iterator[Translation]) -> bytes:
    """The file, with the next translation for each of its units."""
    for paragraph in document.paragraphs:
        if paragraph.units:
            paragraph.take(list(islice(translations, len(paragraph.units))))
    return document.write()


def translate_file(
    translator: "Translator",
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    format: str | None = None,
) -> None:
    """The ending chooses the format, unless one is named. The output appears only when it is complete."""
    path, output = Path(path), Path(output)
    chosen = format_of(path, format)
    check_output(output, [path], chosen)
    with output_file(output) as stream:
        if chosen != TEXT:
            stream.write(translate_bytes(translator, read_bytes(path, chosen), chosen, str(path)))
            return
        rows = translator.read(path, format)
        for translation in translator.translate_rows(rows if format else refusing_markup(rows, str(path))):
            stream.write(f"{translation.text}\n".encode())


def read_document(translator: UnitTranslator, data: bytes, format: str, name: str) -> Document:
    file = File(data, name, translator.source, translator.target)
    if len(data) > (limit := FORMATS[format].megabytes) * MEGABYTE:
        raise file.error(f"has over {limit} MB, the most for {format}; split it")
    document: Document = resolve_name(f"{__package__}.{FORMATS[format].document}")(file)
    total = 0
    for paragraph in document.paragraphs:
        for unit in paragraph.units:
            total += len(unit.text)
            if len(unit.text) > MAX_SENTENCE_CHARACTERS:
                raise file.error(
                    f"a paragraph has over {MAX_SENTENCE_CHARACTERS:,} characters; split it", paragraph.line
                )
    if total > MAX_DOCUMENT_CHARACTERS:
        raise file.error(
            f"has {total:,} characters of text, but may have {MAX_DOCUMENT_CHARACTERS:,}; split it"
        )
    return document


def units_of(document: Document, name: str) -> list[Unit]:
    """Each with its place, for warnings."""
    return [
        replace(unit, place=f"{name}, line {each.line:,}" if each.line else f"{name}, at {unit.text[:30]!r}")
        for each in document.paragraphs
        for unit in each.units
    ]


def json_records(
    translator: "Translator", data: bytes, format: str, name: str, nbest: int
) -> Iterator[dict[str, Any]]:
    """For each unit that is translated, its line, its text, and the result that a line of text would have."""
    document = read_document(translator, data, format, name)
    lines = (paragraph.line for paragraph in document.paragraphs for _ in paragraph.units)
    units = units_of(document, name)
    translations = translator.translate_units(units, word_alignment=True, nbest=nbest)
    for line, unit, translation in zip(lines, units, translations, strict=True):
        if unit.translation is None:
            yield {"line": line, "source": unit.text, **translation.as_json()}


def _translated_lines(translator: UnitTranslator, data: bytes, name: str) -> Iterator[str]:
    numbered = enumerate(list(decode_lines(BytesIO(data), name, of_sentences=True)), 1)
    for has_text, lines in groupby(numbered, lambda line: bool(line[1].strip())):
        units = [Unit(text, place=f"{name}, line {number:,}") for number, text in lines]
        yield from (
            (each.text for each in translator.translate_units(units)) if has_text else [""] * len(units)
        )


def read_bytes(path: Path | None, format: str) -> bytes:
    """Of a file, plain or compressed, or of standard input, up to the first byte past the limit."""
    with opened(path) as stream:
        return stream.read(FORMATS[format].megabytes * MEGABYTE + 1)
