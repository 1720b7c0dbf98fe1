"""docctx-prepare"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from docctx.cli.arguments import add_annotation_arguments, annotation_options, positive, whole, worker_count
from docctx.cli.running import command
from docctx.errors import OptionError


@command
def main(argv: Sequence[str] | None) -> None:
    parser = ArgumentParser(
        prog="docctx-prepare", description="Annotate and encode corpora for fairseq-train."
    )
    add_folders = partial(parser.add_argument, action="append", default=[])
    add_folders(
        "--corpus",
        metavar="PATH",
        help="a folder of train, dev and test files, or one file such as a TMX; repeatable",
    )
    add_folders(
        "--back-translated",
        metavar="PATH[:LANG]",
        help="a corpus whose LANG side is machine output (default: the source side of --pairs); repeatable",
    )
    parser.add_argument("--pairs", required=True, metavar="en-de,de-en", help="the directions")
    parser.add_argument("--destdir", required=True, type=Path, metavar="BIN")
    subwords = parser.add_mutually_exclusive_group()
    subwords.add_argument(
        "--sentencepiece-model",
        type=Path,
        metavar="FILE",
        help="use your own SentencePiece model for both sides",
    )
    subwords.add_argument("--vocab-size", type=positive, metavar="N", help="subwords at most (default: 8000)")
    parser.add_argument(
        "--factor-min-count", type=positive, metavar="N", help="rarer factor values share one id (default: 2)"
    )
    parser.add_argument(
        "--max-lines",
        default="",
        metavar="N|NAME=N,...",
        help="read only the first lines of each training set",
    )
    parser.add_argument(
        "--hold-out",
        type=whole,
        metavar="N",
        help="training pairs to make a dev set of, where there is none (default: 5%%, at most 1000)",
    )
    add_annotation_arguments(parser)
    args = parser.parse_args(argv)
    if not args.corpus + args.back_translated:
        parser.error("the following arguments are required: --corpus")
    if args.like and args.vocab_size:
        raise OptionError("--like keeps that data-bin's subwords; leave out --vocab-size")

    from docctx.preparation.prepare import prepare

    options = annotation_options(args)
    sizes = {name: getattr(args, name) for name in ("vocab_size", "factor_min_count") if getattr(args, name)}
    summary = prepare(
        args.corpus,
        args.pairs,
        args.destdir,
        asdict(options),
        back_translated=args.back_translated,
        like=args.like,
        sentencepiece_model=args.sentencepiece_model,
        max_lines=args.max_lines,
        hold_out=args.hold_out,
        workers=worker_count(args, options),
        dask=args.dask,
        **sizes,
    )
    print(summary, file=sys.stderr)
