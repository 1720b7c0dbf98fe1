"""The fast scorer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from docctx.alignment import Floats, WordAligner
from docctx.divergence.fast.classifier import Classifier
from docctx.divergence.fast.copying import CopyCheck
from docctx.divergence.fast.features import Comparer, Comparison
from docctx.divergence.fast.order import in_order
from docctx.divergence.verdict import Verdict, marked_words
from docctx.divergence.words import TextPair, stretches
from docctx.storage import read_arrays

MISSED = 0.4


@dataclass(frozen=True)
class FastScorer:
    comparer: Comparer
    classifier: Classifier
    moves: Floats | None
    """For the check of order. Format 1 has none: its scorers check neither order nor copying."""

    def judge(self, pairs: Sequence[TextPair], words: bool = False) -> list[Verdict]:
        return [verdict for found in self.comparer.compare(pairs) for verdict in self._verdicts(found, words)]

    def _verdicts(self, found: Comparison, words: bool) -> Iterator[Verdict]:
        scores = self.classifier.probabilities(found.features)
        if self.moves is not None:
            scores *= in_order(found.jumps, self.moves) * list(map(self._copies.translated, found.pairs))
        for pair, score, *missed in zip(found.pairs, scores.tolist(), *found.missed, strict=True):
            source, target = (
                marked_words(text, stretches(text), own > MISSED) if words else []
                for text, own in zip(pair, missed, strict=True)
            )
            yield Verdict(score, (source, target))

    @cached_property
    def _copies(self) -> CopyCheck:
        return CopyCheck(self.comparer.dictionary)

    def save(self, folder: Path) -> None:
        self.comparer.dictionary.save(folder / "dictionary.npz")
        moves: dict[str, Any] = {} if self.moves is None else {"moves": self.moves}
        np.savez(folder / "classifier.npz", **self.classifier._asdict(), **moves)

    @classmethod
    def load(cls, folder: Path, languages: Sequence[str]) -> "FastScorer":
        comparer = Comparer(WordAligner.load(folder / "dictionary.npz"), languages)
        arrays = read_arrays(folder / "classifier.npz")
        return cls(comparer, Classifier(arrays["weights"], arrays["bias"]), arrays.get("moves"))
