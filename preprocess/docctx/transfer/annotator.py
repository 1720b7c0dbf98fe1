"""`--factors dmrs`: each word gets the predicate whose character span covers it."""

import atexit
import logging
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from docctx.annotator import Annotator, DocumentReader
from docctx.document import Sentence, Span
from docctx.errors import InputError, OptionError
from docctx.passage import digest
from docctx.transfer import ace_program, require_extra

logger = logging.getLogger(__name__)

VERSION = "2"


class DmrsAnnotator(Annotator):
    """`DOCCTX_DMRS_EN` names the English parses, or a grammar for ACE. Both are too large to travel with a model."""

    def identity(self, language: str) -> str:
        path = _source(language)
        files = [] if path is None else sorted(path.iterdir()) if path.is_dir() else [path]
        if path and path.suffix == ".dat" and (program := ace_program()):
            files.append(Path(program))
        stamps = (f"{file.resolve()} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files)
        return digest(VERSION, *stamps)

    def start(self, language: str) -> DocumentReader:
        def read(sentences: Sequence[Sentence]) -> list[list[Span]]:
            # A line that came with its factor needs no parse.
            wanted = [bool(sentence.text) and self.name not in sentence.layers for sentence in sentences]
            if not any(wanted):
                return [[] for _ in sentences]
            path = _source(language)
            if path is None:
                raise OptionError(
                    f"--factors dmrs needs parses of the {language} text; set {_variable(language)} to a "
                    "JSON Lines file, a profile or an ACE grammar (.dat)"
                )
            spans = _span_finder(path, self.identity(language))
            return [
                spans(s.text) if is_wanted else [] for s, is_wanted in zip(sentences, wanted, strict=True)
            ]

        return read


def _variable(language: str) -> str:
    return f"DOCCTX_DMRS_{language.upper()}"


def _source(language: str) -> Path | None:
    named = os.environ.get(_variable(language))
    if named and not Path(named).exists():
        raise InputError(f"{_variable(language)} names {named}, which does not exist; check the path")
    return Path(named) if named else None


@cache
def _span_finder(path: Path, identity: str) -> Callable[[str], list[Span]]:
    require_extra()
    from docctx.transfer.ace import Ace
    from docctx.transfer.predicate_spans import StoredParses, predicate_spans

    find: Callable[[str], list[Span] | None]
    if path.suffix == ".dat":
        parser = Ace(path)
        atexit.register(parser.__exit__)
        find = lambda text: predicate_spans(text, parser.best(text))  # noqa: E731
    else:
        find = StoredParses(path).spans
    lacking = 0

    def spans(text: str) -> list[Span]:
        nonlocal lacking
        found = find(text)
        lacking += not found
        if not found and str(lacking).strip("0") == "1":  # The first, the tenth, the hundredth...
            logger.warning(
                "%s gives no predicate spans for %s lines so far, such as %r", path, lacking, text[:60]
            )
        return found or []

    return spans
