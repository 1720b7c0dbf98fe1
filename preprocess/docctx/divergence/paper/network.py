"""BiLSTM, similarity cube, focus and CNN. Padding changes nothing, so a score does not depend on its batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS = 14
"""Three measures of four views of the states, the embeddings' cosine, and which cells are no padding."""
SUM_COSINE, SUM_DISTANCE = 9, 10
UNFOCUSED = 0.1


@dataclass(frozen=True)
class Size:
    embedding: int
    state: int
    filters: tuple[int, ...]


SIZES = {"small": Size(64, 48, (24, 32, 48, 48)), "full": Size(200, 250, (128, 164, 192, 192, 128))}


class InteractionNetwork(nn.Module):
    def __init__(self, vectors: Tensor, size: Size) -> None:
        super().__init__()
        self.vectors: Tensor
        self.register_buffer("vectors", vectors, persistent=False)
        self.forwards, self.backwards = (
            nn.LSTM(size.embedding, size.state, batch_first=True) for _ in range(2)
        )
        widths = pairwise((CHANNELS, *size.filters))
        self.convolutions = nn.ModuleList(nn.Conv2d(before, after, 3, padding=1) for before, after in widths)
        for convolution in self.convolutions:
            nn.init.kaiming_normal_(convolution.get_parameter("weight"), nonlinearity="relu")
        last = size.filters[-1]
        self.output = nn.Sequential(nn.Linear(2 * last, last), nn.ReLU(), nn.Linear(last, 1))

    def forward(self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> Tensor:
        """[batch]: the logit of equivalence."""
        (source_words, source_states, rows), (target_words, target_states, columns) = map(
            self._read, (sources, targets)
        )
        real = (rows[:, :, None] & columns[:, None, :])[:, None]
        cube = similarity_cube(source_states, target_states)
        cube = torch.cat([cube * focus(cube.detach(), real), (source_words @ target_words.mT)[:, None]], 1)
        mask = real.to(cube.dtype)
        grid = torch.cat([cube * mask, mask], 1).contiguous(memory_format=torch.channels_last)
        for convolution in self.convolutions:
            grid = functional.max_pool2d(convolution(grid).relu() * mask, 2, ceil_mode=True)
            mask = mask[:, :, ::2, ::2]
        return self.output(torch.cat([grid.amax((2, 3)), grid.sum((2, 3)) / mask.sum((2, 3))], 1))[:, 0]

    def _read(self, sentences: Sequence[Sequence[int]]) -> tuple[Tensor, tuple[Tensor, Tensor], Tensor]:
        """Embeddings, the states of both directions, and which positions hold words."""
        device, longest = self.vectors.device, max(map(len, sentences))
        ids = torch.tensor([[*ids, *[0] * (longest - len(ids))] for ids in sentences], device=device)
        lengths = torch.tensor(list(map(len, sentences)), device=device)[:, None]
        positions = torch.arange(longest, device=device)
        # Each sentence is reversed within its length: packed sequences are several times slower on a CPU.
        mirrored = (lengths - 1 - positions) % longest
        words, scale = self.vectors[ids], self.vectors.shape[1] ** 0.5
        forwards = self.forwards(words * scale)[0]
        backwards = self.backwards(self.vectors[ids.gather(1, mirrored)] * scale)[0]
        backwards = backwards.gather(1, mirrored[:, :, None].expand_as(backwards))
        return words, (forwards, backwards), positions < lengths


def similarity_cube(source: tuple[Tensor, Tensor], target: tuple[Tensor, Tensor]) -> Tensor:
    """[batch, 12, source, target]: cosine, distance and dot product of the states joined, apart and summed."""
    views = [torch.stack([*states, states[0] + states[1]], 1) for states in (source, target)]
    dots, rows, columns = (
        torch.cat([apart[:, :1] + apart[:, 1:2], apart], 1)
        for apart in (views[0] @ views[1].mT, *(view.square().sum(3, keepdim=True) for view in views))
    )
    scale = source[0].shape[2] ** -0.5
    cosines = dots * (rows + 1e-6).rsqrt() * (columns.mT + 1e-6).rsqrt()
    distances = (rows + columns.mT - 2 * dots).clamp(min=1e-4).sqrt()
    return torch.stack([cosines, distances * scale, dots * scale], 2).flatten(1, 2)


def focus(cube: Tensor, real: Tensor) -> Tensor:
    """[batch, 1, source, target]: 1 for the word pairs that greedy matching takes, by cosine or by distance."""
    closeness = torch.stack([cube[:, SUM_COSINE], -cube[:, SUM_DISTANCE]], 1)
    taken = greedy_matching(closeness.masked_fill(~real, -torch.inf))
    return torch.where(taken.any(1, keepdim=True), 1.0, UNFOCUSED)


def greedy_matching(scores: Tensor) -> Tensor:
    """Take the best cell, strike out its row and column, and repeat.

    A cell that is the best of both its row and its column will be taken, so each round takes all of those.
    """
    rows = torch.arange(scores.shape[-2], device=scores.device)[:, None]
    columns = torch.arange(scores.shape[-1], device=scores.device)
    taken = torch.zeros_like(scores, dtype=torch.bool)
    while True:
        best, column = scores.max(-1, keepdim=True)
        chosen = (scores.max(-2).indices.gather(-1, column[..., 0])[..., None] == rows) & (best > -torch.inf)
        if not chosen.any():
            return taken
        cells = chosen & (column == columns)
        taken |= cells
        scores = scores.masked_fill(chosen | cells.any(-2, keepdim=True), -torch.inf)
