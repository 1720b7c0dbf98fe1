"""Puts each mention in a chain, given how likely each candidate antecedent is. No decision is revised."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from docctx.coref.builtin.history import REMEMBERED
from docctx.coref.builtin.mentions import Kind

SURE_OF_HEAD = {Kind.HE: 0.3, Kind.SHE: 0.3, Kind.IT: 0.5, Kind.THEY: 0.4}
"""A third-person pronoun joins a chain with a noun in it only at this probability; else it abstains."""
SURE_OF_LINK = 0.4
COMMITMENT = 0.4
"""The share of its doubt that a linked pronoun drops. Else doubt would mount along a long, sound chain."""
NEGLIGIBLE = 0.02

CHAIN_PROFILES = 6 * 3
CHAIN_SIZES = 6 * 2


@dataclass(slots=True, eq=False)
class Chain:
    id: int
    size: int = 0
    latest: int = 0
    pronoun: int = 0
    """1 to 4 for the kind of its last third-person pronoun; 5 if it has only others."""
    naming: int = 0
    """1 if it has a common noun, 2 if a name."""

    def add(self, number: int, kind: int) -> None:
        self.size += 1
        self.latest = number
        if kind <= Kind.THEY:
            self.pronoun = kind + 1
        elif kind < Kind.OTHER:
            self.pronoun = self.pronoun or 5
        elif kind > Kind.OTHER:
            self.naming = max(self.naming, 2 if kind == Kind.NAME else 1)


class Linked(NamedTuple):
    chain: Chain
    beliefs: dict[Chain, float] | None
    """For a third-person pronoun, the chains with nouns that it may be in. Later pronouns inherit the doubt."""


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

    def link(self, number: int, kind: Kind, antecedents: Iterable[tuple[int, float]]) -> int:
        """The id of the chain that mention `number` joins or starts."""
        likely = [(self._linked[earlier], probability) for earlier, probability in antecedents]
        support: dict[Chain, float] = {}
        for linked, probability in likely:
            support[linked.chain] = support.get(linked.chain, 0) + probability
        chain = beliefs = None
        if kind in SURE_OF_HEAD:
            beliefs = _beliefs(likely)
            chain = _best(beliefs, SURE_OF_HEAD[kind])
            if chain:
                beliefs = {other: belief * (1 - COMMITMENT) for other, belief in beliefs.items()}
                beliefs[chain] += COMMITMENT
            support = {other: mass for other, mass in support.items() if not other.naming}
        if support and not chain:
            chain = _best(support, SURE_OF_LINK)
        if chain is None:
            chain = Chain(self._chains)
            self._chains += 1
        chain.add(number, kind)
        self._linked[number] = Linked(chain, beliefs)
        self._linked.pop(number - REMEMBERED, None)
        return chain.id


def _beliefs(antecedents: Iterable[tuple[Linked, float]]) -> dict[Chain, float]:
    beliefs: dict[Chain, float] = {}
    for linked, probability in antecedents:
        for chain, belief in (linked.beliefs or {linked.chain: 1.0}).items():
            if chain.naming:
                beliefs[chain] = beliefs.get(chain, 0) + probability * belief
    return {chain: belief for chain, belief in beliefs.items() if belief > NEGLIGIBLE}


def _best(support: dict[Chain, float], threshold: float) -> Chain | None:
    best = max(support, key=support.__getitem__, default=None)
    return best if best and support[best] >= threshold else None
