"""Telling a word that is translated in two ways from a word that is used in two senses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from docctx_runtime.consistency.reading import Reader
from docctx_runtime.consistency.spaces import Space

SAME_SENSE = 0.35
"""Two translations of a word whose vectors have this cosine are taken for synonyms."""
SHORTEST_PART = 3


@dataclass(frozen=True)
class Senses:
    reader: Reader
    spaces: Sequence[Space] = ()
    """The first that has both of two translations compares them."""

    def group(self, lemma: str, translations: Sequence[str]) -> tuple[list[set[str]], set[str]]:
        """A word's senses, given its translations with the most used first; and the strays in the first sense.

        A stray is no known translation of the word, nor like one: a mistake, or a sense that training lacks.
        """
        if len(translations) < 2:
            return [set(translations)][: len(translations)], set()
        known = [each for each in translations if self.reader.is_attested(lemma, each)]
        groups: dict[str, set[str]] = {}
        strays = set()
        for each in dict.fromkeys([*known, *translations]):
            leader = next((leader for leader in groups if self._are_synonyms(lemma, leader, each)), each)
            if leader == each and known and each not in known and not _is_compound(known[0], each):
                leader = known[0]
                strays.add(each)
            groups.setdefault(leader, set()).add(each)
        return list(groups.values()), strays

    def _are_synonyms(self, lemma: str, one: str, other: str) -> bool:
        if _is_compound(one, other):
            return False
        for space in self.spaces:
            rows = [space.row(one, lemma), space.row(other, lemma)]
            if min(rows) >= 0:
                return bool(np.dot(*space.vectors(rows)) >= SAME_SENSE)
        return True  # A word that training hardly showed is no sense of its own.


def _is_compound(one: str, other: str) -> bool:
    """One is made from the other, and so says more: Handelspolitik, ex-Yougoslavie."""
    short, long = sorted((one, other), key=len)
    is_part = long.startswith(short) or long.endswith(short)
    return is_part and min(len(short), len(long) - len(short)) >= SHORTEST_PART
