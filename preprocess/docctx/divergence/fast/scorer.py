"""The fast scorer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from docctx.alignment import WordAligner
from docctx.divergence.fast.classifier import Classifier
from docctx.divergence.fast.features import Comparer
from docctx.divergence.store import read_arrays
from docctx.divergence.supervision import Supervision
from docctx.divergence.verdict import Verdict, marked_words
from docctx.divergence.words import TextPair, stretches

MISSED = 0.4
SUSPECT = 0.25


@dataclass(frozen=True)
class FastScorer:
    comparer: Comparer
    classifier: Classifier

    @classmethod
    def learn(cls, supervision: Supervision) -> "FastScorer":
        comparer = Comparer(supervision.dictionary, supervision.languages)
        examples = supervision.examples(supervision.unseen)
        pairs, labels = [found.pair for found in examples], np.array([found.label == 1 for found in examples])
        features = np.array([found.features for found in comparer.compare(pairs)])
        # The corpus has divergent pairs too. Those that a first classifier sees through are no examples.
        trusted = ~labels | (Classifier.fit(features, labels).probabilities(features) > SUSPECT)
        return cls(comparer, Classifier.fit(features[trusted], labels[trusted]))

    def judge(self, pairs: Sequence[TextPair], words: bool = False) -> list[Verdict]:
        comparisons = list(self.comparer.compare(pairs))
        scores = self.classifier.probabilities(np.array([found.features for found in comparisons])).tolist()
        if not words:
            return list(map(Verdict, scores))
        verdicts = []
        for pair, score, found in zip(pairs, scores, comparisons, strict=True):
            source, target = (
                marked_words(text, stretches(text), missed > MISSED)
                for text, missed in zip(pair, found.missed, strict=True)
            )
            verdicts.append(Verdict(score, (source, target)))
        return verdicts

    def save(self, folder: Path) -> None:
        self.comparer.dictionary.save(folder / "dictionary.npz")
        np.savez(folder / "classifier.npz", **self.classifier._asdict())

    @classmethod
    def load(cls, folder: Path, languages: Sequence[str]) -> "FastScorer":
        comparer = Comparer(WordAligner.load(folder / "dictionary.npz"), languages)
        return cls(comparer, Classifier(**read_arrays(folder / "classifier.npz")))
