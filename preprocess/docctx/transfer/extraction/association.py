"""Phi-squared (Church and Gale 1991), on numbers or on arrays of them."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any, Generic, TypeVar

import numpy as np
from scipy import sparse

Token = TypeVar("Token", bound=Hashable)


def phi_squared(joint: Any, source: Any, target: Any, total: Any) -> Any:
    """From the count of a pair, those of its two sides, and that of all pairs."""
    a, b, c, d = joint, source - joint, target - joint, total - source - target + joint
    return (1.0 * a * d - 1.0 * b * c) ** 2 / (1.0 * (a + b) * (a + c) * (b + d) * (c + d) + 1e-12)


def order_weight(source_order: Any, target_order: Any) -> Any:
    """Goodman (2018) prefers balanced pairs."""
    return 1 / (abs(source_order - target_order) + 1)


def attraction(joint: Any, source: Any, target: Any, total: Any) -> Any:
    """Phi-squared, but 0 for two that avoid each other. One empty pair is added, so that a tiny corpus works."""
    return phi_squared(joint, source, target, total + 1) * (1.0 * joint * (total + 1) > 1.0 * source * target)


class Numbered(Generic[Token]):
    """One side of a corpus, with its tokens as numbers."""

    def __init__(self, sentences: Iterable[Iterable[Token]]) -> None:
        index: dict[Token, int] = {}
        self.sentences = [[index.setdefault(token, len(index)) for token in tokens] for tokens in sentences]
        self.tokens = list(index)

    def presence(self) -> sparse.csr_array:
        """[sentences, tokens]: 1 where the token occurs."""
        distinct: Sequence[list[int]] = [sorted(set(ids)) for ids in self.sentences]
        columns = np.fromiter(chain.from_iterable(distinct), np.int64)
        offsets = np.cumsum([0, *map(len, distinct)])
        return sparse.csr_array((np.ones(len(columns)), columns, offsets), (len(distinct), len(self.tokens)))


def cooccurrence(sources: Numbered[Any], targets: Numbered[Any]) -> tuple[Any, Any, Any, Any]:
    """For each source and target token that meet: their numbers, in how many pairs, and their attraction."""
    left, right = sources.presence(), targets.presence()
    joint = (left.T @ right).tocoo()
    rows, columns = joint.row.astype(np.int64), joint.col.astype(np.int64)
    counts = left.sum(axis=0)[rows], right.sum(axis=0)[columns]
    return rows, columns, joint.data, attraction(joint.data, *counts, left.shape[0])
