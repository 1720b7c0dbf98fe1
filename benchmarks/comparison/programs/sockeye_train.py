"""sockeye-train, with a line for each update. Its own log comes every 50, and counts padded source tokens."""

from typing import Any

from sockeye import train, training

step = training.EarlyStoppingTrainer._step


def logged_step(trainer: Any, batch: Any) -> bool:
    updated = step(trainer, batch)
    print("target tokens", int(batch.target_length.sum()))
    return updated


training.EarlyStoppingTrainer._step = logged_step
train.main()
