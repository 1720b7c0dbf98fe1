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
