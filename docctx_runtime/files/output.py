"""Where a translation may be written, and writing it there whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from docctx.core.storage import atomic_path
from docctx.errors import OptionError
from docctx_runtime.files.formats import format_by_ending


def check_output(output: Path, inputs: Iterable[Path], format: str | None) -> None:
    """Refuse a place that is an input, or whose name promises another format than `format`."""
    if output.is_dir():
        raise OptionError(f"{output} is a folder; name a file")
    for path in inputs:
        if output.exists() and path.exists() and output.samefile(path):
            raise OptionError(f"{output} is an input, and is never overwritten; name another place")
    if output.exists() and not output.stat().st_mode & 0o200:
        raise OptionError(f"{output} is read-only, so it is not replaced; move it, or name another place")
    if (promised := format_by_ending(output)) not in (None, format):
        raise OptionError(
            f"{output} is named like {promised}, but the output is {format or 'JSON'}; name it for its format"
        )


@contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """It appears when the block has ended well. It is compressed if its name says so."""
    from xopen import xopen

    with (
        atomic_path(path.resolve() if path.is_symlink() and path.parent != Path("/dev") else path) as partial,
        xopen(partial, "wb", threads=0) as stream,
    ):
        yield stream
