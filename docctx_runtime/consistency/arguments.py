"""The options that docctx-translate and docctx-rerank share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from docctx_runtime.consistency.change_list import change_list
from docctx_runtime.consistency.settings import Consistency, Weights


def add_consistency_arguments(parser: ArgumentParser, description: str | None = None) -> None:
    add = parser.add_argument_group("consistency", description).add_argument
    add("--glossary", type=Path, metavar="FILE", help="a term and its translation on each line: TSV or CSV")
    add(
        "--changes",
        type=Path,
        metavar="FILE",
        help="list each change, and each term not placed, in this file",
    )
    add("--weights", metavar="NAME=NUMBER,...", help=f"default: {Weights()}")
    add("--no-lcco", action="store_true", help="change one sentence at a time, among the n best")
    add("--seed", type=int, metavar="N", help=f"of the order of the moves (default: {Consistency.seed})")


def any_given(args: Namespace) -> bool:
    return args.no_lcco or any(
        getattr(args, name) is not None for name in ("glossary", "changes", "weights", "seed")
    )


@contextmanager
def consistency_settings(args: Namespace) -> Iterator[Consistency]:
    """The file of changes appears when the block has ended well."""
    weights, seed = Weights.parse(args.weights or ""), Consistency.seed if args.seed is None else args.seed
    settings = Consistency(glossary=args.glossary, weights=weights, lcco=not args.no_lcco, seed=seed)
    if args.changes is None:
        yield settings
        return
    with change_list(args.changes) as report:
        yield replace(settings, report=report)
