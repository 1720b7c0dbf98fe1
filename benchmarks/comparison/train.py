"""Training speed, on a CPU and on GPUs."""

import json
from collections.abc import Sequence
from pathlib import Path

from comparison import fairseq_training as fairseq
from comparison import peer_training
from comparison.bench import Bench
from comparison.corpora import first_lines
from comparison.fairseq_training import Update
from comparison.peer_data import PeerData
from comparison.process import Run
from docctx.encoding.databin import DataBin

FACTORS = ("--synsets", "factor", "--factors", "upos", "--topics", 20, "--topic-as", "factor")
GPU_BATCHES = (4096, 32768)
METHOD = (
    "Real target tokens, without padding, over the wall-clock time after the first fifth of the updates. "
    "Start-up runs to the end of the first update. Memory is the host's, for the whole process tree."
)
COLUMNS = ("", "target tokens/s", "x stock", "tokens a batch", "start-up s", "peak MB")


def measure_cpu(bench: Bench) -> None:
    has_bf16 = _hardware(bench)["cpu_bf16"]
    corpus, plain, data = _data(bench)
    # Keeping the values that occur once brings a slice's tables nearer to those of a whole corpus.
    wordnets = ("--wordnet-dir", bench.args.data / "wordnets", "--factor-min-count", 1)
    factored, _ = bench.prepare(corpus, "factored", "--like", plain, *FACTORS, *wordnets)
    tables = DataBin(factored).encoder.vocabulary.factor_values
    sizes = ", ".join(f"{name} {len(values):,}" for name, values in tables.items())
    updates, stock_bin = bench.args.train_updates, data.stock_bin()
    bench.report.table(
        "Training",
        f"`small`, {len(data.names):,} pieces, europarl-enfr, {updates} updates on {bench.cores} cores "
        f"{'with' if has_bf16 else 'without'} bf16. Ours uses no compiler. Factor tables: {sizes}. {METHOD}",
        *COLUMNS,
    )
    options = [*fairseq.timing(updates), "--max-tokens", bench.args.train_tokens, "--cpu"]
    options += ["--num-workers", 0]  # A loader process would cost stock memory, and there is no idle core.
    stock = _fairseq_row(bench, "stock fairseq, fp32", [*fairseq.stock(stock_bin, "small"), *options])
    command = [*fairseq.ours(plain, "small"), *options]
    ours = _fairseq_row(bench, f"ours, {'bf16' if has_bf16 else 'fp32'}", command, stock)
    if has_bf16:
        _fairseq_row(bench, "ours, --precision fp32", [*command, "--precision", "fp32"], stock)
    command = [*fairseq.ours(factored, "small"), *options]
    with_factors = _fairseq_row(bench, "ours with synsets, upos and topics", command, stock)
    eole = max(
        _row(bench, f"Eole, {label}", *peer_training.eole(bench, data, **settings), stock)
        for label, settings in _eole_settings(has_bf16, bench.args.eole_compile).items()
    )
    sockeye = _row(bench, "Sockeye, fp32", *peer_training.sockeye(bench, data), stock)
    bench.report.table("Training ratios", "From the table above.", "", "ratio")
    bench.report.row("ours to Eole's best", ours / eole)
    bench.report.row("ours to Sockeye", ours / sockeye)
    bench.report.row("ours with factors to ours without", with_factors / ours)


def measure_gpu(bench: Bench) -> None:
    gpus = _hardware(bench)["gpus"]
    if not gpus:
        print("\n### Training on a GPU\n\nNot measured: this needs a CUDA GPU, and PyTorch finds none.")
        return
    _, plain, data = _data(bench)
    stock_bin = data.stock_bin()
    bench.report.table("Training on a GPU", f"`base` on {gpus[0]}, europarl-enfr. {METHOD}", *COLUMNS)
    for count in sorted({1, len(gpus)}):
        for tokens in GPU_BATCHES:
            label = f"{tokens:,} tokens, GPUs: {count}"
            options = [*fairseq.timing(bench.args.gpu_updates), "--max-tokens", tokens]
            options += ["--distributed-world-size", count]
            command = [*fairseq.stock(stock_bin, "base"), *options, "--fp16", "--fp16-init-scale", 4]
            stock = _fairseq_row(bench, f"stock fairseq --fp16, {label}", command)
            _fairseq_row(bench, f"ours, {label}", [*fairseq.ours(plain, "base"), *options], stock)


def _hardware(bench: Bench) -> dict:
    return json.loads(bench.program("hardware").output[-1][1])


def _data(bench: Bench) -> tuple[Path, Path, PeerData]:
    corpus = first_lines(bench.europarl, bench.folder / "corpus", train=bench.args.train_lines, dev=16)
    plain, _ = bench.prepare(corpus, "plain")
    return corpus, plain, PeerData(bench, plain)


def _eole_settings(has_bf16: bool, compiled: bool) -> dict[str, dict[str, object]]:
    choices: dict[str, dict[str, object]] = {"fp32": {"compute_dtype": "fp32"}}
    if has_bf16:
        choices = {
            "mixed bf16": {"compute_dtype": "bf16", "use_amp": True},
            "pure bf16": {"compute_dtype": "bf16", "use_amp": False},
        }
    if compiled:
        choices |= {f"{label}, compiled": {**each, "torch_compile": True} for label, each in choices.items()}
    return choices


def _fairseq_row(bench: Bench, label: str, command: Sequence[object], stock: float | None = None) -> float:
    run = bench.run(*command)
    return _row(bench, label, run, fairseq.updates(run), stock)


def _row(bench: Bench, label: str, run: Run, updates: Sequence[Update], stock: float | None) -> float:
    last_warming, *steady = updates[len(updates) // 5 :]
    tokens = sum(update.tokens for update in steady)
    rate = tokens / (steady[-1].at - last_warming.at)
    bench.report.row(label, rate, rate / (stock or rate), tokens / len(steady), updates[0].at, run.peak_mb)
    return rate
