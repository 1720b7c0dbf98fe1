"""docctx-evaluate score"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from docctx.cli.arguments import positive
from docctx.languages import language_code
from docctx.options import comma_separated
from docctx_runtime.cli.measures import Figures, Measure

METRIC_NAMES = ("bleu", "chrf", "ter", "meteor", "document_bleu", "pronouns")


def add_metric_arguments(parser: ArgumentParser) -> None:
    def known(typed: str) -> tuple[str, ...]:
        names = comma_separated(typed.lower())
        if not names or not set(names) <= set(METRIC_NAMES):
            raise ArgumentTypeError(f"choose from {', '.join(METRIC_NAMES)}, not {typed!r}")
        return names

    every = f"default: {','.join(METRIC_NAMES)}; ter takes most of the time"
    parser.add_argument("--metrics", type=known, default=METRIC_NAMES, metavar="NAME,...", help=every)
    parser.add_argument("--workers", type=positive, metavar="N", help="processes (default: one a core)")


def score_command(parser: ArgumentParser) -> Measure:
    """Score translations against references, and test the difference from a baseline."""
    add = parser.add_argument
    add("output", nargs="?", type=Path, metavar="OUTPUT", help="default: standard input")
    add("-r", "--reference", required=True, action="append", type=Path, metavar="FILE", help="repeatable")
    add("-t", "--target-lang", required=True, metavar="LANG", help="decides the tokeniser and the stemmer")
    add("-s", "--source-lang", default="en", metavar="LANG", help="default: en")
    add("--source", type=Path, metavar="FILE", help="adds pronoun accuracy, for en-de and en-fr")
    add("--baseline", type=Path, metavar="FILE", help="another system's output")
    add(
        "--docids",
        type=Path,
        metavar="FILE",
        help="one document id a line; a blank line also ends a document",
    )
    add_metric_arguments(parser)

    def measure(args: Namespace) -> Figures:
        from docctx.corpus.sides import input_side
        from docctx.pipeline.workers import core_count, start_workers
        from docctx_runtime.evaluation.metrics import References
        from docctx_runtime.evaluation.scoring import score
        from docctx_runtime.evaluation.testset import AlignedText

        source, target = map(language_code, (args.source_lang, args.target_lang))
        count = len(args.reference)
        sides = [input_side(target, path, None, ()) for path in (*args.reference, args.output)]
        sides += [input_side(target, args.baseline, None, ())] if args.baseline else []
        sides += [input_side(source, args.source, None, ())] if args.source else []
        text = AlignedText.read(sides, args.docids)
        wanted, sources = list(map(text.lines, range(count))), text.lines(-1) if args.source else ()
        references = References(target, wanted, text.starts, source, sources)
        baseline = text.lines(count + 1) if args.baseline else None
        with start_workers(args.workers or core_count()) as workers:
            return score(text.lines(count), references, baseline, args.metrics, workers)

    return measure
