"""docctx-average"""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from docctx.cli.running import command


@command
def main(argv: Sequence[str] | None) -> None:
    parser = ArgumentParser(
        prog="docctx-average", description="Average the weights of checkpoints of one run."
    )
    parser.add_argument("checkpoints", nargs="+", type=Path, metavar="CKPT")
    parser.add_argument("--output", required=True, type=Path, metavar="CKPT")
    back = "move the result back towards the checkpoint that the run fine-tuned, so that it forgets less"
    parser.add_argument("--towards", type=Path, metavar="CKPT", help=back)
    parser.add_argument(
        "--share", type=float, default=0.2, metavar="X", help="of the way back (default: 0.2)"
    )
    args = parser.parse_args(argv)
    if not 0 <= args.share <= 1:
        parser.error(f"--share must be from 0 to 1, not {args.share}")

    from fairseq_docctx.checkpoints.average import average

    average(args.checkpoints, args.output, args.towards, args.share)
