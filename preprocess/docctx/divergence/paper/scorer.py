"""Training and running the paper's model."""

import json
import logging
import random
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from docctx.divergence.fast.learning import learn_fast_scorer
from docctx.divergence.paper.embeddings import Embeddings
from docctx.divergence.paper.network import InteractionNetwork, Size
from docctx.divergence.supervision import Supervision
from docctx.divergence.verdict import Verdict
from docctx.divergence.words import TextPair
from docctx.preparation.progress import line_progress
from docctx.storage import read_arrays

logger = logging.getLogger(__name__)

MOST_WORDS = 96
WIDEST, DEEPEST = 512, 8
BATCH_PAIRS = 32
LEARNING_RATE = 2e-3
TRUSTED_SHARE = 0.7

Numbered = list[tuple[list[int], list[int]]]


@dataclass(frozen=True)
class PaperScorer:
    embeddings: Embeddings
    size: Size
    network: InteractionNetwork

    @classmethod
    def learn(cls, supervision: Supervision, size: Size, epochs: int, device: str) -> "PaperScorer":
        logger.info("learning bilingual embeddings")
        width, seed = size.embedding, supervision.seed
        embeddings = Embeddings.learn(supervision.pairs, supervision.dictionary, width, seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network = InteractionNetwork(torch.from_numpy(embeddings.table()), size)
        scorer = cls(embeddings, size, network.to(device))
        scorer.fit(supervision, epochs)
        return scorer

    def fit(self, supervision: Supervision, epochs: int) -> None:
        optimiser, trusted = torch.optim.AdamW(self.network.parameters()), _trusted(supervision)
        for epoch in range(epochs):
            examples = supervision.examples(trusted, epoch)
            numbered = self._numbered([example.pair for example in examples])
            targets = torch.tensor([float(example.label) for example in examples])
            # Both classes weigh the same, so that 0.5 is the threshold between them.
            weights = 0.5 / torch.where(targets > 0, targets.mean(), 1 - targets.mean())
            batches, total = _batches(numbered), 0.0
            random.Random(supervision.seed + epoch).shuffle(batches)
            with line_progress(f"epoch {epoch + 1}", len(examples)) as progress:
                for step, batch in enumerate(batches):
                    done = (epoch + step / len(batches)) / epochs
                    optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(20 * done + 0.01, 1 - done)
                    logits = self._logits(numbered, batch)
                    loss = functional.binary_cross_entropy_with_logits(logits, targets[batch], weights[batch])
                    optimiser.zero_grad()
                    loss.backward()
                    torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
                    optimiser.step()
                    total += loss.item()
                    progress.update(len(batch))
            logger.info("loss %.3f", total / len(batches))

    @torch.inference_mode()
    def judge(self, pairs: Sequence[TextPair], words: bool = False) -> list[Verdict]:
        numbered, scores = self._numbered(pairs), torch.empty(len(pairs))
        for batch in _batches(numbered):
            scores[batch] = self._logits(numbered, batch).sigmoid()
        return list(map(Verdict, scores.tolist()))

    def _numbered(self, pairs: Sequence[TextPair]) -> Numbered:
        ids = self.embeddings.ids
        return [(ids(source, 0)[:MOST_WORDS], ids(target, 1)[:MOST_WORDS]) for source, target in pairs]

    def _logits(self, numbered: Numbered, batch: list[int]) -> torch.Tensor:
        return self.network(*zip(*(numbered[index] for index in batch), strict=True)).cpu()

    def save(self, folder: Path) -> None:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        settings = np.frombuffer(json.dumps([astuple(self.size), self.embeddings.words]).encode(), np.uint8)
        np.savez_compressed(
            folder / "network.npz", settings=settings, vectors=self.embeddings.vectors, **weights
        )

    @classmethod
    def load(cls, folder: Path, device: str) -> "PaperScorer":
        arrays = read_arrays(folder / "network.npz")
        sizes, words = json.loads(arrays.pop("settings").tobytes())
        embeddings, size = Embeddings(words, arrays.pop("vectors")), Size(*sizes)
        # The sizes are allocated before any weight is compared with them.
        widths = *embeddings.vectors.shape[1:], size.embedding, size.state, *size.filters
        if max(widths) > WIDEST or len(size.filters) > DEEPEST:
            raise ValueError
        network = InteractionNetwork(torch.from_numpy(embeddings.table()), size)
        network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        return cls(embeddings, size, network.to(device))


def _trusted(supervision: Supervision) -> list[TextPair]:
    """A corpus has divergent pairs of its own, which would teach the network to accept them."""
    scores = [verdict.score for verdict in learn_fast_scorer(supervision).judge(supervision.pairs)]
    lowest = np.quantile(scores, 1 - TRUSTED_SHARE)
    return [pair for pair, score in zip(supervision.pairs, scores, strict=True) if score >= lowest]


def _batches(numbered: Numbered) -> list[list[int]]:
    """Pairs of like size. Ties are broken by content, so that a batch has examples of both classes."""
    order = sorted(
        range(len(numbered)), key=lambda n: (max(map(len, numbered[n])), sum(map(sum, numbered[n])))
    )
    return [order[first : first + BATCH_PAIRS] for first in range(0, len(order), BATCH_PAIRS)]
