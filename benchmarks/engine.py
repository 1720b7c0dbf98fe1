"""What do a narrower beam and a shallow decoder gain, and is a line the same alone and in a batch?

    python benchmarks/engine.py DATA RUN [RUN ...] [--without-vnni]

DATA holds europarl-enfr. Each RUN is the --save-dir of an English-French model without annotation. Ratios are to
CTranslate2's defaults with the first of them.
"""

import os
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from pathlib import Path

from comparison import decoders
from comparison.bench import Bench
from comparison.corpora import first_lines
from comparison.decoders import Decoded
from comparison.peer_data import PeerData
from docctx.core.lines import read_lines
from docctx_runtime.evaluation.bleu import bleu_for

AVX2_ONLY = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "CT2_FORCE_CPU_ISA": "AVX2"}


def measure(bench: Bench) -> None:
    args, (first, *_) = bench.args, bench.args.runs
    corpus = first_lines(bench.europarl, bench.folder / "corpus", test=args.lines)
    references = list(read_lines(corpus / "test.fr"))
    data = PeerData(bench, bench.prepare(corpus, "bin", "--like", first)[0])
    float32 = bench.export("float32", first, first / "checkpoint_last.pt", "--quantization", "float32")
    peers = {beam: decoders.ctranslate2_defaults(bench, float32, data, beam) for beam in args.beams}

    def row(name: str, decoded: Decoded, same: float | None = None) -> None:
        bleu = bleu_for("fr").corpus_score(decoded.texts, [references]).score
        bench.report.row(name, decoded.rate, decoded.rate / peers[args.beams[0]].rate, bleu, same)

    method = f"The first {len(references):,} test lines of europarl-enfr, on {bench.cores} cores."
    bench.report.table("The engine", method, "", "lines/s", "x CTranslate2", "BLEU", "% as alone")
    for beam, decoded in peers.items():
        row(f"CTranslate2's defaults, beam {beam}", decoded)
    for number, run in enumerate(args.runs):
        model = bench.export(f"model-{number}", run, run / "checkpoint_last.pt")
        for beam in args.beams:
            decoded, same = decoders.docctx_translate(bench, model, corpus, "--beam", beam), None
            if run == first and beam == args.beams[-1]:
                alone = decoders.docctx_translate(bench, model, corpus, "--beam", beam, "--batch-size", 1)
                same = decoders.identical(decoded, alone)
            row(f"docctx-translate, {run.name}, beam {beam}", decoded, same)


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("runs", type=Path, nargs="+", metavar="RUN")
    add("--lines", type=int, default=2000, help="to translate")
    add("--beams", type=int, nargs="+", default=[5, 3], help="the last is also decoded a line at a time")
    add("--without-vnni", action="store_true", help="keep every system to AVX2")
    add("--work", type=Path, default=Path("runs/engine"), metavar="DIR", help="for logs and results")
    args = parser.parse_args()
    os.environ.update(AVX2_ONLY if args.without_vnni else {})
    measure(Bench(args, "engine"))


if __name__ == "__main__":
    main()
