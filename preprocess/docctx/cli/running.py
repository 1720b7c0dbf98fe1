"""What every command does around its work: logging, and failing in one line."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import wraps

from docctx.errors import DocctxError

Main = Callable[[Sequence[str] | None], None]


def command(main: Main) -> Callable[..., None]:
    @wraps(main)
    def run(argv: Sequence[str] | None = None) -> None:
        logging.basicConfig(format="%(message)s", stream=sys.stderr)
        for package in ("docctx", "docctx_runtime", "fairseq_docctx"):
            logging.getLogger(package).setLevel(logging.INFO)
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        # As an exception, so that a run which a scheduler ends removes its partial output.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        try:
            main(argv)
            sys.stdout.flush()
        except BrokenPipeError:
            # Otherwise the interpreter's last flush reports the same closed pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except KeyboardInterrupt:
            sys.exit(130)
        except (DocctxError, OSError) as error:
            sys.exit(f"error: {error}")

    return run
