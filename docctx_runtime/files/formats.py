"""Which format a file has."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from docctx.core.lines import plain_name
from docctx.errors import InputError, OptionError

if TYPE_CHECKING:
    from docctx.corpus.documents import Row

TEXT = "text"
"""One translation for each line. Such a file is streamed, and may hold many documents."""


class Format(NamedTuple):
    document: str
    """Where its class is."""
    endings: tuple[str, ...] = ()
    first_lines: str = ""
    """A pattern for one of the first lines of such a file, which no text to translate would have."""
    megabytes: int = 50
    """The most that such a file may have. It is held in memory, and takes many times its size."""


FORMATS = {
    "wrapped": Format("wrapped_text:WrappedText"),
    "vtt": Format("subtitles:WebVtt", (".vtt", ".webvtt"), r"WEBVTT\b", 10),
    "srt": Format("subtitles:SubRip", (".srt",), r"\d+:\d\d:\d\d[,.]\d+ *--> *\d", 10),
    "html": Format("html:HtmlPage", (".html", ".htm", ".xhtml"), r"(?i)<!doctype html|<html[ >]"),
    "markdown": Format("markdown:Markdown", (".md", ".markdown", ".mdown")),
    "xliff": Format(
        "xliff:Xliff", (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), r"(<\?xml.*)?<xliff\b"
    ),
    "docx": Format("docx:WordDocument", (".docx", ".docm", ".dotx"), megabytes=200),
}
NAMES = (TEXT, *FORMATS)
CONVERTIBLE = {
    "DOCX": ".doc .odt .rtf .pdf .pages .pptx .ppt .odp .xlsx .xls .ods",
    "SRT or WebVTT": ".ass .ssa .sub .sbv .ttml .dfxp .smi .scc",
    "HTML or Markdown": ".epub .mht .mhtml .tex .rst .adoc .mdx .ipynb .svg",
    "XLIFF": ".po .pot .json .yaml .yml .properties .resx .strings .arb .idml",
}
"""Endings of structured files that are not read, by what to convert them to."""


def ending_of(path: Path) -> str:
    return Path(plain_name(path)).suffix.lower()


def format_by_ending(path: Path) -> str | None:
    return next((name for name, format in FORMATS.items() if ending_of(path) in format.endings), None)


def format_of(path: Path | None, named: str | None = None) -> str:
    """The format that is named, else the one that the ending gives, else text."""
    if named and named not in NAMES:
        raise OptionError(f"{named!r} is not a format; give one of {', '.join(NAMES)}")
    if named or path is None:
        return named or TEXT
    for better, endings in CONVERTIBLE.items():
        if ending_of(path) in endings.split():
            raise InputError(
                f"{path}: {ending_of(path)} files cannot be translated; convert it to {better}, "
                "or give --format text if it is plain text"
            )
    return format_by_ending(path) or TEXT


def refusing_markup(rows: Iterable["Row"], name: str) -> Iterator["Row"]:
    """The rows of what was taken for text. A pipe has no ending, and a file may have the wrong one."""
    rows = iter(rows)
    for number, row in zip((1, 2, 3), rows, strict=False):
        for format_name, format in FORMATS.items():
            if format.first_lines and re.match(format.first_lines, row.lines[0].text):
                raise InputError(
                    f"{name}, line {number}: this looks like {format_name.upper()}; "
                    f"give --format {format_name}, or --format text to translate each line"
                )
        yield row
    yield from rows
