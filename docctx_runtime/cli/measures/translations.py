"""docctx-evaluate score and consistency, which measure a file of translations."""

import logging
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from docctx.cli.arguments import add_direction_arguments
from docctx.core.languages import language_code
from docctx.errors import OptionError
from docctx_runtime.cli.arguments import (
    METRIC_NAMES,
    add_docids_argument,
    add_metric_arguments,
    add_output_argument,
)
from docctx_runtime.cli.measures import Figures, Measure
from docctx_runtime.cli.tables import as_text

if TYPE_CHECKING:
    from docctx.corpus.text_files import TextFile

logger = logging.getLogger(__name__)


def score_command(parser: ArgumentParser) -> Measure:
    """Score translations against references, and test the difference from a baseline."""
    add = parser.add_argument
    add_output_argument(parser)
    add("-r", "--reference", required=True, action="append", type=Path, metavar="FILE", help="repeatable")
    add("-t", "--target-lang", required=True, metavar="LANG", help="decides the tokeniser and the stemmer")
    add("-s", "--source-lang", default="en", metavar="LANG", help="default: en")
    add("--source", type=Path, metavar="FILE", help="adds pronoun accuracy, for en-de and en-fr")
    add("--baseline", type=Path, metavar="FILE", help="another system's output")
    add_docids_argument(parser)
    add_metric_arguments(parser)

    def measure(args: Namespace) -> Figures:
        from docctx.core.workers import core_count, start_workers
        from docctx.corpus.text_files import docids_beside, input_file
        from docctx_runtime.evaluation.metrics import References
        from docctx_runtime.evaluation.scoring import score
        from docctx_runtime.evaluation.testset import AlignedText

        source, target = map(language_code, (args.source_lang, args.target_lang))
        count = len(args.reference)
        sides = [input_file(target, path, None, ()) for path in (*args.reference, args.output)]
        sides += [input_file(target, args.baseline, None, ())] if args.baseline else []
        if not args.source and _has_source(sides[0], source):
            args.source = sides[0].path
        sides += [input_file(source, args.source, None, ())] if args.source else []
        if args.source and sides[-1].reader.units:
            both = (source, target)
            sides = [replace(side, together=both) if side.path == args.source else side for side in sides]
        text = AlignedText.read(
            sides, args.docids or docids_beside(sides[0]) or (args.source and docids_beside(sides[-1]))
        )
        wanted, sources = list(map(text.lines, range(count))), text.lines(-1) if args.source else ()
        references = References(target, wanted, text.starts, source, sources, text.numbers)
        baseline = text.lines(count + 1) if args.baseline else None
        with start_workers(args.workers or core_count()) as workers:
            figures = score(text.lines(count), references, baseline, args.metrics, workers)
        if args.metrics != METRIC_NAMES and "pronouns" in args.metrics and "pronouns" not in figures:
            logger.warning("no pronouns are counted: that needs --source, from English into German or French")
        return figures

    return measure


def _has_source(reference: "TextFile", source: str) -> bool:
    """Whether the references come with their source, as in a TMX or a table."""
    reader, both = reference.reader, (source, reference.language)
    if (
        not (reader.units and reader.languages_in and reference.path and reference.is_file)
        or len(set(both)) < 2
    ):
        return False
    return reader.languages_in(reference.path, both).issuperset(both)


def consistency_command(parser: ArgumentParser) -> Measure:
    """Measure how consistently repeated words are translated (LTCR), and list those that are not."""
    add = parser.add_argument
    add_output_argument(parser)
    add("--source", required=True, type=Path, metavar="FILE")
    add("-r", "--reference", type=Path, metavar="FILE")
    add(
        "--baseline",
        type=Path,
        metavar="FILE",
        help="another output; with -r, adds what was repaired and broken",
    )
    add_docids_argument(parser)
    add(
        "--model",
        type=Path,
        metavar="MODEL",
        help="from docctx-export --consistency (default: align from the files)",
    )
    add_direction_arguments(parser)
    parser.set_defaults(as_text=_with_terms)
    return _measure


def _measure(args: Namespace) -> Figures:
    from docctx.corpus.text_files import docids_beside, input_file
    from docctx.encoding.preprocessor import Preprocessor
    from docctx_runtime.consistency.store import read_resources
    from docctx_runtime.consistency.word_alignment import require_lemmas
    from docctx_runtime.evaluation.consistency import measure_consistency, senses_learnt_from
    from docctx_runtime.evaluation.testset import AlignedText

    columns: tuple[str, ...] = ()
    if args.model:
        preprocessor = Preprocessor.load(args.model)
        (source, target), columns = (
            preprocessor.direction(args.source_lang, args.target_lang),
            preprocessor.factor_columns,
        )
    elif args.source_lang and args.target_lang:
        source, target = map(language_code, (args.source_lang, args.target_lang))
    else:
        raise OptionError("the languages are not known; give -s and -t, or --model")
    require_lemmas(source, target)
    senses = read_resources(args.model, source, target).senses if args.model else None
    versions = ["output", *(name for name in ("reference", "baseline") if getattr(args, name))]
    sides = [input_file(source, args.source, None, columns)]
    sides += [input_file(target, getattr(args, name), None, ()) for name in versions]
    text = AlignedText.read(sides, args.docids or docids_beside(sides[0]))
    return measure_consistency(text, versions, senses or senses_learnt_from(source, target, text))


def _with_terms(figures: Figures) -> str:
    terms = figures["inconsistent_terms"]
    lines = [
        f"document {term['document']}, {term['term']} ({term['class']}): "
        + "; ".join(f"{word} in line {', '.join(map(str, at))}" for word, at in term["translations"].items())
        for term in terms
    ]
    return "\n\n".join(
        filter(None, [as_text({**figures, "inconsistent_terms": len(terms)}), "\n".join(lines)])
    )
