"""docctx-adapt"""

import math
import shlex
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from pathlib import Path

from docctx.cli.arguments import add_annotation_options, typed_annotation
from docctx.cli.running import command


def _minutes(typed: str) -> float:
    if not 0 < (minutes := float(typed)) < math.inf:
        raise ArgumentTypeError(f"must be a number above 0, not {typed!r}")
    return minutes


@command
def main(argv: Sequence[str] | None) -> None:
    started = time.monotonic()
    parser = ArgumentParser(
        prog="docctx-adapt",
        description="Fine-tune a sentence-level model on your documents, and compare it before and after.",
    )
    add = parser.add_argument
    add(
        "source", metavar="SOURCE", help="what docctx-import takes or wrote, or a --save-dir of fairseq-train"
    )
    corpus = "a folder or a file of parallel text, such as a TMX, or documents in the target language alone; repeatable"
    add("--corpus", required=True, action="extend", nargs="+", type=Path, metavar="PATH", help=corpus)
    add("--pairs", required=True, metavar="en-fr,en-de", help="the directions")
    add("--destdir", required=True, type=Path, metavar="OUT", help="run the command again to resume")
    add("--minutes", type=_minutes, default=60.0, metavar="N", help="for the whole command (default: 60)")
    add("--reverse-model", metavar="MODEL", help="translates documents that are in the target language alone")
    add("--import-options", type=shlex.split, default=(), metavar="'...'", help="added to docctx-import's")
    add("--train-options", type=shlex.split, default=(), metavar="'...'", help="added to fairseq-train's")
    group = add_annotation_options(parser)
    group.add_argument(
        "--no-annotation", action="store_true", help="add none (default: the best that is known)"
    )
    args = parser.parse_args(argv)
    annotation = typed_annotation(args)
    if annotation and args.no_annotation:
        parser.error("--no-annotation contradicts the annotation options; leave one out")

    from fairseq_docctx.adaptation.steps import Adaptation, adapt

    names = ("source", "pairs", "destdir", "minutes", "reverse_model", "import_options", "train_options")
    given = {name: getattr(args, name) for name in names}
    adapt(
        Adaptation(
            **given, corpora=args.corpus, annotation=annotation or ({} if args.no_annotation else None)
        ),
        started,
    )
