"""The default schedule: a linear warm-up, inverse square root decay, and on request a cool-down."""

from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.optim.lr_scheduler import FairseqLRScheduler, register_lr_scheduler
from omegaconf import II

from docctx.errors import OptionError
from fairseq_docctx.compat.commands import errors_in_one_line
from fairseq_docctx.settings import option

NAME = "docctx_inverse_sqrt"


@dataclass
class ScheduleConfig(FairseqDataclass):
    warmup_updates: int = option(-1, "updates until the rate reaches --lr (default: by architecture)")
    warmup_init_lr: float = option(0.0, "the rate at the start")
    cooldown_updates: int = option(
        0, "bring the rate down to zero over this many updates before --max-update"
    )
    lr: list[float] = II("optimization.lr")
    max_update: int = II("optimization.max_update")


@register_lr_scheduler(NAME, dataclass=ScheduleConfig)
class WarmupSchedule(FairseqLRScheduler):
    def __init__(self, cfg: ScheduleConfig, optimizer: Any) -> None:
        super().__init__(cfg, optimizer)
        with errors_in_one_line():
            if cfg.cooldown_updates and not cfg.max_update:
                raise OptionError("--cooldown-updates counts back from --max-update; give that too")
        self.step_update(0)

    def step(self, epoch: int, val_loss: float | None = None) -> float:
        super().step(epoch, val_loss)
        return self.optimizer.get_lr()

    def step_update(self, num_updates: int) -> float:
        cfg = self.cfg
        warmup = max(cfg.warmup_updates, 1)
        if num_updates < cfg.warmup_updates:
            rate = cfg.warmup_init_lr + (cfg.lr[0] - cfg.warmup_init_lr) * num_updates / warmup
        else:
            rate = cfg.lr[0] * (warmup / max(num_updates, 1)) ** 0.5
        if cfg.cooldown_updates:
            rate *= min(1, max(0, cfg.max_update - num_updates) / cfg.cooldown_updates)
        self.optimizer.set_lr(rate)
        return rate
