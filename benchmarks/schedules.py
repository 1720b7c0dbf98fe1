"""Which rate, warm-up and batch size reach a dev BLEU soonest?

    python benchmarks/schedules.py BIN small 2e-3,400,2048 1e-3,200,2048

Time is counted in target tokens, so the runs can share a machine.
"""

import json
import os
import shlex
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from comparison import fairseq_training as fairseq
from comparison.process import run
from comparison.report import Report


class Check(NamedTuple):
    millions: float
    loss: float
    bleu: float


def curve(args: Namespace, setting: str) -> list[Check]:
    rate, warmup, batch = setting.split(",")
    interval = round(args.millions * 1e6 / int(batch) / args.checks)
    command = [
        *fairseq.ours(args.databin, args.size),
        *(
            "--lr",
            rate,
            "--warmup-updates",
            warmup,
            "--max-tokens",
            batch,
            "--max-update",
            interval * args.checks,
        ),
        *("--validate-interval-updates", interval, "--validate-interval", 10**6, "--log-interval", interval),
        *("--save-dir", args.work / "checkpoints"),  # Not beside the data-bin, where a run to resume may lie.
        *("--valid-lines", args.dev_lines, "--max-tokens-valid", 32768, *args.train_options),
    ]
    done = run(command, args.work / f"{args.size}-{setting}.log", os.environ)
    tokens = fairseq.updates(done)[0].tokens
    logged = (json.loads(match[1]) for _, match in done.find(fairseq.VALIDATION))
    return [
        Check(
            int(line["valid_num_updates"]) * tokens / 1e6,
            float(line["valid_loss"]),
            float(line["valid_bleu"]),
        )
        for line in logged
    ]


def millions_to(bleu: float, checks: list[Check]) -> float | str:
    """On the straight line between two validations."""
    for before, after in pairwise([Check(0, 0, 0), *checks]):
        if after.bleu >= bleu:
            share = (bleu - before.bleu) / (after.bleu - before.bleu)
            return before.millions + share * (after.millions - before.millions)
    return "not reached"


def main() -> None:
    parser = ArgumentParser(
        description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter, allow_abbrev=False
    )
    add = parser.add_argument
    add("databin", type=Path, metavar="BIN")
    add("size", help="the architecture, without docctx_transformer_")
    add("settings", nargs="+", metavar="LR,WARMUP,MAX_TOKENS")
    add("--millions", type=float, default=8, help="of tokens for each run, padding included")
    add("--checks", type=int, default=6, help="validations")
    add("--dev-lines", type=int, default=600, help="lines to validate on")
    add(
        "--bleu",
        type=float,
        nargs="+",
        default=[10, 20],
        help="greedy dev BLEU scores to report the tokens to",
    )
    add("--jobs", type=int, default=1, help="runs at once")
    add("--work", type=Path, default=Path("runs/schedules"), metavar="DIR", help="for logs and results")
    add(
        "--train-options", type=shlex.split, default=[], metavar="'...'", help="more options of fairseq-train"
    )
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    report = Report(args.work / f"{args.size}.json")
    goals = (f"million tokens to BLEU {bleu:g}" for bleu in args.bleu)
    report.table(args.size, f"One seed, {args.dev_lines} dev lines.", "", *goals, "last loss", "last BLEU")
    with ThreadPoolExecutor(args.jobs) as pool:
        curves = pool.map(partial(curve, args), args.settings)
        for setting, checks in zip(args.settings, curves, strict=True):
            reached = (millions_to(bleu, checks) for bleu in args.bleu)
            report.row(setting, *reached, f"{checks[-1].loss:.3f}", checks[-1].bleu)


if __name__ == "__main__":
    main()
