"""The default criterion: fairseq's label-smoothed cross-entropy, without the padding or the full logits."""

from dataclasses import dataclass
from typing import Any

import torch
from fairseq.criterions import register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.dataclass import FairseqDataclass
from omegaconf import II
from torch import Tensor, nn

from docctx.errors import OptionError
from fairseq_docctx.compat.commands import errors_in_one_line
from fairseq_docctx.data.collation import Sample
from fairseq_docctx.kernels.hardware import product_type
from fairseq_docctx.kernels.packing import BF16_ROW_MULTIPLE
from fairseq_docctx.settings import option

NAME = "docctx_cross_entropy"
CPU_CHUNK_BYTES, GPU_CHUNK_BYTES = 2048, 16384
"""Bytes of logits per vocabulary entry in one chunk."""
SMALLEST = torch.finfo(torch.float32).tiny


@dataclass
class CrossEntropyConfig(FairseqDataclass):
    label_smoothing: float = option(0.1, "the probability that is spread over the wrong subwords")
    sentence_avg: bool = II("optimization.sentence_avg")


@register_criterion(NAME, dataclass=CrossEntropyConfig)
class PackedCrossEntropy(LabelSmoothedCrossEntropyCriterion):
    def __init__(self, task: Any, sentence_avg: bool, label_smoothing: float) -> None:
        super().__init__(task, sentence_avg, label_smoothing)
        with errors_in_one_line():
            if not hasattr(task, "starts_finetuning"):
                raise OptionError(f"{NAME} needs --task docctx_translation; add that, or give --criterion")

    def forward(self, model: Any, sample: Sample, reduce: bool = True) -> tuple[Tensor, int, dict[str, Any]]:
        features, (packing, table, bias) = model(**sample["net_input"], packed=True)
        targets = packing.pack_ids(sample["target"])
        targets[packing.tokens :] = self.padding_idx
        weight = sample["ntokens"]
        if (scored := sample.get("scored_rows")) is not None:
            weight, filler = len(scored), -len(scored) % BF16_ROW_MULTIPLE
            features = features[nn.functional.pad(scored, (0, filler))]
            targets = nn.functional.pad(targets[scored], (0, filler), value=self.padding_idx)
        loss, nll = output_loss(features, table, bias, targets, self.eps, self.padding_idx)
        size = sample["nsentences"] if self.sentence_avg else weight
        counts = {"ntokens": sample["ntokens"], "nsentences": sample["nsentences"], "sample_size": size}
        return loss, size, {"loss": loss.detach(), "nll_loss": nll * (sample["ntokens"] / weight), **counts}


def output_loss(
    features: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor, smoothing: float, pad: int
) -> tuple[Tensor, Tensor]:
    """The summed smoothed loss and negative log-likelihood of `targets` [rows], less those that are padding."""
    # In fp16 a gradient must wait for the loss scale, or its small entries vanish.
    if features.requires_grad and product_type(features) != torch.float16:
        return _LossWithGradient.apply(features, weight, bias, targets, smoothing, pad)
    each, right = _target_weights(smoothing, len(weight))
    size = _chunk_rows(features, torch.float32)
    nll, total = features.new_zeros(2, dtype=torch.float32)
    for chunk, wanted in zip(features.split(size), targets[:, None].split(size), strict=True):
        log_probabilities = nn.functional.linear(chunk, weight, bias).log_softmax(1, dtype=torch.float32)
        nll = nll - (log_probabilities.gather(1, wanted) * (wanted != pad)).sum()
        total = total + (log_probabilities.sum(1, keepdim=True) * (wanted != pad)).sum()
    return right * nll - each * total, nll.detach()


def _chunk_rows(features: Tensor, dtype: torch.dtype) -> int:
    return (CPU_CHUNK_BYTES if features.is_cpu else GPU_CHUNK_BYTES) // dtype.itemsize


def _target_weights(smoothing: float, vocabulary: int) -> tuple[float, float]:
    """fairseq's smoothed distribution: what every subword gets, and what the right one gets on top."""
    each = smoothing / (vocabulary - 1)
    return each, 1 - smoothing - each


class _LossWithGradient(torch.autograd.Function):
    """A batch's logits would be by far the largest tensor of a step, so they are computed a chunk at a time.

    Each chunk becomes its own gradient, in place, while it is still in the cache.
    """

    @staticmethod
    def forward(
        ctx: Any,
        features: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        smoothing: float,
        pad: int,
    ) -> Any:
        dtype = product_type(features)
        each, right = _target_weights(smoothing, len(weight))
        real = (targets != pad)[:, None]
        rows, table = (features * real).to(dtype), weight.to(dtype)
        _, trains_table, trains_bias, *_ = ctx.needs_input_grad
        row_gradient, probabilities = torch.empty_like(rows), torch.empty_like(rows[:, :1])
        table_gradient = torch.zeros_like(table) if trains_table else None
        bias_gradient = weight.new_zeros(len(weight)) if trains_bias else None
        size = _chunk_rows(features, dtype)
        with torch.autocast(features.device.type, enabled=False):
            for chunk, wanted, counted, probability, result in zip(
                *(x.split(size) for x in (rows, targets[:, None], real, probabilities, row_gradient)),
                strict=True,
            ):
                logits = chunk @ table.T
                if bias is not None:
                    logits += bias.to(dtype)
                gradient = torch.softmax(logits, 1, out=logits)
                torch.gather(gradient, 1, wanted, out=probability)
                # On a CPU, `scatter_` would copy all of a bf16 tensor to fp32 and back.
                gradient[torch.arange(len(chunk), device=chunk.device)[:, None], wanted] = probability - right
                torch.mm(gradient, table, out=result)
                if table_gradient is not None:
                    table_gradient.addmm_(gradient.T, chunk)
                if bias_gradient is not None:
                    bias_gradient += (counted.T.to(dtype) @ gradient)[0]
            # The share that every subword gets is the same in each row, so it need not pass through the products.
            all_rows, all_subwords = rows.sum(0, dtype=weight.dtype), weight.sum(0)
            row_gradient = row_gradient.sub_(all_subwords, alpha=each).mul_(real).to(features.dtype)
            if bias_gradient is not None:
                bias_gradient.sub_(real.sum(), alpha=each)
            # Each log-probability is the right subword's, plus the difference of their logits.
            nll = -(probabilities.float().clamp_(min=SMALLEST).log_() * real).sum()
            right_logits, all_logits = (
                (rows * table[targets]).sum(dtype=torch.float32),
                all_rows @ all_subwords,
            )
            if bias is not None:
                right_logits += (bias[targets, None] * real).sum()
                all_logits += bias.sum() * real.sum()
            loss = nll + each * (len(weight) * right_logits - all_logits)
        ctx.save_for_backward(row_gradient, table_gradient, bias_gradient, each * all_rows)
        ctx.mark_non_differentiable(nll)
        return loss, nll

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> Any:
        rows, table, bias, smoothing = ctx.saved_tensors
        if table is not None:  # Widened only now, and once, since it is the largest of all gradients.
            table = table.to(smoothing.dtype, copy=True).sub_(smoothing).mul_(outer[0])
        return rows * outer[0], table, None if bias is None else bias * outer[0], None, None, None
