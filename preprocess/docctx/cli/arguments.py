"""Command-line arguments that several commands share."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from docctx.corpus import READERS
from docctx.options import AnnotationOptions


def positive(typed: str) -> int:
    if not typed.isdecimal() or int(typed) < 1:
        raise ArgumentTypeError(f"must be a whole number of 1 or more, not {typed!r}")
    return int(typed)


def whole(typed: str) -> int:
    return 0 if typed == "0" else positive(typed)


def add_annotation_options(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("annotation")
    for declared in fields(AnnotationOptions):
        settings = dict(declared.metadata)
        if declared.default:
            settings["help"] += f" (default: {declared.default})"
        group.add_argument("--" + declared.name.replace("_", "-"), default=SUPPRESS, **settings)
    return group


def typed_annotation(args: Namespace) -> dict[str, Any]:
    return {f.name: getattr(args, f.name) for f in fields(AnnotationOptions) if hasattr(args, f.name)}


def add_annotation_arguments(parser: ArgumentParser) -> None:
    group = add_annotation_options(parser)
    group.add_argument(
        "--like",
        type=Path,
        metavar="BIN",
        help="use this data-bin's subwords, dictionaries, topics, senses and options; further options add to them",
    )
    group.add_argument(
        "--workers", type=positive, metavar="N", help="processes (default: one a core; 1 with Stanza)"
    )
    group.add_argument("--dask", metavar="ADDRESS", help="a Dask scheduler whose workers do the work instead")


def annotation_options(args: Namespace) -> AnnotationOptions:
    from docctx.encoding.preprocessor import Preprocessor
    from docctx.preparation.inheritance import combined_options

    return combined_options(Preprocessor.load(args.like) if args.like else None, typed_annotation(args))


def worker_count(args: Namespace, options: AnnotationOptions) -> int:
    from docctx.core.workers import core_count

    # Stanza uses every core or a GPU by itself, and each copy of it takes gigabytes.
    return args.workers or (1 if "stanza" in (options.analyser, options.resolver) else core_count())


def add_input_arguments(parser: ArgumentParser, several: bool = False) -> None:
    name, count = ("files", "*") if several else ("file", "?")
    parser.add_argument(name, nargs=count, type=file_or_stdin, metavar="FILE", help="default: standard input")
    parser.add_argument(
        "--docids",
        type=Path,
        metavar="FILE",
        help="one document id a line (default: NAME.docids beside NAME.LANG); a blank line also ends a document",
    )
    parser.add_argument(
        "--input-format",
        choices=READERS,
        help="default: by the file's ending (.factored, .conllu, .sgm, .tmx, .tsv, ...), else text",
    )


def add_direction_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-s", "--source-lang", metavar="LANG", help="needed if there are several")
    parser.add_argument("-t", "--target-lang", metavar="LANG", help="needed if there are several")


def file_or_stdin(typed: str) -> Path | None:
    return None if typed == "-" else Path(typed)
