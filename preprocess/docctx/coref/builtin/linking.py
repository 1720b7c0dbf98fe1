"""Puts each mention in a chain, given how likely each candidate antecedent is. No decision is revised."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from docctx.coref.builtin.history import REMEMBERED
from docctx.coref.builtin.mentions import Function, Kind, Wording, agrees

# Tuned on held-out training documents.
SURE_OF_HEAD = {Kind.HE: 0.3, Kind.SHE: 0.3, Kind.IT: 0.45, Kind.THEY: 0.38}
"""A third-person pronoun joins a chain with a noun in it only at this probability; else it abstains."""
SURE_OF_LINK = 0.4
COMMITMENT = 0.6
"""The share of its doubt that a linked pronoun drops. Else doubt would mount along a long, sound chain."""
WRONG_GENDER = 0.2
"""Scales the odds that `he` or `she` joins a chain in which nothing agrees with it."""
NEGLIGIBLE = 0.02

CHAIN_PROFILES = 6 * 3
CHAIN_SIZES = 6 * 2


@cache
def fitting_pronouns(kind: Kind, agreement: int) -> int:
    return sum(agrees(pronoun, kind, agreement) << pronoun for pronoun in (Kind.HE, Kind.SHE))


@dataclass(slots=True, eq=False)
class Chain:
    id: int
    size: int = 0
    latest: int = 0
    pronoun: int = 0
    """1 to 4 for the kind of its last third-person pronoun; 5 if it has only others."""
    naming: int = 0
    """1 if it has a common noun, 2 if a name."""
    genders: int = 0
    """A bit each for `he` and `she`, if some mention agrees with it."""

    def add(self, number: int, mention: Wording) -> None:
        kind = mention.kind
        self.size += 1
        self.latest = number
        self.genders |= fitting_pronouns(kind, mention.agreement)
        if kind > Kind.OTHER:
            self.naming = max(self.naming, 2 if kind == Kind.NAME else 1)
        elif kind <= Kind.THEY:
            self.pronoun = kind + 1
        elif kind < Kind.OTHER:
            self.pronoun = self.pronoun or 5


class Linked(NamedTuple):
    chain: Chain
    beliefs: dict[Chain, float] | None
    """For a third-person pronoun, the chains with nouns that it may be in. Later pronouns inherit the doubt."""


Antecedents = Sequence[tuple[Linked, float]]


class Linker:
    def __init__(self) -> None:
        self._linked: dict[int, Linked] = {}
        self._chains = 0

    def profile(self, number: int) -> int:
        """What the network is told of a mention's chain; -1 if it has none yet."""
        if not (linked := self._linked.get(number)):
            return -1
        chain = linked.chain
        size = min(chain.size.bit_length(), 6) - 1
        return (chain.pronoun * 3 + chain.naming) * CHAIN_SIZES + 2 * size + (chain.latest == number)

    def link(self, number: int, mention: Wording, likely: Iterable[tuple[int, float]]) -> int:
        """The id of the chain that mention `number` joins or starts."""
        antecedents = [(self._linked[earlier], probability) for earlier, probability in likely]
        chain = beliefs = None
        if mention.kind in SURE_OF_HEAD:
            if mention.kind == Kind.IT and mention.function == Function.EXPLETIVE:
                antecedents = []
            chain, beliefs = _resolve_pronoun(mention.kind, antecedents)
        elif antecedents:
            chain = _best(_support(antecedents), SURE_OF_LINK)
        if chain is None:
            chain = Chain(self._chains)
            self._chains += 1
        chain.add(number, mention)
        self._linked[number] = Linked(chain, beliefs)
        self._linked.pop(number - REMEMBERED, None)
        return chain.id


def _resolve_pronoun(kind: Kind, antecedents: Antecedents) -> tuple[Chain | None, dict[Chain, float]]:
    if kind <= Kind.SHE:
        antecedents = _with_gender(kind, antecedents)
    beliefs = _beliefs(antecedents)
    if chain := _best(beliefs, SURE_OF_HEAD[kind]):
        beliefs = {other: belief * (1 - COMMITMENT) for other, belief in beliefs.items()}
        beliefs[chain] += COMMITMENT
        return chain, beliefs
    # A chain of pronouns alone has no head, so joining one risks no wrong tag.
    return _best(_support([pair for pair in antecedents if not pair[0].chain.naming]), SURE_OF_LINK), beliefs


def _with_gender(kind: Kind, antecedents: Antecedents) -> Antecedents:
    """The network sees single mentions, but a first name earlier in the chain may settle the gender."""
    scaled = [
        (
            linked,
            probability
            * (WRONG_GENDER if linked.chain.naming and not linked.chain.genders >> kind & 1 else 1),
        )
        for linked, probability in antecedents
    ]
    total = 1 - sum(before for _, before in antecedents) + sum(after for _, after in scaled)
    return [(linked, probability / total) for linked, probability in scaled]


def _support(antecedents: Antecedents) -> dict[Chain, float]:
    support: dict[Chain, float] = {}
    for linked, probability in antecedents:
        support[linked.chain] = support.get(linked.chain, 0) + probability
    return support


def _beliefs(antecedents: Antecedents) -> dict[Chain, float]:
    beliefs: dict[Chain, float] = {}
    for linked, probability in antecedents:
        for chain, belief in (linked.beliefs or {linked.chain: 1.0}).items():
            if chain.naming:
                beliefs[chain] = beliefs.get(chain, 0) + probability * belief
    return {chain: belief for chain, belief in beliefs.items() if belief > NEGLIGIBLE}


def _best(support: dict[Chain, float], threshold: float) -> Chain | None:
    best = max(support, key=support.__getitem__, default=None)
    return best if best and support[best] >= threshold else None
