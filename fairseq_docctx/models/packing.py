"""Batches without padding. Only attention needs sentences side by side; every other layer sees tokens alone."""

from dataclasses import dataclass

import torch
from torch import Tensor

from docctx.encoding.pieces import PAD

BF16_ROW_MULTIPLE = 128
"""oneDNN compiles a kernel for each new shape, so under bf16 on a CPU there must be few shapes."""


@dataclass(frozen=True)
class Packing:
    real: Tensor
    """[batch, length]: false at padding."""
    places: Tensor
    """[rows]: each row's place in the flattened grid. Tokens come first, then any padding kept as filler."""
    tokens: int

    @classmethod
    def of(cls, ids: Tensor) -> "Packing":
        real = ids != PAD
        tokens, filler = int(real.sum()), 0
        if ids.is_cpu and torch.is_autocast_enabled("cpu"):
            filler = -tokens % BF16_ROW_MULTIPLE
            missing = tokens + filler - real.numel()
            real = torch.nn.functional.pad(real, (0, max(0, -(-missing // len(real)))))
        places = torch.argsort(real.flatten().byte(), descending=True, stable=True)
        return cls(real, places[: tokens + filler], tokens)

    @property
    def positions(self) -> Tensor:
        return self.places % self.real.shape[1]

    @property
    def key_mask(self) -> Tensor:
        return self.real[:, None, None, :]

    def pack_ids(self, ids: Tensor) -> Tensor:
        """[batch, length, ...] to [rows, ...]. The grid may be wider than `ids`; what filler holds is unused."""
        return ids[self.places // self.real.shape[1], self.positions.clamp(max=ids.shape[1] - 1)]

    def pack(self, grid: Tensor) -> Tensor:
        """[batch, length, width] to [rows, width]"""
        return grid.flatten(0, 1).index_select(0, self.places)

    def unpack(self, rows: Tensor) -> Tensor:
        """[rows, width] to [batch, length, width]"""
        grid = rows.new_zeros(self.real.numel(), rows.shape[1]).index_copy_(0, self.places, rows)
        return grid.view(*self.real.shape, -1)
