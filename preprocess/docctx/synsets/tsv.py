"""A user's own lexicon: language, lemma, part of speech and synset id, best sense first."""

import re
from collections import defaultdict
from pathlib import Path

from docctx.corpus.lines import read_lines
from docctx.errors import InputError
from docctx.languages import base_language
from docctx.synsets.store import LexiconFolder, Table, build_table, compile_once, lemma_key
from docctx.synsets.wordnet import OMW_CODES
from docctx.synsets.words import CONTENT_POS

COLUMNS = "language, lemma, part of speech and synset id"
POS_SPELLINGS = (
    {pos: pos for pos in "nvar"} | {"s": "a"} | {tag.lower(): pos for tag, pos in CONTENT_POS.items()}
)
TWO_LETTER_CODES = {long: short for short, long in OMW_CODES.items()}


def compile_tsv(path: Path) -> LexiconFolder:
    if not path.is_file():
        raise InputError(f"{path}: no such file; --lexicon takes wordnet, babelnet or a tab-separated file")
    return compile_once("tsv 1", [path], lambda: _read_tsv(path))


def _read_tsv(path: Path) -> dict[str, Table]:
    senses: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            cells = _cells(line)
            if senses or not _is_header(cells):
                language, sense = _parse_row(cells)
                senses[language].append(sense)
        except ValueError as error:
            raise InputError(f"{path}, line {number:,}: {error}") from None
    if not senses:
        raise InputError(f"{path}: holds no senses; write one a line, as {COLUMNS}")
    return {language: build_table(rows) for language, rows in senses.items()}


def _cells(line: str) -> list[str]:
    if "\r" in line:
        raise ValueError("has a carriage return inside it; save the file with LF or CRLF line ends")
    cells = [cell.strip() for cell in line.strip().split("\t")]
    # Spreadsheets quote cells; a lone quotation mark is part of its lemma.
    quoted = (re.fullmatch(r'"(.*)"', cell) for cell in cells)
    return [
        found[1].replace('""', '"').strip() if found else cell
        for cell, found in zip(cells, quoted, strict=True)
    ]


def _is_header(cells: list[str]) -> bool:
    return cells[0].lower() in ("language", "lang") and len(cells) > 1


def _parse_row(cells: list[str]) -> tuple[str, tuple[str, str, str]]:
    if len(cells) < 4 or not all(cells[:4]):
        raise ValueError(f"needs four columns with tabs between them: {COLUMNS}")
    language, lemma, pos, synset = cells[:4]
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_]\w+)*", language):
        raise ValueError(f"{language[:40]!r} is not a language code; the columns are {COLUMNS}")
    if pos.lower() not in POS_SPELLINGS:
        raise ValueError(
            f"{pos[:40]!r} is no content word's part of speech; write n, v, a, r or its UPOS tag"
        )
    if len(synset.split()) > 1:
        raise ValueError(f"the synset id {synset[:40]!r} has a space in it; write one id a line")
    language = base_language(language.lower().replace("-", "_"))
    return TWO_LETTER_CODES.get(language, language), (POS_SPELLINGS[pos.lower()], lemma_key(lemma), synset)
