"""The one place where users' bytes become lines of text."""

import gzip
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from docctx.core.limits import MAX_LINE_BYTES
from docctx.document import BYTE_ORDER_MARK
from docctx.errors import InputError

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}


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
        with (
            DECOMPRESSORS.get(path.suffix, open)(path, "rb")
            if path
            else open(sys.stdin.fileno(), "rb", closefd=False)
        ) as stream:
            yield stream
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: cannot be decompressed ({error}); fetch or compress it again") from None
    except OSError as error:
        if path is None:
            raise InputError(
                "standard input is closed or cannot be read; name a file, or pipe text in"
            ) from None
        raise InputError(f"{path}: {error.strerror}; check the path") from None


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
