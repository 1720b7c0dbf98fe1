"""Rules as JSON Lines: a header, one rule a line with its sides in PENMAN, and last the target model."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from docctx.corpus.lines import read_lines
from docctx.errors import InputError
from docctx.transfer.graphs.faults import Unusable
from docctx.transfer.graphs.notation import write_penman
from docctx.transfer.rules import records
from docctx.transfer.rules.rule import Grammar
from docctx.transfer.rules.target_model import TargetModel

FORMAT, VERSION = "docctx-transfer rules", 1
MALFORMED = (Unusable, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def grammar_lines(grammar: Grammar) -> Iterator[str]:
    """The model is written even if it is empty, since it shows that the file is whole."""

    def line(record: records.Record) -> str:
        return json.dumps(record, ensure_ascii=False) + "\n"

    header = {"format": FORMAT, "version": VERSION, "method": grammar.method, "has_model": True}
    yield line({**header, "default_quantifiers": grammar.default_quantifiers})
    penman = cache(write_penman)
    yield from (line(records.rule_record(rule, penman)) for rule in grammar.rules)
    yield line({"model": records.model_record(grammar.model)})


def read_grammar(path: Path) -> Grammar:
    if path.suffix.lower() == ".mtr":
        raise InputError(f"{path}: .mtr rules are for LOGON and ACE; give the JSON Lines that extract wrote")
    lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if line.strip())
    header = _header(path, next(lines, (0, ""))[1])
    rules, model, side = [], None, cache(records.read_side)
    for number, line in lines:
        try:
            record = json.loads(line)
            if "model" in record:
                model = records.read_model(record["model"])
            else:
                rules.append(records.read_rule(record, side))
        except MALFORMED as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise InputError(
                f"{path}, line {number:,}: not a rule ({cause[:120]}); mend it, or extract again"
            ) from None
    if header.get("has_model") and not model:
        raise InputError(f"{path} has been cut short, for its last line is missing; extract again")
    return Grammar(
        str(header.get("method", "")), rules, header["default_quantifiers"], model or TargetModel()
    )


def _header(path: Path, line: str) -> records.Record:
    try:
        header = json.loads(line)
        if header["format"] != FORMAT:
            raise ValueError
        if header["version"] > VERSION:
            raise InputError(
                f"{path} has format version {header['version']} but this release reads up to {VERSION}; "
                "upgrade fairseq-docctx"
            )
        quantifiers = header.get("default_quantifiers", [])
        if not isinstance(quantifiers, list):
            raise ValueError
        return header | {"default_quantifiers": tuple(map(records.predicate_name, quantifiers))}
    except MALFORMED:
        raise InputError(f"{path} is not a rule file; give one that docctx-transfer extract wrote") from None
