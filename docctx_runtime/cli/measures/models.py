"""docctx-evaluate contrastive, reliance and robustness, which run a model."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from docctx.cli.arguments import add_direction_arguments, positive
from docctx.errors import OptionError
from docctx_runtime.cli.arguments import add_docids_argument, add_items_argument
from docctx_runtime.cli.measures import Figures, Measure
from docctx_runtime.stages import BARE

REFERENCE = "not needed if SOURCE holds both languages, as a TMX does"


def _add_model_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a folder written by docctx-export")
    add_direction_arguments(parser)


def _hide_line_warnings() -> None:
    """They would give line numbers of a text that is made here, which the user does not have."""
    logging.getLogger("docctx_runtime.stages").setLevel(logging.ERROR)


def add_contrastive_arguments(parser: ArgumentParser) -> None:
    add_items_argument(parser)
    parser.add_argument(
        "--sample", type=positive, metavar="N", help="only N items, spread evenly over the set"
    )
    parser.add_argument(
        "--no-generation", action="store_true", help="only score the given translations, which is much faster"
    )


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
    context = parser.add_mutually_exclusive_group()
    context.add_argument(
        "--context", type=Path, metavar="FILE", help="the source's context, as ContraPro's script extracts it"
    )
    context.add_argument("--no-context", action="store_true", help="give the model each sentence alone")
    add("--baseline", type=Path, metavar="MODEL", help="test the difference from this model")
    add_contrastive_arguments(parser)

    def measure(args: Namespace) -> Figures:
        from docctx_runtime.evaluation.contrastive import contrastive_figures, verdicts
        from docctx_runtime.evaluation.contrastive_sets import read_items
        from docctx_runtime.translator import Translator

        translator = Translator(args.model, args.source_lang, args.target_lang, split=False)
        direction = translator.source, translator.target
        baseline = args.baseline and Translator(args.baseline, *direction, split=False)
        items = read_items(args.set, *direction, args.context, args.items, args.sample)
        if args.no_context:
            items = [item.after([]) for item in items]
        _hide_line_warnings()
        ours = verdicts(translator, items, not args.no_generation)
        theirs = verdicts(baseline, items, not args.no_generation) if baseline else None
        return contrastive_figures(items, translator.target, ours, theirs)

    return measure


def reliance_command(parser: ArgumentParser) -> Measure:
    """Measure whether a model uses each annotation, by shuffling it."""
    _add_model_arguments(parser)
    parser.add_argument("source", type=Path, metavar="SOURCE")
    parser.add_argument("reference", nargs="?", type=Path, metavar="REFERENCE", help=REFERENCE)
    add_docids_argument(parser)

    def measure(args: Namespace) -> Figures:
        from docctx.corpus.text_files import docids_beside
        from docctx_runtime.evaluation.reliance import reliance
        from docctx_runtime.evaluation.testset import AlignedText, source_and_reference
        from docctx_runtime.translator import Translator

        translator = Translator(args.model, args.source_lang, args.target_lang)
        pipeline = translator.preprocessor.pipeline
        if not (pipeline.annotators or pipeline.options.source_context):
            raise OptionError(
                f"{args.model} reads no annotation, so there is nothing to shuffle; give another model"
            )
        direction, columns = (translator.source, translator.target), translator.preprocessor.factor_columns
        source, reference = source_and_reference(direction, args.source, args.reference, columns)
        pipeline.check_source(source)
        return reliance(
            translator, AlignedText.read([source, reference], args.docids or docids_beside(source))
        )

    return measure


def robustness_command(parser: ArgumentParser) -> Measure:
    """Measure how a model copes with paragraphs, typography, things to copy and short lines."""
    _add_model_arguments(parser)
    parser.add_argument("source", type=Path, metavar="SOURCE", help="one sentence a line")
    parser.add_argument("reference", nargs="?", type=Path, metavar="REFERENCE", help=REFERENCE)
    add_docids_argument(parser)
    parser.add_argument("--bare", action="store_true", help=BARE)
    parser.add_argument("--lines", type=positive, metavar="N", help="use only the first N lines")

    def measure(args: Namespace) -> Figures:
        from docctx.corpus.text_files import docids_beside
        from docctx_runtime.evaluation.robustness import robustness
        from docctx_runtime.evaluation.testset import AlignedText, source_and_reference
        from docctx_runtime.translator import Translator

        translator = Translator(args.model, args.source_lang, args.target_lang, bare=args.bare)
        direction = translator.source, translator.target
        source, reference = source_and_reference(direction, args.source, args.reference)
        text = AlignedText.read([source, reference], args.docids or docids_beside(source))
        _hide_line_warnings()
        return robustness(translator, AlignedText(text.rows[: args.lines]))

    return measure
