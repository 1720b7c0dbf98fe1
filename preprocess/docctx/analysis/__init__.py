"""Words, lemmas and parts of speech."""

from collections.abc import Sequence
from importlib import import_module
from typing import Protocol

from docctx.document import Word
from docctx.options import AnnotationOptions


class Analyser(Protocol):
    """Constructed from `AnnotationOptions`, cheaply; models load on first use."""

    def supports(self, language: str) -> bool: ...

    def identity(self, language: str) -> str:
        """The cache key: it changes whenever the words for the same text could."""

    def analyse(self, language: str, lines: Sequence[str]) -> list[list[Word]]:
        """The words of each line, whatever the other lines are. Only white space is in no word."""


def load_analyser(options: AnnotationOptions) -> Analyser:
    backend = import_module(f"docctx.analysis.{options.analyser}")
    return getattr(backend, f"{options.analyser.capitalize()}Analyser")(options)
