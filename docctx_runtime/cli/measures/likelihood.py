"""docctx-evaluate contrastive and reliance, which ask a model how likely given translations are."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from docctx.cli.arguments import add_direction_arguments
from docctx.errors import OptionError
from docctx_runtime.cli.measures import Figures, Measure


def add_items_argument(parser: ArgumentParser) -> None:
    halves = "choose on one half and report on the other; the first item is odd (default: all)"
    parser.add_argument("--items", choices=("all", "even", "odd"), default="all", help=halves)


def _add_model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a folder written by docctx-export")
    add_direction_arguments(parser)


def contrastive_command(parser: ArgumentParser) -> Measure:
    """Measure how often a model prefers the right pronoun or word to a wrong one."""
    _add_model_arguments(parser)
    add = parser.add_argument
    add(
        "set",
        type=Path,
        metavar="SET",
        help="the JSON of ContraPro or DiscEvalMT, or a folder of a set in lines",
    )
    add("--context", type=Path, metavar="FILE", help="the source context that ContraPro's script extracts")
    add("--baseline", type=Path, metavar="MODEL", help="test the difference from this model")
    add_items_argument(parser)

    def measure(args: Namespace) -> Figures:
        from docctx_runtime.evaluation.contrastive import HALVES, contrastive_figures, estimate, judge
        from docctx_runtime.evaluation.contrastive_sets import read_items
        from docctx_runtime.translator import Translator

        translator = Translator(args.model, args.source_lang, args.target_lang)
        direction = translator.source, translator.target
        baseline = args.baseline and Translator(args.baseline, *direction)
        if not (items := read_items(args.set, *direction, args.context)[HALVES[args.items]]):
            raise OptionError(f"{args.set} has only one item; leave out --items")
        right = judge(translator, items)
        figures = contrastive_figures(items, right, translator.target)
        if baseline:
            compared = estimate([right]).figures(estimate([judge(baseline, items)]))
            figures |= {name: compared[name] for name in ("baseline", "change", "change_interval", "p")}
        return figures

    return measure


def reliance_command(parser: ArgumentParser) -> Measure:
    """Measure whether a model uses each annotation, by shuffling it."""
    _add_model_arguments(parser)
    parser.add_argument("source", type=Path, metavar="SOURCE")
    parser.add_argument("reference", type=Path, metavar="REFERENCE")
    parser.add_argument("--docids", type=Path, metavar="FILE", help="one document id a line")

    def measure(args: Namespace) -> Figures:
        from docctx.corpus.sides import input_side
        from docctx_runtime.evaluation.reliance import reliance
        from docctx_runtime.evaluation.testset import AlignedText
        from docctx_runtime.translator import Translator

        translator = Translator(args.model, args.source_lang, args.target_lang)
        if not translator.encoder.pipeline.annotators and not translator.encoder.pipeline.options.context:
            raise OptionError(
                f"{args.model} reads no annotation, so there is nothing to shuffle; give another model"
            )
        source = input_side(translator.source, args.source, None, translator.encoder.factor_columns)
        reference = input_side(translator.target, args.reference, None, ())
        return reliance(translator, AlignedText.read([source, reference], args.docids))

    return measure
