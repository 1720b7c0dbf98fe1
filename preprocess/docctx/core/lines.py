"""The one place where users' bytes become lines of text."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from docctx.core.limits import MAX_LINE_BYTES
from docctx.document import BYTE_ORDER_MARK
from docctx.errors import InputError

DECOMPRESSORS = (".gz", ".xz", ".bz2", ".zst")
"""The endings of compressed files."""
CODEC_ERROR = re.compile("zlib|isal|lzma|zstd", re.IGNORECASE)


def plain_name(path: Path) -> str:
    """A file's name without the ending of its compression."""
    return path.stem if path.suffix in DECOMPRESSORS else path.name


def read_lines(path: Path | None, of_sentences: bool = False) -> Iterator[str]:
    """The lines of a file, plain or compressed, or of standard input, without their line ends.

    A file `of_sentences` is refused if only carriage returns separate its lines, since it would pass for one sentence.
    """
    with opened(path) as stream:
        yield from decode_lines(stream, str(path or "standard input"), of_sentences)


@contextmanager
def opened(path: Path | None) -> Iterator[BinaryIO]:
    """The bytes of a file, plain or compressed, or of standard input. A failure to read them names the place."""
    try:
        # A reader of its own: at exit, Python aborts if a thread is still waiting inside `sys.stdin`.
        with path.open("rb") if path else open(sys.stdin.fileno(), "rb", closefd=False) as stream:
            if path and path.suffix in DECOMPRESSORS:
                yield from _decompressed(stream, path)
            else:
                yield stream
    except OSError as error:
        if path is None:
            raise InputError(
                "standard input is closed or cannot be read; name a file, or pipe text in"
            ) from None
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def _decompressed(stream: BinaryIO, path: Path) -> Iterator[BinaryIO]:
    from xopen import xopen

    try:
        with xopen(stream, "rb", threads=0, format=path.suffix[1:]) as unpacked:
            yield unpacked
    except Exception as error:
        # Each codec has an exception of its own, and bzip2's is a bare OSError.
        if not isinstance(error, EOFError | OSError) and not CODEC_ERROR.search(repr(type(error))):
            raise
        raise InputError(f"{path}: cannot be decompressed ({error}); fetch or compress it again") from None


def decode_lines(stream: BinaryIO, name: str, of_sentences: bool = False) -> Iterator[str]:
    """Only a line feed ends a line, so U+2028 or a stray carriage return cannot shift a corpus."""
    for number, raw in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), 1):
        if len(raw) > MAX_LINE_BYTES:
            raise InputError(
                f"{name}, line {number:,}: no line feed within {MAX_LINE_BYTES:,} bytes; split the line"
            )
        try:
            # Files joined with `cat` have byte-order marks on later lines too.
            line = raw.decode().removeprefix(BYTE_ORDER_MARK).rstrip("\r\n")
        except UnicodeDecodeError as error:
            raise _not_utf8(name, number, raw[error.start]) from None
        if "\0" in line:  # UTF-16 without a byte-order mark decodes without complaint.
            raise _not_utf8(name, number, 0)
        if number == 1 and of_sentences and b"\n" not in raw and "\r" in line and raw.count(b"\r") > 1:
            raise InputError(
                f"{name} has bare carriage returns, and only a line feed ends a line; convert it"
            )
        yield line


def _not_utf8(name: str, number: int, byte: int) -> InputError:
    return InputError(
        f"{name}, line {number:,}: byte 0x{byte:02x} is not UTF-8 text; convert the file, with iconv for example"
    )
