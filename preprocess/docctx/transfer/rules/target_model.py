"""Counts over the target graphs. They do what JaEn leaves to hand-written rules and to the generator: supply
quantifiers, subjects and variable properties, and say which links are likely."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from math import log
from typing import NamedTuple

from docctx.transfer.graphs.graph import INSTANCE, Node, Properties

OBLIGATORY = 0.6
"""An argument is supplied if its predicate has it at least this often, and it is `filler` as often as `FILLED`."""
FILLED = 0.5
CUE_SMOOTHING = 5.0
CUE_WEIGHT = 0.7

Label = tuple[str, str, str]
"""The role and post of a link, and the type of the node at its end."""


class Valency(NamedTuple):
    labels: Counter[Label]
    roles: Counter[str]
    fillers: Counter[str]


@dataclass(frozen=True)
class TargetModel:
    """Empty, it changes nothing."""

    predicates: dict[str, int] = field(default_factory=dict)
    links: dict[tuple[str, str, str, str, str], int] = field(default_factory=dict)
    """By the start's predicate, the label and the end's predicate."""
    cues: dict[tuple[str, str, str], int] = field(default_factory=dict)
    """By a predicate, its role, and the quantifier of that argument."""
    filler: str = ""
    """What most often stands for an argument that the source leaves unsaid: a pronoun."""
    carried: dict[tuple[str, Properties], Properties] = field(default_factory=dict)
    """From the type and properties of a source variable to those of its translation."""
    supplied: dict[str, Properties] = field(default_factory=dict)
    """By predicate, the properties of a node that translates nothing."""

    @cached_property
    def valencies(self) -> dict[str, Valency]:
        valencies = {predicate: Valency(Counter(), Counter(), Counter()) for predicate in self.predicates}
        for (start, role, post, kind, end), count in self.links.items():
            if role != "MOD" and start in valencies:
                valencies[start].labels[role, post, kind] += count
                valencies[start].roles[role] += count
                if (end, post, kind) == (self.filler, "NEQ", INSTANCE):
                    valencies[start].fillers[role] += count
        return valencies

    def role_probabilities(self, predicate: str) -> dict[str, float]:
        roles = self.valencies[predicate].roles if predicate in self.valencies else {}
        return {role: min(count / (self.predicates[predicate] + 0.5), 0.999) for role, count in roles.items()}

    def fillable_roles(self, predicate: str) -> list[str]:
        return sorted(
            role
            for role, probability in self.role_probabilities(predicate).items()
            if probability >= OBLIGATORY
            and self.valencies[predicate].fillers[role] >= FILLED * self.valencies[predicate].roles[role]
        )

    def affinity(self, start: Node, role: str, post: str, end: Node) -> float:
        """The log of how much more often this link occurs than chance would have it, smoothed towards 0."""
        count = self.links.get((start.predicate, role, post, end.type, end.predicate), 0)
        expected = (
            self.predicates.get(start.predicate, 0) * self.predicates.get(end.predicate, 0) / self._size
        )
        return log((count + 0.5) / (expected + 0.5))

    def quantifier(self, noun: str, cues: list[tuple[str, str]]) -> str | None:
        """The likeliest, by naive Bayes over the noun and each predicate and role that takes it."""
        by_noun, by_cue, by_token, by_type = self._quantifiers
        seen = by_noun.get(noun) or Counter()
        scores = {name: seen.get(name, 0) + share for name, share in by_type.items()}
        for cue in cues:
            if counts := by_cue.get(cue):
                for name in scores:
                    scores[name] *= (counts.get(name, 0) / by_token[name] + CUE_SMOOTHING) ** CUE_WEIGHT
        return max(sorted(scores), key=scores.__getitem__, default=None)

    def properties(self, source: Node) -> Properties:
        return self.carried.get((source.type, source.properties), source.properties)

    @cached_property
    def _size(self) -> int:
        return sum(self.predicates.values()) or 1

    @cached_property
    def _quantifiers(
        self,
    ) -> tuple[
        dict[str, Counter[str]], dict[tuple[str, str], Counter[str]], dict[str, float], dict[str, float]
    ]:
        by_noun: dict[str, Counter[str]] = defaultdict(Counter)
        by_cue: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        tokens: Counter[str] = Counter()
        for (name, role, _, _, noun), count in self.links.items():
            if role == "RSTR":
                by_noun[noun][name] += count
                tokens[name] += count
        for (predicate, role, name), count in self.cues.items():
            by_cue[predicate, role][name] = count
        # A new noun is like other nouns, each counted once, and not like the pronouns that fill the text.
        types = Counter(name for names in by_noun.values() for name in names)
        by_token, by_type = (
            {name: count / of.total() for name, count in of.items()} for of in (tokens, types)
        )
        return by_noun, by_cue, by_token, by_type
