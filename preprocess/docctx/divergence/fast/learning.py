"""Training the fast scorer."""

import numpy as np

from docctx.divergence.fast.classifier import Classifier
from docctx.divergence.fast.features import Comparer
from docctx.divergence.fast.order import fit_moves
from docctx.divergence.fast.scorer import FastScorer
from docctx.divergence.supervision import Supervision

SUSPECT = 0.25


def learn_fast_scorer(supervision: Supervision) -> FastScorer:
    comparer = Comparer(supervision.dictionary, supervision.languages)
    examples = supervision.examples(supervision.unseen)
    pairs, labels = [found.pair for found in examples], np.array([found.label == 1 for found in examples])
    features = np.concatenate([found.features for found in comparer.compare(pairs)])
    # The corpus has divergent pairs too. Those that a first classifier sees through are no examples.
    trusted = ~labels | (Classifier.fit(features, labels).probabilities(features) > SUSPECT)
    moves = fit_moves([found.jumps for found in comparer.compare(supervision.unseen)])
    return FastScorer(comparer, Classifier.fit(features[trusted], labels[trusted]), moves)
