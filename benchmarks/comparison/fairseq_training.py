"""Command lines of fairseq-train that give ours and stock the same model, and the updates in their logs."""

import json
from pathlib import Path
from typing import NamedTuple

from comparison.bench import OUR_TASK
from comparison.process import Run

UPDATE, VALIDATION = r"train_inner\W+(\{.*\})$", r'(\{.*"valid_loss".*\})$'


class Size(NamedTuple):
    layers: int
    width: int
    ffn: int
    heads: int


SIZES = {"small": Size(3, 256, 1024, 4), "base": Size(6, 512, 2048, 8)}


class Update(NamedTuple):
    at: float
    """Seconds from the start of the command to the end of this update."""
    tokens: float
    """On the target side, without padding."""


def ours(databin: Path, size: str) -> list[object]:
    return [*_command(databin), *OUR_TASK, "--arch", f"docctx_transformer_{size}"]


def stock(databin: Path, size: str) -> list[object]:
    sizes = dict(zip(("layers", "embed-dim", "ffn-embed-dim", "attention-heads"), SIZES[size], strict=True))
    return [
        *_command(databin),
        *("--arch", "transformer", "--share-all-embeddings"),
        *(f"--{side}-{name}={value}" for side in ("encoder", "decoder") for name, value in sizes.items()),
        *("--encoder-normalize-before", "--decoder-normalize-before", "--dropout", 0.1, "--clip-norm", 1),
        *("--criterion", "label_smoothed_cross_entropy", "--label-smoothing", 0.1),
        *("--optimizer", "adam", "--adam-betas", "(0.9, 0.98)", "--lr-scheduler", "inverse_sqrt"),
    ]


def timing(updates: int) -> list[object]:
    return ["--max-update", updates, "--disable-validation", "--lr", 1e-3, "--warmup-updates", 400]


def updates(run: Run) -> list[Update]:
    logged = [(at, json.loads(match[1])) for at, match in run.find(UPDATE)]
    return [Update(at, float(line["wpb"])) for at, line in logged]


def _command(databin: Path) -> list[object]:
    # Even with --no-save, fairseq would resume from ./checkpoints.
    saving = ("--no-save", "--save-dir", databin.parent / "checkpoints")
    return ["fairseq-train", databin, *saving, "--log-format", "json", "--log-interval", 1]
