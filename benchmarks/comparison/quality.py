"""Dev loss at equal updates, and the training time to a dev BLEU, against stock fairseq in fp32."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from comparison import fairseq_training as fairseq
from comparison.bench import Bench
from comparison.corpora import first_lines, spread_lines
from comparison.peer_data import PeerData
from comparison.process import Run

PAIR, LEARNING_RATE = "en-de", 1.5e-3
GREEDY = json.dumps({"beam": 1, "max_len_a": 2, "max_len_b": 10})


class Check(NamedTuple):
    updates: int
    seconds: float
    loss: float
    bleu: float


def measure(bench: Bench) -> None:
    args, chat = bench.args, bench.args.data / "chat-bcontrast"
    corpus = first_lines(chat, bench.folder / "corpus", PAIR, train=0)
    spread_lines(chat, corpus, PAIR, "dev", args.dev_lines)
    databin, _ = bench.prepare(corpus, "bin", pair=PAIR)
    stock_bin = PeerData(bench, databin, PAIR).stock_bin()
    warmup = args.quality_updates // 3
    options = [
        *("--max-update", args.quality_updates, "--max-tokens", args.quality_tokens, "--cpu"),
        *("--lr", LEARNING_RATE, "--warmup-updates", warmup, "--eval-bleu", "--eval-bleu-args", GREEDY),
        *("--validate-interval-updates", args.quality_updates // args.quality_checks),
        *("--validate-interval", args.quality_updates),  # Not after each epoch.
        *("--required-batch-size-multiple", 1),  # Otherwise stock drops its last batch, of dev lines too.
    ]
    commands = {
        "stock": [*fairseq.stock(stock_bin, "small"), "--eval-bleu-remove-bpe", "sentencepiece"],
        "ours": fairseq.ours(databin, "small"),
    }
    bench.report.table(
        "Learning",
        f"`small` on chat-bcontrast {PAIR}, one seed: batches of at most {args.quality_tokens:,} tokens, rate "
        f"{LEARNING_RATE} after {warmup} updates. Label-smoothed loss in bits and greedy sacreBLEU on "
        f"{args.dev_lines} dev lines. Seconds leave out start-up and validation.",
        *("", "updates", "training s", "dev loss", "dev BLEU"),
    )
    curves = {}
    for name, command in commands.items():
        curves[name] = list(_checks(bench.run(*command, *options)))
        for check in curves[name]:
            bench.report.row(name, check.updates, check.seconds, f"{check.loss:.3f}", check.bleu)
    method = "The time to a BLEU is that of the first validation to reach it."
    bench.report.table("Quality", method, "", "stock", "ours", "ours to stock")
    stock, ours = (curve[-1].loss for curve in curves.values())
    bench.report.row("final dev loss", f"{stock:.3f}", f"{ours:.3f}", f"{ours / stock:.3f}")
    for bleu in args.bleu:
        times = [next((c.seconds for c in curve if c.bleu >= bleu), None) for curve in curves.values()]
        ratio = times[1] / times[0] if all(times) else None
        bench.report.row(f"seconds to BLEU {bleu:g}", *(time or "not reached" for time in times), ratio)


def _checks(run: Run) -> Iterator[Check]:
    events = run.find(f"{fairseq.UPDATE}|{fairseq.VALIDATION}")
    seconds, previous = 0.0, events[0][0]
    for at, match in events:
        if match[1]:
            seconds += at - previous
        else:
            logged = json.loads(match[2])
            loss, bleu = float(logged["valid_loss"]), float(logged["valid_bleu"])
            yield Check(int(logged["valid_num_updates"]), seconds, loss, bleu)
        previous = at
