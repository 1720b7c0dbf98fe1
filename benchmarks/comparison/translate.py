"""Translation speed, with every decoder on the same weights."""

from itertools import islice
from pathlib import Path

from comparison import decoders
from comparison.bench import BENCHMARKS, OUR_TASK, Bench
from comparison.corpora import first_lines, write_lines
from comparison.decoders import Decoded
from comparison.peer_data import PeerData
from docctx.core.lines import read_lines
from docctx.encoding.lengths import SLACK
from docctx_runtime.engine.exported import read_description
from docctx_runtime.evaluation.bleu import bleu_for

DIRECTION = ("-s", "en", "-t", "fr", "--beam", 5, "--cpu")
COLUMNS = ("", "sentences/s", "x stock", "% as stock", "BLEU", "start-up s", "first output s")


def measure(bench: Bench) -> None:
    comparison = Comparison(bench, *(bench.args.model or _train(bench)))
    comparison.in_batches()
    comparison.one_at_a_time()


def _train(bench: Bench) -> tuple[Path, Path]:
    folder, recipe = bench.work / "trained", BENCHMARKS.parent / "recipes/train.sh"
    bench.run("env", f"UPDATES={bench.args.model_updates}", recipe, bench.europarl, "en-fr", folder)
    return folder / "bin", folder / "checkpoints/checkpoint_best.pt"


class Comparison:
    def __init__(self, bench: Bench, databin: Path, checkpoint: Path) -> None:
        self.bench, self.model = bench, (databin, checkpoint)
        self.corpus = first_lines(bench.europarl, bench.folder / "corpus", test=bench.args.test_lines)
        self.references = list(read_lines(self.corpus / "test.fr"))
        test_bin, _ = bench.prepare(self.corpus, "bin", "--like", databin)
        self.data = PeerData(bench, test_bin)
        self.int8 = self.bench.export("int8", *self.model)
        self.float32 = self.bench.export("float32", *self.model, "--quantization", "float32")
        stock_bin, converted = self.data.stock_bin(), bench.folder / "stock.pt"
        bench.program("stock_checkpoint", databin, checkpoint, stock_bin, converted)
        # Our length limit, so that a loop costs stock little more. It applies that of a batch's longest line.
        ratio = read_description(self.int8).lengths.output_percent / 100
        limit = ("--max-len-a", ratio, "--max-len-b", int(ratio * (SLACK - 1)))
        self.stock = (stock_bin, "--path", converted, *DIRECTION, *limit)
        self.ours = (test_bin, *OUR_TASK, "--path", checkpoint, *DIRECTION)

    def in_batches(self) -> None:
        bench, by_size = self.bench, {}
        for size in bench.args.stock_batches:
            # With the default multiple of 8, stock drops its last batch.
            options = ("--batch-size", size, "--required-batch-size-multiple", 1)
            run = bench.program("stock_fairseq", "generate", *self.stock, *options)
            by_size[size] = decoders.generate(run, self.data.decode)
        stock = max(by_size.values(), key=lambda decoded: decoded.rate)
        bench.report.table(
            "Translating",
            f"The first {len(self.references):,} test lines of europarl-enfr, beam 5, {bench.cores} cores. Rates "
            "leave out start-up, and ratios are to stock's best batch size. Stock and CTranslate2 are given "
            "ready pieces. `% as stock` is the share of identical translations.",
            *COLUMNS,
        )
        for size, decoded in by_size.items():
            self._row(f"stock fairseq-generate, batch {size}", decoded, stock)
        generated = decoders.generate(bench.run("fairseq-generate", *self.ours))
        self._row("our fairseq-generate", generated, stock)
        run = bench.run("fairseq-interactive", *self.ours, "--input", self.corpus / "test.en")
        self._row("our fairseq-interactive", decoders.interactive(run), stock)
        engine = decoders.ctranslate2_defaults(bench, self.float32, self.data, 5)
        self._row("CTranslate2's defaults, float32, batch 32", engine, stock)
        models = {"float32": self.float32, "default": self.int8}
        models["--shortlist"] = self.bench.export("shortlist", *self.model, "--shortlist")
        if bench.args.annotated:
            models["annotated"] = self.bench.export("annotated", *bench.args.annotated)
        results = {}
        for name, model in models.items():
            results[name] = decoders.docctx_translate(bench, model, self.corpus)
            self._row(
                f"docctx-translate, {name} export", results[name], stock, same_weights=name != "annotated"
            )
        bench.report.table("Translation ratios", "From the table above.", "", "figure")
        for name in ("default", "--shortlist"):
            bench.report.row(f"{name} export, times CTranslate2's defaults", results[name].rate / engine.rate)
        bench.report.row(
            "float32 export, % as our fairseq-generate", decoders.identical(results["float32"], generated)
        )
        if "annotated" in results:
            share = 100 * results["annotated"].rate / results["default"].rate
            bench.report.row("annotated model, % of the baseline's speed", share)

    def one_at_a_time(self) -> None:
        bench, count = self.bench, self.bench.args.single_lines
        text, pieces = (
            write_lines(bench.folder / f"single.{name}", islice(read_lines(path), count))
            for name, path in (("text", self.corpus / "test.en"), ("pieces", self.data.files("test")[0]))
        )
        bench.report.table("Single sentences", f"The first {count} of those lines, one at a time.", *COLUMNS)
        run = bench.program(
            "stock_fairseq", "interactive", *self.stock, "--buffer-size", 1, "--input", pieces
        )
        stock = decoders.interactive(run, self.data.decode)
        self._row("stock fairseq-interactive", stock, stock)
        run = bench.run("fairseq-interactive", *self.ours, "--buffer-size", 1, "--input", text)
        self._row("our fairseq-interactive --buffer-size 1", decoders.interactive(run), stock)
        for name, model in (("default", self.int8), ("--shortlist", bench.folder / "shortlist")):
            run = bench.program("single_sentences", model, text)
            self._row(f"Translator, {name} export", decoders.program(run), stock)

    def _row(self, label: str, decoded: Decoded, stock: Decoded, same_weights: bool = True) -> None:
        bleu = bleu_for("fr").corpus_score(decoded.texts, [self.references[: len(decoded.texts)]]).score
        same = decoders.identical(decoded, stock) if same_weights else None
        times = decoded.startup, decoded.first_output
        self.bench.report.row(label, decoded.rate, decoded.rate / stock.rate, same, bleu, *times)
