"""Whether a translation's words are in an order that the corpus has, or in none.

Words that are neighbours in the source mostly stay near each other, in any language. How often is learnt from
the corpus, and weighed against what a random order would give, so no scrambled examples are needed.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from docctx.alignment import Floats
from docctx.alignment.grid import Grid, Pair
from docctx.divergence.fast.classifier import sigmoid
from docctx.divergence.fast.sentences import Sentences
from docctx.encoding.sequences import Ids

SURE = 0.5
NEAR = 2
KINDS, ROUNDS = 4, 20
SCRAMBLED = 0.01
"""The share of pairs that is taken to be. A share learnt from the corpus would count its free translations."""


class Jumps(NamedTuple):
    """From each linked source word to the next: how far its counterpart moves among the linked target words."""

    owners: Ids
    """[jumps]: the pair."""
    ratios: Floats
    """[jumps, KINDS]: how much likelier than in a random order it is as each kind of move."""
    pairs: int

    @classmethod
    def of(cls, words: Sequence[Pair], grid: Grid, links: Floats) -> "Jumps":
        sure = np.flatnonzero(links > SURE)
        rows, columns = grid.rows[sure], grid.columns[sure]
        # A repeated word is linked by its position, which would vouch for any order.
        single = _is_single(words, 0)[rows] & _is_single(words, 1)[columns]
        owners = Sentences(source for source, _ in words).owners[rows[single]]
        ranks = columns[single].argsort(kind="stable").argsort()
        within = owners[1:] == owners[:-1]
        own, counts = owners[1:][within], np.bincount(owners)
        moves, size = np.diff(ranks)[within], counts[own]
        places = np.arange(1, len(ranks))[within]
        near_moves = 2 * sum((size - distance).clip(0) for distance in range(1, NEAR + 1))
        near_places = np.minimum(3, counts.cumsum()[own] - places + 1)
        ratios = [
            (moves == 1) * size,  # One step ahead.
            (abs(moves) <= NEAR) * size * (size - 1) / near_moves,  # A short way, in either direction.
            (abs(ranks[places] - places) <= 1) * size / near_places,  # Back to where the source has it.
            np.ones(len(moves)),  # Anywhere.
        ]
        return cls(own, np.column_stack(ratios), len(words))


def fit_moves(batches: Sequence[Jumps]) -> Floats:
    """The share of each kind of move in pairs that are in order, by expectation maximisation."""
    shares = np.full(KINDS, 1 / KINDS)
    for _ in range(ROUNDS):
        counts = np.ones(KINDS)
        for jumps in batches:
            kinds = jumps.ratios * shares
            counts += in_order(jumps, shares)[jumps.owners] @ (kinds / kinds.sum(1, keepdims=True))
        shares = counts / counts.sum()
    return shares


def in_order(jumps: Jumps, shares: Floats) -> Floats:
    """[pairs]: the probability of not being scrambled."""
    evidence = np.bincount(jumps.owners, np.log(jumps.ratios @ shares), jumps.pairs)
    return sigmoid(evidence + np.log((1 - SCRAMBLED) / SCRAMBLED))


def _is_single(words: Sequence[Pair], side: int) -> np.ndarray:
    marks = []
    for pair in words:
        counts = Counter(pair[side])
        marks += [counts[word] == 1 for word in pair[side]]
    return np.array(marks)
