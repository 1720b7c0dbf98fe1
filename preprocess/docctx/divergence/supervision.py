"""What a scorer learns from: a sample of the corpus, its dictionary, and divergent pairs made from both."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from docctx.alignment import WordAligner
from docctx.divergence.dictionary import learn_dictionary
from docctx.divergence.mismatches import mismatches
from docctx.divergence.options import FEWEST_PAIRS
from docctx.divergence.screening import MOST_CHARACTERS, Screen
from docctx.divergence.synthetic import Example, edited
from docctx.divergence.words import TextPair, negations, stems
from docctx.errors import InputError
from docctx.passage import digest

MOST_UNSEEN = 4000
MOST_HELD_OUT = 300
NEGATING = 0.3


@dataclass(frozen=True)
class Supervision:
    languages: tuple[str, str]
    pairs: list[TextPair]
    """Distinct, and in random order."""
    held_out: list[TextPair]
    seed: int

    @classmethod
    def sample(cls, pairs: Iterable[TextPair], screen: Screen, size: int, seed: int) -> "Supervision":
        """From the `size` distinct pairs with the lowest hashes: a fair sample that is drawn in one pass."""
        lowest: list[tuple[int, TextPair]] = []
        held: set[TextPair] = set()
        for pair in pairs:
            if all(0 < len(text) <= MOST_CHARACTERS for text in pair) and pair not in held:
                held.add(pair)
                heapq.heappush(lowest, (-int(digest(str(seed), *pair), 16), pair))
                if len(lowest) > size:
                    held.remove(heapq.heappop(lowest)[1])
        languages = screen.languages
        usable = [pair for _, pair in sorted(lowest, reverse=True) if not screen.fault(pair)]
        if len(usable) < FEWEST_PAIRS:
            raise InputError(
                f"only {len(usable):,} distinct pairs are usable as {'-'.join(languages)}, and training needs "
                f"{FEWEST_PAIRS}; check -s and -t, or score with the pretrained scorer"
            )
        held_out = min(MOST_HELD_OUT, len(usable) // 10)
        return cls(languages, usable[held_out:], usable[:held_out], seed)

    @property
    def unseen(self) -> list[TextPair]:
        """The pairs that the dictionary is not learnt from."""
        return self.pairs[: min(MOST_UNSEEN, len(self.pairs) // 4)]

    @cached_property
    def dictionary(self) -> WordAligner:
        return learn_dictionary(self.pairs[len(self.unseen) :])

    @cached_property
    def negations(self) -> list[list[str]]:
        """Where only one language's are listed, the other's are their usual translations."""
        listed = [negations(code) for code in self.languages]
        if any(listed) and not all(listed):
            known = int(bool(listed[1]))
            tokens = self.dictionary.source_tokens, self.dictionary.target_tokens
            ids = np.divmod(self.dictionary.keys, len(tokens[1]))
            word = stems(listed[known][0])[0]
            counts = self.dictionary.counts * (np.array(tokens[known], object)[ids[known]] == word)
            likely = ids[1 - known][counts > NEGATING * counts.sum()]
            listed[1 - known] = [tokens[1 - known][index] for index in likely]
        return listed

    def examples(self, pairs: Sequence[TextPair], variant: int = 0) -> list[Example]:
        """The pairs, an edit of each, and a mismatch for every other one. Each variant has other ones."""
        seed = self.seed + variant
        wrong = islice(mismatches(pairs, self.dictionary, seed), len(pairs) // 2)
        divergent = [*edited(pairs, self.negations, seed), *(Example(pair, 0, "mismatch") for pair in wrong)]
        if not divergent:
            raise InputError("no divergent pairs can be made from lines this short; train on whole sentences")
        return [*(Example(pair, 1, "unchanged") for pair in pairs), *divergent]
