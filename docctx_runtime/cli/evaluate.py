"""docctx-evaluate: one subcommand for each kind of measurement."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence

from docctx.cli.running import command
from docctx_runtime.cli.measures.coref import coref_command
from docctx_runtime.cli.measures.models import contrastive_command, reliance_command, robustness_command
from docctx_runtime.cli.measures.report import report_command
from docctx_runtime.cli.measures.suites import formality_command, gender_command, senses_command
from docctx_runtime.cli.measures.translations import consistency_command, score_command
from docctx_runtime.cli.tables import as_text

SUBCOMMANDS = {
    "score": score_command,
    "contrastive": contrastive_command,
    "consistency": consistency_command,
    "gender": gender_command,
    "senses": senses_command,
    "formality": formality_command,
    "reliance": reliance_command,
    "robustness": robustness_command,
    "report": report_command,
    "coref": coref_command,
}


@command
def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(prog="docctx-evaluate", description="Measure a model or an annotator.")
    subparsers = parser.add_subparsers(required=True, metavar="|".join(SUBCOMMANDS))
    for name, declare in SUBCOMMANDS.items():
        subparser = subparsers.add_parser(name, help=declare.__doc__, description=declare.__doc__)
        subparser.set_defaults(as_text=as_text)
        subparser.set_defaults(measure=declare(subparser))
        subparser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(argv)
    figures = args.measure(args)
    print(json.dumps(figures, ensure_ascii=False) if args.json else args.as_text(figures))
