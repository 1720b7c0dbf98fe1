"""What every command does around its work: logging, and failing in one line."""

import errno
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any

from docctx.errors import DocctxError

Main = Callable[[Sequence[str] | None], None]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
CLOSED_PIPE, INTERRUPTED = 141, 130
"""The statuses that a shell gives a program which SIGPIPE or SIGINT has ended."""


def command(main: Main) -> Callable[..., None]:
    @wraps(main)
    def run(argv: Sequence[str] | None = None) -> None:
        replace_closed_streams()
        logging.basicConfig(format="%(message)s", stream=sys.stderr)
        for package in ("docctx", "docctx_runtime", "fairseq_docctx"):
            logging.getLogger(package).setLevel(logging.INFO)
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        try:
            with _stopping_on_signals():
                main(argv)
                sys.stdout.flush()
        except SystemExit:
            settle_output()
            raise
        except (DocctxError, OSError, MemoryError, KeyboardInterrupt, ModuleNotFoundError) as error:
            settle_output()
            if (status := exit_status(error)) is None:
                raise
            sys.exit(status)

    return run


def exit_status(error: BaseException) -> int | str | None:
    """What to give `sys.exit`: a quiet status, or one line. None for a fault of ours, which needs its traceback."""
    match error:
        case BrokenPipeError():
            return CLOSED_PIPE
        case KeyboardInterrupt():
            return INTERRUPTED
        case MemoryError():
            return "error: out of memory; give the job more, or a smaller input"
        case OSError(strerror=str(cause)) if error.errno in NO_ROOM:
            return f"error: {error.filename or 'the output'}: {cause}; make room and run again"
        case OSError(errno=errno.EBADF, filename=None | "standard output"):
            return "error: standard output is closed; send it to a file, or to /dev/null"
        case OSError(strerror=str(cause)) if error.filename:
            return f"error: {error.filename}: {cause}; check the path"
        case DocctxError() | OSError():
            return f"error: {error}"
        case ModuleNotFoundError(name=str(module)):
            from docctx.core.installation import is_light, left_out

            return f"error: this {left_out(module.partition('.')[0])}" if is_light() else None
    return None


def replace_closed_streams() -> None:
    """Python makes a closed standard stream None, and the next file to be opened would take its descriptor.

    Input and output are opened the wrong way round, so that only a command which needs them fails. Logs are dropped.
    """
    for name, access, mode in (
        ("stdin", os.O_WRONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            os.set_inheritable(descriptor := os.open(os.devnull, access), True)
            setattr(sys, name, os.fdopen(descriptor, mode, 1, "utf-8", "backslashreplace"))


def print_lines(lines: Sequence[str]) -> None:
    print_bytes("\n".join(lines).encode() + b"\n")


def print_bytes(data: bytes) -> None:
    """Flushed, and named on failure, so that a file which is being written beside them is not blamed."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except OSError as error:
        error.filename = "standard output"
        raise


def settle_output() -> None:
    """Write what can be written. The interpreter's last flush would report a closed pipe or full disk again."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Ctrl-C, a scheduler and a lost terminal all raise an exception, so that partial output is removed."""
    received: list[int] = []

    def stop(number: int, frame: Any) -> None:
        received.append(number)
        raise SystemExit(128 + number)

    def report_unraisable(unraisable: Any) -> None:
        """Python drops an exception that is raised in a finaliser, so the signal has to come again."""
        if received and isinstance(unraisable.exc_value, SystemExit):
            from threading import Timer

            Timer(0.01, os.kill, (os.getpid(), received[0])).start()
        elif not received:
            usual_report(unraisable)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # `nohup` and a shell's `&` ask for some to be ignored.
    earlier = {n: signal.signal(n, stop) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
    usual_report, sys.unraisablehook = sys.unraisablehook, report_unraisable
    try:
        yield
    finally:
        sys.unraisablehook = usual_report
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
        # Libraries turn the exception into others: an ImportError, if it comes during an import.
        if received:
            raise SystemExit(128 + received[0])
