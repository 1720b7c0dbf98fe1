"""What every format is given, and what it gives back."""

import codecs
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Protocol

from docctx.core.languages import base_language, script_of
from docctx.core.lines import decode_lines
from docctx.document import BYTE_ORDER_MARK
from docctx.errors import InputError
from docctx_runtime.files.paragraph import Paragraph

RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa"}
LINE_END = re.compile(r"\r\r?\n|\r|\n")
"""A file that was converted to CRLF twice has two carriage returns."""

Edit = tuple[int, int, Callable[[], str]]
"""A range of the source, and what gives its replacement once the paragraphs are translated."""


@dataclass(frozen=True)
class File:
    data: bytes
    name: str
    """The place in messages."""
    source: str
    target: str

    @property
    def target_tag(self) -> str:
        """The target language as BCP 47 spells it: `pt-BR` for `pt_br`."""
        from langcodes import standardize_tag

        try:
            return standardize_tag(self.target)
        except ValueError:  # A model's own code, such as `en_us_tok`.
            return base_language(self.target)

    @property
    def is_target_right_to_left(self) -> bool:
        return script_of(self.target) in RIGHT_TO_LEFT_SCRIPTS

    def is_source(self, code: str) -> bool:
        return base_language(code) == base_language(self.source)

    def error(self, cause_and_cure: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{f', line {line:,}' if line else ''}: {cause_and_cure}")

    def utf8_text(self) -> "Text":
        for _ in decode_lines(BytesIO(self.data), self.name):  # It names the line of a wrong byte.
            pass
        return Text(self.data.decode())

    def detected_text(self) -> "Text":
        """Decoded as a browser would: by its byte-order mark, its `<meta charset>` or its letters."""
        from turbohtml.detect import Detection, detect

        # A country's domain tells the detector which code pages are likely: `£` in one is `Ł` in another.
        match = detect(self.data, Detection(tld=likely_region(self.source).lower() or None))
        try:
            text = self.data.decode(match.codec or "utf-8")
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text or text.count("\ufffd") > self.data.count("\ufffd".encode()):
            raise self.error(f"is not valid {match.encoding} text; save it as UTF-8")
        return Text(BYTE_ORDER_MARK * match.bom + text.removeprefix(BYTE_ORDER_MARK))


class Text:
    """A file's text with line feeds alone. It is written as UTF-8, with the line ends and the mark that it had."""

    def __init__(self, decoded: str) -> None:
        self._mark = codecs.BOM_UTF8 * decoded.startswith(BYTE_ORDER_MARK)
        first = found[0] if (found := LINE_END.search(decoded)) else "\n"
        self._line_end = first[-2:]
        self.text = re.sub("\r\n?", "\n", decoded.removeprefix(BYTE_ORDER_MARK).replace(first, first[-2:]))

    def encoded(self, text: str) -> bytes:
        return self._mark + text.replace("\n", self._line_end).encode()


class Document(Protocol):
    """A file that has been read. A format is a class that makes one from a `File`."""

    @property
    def paragraphs(self) -> Sequence[Paragraph]:
        """In reading order."""

    def write(self) -> bytes:
        """The file, with whatever its paragraphs now hold."""


def likely_region(language: str) -> str:
    """`FR` for `fr`, and `BR` for `pt_br`. It is empty for a code that names no language."""
    from langcodes import Language, tag_is_valid

    region = Language.get(language).maximize().territory if tag_is_valid(language) else None
    return region if region and region.isalpha() else ""


def edited(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """A range of `text`, with edits that are in order and do not overlap."""
    parts = []
    for first, last, replacement in edits:
        parts += [text[start:first], replacement()]
        start = last
    return "".join(parts) + text[start:end]
