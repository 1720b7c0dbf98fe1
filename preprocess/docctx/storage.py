"""Writing files and folders so that a reader finds them whole or not at all."""

import glob
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from docctx.errors import InputError, OptionError

INVENTORY = "files.txt"


def cache_folder() -> Path:
    """Where annotations and downloads are kept between runs."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "docctx"
    return Path(os.environ.get("DOCCTX_CACHE") or default)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a name beside `path` to make a file or folder under; it becomes `path` if nothing fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid4().hex[:8]}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        else:
            partial.unlink(missing_ok=True)


def write_json(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    stamped = {"format": kind, "version": version, **content}
    path.write_text(json.dumps(stamped, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The content that `write_json` stored, if it is of this kind and no newer than this version."""
    try:
        content = json.loads(path.read_bytes())
        found = content.pop("format"), content.pop("version")
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a {kind}: it has no {path.name}; check the path") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged or does not describe a {kind}; make it again") from None
    if found[0] != kind:
        raise InputError(f"{path.parent} is a {found[0]}, not a {kind}; check the path")
    if found[1] > version:
        raise InputError(
            f"{path} has format version {found[1]} but this release reads up to {version}; upgrade fairseq-docctx"
        )
    return content


@contextmanager
def output_folder(destination: Path) -> Iterator[Path]:
    """Yield an empty folder that replaces `destination` once it is complete.

    Only a folder that this function wrote is replaced, and only if nobody has added to it.
    """
    destination = destination.resolve()
    _refuse_foreign_files(destination)
    earlier = destination.with_name(f".replaced-{uuid4().hex[:8]}-{destination.name}")
    _remove_abandoned(destination)
    with atomic_path(destination) as partial, _held(partial):
        yield partial
        (partial / INVENTORY).write_text(
            "".join(f"{name}\n" for name in _files_in(partial)), encoding="utf-8"
        )
        _refuse_foreign_files(destination)
        if destination.exists():
            destination.rename(earlier)
    shutil.rmtree(earlier, ignore_errors=True)


@contextmanager
def _held(folder: Path) -> Iterator[bool]:
    """Try to lock a folder, and tell whether that worked. The lock ends with the process, however that ends."""
    import fcntl  # Here, since only writing needs it, and a translator may run where there is none.

    folder.mkdir(exist_ok=True)
    descriptor, locked = os.open(folder, os.O_RDONLY), False
    try:
        with suppress(OSError):  # Another run has it, or the file system has no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            locked = True
        yield locked
    finally:
        os.close(descriptor)


def _remove_abandoned(destination: Path) -> None:
    """What a killed run left."""
    for partial in destination.parent.glob(f".partial-????????-{glob.escape(destination.name)}"):
        with _held(partial) as abandoned:
            if abandoned:
                shutil.rmtree(partial, ignore_errors=True)


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _refuse_foreign_files(folder: Path) -> None:
    if folder.is_file():
        raise OptionError(f"{folder} is a file; give a new or empty folder as --destdir")
    inventory = folder / INVENTORY
    ours = {INVENTORY, *inventory.read_text(encoding="utf-8").splitlines()} if inventory.exists() else set()
    for path in folder.rglob("*"):
        if not path.is_dir() and (name := path.relative_to(folder).as_posix()) not in ours:
            raise OptionError(
                f"{folder} holds {name}, which docctx did not write; move it, or choose another --destdir"
            )
