"""Parsing and generation with the user's own ACE and compiled grammars, through PyDelphin."""

import logging
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryFile
from typing import Any, Self

from delphin import ace

from docctx.errors import BackendError
from docctx.transfer import ace_program

logger = logging.getLogger(__name__)

SECONDS_AN_ITEM = 60


class Ace:
    """One process, started again if an item kills it."""

    def __init__(self, grammar: Path, generates: bool = False) -> None:
        self.grammar, self.generates = grammar, generates
        self.executable = ace_program()
        if not self.executable:
            raise BackendError(
                "ACE was not found; get it from sweaglesw.org/linguistics/ace, and put it on PATH or in DOCCTX_ACE"
            )
        if not grammar.is_file():
            raise BackendError(f"{grammar} is not a file; give a grammar image that `ace -G` compiled")
        self._log = TemporaryFile()  # noqa: SIM115
        self._process: Any = None
        self._has_answered = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._log.close()

    def best(self, given: str) -> str | None:
        """The best MRS of a sentence, or the best sentence of an MRS."""
        if not given.strip():
            return None
        try:
            if not self._process:
                kind = ace.ACEGenerator if self.generates else ace.ACEParser
                arguments = ["-n", "1", "--timeout", str(SECONDS_AN_ITEM)]
                self._process = kind(
                    self.grammar, arguments, self.executable, tsdbinfo=False, stderr=self._log
                )
            # ACE answers once a line. Spaces keep the character offsets.
            response = self._process.interact(given.replace("\n", " ").replace("\r", " "))
            has_answered = response["NOTES"] if self.generates else response["surface"] is not None
        except (ace.ACEProcessError, CalledProcessError, OSError, ValueError):
            has_answered = False
        if not has_answered:
            self._give_up()
            return None
        self._has_answered = True
        return next((result["SENT" if self.generates else "mrs"] for result in response["results"]), None)

    def _give_up(self) -> None:
        """On the item; or on ACE, if this process has never answered."""
        self._stop()
        self._log.seek(0)
        said = (self._log.read().decode(errors="replace").strip().splitlines() or ["nothing"])[-1]
        if not self._has_answered:
            raise BackendError(f"ACE stopped, saying {said!r}; check that this ACE compiled {self.grammar}")
        logger.warning("ACE stopped on one item, saying %r, and is started again", said)
        self._has_answered = False

    def _stop(self) -> None:
        if self._process:
            with suppress(OSError, ValueError):
                self._process.close()
            self._process = None
