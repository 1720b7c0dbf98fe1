"""Comparing one-to-one rules with a list of predicate pairs, such as JaEn's."""

import re
from collections.abc import Iterable
from pathlib import Path

from docctx.corpus.lines import read_lines
from docctx.errors import InputError
from docctx.transfer.evaluation import percent
from docctx.transfer.rules.records import predicate_name
from docctx.transfer.rules.rule import Rule


def agreement(rules: Iterable[Rule], reference: dict[str, set[str]]) -> dict[str, float]:
    """How often the one-to-one rules translate a predicate as `reference` does, where they translate it at all."""
    translations: dict[str, list[str]] = {}
    for rule in sorted(rules, key=lambda rule: -rule.symmetric):
        if rule.target and rule.orders == (1, 1) and (name := rule.source.nodes[0].predicate) in reference:
            translations.setdefault(name, []).append(rule.target.nodes[0].predicate)
    compared = [(ours, reference[name]) for name, ours in translations.items()]
    same_lemma = sum(_lemma(ours[0]) in map(_lemma, theirs) for ours, theirs in compared)
    return {
        "predicates": len(reference),
        "with_rule": len(compared),
        "first": percent(sum(ours[0] in theirs for ours, theirs in compared), len(compared)),
        "first_lemma": percent(same_lemma, len(compared)),
        "any": percent(sum(not theirs.isdisjoint(ours) for ours, theirs in compared), len(compared)),
    }


def read_predicate_pairs(path: Path) -> dict[str, set[str]]:
    pairs: dict[str, set[str]] = {}
    for number, line in enumerate(read_lines(path), 1):
        if fields := re.findall(r"[^ \t]+", line.strip()):
            if len(fields) != 2:
                raise InputError(
                    f"{path}, line {number:,}: give a source predicate, a tab and a target predicate"
                )
            pairs.setdefault(predicate_name(fields[0]), set()).add(predicate_name(fields[1]))
    return pairs


def _lemma(name: str) -> str:
    return name.lstrip("_").partition("_")[0]
