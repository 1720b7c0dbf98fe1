"""The options of scoring and of training."""

from dataclasses import dataclass
from pathlib import Path

from docctx.errors import OptionError

DOUBT = 0.15, 0.85
SAMPLES = {"fast": 100_000, "paper": 50_000, "pretrained": 2000}
FEWEST_PAIRS = 200
NETWORK_SIZES = ("small", "full")


def _check_device(device: str) -> None:
    if device != "cpu":
        import torch

        if device != "cuda" or not torch.cuda.is_available():
            raise OptionError(f"--device {device}: PyTorch finds no such device; leave the option out")


@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    model: Path | str | None = None
    """A folder that training wrote. Without one, the pretrained scorer is used."""
    doubt: tuple[float, ...] | None = None
    """For a cascade: where `model` gives a score between these two, the pretrained scorer decides."""
    encoder: str | None = None
    """Another name or folder for the encoder that the scorer was made for."""
    words: bool = False
    any_language: bool = False
    device: str = "cpu"

    def __post_init__(self) -> None:
        _check_device(self.device)
        if self.doubt and not self.model:
            raise OptionError(
                "--cascade needs a first scorer; make one with docctx-filter train, and give --model"
            )
        if self.doubt and not (len(self.doubt) == 2 and 0 <= self.doubt[0] <= self.doubt[1] <= 1):
            raise OptionError(f"--doubt {' '.join(map(str, self.doubt))}: give two scores, the lower first")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    scorer: str = "fast"
    sample: int | None = None
    size: str | None = None
    epochs: int | None = None
    encoder: str | None = None
    seed: int = 1
    any_language: bool = False
    device: str = "cpu"

    def __post_init__(self) -> None:
        _check_device(self.device)
        for name, is_valid, rule in (
            ("scorer", self.scorer in SAMPLES, f"one of {', '.join(SAMPLES)}"),
            ("sample", self.sample is None or self.sample >= FEWEST_PAIRS, f"{FEWEST_PAIRS} or more"),
            ("size", self.size in (None, *NETWORK_SIZES), " or ".join(NETWORK_SIZES)),
            ("epochs", self.epochs is None or self.epochs >= 1, "1 or more"),
            ("seed", 0 <= self.seed < 2**32, f"from 0 to {2**32 - 1}"),
        ):
            if not is_valid:
                raise OptionError(f"--{name} must be {rule}, not {getattr(self, name)!r}")
        for name, owner in (("size", "paper"), ("epochs", "paper"), ("encoder", "pretrained")):
            if getattr(self, name) and self.scorer != owner:
                raise OptionError(
                    f"--{name} is a setting of --scorer {owner}; give that too, or leave it out"
                )
