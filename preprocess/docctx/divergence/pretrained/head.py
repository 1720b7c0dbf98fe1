"""From the evidence on each piece to the probability that a pair is equivalent, and that a piece is unmatched."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from docctx.divergence.pretrained.evidence import DIRECTIONS, PAIR_FEATURES, PIECE_FEATURES, Evidence

HIDDEN, KINDS, MEMBERS = 12, 2, 3
STEPS, LEARNING_RATE, RIDGE = 120, 0.05, 3e-4
RARITY = 2.0
"""A logit's start: most pieces are matched, and a pair of matched pieces is equivalent."""


def _perceptron(outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(PIECE_FEATURES, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, outputs))


class Member(nn.Module):
    """Each piece adds how badly it is matched, times how much it matters, to the loss of meaning on its side.

    The state of a piece sets only how much it matters. Synthetic edits break grammar, and a network that could
    condemn a pair by its states alone would learn to find those, not real divergences.
    """

    def __init__(self) -> None:
        super().__init__()
        self.mismatch = _perceptron(KINDS)
        self.importance, self.verdict = nn.Linear(DIRECTIONS, KINDS), nn.Linear(4 * KINDS + PAIR_FEATURES, 1)
        nn.init.zeros_(self.importance.weight)
        nn.init.zeros_(self.verdict.weight)
        nn.init.constant_(self.verdict.weight[:, : 4 * KINDS], -0.3 / KINDS)

    def forward(self, evidence: Evidence) -> Tensor:
        lost = (
            (self.mismatch(evidence.pieces) - RARITY).sigmoid()
            * 2
            * self.importance(evidence.meanings).sigmoid()
        )
        sides = torch.repeat_interleave(evidence.lengths)
        totals = torch.zeros(len(evidence.lengths), KINDS).index_add(0, sides, lost)
        # One clause matters in a long sentence, and one word in a short one: so both the amount and the share.
        losses = torch.cat([totals.log1p(), 4 * totals / evidence.lengths[:, None]], 1).view(-1, 2, 2 * KINDS)
        return self.verdict(torch.cat([losses.amax(1), losses.amin(1), evidence.pairs], 1))[:, 0] + RARITY


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.piece_scale, self.pair_scale = (
            nn.BatchNorm1d(width, affine=False, momentum=1) for width in (PIECE_FEATURES, PAIR_FEATURES)
        )
        self.members = nn.ModuleList(Member() for _ in range(MEMBERS))
        self.marker = _perceptron(1)
        self.eval()

    @torch.no_grad()
    def forward(self, evidence: Evidence) -> tuple[Tensor, Tensor]:
        """The probabilities for pairs and for pieces."""
        evidence = self._scaled(evidence)
        logits = torch.stack([member(evidence) for member in self.members]).mean(0)
        return logits.sigmoid(), self.marker(evidence.pieces)[:, 0].sigmoid()

    def fit(self, evidence: Evidence, labels: Tensor, weights: Tensor, unmatched: Tensor) -> None:
        """`labels` and `weights` are for pairs. `unmatched` is for pieces, and NaN where it is not known."""
        evidence, known = self.train()._scaled(evidence), ~unmatched.isnan()
        self.eval()
        for member in self.members:
            _descend(member, evidence, labels, weights / weights.mean())
        _descend(self.marker, evidence.pieces[known], unmatched[known, None], None)

    def _scaled(self, evidence: Evidence) -> Evidence:
        return evidence._replace(
            pieces=self.piece_scale(evidence.pieces), pairs=self.pair_scale(evidence.pairs)
        )


def _descend(network: nn.Module, inputs: Evidence | Tensor, labels: Tensor, weights: Tensor | None) -> None:
    optimiser = torch.optim.Adam(network.parameters())
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 - 2 * step / STEPS)
        loss = functional.binary_cross_entropy_with_logits(network(inputs), labels, weights)
        penalty = sum(matrix.square().sum() for matrix in network.parameters() if matrix.dim() > 1)
        optimiser.zero_grad()
        (loss + RIDGE * penalty).backward()
        optimiser.step()
