"""docctx-evaluate: one subcommand for each kind of measurement."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from docctx.cli.running import command
from docctx.options import AnnotationOptions

Figures = Mapping[str, float]
Measure = Callable[[Namespace], Figures]


def coref_command(parser: ArgumentParser) -> Measure:
    """Score an English resolver against gold chains."""
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE.conll", help="CoNLL-2012 or OntoGUM files"
    )
    chosen = [
        field for field in fields(AnnotationOptions) if field.name in ("analyser", "resolver", "model_dir")
    ]
    for field in chosen:
        parser.add_argument("--" + field.name.replace("_", "-"), default=field.default, **field.metadata)

    def measure(args: Namespace) -> Figures:
        from docctx_runtime.evaluation.coref import evaluate_coref
        from docctx_runtime.evaluation.coref_files import read_gold

        options = AnnotationOptions(
            coref="tags", **{field.name: getattr(args, field.name) for field in chosen}
        )
        documents = [document for path in args.files for document in read_gold(path)]
        return evaluate_coref(documents, options).figures()

    return measure


SUBCOMMANDS: dict[str, Callable[[ArgumentParser], Measure]] = {"coref": coref_command}
"""Each adds its arguments to a parser, and returns the function that measures."""


def as_table(figures: Figures) -> str:
    width = max(map(len, figures))
    return "\n".join(
        f"{name:<{width}} {value:>8{',' if isinstance(value, int) else '.2f'}}"
        for name, value in figures.items()
    )


@command
def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(prog="docctx-evaluate", description="Measure a model or an annotator.")
    subparsers = parser.add_subparsers(required=True, metavar="|".join(SUBCOMMANDS))
    for name, declare in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=declare.__doc__, description=declare.__doc__)
        subparser.set_defaults(measure=declare(subparser))
        subparser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(argv)
    figures = args.measure(args)
    print(json.dumps(figures) if args.json else as_table(figures))
