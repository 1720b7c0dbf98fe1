"""Reading the one-to-one rules of a LOGON `.mtr` file. Files that it includes are not followed."""

import re
import warnings
from collections import deque
from pathlib import Path

from delphin import tdl
from delphin.exceptions import PyDelphinException

from docctx.corpus.lines import read_lines
from docctx.errors import InputError
from docctx.transfer.graphs.graph import Graph, Node
from docctx.transfer.rules.records import predicate_name
from docctx.transfer.rules.rule import Rule


def read_word_rules(path: Path) -> tuple[list[Rule], int]:
    """The rules from one predicate to one, and how many others there are, which need LOGON's type hierarchy."""
    rules, others = [], 0
    try:
        with warnings.catch_warnings(action="ignore"):
            for event, definition, _ in tdl.iterparse(path, encoding="utf-8-sig"):
                if event == "TypeDefinition":
                    rule = _word_rule(definition.conjunction)
                    rules += [rule] if rule else []
                    others += not rule
    # PyDelphin's parser meets some faults with an assertion, or with whatever the next step raises.
    except (PyDelphinException, AssertionError, ValueError, TypeError, LookupError, AttributeError) as error:
        deque(read_lines(path), 0)  # If the encoding is at fault, this names the line.
        line = f", line {number:,}" if (number := getattr(error, "lineno", None)) else ""
        raise InputError(f"{path}{line}: not TDL; mend it, or leave the file out") from None
    return rules, others


def _word_rule(body: tdl.Conjunction) -> Rule | None:
    if any(part in body for part in ("CONTEXT", "FILTER")):
        return None
    sides = []
    for names in (("INPUT.RELS", "JA.RELS"), ("OUTPUT.RELS", "EN.RELS")):
        rels = next((body[name] for name in names if name in body), None)
        if (
            not isinstance(rels, tdl.ConsList)
            or len(rels.values()) != 1
            or "CARG" in (only := rels.values()[0])
        ):
            return None
        name = only.get("PRED") if isinstance(only, tdl.AVM | tdl.Conjunction) else None
        if not isinstance(name, tdl.String | tdl.TypeIdentifier) or name.startswith("~"):
            return None
        unescaped = re.sub(r"\\(.)", r"\1", str(name))
        sides.append(Graph((Node(predicate_name(re.sub(r"^[a-z]+:", "", unescaped))),)))
    return Rule(sides[0], sides[1], ((0, 0),), copies_constant=True)
