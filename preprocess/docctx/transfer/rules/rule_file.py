"""Rules as JSON Lines: a header, one rule a line with its sides in PENMAN, and last the target model."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from docctx.corpus.lines import read_lines
from docctx.errors import InputError
from docctx.transfer.graphs.canonical import canonical_order
from docctx.transfer.graphs.faults import Unusable
from docctx.transfer.graphs.graph import Graph, Properties, is_headed
from docctx.transfer.graphs.notation import read_penman, variable_names, write_penman
from docctx.transfer.options import MAX_ORDER
from docctx.transfer.rules.rule import Grammar, Rule, Slot
from docctx.transfer.rules.target_model import TargetModel

FORMAT, VERSION = "docctx-transfer rules", 1


def grammar_lines(grammar: Grammar) -> Iterator[str]:
    def line(record: dict[str, Any]) -> str:
        return json.dumps(record, ensure_ascii=False) + "\n"

    model, penman = grammar.model, cache(write_penman)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": grammar.method,
        "has_model": bool(model.predicates),
    }
    yield line({**header, "default_quantifiers": grammar.default_quantifiers})
    for rule in grammar.rules:
        sides = {"source": penman(rule.source), "target": rule.target and penman(rule.target)}
        yield line(sides | _details(rule))
    if model.predicates:
        tables = {name: [[*key, value] for key, value in getattr(model, name).items()] for name in _TABLES}
        rest = {"predicates": model.predicates, "filler": model.filler, "supplied": model.supplied}
        yield line({"model": rest | tables})


_TABLES = ("links", "cues", "carried")


def _details(rule: Rule) -> dict[str, Any]:
    sources, targets = variable_names(rule.source), variable_names(rule.target) if rule.target else []
    scores = {name: getattr(rule, name) for name in ("forward", "backward", "symmetric", "phi2")}
    return {
        "anchors": {sources[source]: targets[target] for source, target in rule.anchors},
        "arguments": {_slot_name(one, sources): _slot_name(other, targets) for one, other in rule.arguments},
        **({"copies_constant": True} if rule.copies_constant else {}),
        "count": rule.occurrences,
        "source_count": rule.source_occurrences,
        **{name: score for name, score in scores.items() if score is not None},
    }


def _slot_name(slot: Slot, names: list[str]) -> str:
    return f"{names[slot[0]]}:{slot[1]}-{slot[2]}"


def read_grammar(path: Path) -> Grammar:
    if ".mtr" in path.suffixes:
        raise InputError(f"{path}: .mtr rules are for LOGON and ACE; give the JSON Lines that extract wrote")
    lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if line.strip())
    header = _header(path, next(lines, (0, ""))[1])
    rules, model, side = [], None, cache(_side)
    for number, line in lines:
        try:
            record = json.loads(normalize("NFC", line))
            if "model" in record:
                model = _model(record["model"])
            else:
                target = None if record["target"] is None else side(record["target"])
                rules.append(_rule(record, side(record["source"]), target))
        except (
            Unusable,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            ArithmeticError,
            RecursionError,
        ) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(
                f"{path}, line {number:,}: not a rule ({cause}); mend it, or extract again"
            ) from None
    if header.get("has_model") and not model:
        raise InputError(f"{path} has been cut short, for its last line is missing; extract again")
    defaults = tuple(map(str, header.get("default_quantifiers", ())))
    return Grammar(str(header.get("method", "")), rules, defaults, model or TargetModel())


def _header(path: Path, line: str) -> dict[str, Any]:
    try:
        header = json.loads(line)
        is_newer = header["version"] > VERSION
        if header["format"] != FORMAT or not isinstance(header.get("default_quantifiers", []), list):
            raise ValueError
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path} is not a rule file; give one that docctx-transfer extract wrote") from None
    if is_newer:
        raise InputError(
            f"{path} has format version {header['version']} but this release reads up to {VERSION}; "
            "upgrade fairseq-docctx"
        )
    return header


Side = tuple[Graph, dict[str, int]]
"""In canonical order, with the position of each variable."""


def _side(text: str) -> Side:
    graph, names = read_penman(text)
    if len(graph.nodes) > MAX_ORDER or not is_headed(graph):
        raise ValueError(f"a side has at most {MAX_ORDER} nodes, and its top is their head")
    order = canonical_order(graph)
    return graph.restricted(order), {names[node]: position for position, node in enumerate(order)}


def _rule(record: dict[str, Any], source: Side, target: Side | None) -> Rule:
    def slot(name: str, side: Side) -> Slot:
        variable, label = name.split(":")
        role, post = label.rsplit("-", 1)
        return side[1][variable], role, post

    count = int(record.get("count", 1))
    source_count = int(record.get("source_count", count))
    forward, backward = (float(record.get(name, 1)) for name in ("forward", "backward"))
    if not (1 <= count <= source_count < 2**53 and 0 < forward <= 1 and 0 < backward <= 1):
        raise ValueError("counts are 1 or more, and probabilities above 0 and at most 1")
    rule = Rule(
        source[0].bare(), None, (), (), False, count, source_count, forward, backward, record.get("phi2")
    )
    if target is None:
        if len(rule.source.nodes) > 1:
            raise ValueError("only one node can be dropped")
        return rule
    anchors = [(source[1][one], target[1][other]) for one, other in record.get("anchors", {}).items()]
    arguments = (
        (slot(one, source), slot(other, target)) for one, other in record.get("arguments", {}).items()
    )
    return rule._replace(
        target=target[0],
        anchors=tuple(sorted(anchors)) or ((0, 0),),
        arguments=tuple(sorted(arguments)),
        copies_constant=bool(record.get("copies_constant")),
    )


def _model(record: dict[str, Any]) -> TargetModel:
    def properties(pairs: list[list[str]]) -> Properties:
        return tuple((str(name), str(value)) for name, value in pairs)

    def count(value: Any) -> int:
        if not 1 <= value < 2**53:
            raise ValueError("counts are 1 or more")
        return int(value)

    return TargetModel(
        predicates={name: count(value) for name, value in record["predicates"].items()},
        links={
            (start, role, post, kind, end): count(n) for start, role, post, kind, end, n in record["links"]
        },
        cues={(name, role, quantifier): count(n) for name, role, quantifier, n in record["cues"]},
        filler=str(record["filler"]),
        carried={(kind, properties(given)): properties(made) for kind, given, made in record["carried"]},
        supplied={name: properties(bundle) for name, bundle in record["supplied"].items()},
    )
