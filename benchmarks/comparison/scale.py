"""Time and memory at ten times the corpus."""

import shutil

from comparison import fairseq_training as fairseq
from comparison.bench import Bench
from comparison.corpora import count_lines, first_lines


def measure(bench: Bench) -> None:
    bench.report.table(
        "Scale",
        "docctx-prepare with default options, learning the pieces too, on copies of europarl-enfr. Memory is "
        "that of the whole process tree. The last two columns are fairseq-train's, up to its first update.",
        *("copies", "pairs", "seconds", "x one copy", "peak MB", "seconds to first update", "training MB"),
    )
    seconds = {}
    for copies in (1, 10):
        corpus = first_lines(
            bench.europarl, bench.folder / "corpus", copies=copies, train=bench.args.scale_lines
        )
        pairs = count_lines(corpus / "train.docids")
        databin, prepared = bench.prepare(corpus, f"bin-{copies}")
        seconds[copies] = prepared.seconds
        started = bench.run(*fairseq.ours(databin, "small"), *fairseq.timing(2), until=fairseq.UPDATE)
        figures = prepared.seconds, prepared.seconds / seconds[1], prepared.peak_mb
        bench.report.row(copies, pairs, *figures, fairseq.updates(started)[0].at, started.peak_mb)
        shutil.rmtree(corpus)


def measure_workers(bench: Bench) -> None:
    lines = bench.args.worker_lines
    corpus = first_lines(bench.europarl, bench.folder / "corpus", train=lines)
    bench.report.table(
        "Workers",
        f"docctx-prepare --coref tags --factors lemma,upos on {lines:,} pairs of europarl-enfr, from an empty cache.",
        *("workers", "seconds", "x one worker", "same bytes as one worker"),
    )
    seconds, contents = {}, {}
    for count in sorted({1, bench.cores}):
        shutil.rmtree(bench.work / "cache", ignore_errors=True)
        annotation = ("--coref", "tags", "--factors", "lemma,upos")
        databin, run = bench.prepare(corpus, f"bin-{count}", *annotation, "--workers", count)
        seconds[count] = run.seconds
        contents[count] = [path.read_bytes() for path in sorted(databin.rglob("*")) if path.is_file()]
        same = "yes" if contents[count] == contents[1] else "NO"
        bench.report.row(count, run.seconds, seconds[1] / run.seconds, same)
