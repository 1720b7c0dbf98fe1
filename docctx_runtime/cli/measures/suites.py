"""docctx-evaluate gender, senses and formality, which look for certain words in translations of a published suite."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from docctx.cli.arguments import add_direction_arguments
from docctx.core.languages import language_code
from docctx.errors import OptionError
from docctx_runtime.cli.measures import Figures, Measure

logger = logging.getLogger(__name__)


def gender_command(parser: ArgumentParser) -> Measure:
    """Measure gender accuracy in context, on MT-GenEval."""
    _add_arguments(parser)

    def measure(args: Namespace) -> Figures:
        from docctx_runtime.evaluation.geneval import GenderSet

        return _measure(args, GenderSet.read)

    return measure


def senses_command(parser: ArgumentParser) -> Measure:
    """Measure word-sense accuracy, on MuCoW."""
    _add_arguments(parser)
    parser.add_argument(
        "--lemmas",
        type=Path,
        metavar="FILE",
        help="OUTPUT with each word lemmatised, by a tool of your choice",
    )

    def measure(args: Namespace) -> Figures:
        from docctx_runtime.evaluation.mucow import SenseSet, lemmatiser_name

        def read(folder: Path, source: str, target: str) -> SenseSet:
            if not args.lemmas:
                lemmatiser_name(target)  # Refuse before translating, not after.
            return SenseSet.read(folder, source, target)

        if args.lemmas and args.system.is_dir():
            raise OptionError(
                "--lemmas belongs to a file of translations; give that file in place of the model"
            )
        return _measure(args, read, *[args.lemmas] if args.lemmas else [])

    return measure


def formality_command(parser: ArgumentParser) -> Measure:
    """Measure how often a translation has the register that was asked for, on CoCoA-MT."""
    _add_arguments(parser)

    def measure(args: Namespace) -> Figures:
        from docctx_runtime.evaluation.cocoa import REGISTERS, FormalitySet

        if not args.system.is_dir():
            return _measure(args, FormalitySet.read)

        from docctx_runtime.evaluation.generation import last_translations
        from docctx_runtime.translator import Model, Translator

        model, languages = Model(args.system), (args.source_lang, args.target_lang)
        if model.preprocessor.pipeline.options.formality:
            translators = [Translator(model, *languages, formality=register) for register in REGISTERS]
        else:
            logger.info(
                "%s was trained without --formality, so one translation serves both rows", args.system
            )
            translators = [Translator(model, *languages)]
        suite = FormalitySet.read(args.set, translators[0].source, translators[0].target)
        return suite.figures(*(last_translations(each, suite.documents) for each in translators))

    return measure


def _add_arguments(parser: ArgumentParser) -> None:
    either = "a folder written by docctx-export, or a file with any system's translation of each sentence"
    parser.add_argument("system", type=Path, metavar="MODEL|OUTPUT", help=either)
    add_direction_arguments(parser)
    parser.add_argument("set", type=Path, metavar="SET", help="a folder with the published files")


def _measure(args: Namespace, read: Callable[[Path, str, str], Any], *beside: Path) -> Figures:
    """`beside` are further files with a line for each translation."""
    from docctx.corpus.text_files import TextFile
    from docctx_runtime.evaluation.testset import AlignedText

    if not args.system.is_dir():
        if not (args.source_lang and args.target_lang):
            raise OptionError(
                f"{args.system} is not a model folder; for a file of translations, give -s and -t"
            )
        suite = read(args.set, language_code(args.source_lang), language_code(args.target_lang))
        sides = [suite.sources, *(TextFile("", path) for path in (args.system, *beside))]
        return suite.figures(*map(AlignedText.read(sides).lines, range(1, len(sides))))

    from docctx_runtime.evaluation.generation import last_translations
    from docctx_runtime.translator import Translator

    translator = Translator(args.system, args.source_lang, args.target_lang)
    suite = read(args.set, translator.source, translator.target)
    return suite.figures(last_translations(translator, suite.documents))
