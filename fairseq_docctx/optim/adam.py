"""The default optimiser: PyTorch's fused AdamW, which is one pass over the weights on a CPU and on a GPU."""

from ast import literal_eval
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II

from fairseq_docctx.settings import option

NAME = "docctx_adam"


@dataclass
class AdamConfig(FairseqDataclass):
    adam_betas: str = option("(0.9, 0.98)", "decay rates of the two moments")
    adam_eps: float = option(1e-8, "added to the denominator")
    weight_decay: float = option(0.0, "decoupled weight decay")
    lr: list[float] = II("optimization.lr")


@register_optimizer(NAME, dataclass=AdamConfig)
class FusedAdam(FairseqOptimizer):
    def __init__(self, cfg: AdamConfig, params: Iterable[torch.nn.Parameter]) -> None:
        super().__init__(cfg)
        self._optimizer = torch.optim.AdamW(params, fused=True, **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, Any]:
        cfg = self.cfg
        betas = tuple(map(float, literal_eval(cfg.adam_betas)))
        return {"lr": cfg.lr[0], "betas": betas, "eps": cfg.adam_eps, "weight_decay": cfg.weight_decay}

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: Any = None) -> torch.Tensor:
        """On a GPU, fairseq's own launches a kernel for each parameter."""
        gradients = [parameter.grad for parameter in self.params if parameter.grad is not None]
        if aggregate_norm_fn or not gradients:
            return super().clip_grad_norm(max_norm, aggregate_norm_fn)
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        if max_norm > 0:
            torch._foreach_mul_(gradients, (max_norm / (norm + 1e-6)).clamp_(max=1))
        return norm

    @property
    def supports_flat_params(self) -> bool:
        return True
