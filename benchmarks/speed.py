"""Measures our commands beside their peers: python benchmarks/speed.py DATA [--only train,translate]

Prints Markdown, and writes the figures and every command's log under --work. Needs Linux and a quiet machine.
The default sizes take about half an hour on two cores.
"""

from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from pathlib import Path

from comparison import prepare, quality, scale, train, translate
from comparison.bench import Bench

PARTS = {
    "prepare": prepare.measure,
    "train": train.measure_cpu,
    "quality": quality.measure,
    "translate": translate.measure,
    "scale": scale.measure,
    "workers": scale.measure_workers,
    "gpu": train.measure_gpu,
}
SIZES = {
    "prepare-lines": (200_000, "pairs to prepare; 0 is all"),
    "train-lines": (40_000, "pairs that the batches and the factor tables come from"),
    "train-updates": (32, "updates of each trainer on a CPU"),
    "train-tokens": (3200, "their batch limit, padding included"),
    "gpu-updates": (150, "updates of stock on a GPU; ours makes twice as many, in less time"),
    "gpu-lines": (0, "pairs that their batches come from; 0 is all"),
    "quality-updates": (600, "updates of both trainers"),
    "quality-tokens": (1024, "their batch limit"),
    "quality-checks": (6, "validations"),
    "dev-lines": (300, "lines to validate on"),
    "test-lines": (1000, "lines to translate in batches"),
    "single-lines": (100, "lines to translate one at a time"),
    "model-updates": (2000, "updates of the model that is trained if there is no --model"),
    "worker-lines": (50_000, "pairs to annotate with one worker and with all"),
    "scale-lines": (0, "pairs in one copy of the corpus; 0 is all"),
}


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="holds europarl-enfr, chat-bcontrast and wordnets")
    add("--only", default=",".join(PARTS), help="the parts to run")
    add("--work", type=Path, default=Path("runs/speed"), metavar="DIR", help="for data, logs and results")
    add("--peers", type=Path, metavar="VENV", help="has peers.txt installed; else one is made under --work")
    model = {"type": Path, "nargs": 2, "metavar": ("BIN", "CKPT")}
    add("--model", **model, help="a baseline trained on europarl-enfr")
    add("--annotated", **model, help="the same with --coref tags --synsets factor")
    for name, (default, meaning) in SIZES.items():
        add(f"--{name}", type=int, default=default, metavar="N", help=meaning)
    add("--bleu", type=float, nargs="+", default=[5, 10, 20], help="dev BLEU scores to report the time to")
    add("--stock-batches", type=int, nargs="+", default=[16, 32, 64], help="for stock fairseq-generate")
    add("--stock-cudnn", action="store_true", help="on a GPU, also run stock with cuDNN's attention")
    add("--eole-compile", action="store_true", help="also run Eole with torch.compile, which takes minutes")
    args = parser.parse_args()
    parts = args.only.split(",")
    if unknown := [part for part in parts if part not in PARTS]:
        parser.error(f"--only {unknown[0]}: choose from {', '.join(PARTS)}")
    for part in parts:
        PARTS[part](Bench(args, part))


if __name__ == "__main__":
    main()
