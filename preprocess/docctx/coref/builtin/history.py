"""The last few thousand mentions of a document, and which of them a new mention could refer to."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate

import numpy as np

from docctx.coref.builtin.mentions import AGREEMENTS, Function, Kind, Place, Wording
from docctx.coref.builtin.vocabulary import Token

REMEMBERED = 2048
SAME_WORDING = 4
"""How many mentions with a word in common are candidates, however far back."""
NEAREST = dict.fromkeys(Kind, 8) | dict.fromkeys((Kind.HE, Kind.SHE, Kind.THEY), 40)
NEAREST |= {Kind.IT: 24, Kind.DEFINITE: 14, Kind.INDEFINITE: 2, Kind.INDEFINITE_PLURAL: 2, Kind.LIST: 2}
"""How many of the mentions just before it are candidates, for each kind of mention."""

Fact = IntEnum(  # type: ignore[misc]
    "Fact",
    [name.upper() for name in Wording._fields]
    + ["NUMBER", "SENTENCE", "POSITION", "CLAUSES", "QUOTES", "FIRST", "LAST", "REPEATED_BY", "CHAIN"],
    start=0,
)
MENTION_FEATURE_SIZES = (len(Kind), 8, 6, 8, 3, 2, 8, AGREEMENTS, len(Function))
_FIRST_IDS = tuple(accumulate(MENTION_FEATURE_SIZES, initial=0))


class History:
    """Mentions are numbered from 0; mention `n` is in row `n % REMEMBERED` of the tables."""

    def __init__(self, role_width: int) -> None:
        self.count = 0
        self.facts = np.empty((REMEMBERED, len(Fact)), np.int64)
        self.roles = np.empty((REMEMBERED, role_width), np.float32)
        self._sentences = self._words = self._clauses = self._quotes = 0
        self._by_word: dict[int, list[int]] = {}

    def add(
        self, tokens: Sequence[Token], places: Sequence[Place], wordings: Sequence[Wording]
    ) -> tuple[list[list[int]], list[tuple[int, ...]]]:
        """Take in a sentence. Returns the candidate antecedents and the feature ids of each mention."""
        quotes = list(accumulate([token.lower == '"' for token in tokens], initial=self._quotes))
        clauses = list(accumulate([token.upos in ("VERB", "AUX") for token in tokens], initial=self._clauses))
        candidates, features = [], []
        for order, ((anchor, first, last), wording) in enumerate(zip(places, wordings, strict=True)):
            number = self.count
            self.count += 1
            at = self._words
            where = (
                number,
                self._sentences,
                at + anchor,
                clauses[anchor],
                quotes[anchor],
                at + first,
                at + last,
            )
            self.facts[number % REMEMBERED] = (*wording, *where, 1 << 62, -1)
            repeats = self._by_word.get(wording.key, ())
            if repeats and number - repeats[-1] < REMEMBERED:
                self.facts[repeats[-1] % REMEMBERED, Fact.REPEATED_BY] = number
            depth = sum([other.first <= first and last <= other.last for other in places]) - 1
            features.append(
                (
                    wording.kind,
                    _FIRST_IDS[1] + min(last - first, 7),
                    _FIRST_IDS[2] + min(order, 5),
                    _FIRST_IDS[3] + min(len(repeats), 7),
                    _FIRST_IDS[4] + min(depth, 2),
                    _FIRST_IDS[5] + quotes[anchor] % 2,
                    _FIRST_IDS[6] + min(number.bit_length(), 7),
                    _FIRST_IDS[7] + wording.agreement,
                    _FIRST_IDS[8] + wording.function,
                )
            )
            candidates.append(
                self._candidates(number, wording, oldest=number - order + len(places) - REMEMBERED)
            )
        self._sentences += 1
        self._words += len(tokens)
        self._clauses, self._quotes = clauses[-1], quotes[-1]
        if len(self._by_word) > 8 * REMEMBERED:
            self._by_word = {k: ns for k, ns in self._by_word.items() if self.count - ns[-1] < REMEMBERED}
        return candidates, features

    def _candidates(self, number: int, wording: Wording, oldest: int) -> list[int]:
        nearest = max(0, number - NEAREST[wording.kind])  # type: ignore[index]
        further: set[int] = set()
        for word in {wording.key, wording.first_name, wording.initials}:
            earlier = self._by_word.setdefault(word, [])
            further.update(earlier[-SAME_WORDING:])
            earlier.append(number)
            del earlier[:-7]
        return [*sorted([n for n in further if oldest <= n < nearest]), *range(nearest, number)]
