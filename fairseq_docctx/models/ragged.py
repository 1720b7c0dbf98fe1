"""Attention on a GPU, whose kernel reads sentences end to end and so needs no grid."""

from dataclasses import dataclass

import torch
from torch import Tensor

HEAD_MULTIPLE = 8


@dataclass(frozen=True)
class Ragged:
    positions: Tensor
    """[rows]: each row's place in its sentence."""
    offsets: Tensor
    """[sentences + 1], in 32 bits: where each sentence's rows begin."""
    longest: int
    """No sentence is longer."""


def has_kernel(x: Tensor, head_width: int) -> bool:
    return x.is_cuda and torch.version.hip is None and head_width % HEAD_MULTIPLE == 0


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, own: Ragged, other: Ragged, causal: bool, dropout: float
) -> Tensor:
    """All are [rows, heads, width / heads]. The queries are laid out as `own`, and the rest as `other`.

    This is the operator behind PyTorch's nested tensors, whose wrappers cost more than the kernel does.
    """
    mixed, *_ = torch.ops.aten._efficient_attention_forward(
        *(queries[None], keys[None], values[None], None),
        *(own.offsets, other.offsets, min(own.longest, len(queries)), min(other.longest, len(keys))),
        dropout_p=dropout,
        custom_mask_type=int(causal),
        compute_log_sumexp=queries.requires_grad,
    )
    return mixed.squeeze(0)
