"""The output layer and the label-smoothed loss together, a few rows at a time.

A batch's logits are by far the largest tensor of a step. Here they never exist all at once: each chunk
becomes its own gradient, in place, while it is still in the cache.
"""

from typing import Any

import torch
from torch import Tensor

from docctx.encoding.pieces import PAD

CPU_CHUNK_ROWS, GPU_CHUNK_ROWS = 512, 8192


def output_loss(features: Tensor, weight: Tensor, targets: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """The summed smoothed loss and negative log-likelihood of `targets` [rows], less those that are padding."""
    # In fp16 a gradient must wait for the loss scale, or its small entries vanish.
    if not features.requires_grad or _product_type(features) == torch.float16:
        log_probabilities = torch.log_softmax(features @ weight.T, 1, dtype=torch.float32)
        loss, nll = _losses(log_probabilities, targets, smoothing)
        return loss, nll.detach()
    return _LossWithGradient.apply(features, weight, targets, smoothing)


def _product_type(x: Tensor) -> torch.dtype:
    return torch.get_autocast_dtype(x.device.type) if torch.is_autocast_enabled(x.device.type) else x.dtype


def _target_weights(smoothing: float, pieces: int) -> tuple[float, float]:
    """fairseq's smoothed distribution: what every piece gets, and what the right one gets on top."""
    each = smoothing / (pieces - 1)
    return each, 1 - smoothing - each


def _losses(log_probabilities: Tensor, targets: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    each, right = _target_weights(smoothing, log_probabilities.shape[1])
    real = targets != PAD
    nll = -(log_probabilities.gather(1, targets[:, None])[:, 0] * real).sum()
    return right * nll - each * (log_probabilities.sum(1) * real).sum(), nll


class _LossWithGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, targets: Tensor, smoothing: float) -> Any:
        dtype = _product_type(features)
        each, right = _target_weights(smoothing, len(weight))
        real = (targets != PAD)[:, None]
        rows, table = (features * real).to(dtype), weight.to(dtype)
        row_gradient, table_gradient = torch.empty_like(features), torch.zeros_like(weight)
        loss, nll = features.new_zeros(2, dtype=torch.float32)
        size = CPU_CHUNK_ROWS if features.is_cpu else GPU_CHUNK_ROWS
        with torch.autocast(features.device.type, enabled=False):
            for chunk, wanted, result in zip(
                *(x.split(size) for x in (rows, targets, row_gradient)), strict=True
            ):
                logits = (chunk @ table.T).float()
                chunk_loss, chunk_nll = _losses(torch.log_softmax(logits, 1, out=logits), wanted, smoothing)
                loss, nll = loss + chunk_loss, nll + chunk_nll
                gradient = logits.exp_().scatter_add_(
                    1, wanted[:, None], logits.new_full((len(chunk), 1), -right)
                )
                gradient = gradient.to(dtype)
                result.copy_(gradient @ table)
                if dtype == weight.dtype:
                    table_gradient.addmm_(gradient.T, chunk)
                else:
                    table_gradient += gradient.T @ chunk
            # The share that every piece gets is the same in each row, so it need not pass through the products.
            row_gradient.sub_(weight.sum(0), alpha=each).mul_(real)
            table_gradient.sub_(rows.sum(0, dtype=weight.dtype), alpha=each)
        ctx.save_for_backward(row_gradient, table_gradient)
        ctx.mark_non_differentiable(nll)
        return loss, nll

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> Any:
        row_gradient, table_gradient = ctx.saved_tensors
        return row_gradient * outer[0], table_gradient * outer[0], None, None
