"""Logistic regression."""

from typing import NamedTuple

import numpy as np

from docctx.alignment import Floats

NEWTON_STEPS = 15
RIDGE = 3.0


class Classifier(NamedTuple):
    weights: Floats
    bias: Floats

    @classmethod
    def fit(cls, features: Floats, labels: Floats) -> "Classifier":
        """Both classes weigh the same, so that 0.5 is the threshold between them."""
        mean, spread = features.mean(0), features.std(0) + 1e-3
        rows = np.column_stack([(features - mean) / spread, np.ones(len(features))])
        shares = np.where(labels, labels.mean(), 1 - labels.mean())
        weights = np.zeros(rows.shape[1])
        for _ in range(NEWTON_STEPS):
            found = sigmoid(rows @ weights)
            gradient = rows.T @ ((found - labels) / shares) + RIDGE * weights
            curvature = (rows.T * (found * (1 - found) / shares)) @ rows + RIDGE * np.eye(len(weights))
            weights -= np.linalg.solve(curvature, gradient)
        return cls(weights[:-1] / spread, weights[-1] - weights[:-1] @ (mean / spread))

    def probabilities(self, features: Floats) -> Floats:
        return sigmoid(features @ self.weights + self.bias)


def sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2
