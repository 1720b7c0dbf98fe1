"""The options that docctx-translate and docctx-rerank share, and the file of changes."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from docctx.errors import OptionError
from docctx.storage import atomic_path
from docctx_runtime.consistency.settings import Change, Consistency, Weights

HEADER = "\t".join(Change._fields)


def add_consistency_arguments(parser: ArgumentParser, description: str | None = None) -> None:
    add = parser.add_argument_group("consistency", description).add_argument
    add("--glossary", type=Path, metavar="FILE", help="a term, a tab and its translation on each line")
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
    with _destination(args.changes) as path, path.open("a", encoding="utf-8", newline="\n") as file:

        def report(cells: Iterable[object]) -> None:
            print(*(str(cell).replace("\t", " ") for cell in cells), sep="\t", file=file)

        report(Change._fields)
        yield replace(settings, report=report)


def _destination(path: Path) -> AbstractContextManager[Path]:
    if path.parent.as_posix() in ("/dev", "/dev/fd") or (path.exists() and not path.is_file()):
        return nullcontext(path)
    # `--changes text.en`, with the option taken for a switch, must not cost the user the text.
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(HEADER)) not in (b"", HEADER.encode()):
                raise OptionError(
                    f"{path} is not a list of changes, so it is not replaced; give --changes a new file"
                )
    return atomic_path(path.resolve())
