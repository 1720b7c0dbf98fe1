"""docctx-translate"""

import logging
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from docctx.cli.arguments import (
    add_direction_arguments,
    add_input_arguments,
    file_or_stdin,
    positive,
)
from docctx.cli.running import command, print_bytes
from docctx.errors import InputError, OptionError
from docctx.options import parse_labels
from docctx_runtime.cli.consistency_options import add_consistency_arguments, any_given, consistency_settings
from docctx_runtime.cli.jobs import Job, tasks, translated
from docctx_runtime.files.formats import NAMES, TEXT, format_of
from docctx_runtime.files.output import check_output, output_file
from docctx_runtime.stages import BARE, NO_SPLIT

logger = logging.getLogger(__name__)

SETTINGS = ("beam", "batch_size", "device", "workers", "split", "bare", "labels")
"""The options that are passed on to `Translator` under their own names."""


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser(
        prog="docctx-translate",
        description="Translate text line by line, or subtitles, HTML, Markdown, XLIFF and DOCX as whole files.",
    )
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a folder written by docctx-export")
    add_direction_arguments(parser)
    add_input_arguments(parser, several=True)
    add(
        "--format",
        choices=NAMES,
        help="default: by the file's ending; wrapped is text in hard-wrapped paragraphs",
    )
    add("--output", default="-", metavar="PATH", help="a file, or a folder (default: standard output)")
    add("--json", action="store_true", help="write each translation with its score, alignment and warnings")
    add("--nbest", type=positive, default=0, metavar="N", help="add up to N translations; implies --json")
    add("--beam", type=positive, metavar="N", help="default: 5, or --nbest if that is more")
    add("--batch-size", type=positive, metavar="N", help="sentences (default: by device)")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: auto")
    add("--workers", type=positive, metavar="N", help="batches at once (default: one a core, or one a GPU)")
    add("--dask", metavar="ADDRESS", help="a Dask scheduler whose workers do the work instead")
    add("--no-split", dest="split", action="store_false", help=NO_SPLIT)
    add("--bare", action="store_true", help=BARE)
    add("--formality", choices=("formal", "informal"), help="the register (default: as the context has it)")
    label = "for the lines that have none in a file such as NAME.speaker; repeatable"
    add("--label", action="append", default=[], metavar="NAME=VALUE", help=label)
    add("--consistency", action="store_true", help="translate each document's repeated terms alike")
    add_consistency_arguments(parser, "Each of these implies --consistency.")
    args = parser.parse_intermixed_args(argv)
    args.json, args.beam = args.json or bool(args.nbest), args.beam or max(5, args.nbest)
    if args.nbest > args.beam:
        raise OptionError(
            f"--nbest {args.nbest} is more than --beam {args.beam}; raise the beam, or leave it out"
        )
    args.labels = parse_labels(args.label, args.formality)
    args.output, args.names_a_folder = file_or_stdin(args.output), args.output.endswith("/")
    return args


@command
def main(argv: Sequence[str] | None) -> None:
    args = parse_arguments(argv)
    jobs = planned(args)

    # An orderly exit would wait for every batch that is under way, and only a file has anything to clean up.
    for name in () if args.changes or args.output else {"SIGINT", "SIGPIPE", "SIGTERM"} & set(dir(signal)):
        signal.signal(getattr(signal, name), signal.SIG_DFL)

    failed = 0
    with _outputs(jobs, args) as outputs:
        for job, parts in zip(jobs, outputs, strict=True):
            try:
                _write(parts, job.output)
            except InputError as error:
                if len(jobs) == 1 or job.output is None:
                    raise
                logger.error("error: %s", error)
                failed += 1
    if failed:
        raise InputError(
            f"{failed} of the {len(jobs)} files could not be translated; the others are in {args.output}"
        )


@contextmanager
def _outputs(jobs: Sequence[Job], args: Namespace) -> Iterator[Iterator[Iterator[bytes]]]:
    """For each job, the parts of its output."""
    from docctx_runtime.translator import Translator

    settings = {name: getattr(args, name) for name in SETTINGS}
    with consistency_settings(args) if args.consistency or any_given(args) else nullcontext(False) as chosen:
        settings |= {"source": args.source_lang, "target": args.target_lang, "consistency": chosen}
        if not args.dask:
            translator = Translator(args.model, **settings)
            yield (translated(translator, job, args) for job in jobs)
            return
        from docctx_runtime.cluster import connect

        # This one decodes nothing. It checks the options, and knows how to read and cut the input.
        on_one_core: dict[str, Any] = {"device": "cpu", "workers": 1}
        reader = Translator(args.model, **settings | on_one_core)
        with connect(args.dask, args.model, settings) as cluster:
            buffer_size = cluster.buffer_size()
            yield cluster.outputs(tasks(reader, job, args, buffer_size) for job in jobs)


def planned(args: Namespace) -> list[Job]:
    """Whatever is wrong with the names or the options is found before the model is loaded."""
    paths = args.files or [None]
    if args.input_format and args.format not in (None, TEXT):
        raise OptionError(
            f"--input-format is for lines of text, not for --format {args.format}; give only one"
        )
    if args.docids and len(paths) > 1:
        raise OptionError("--docids is for one file; put NAME.docids beside each NAME.LANG instead")
    jobs = [
        Job(path, TEXT if args.input_format else format_of(path, args.format), _output(args, path))
        for path in paths
    ]
    inputs = [path for path in (*paths, args.docids, args.glossary) if path]
    for job in jobs:
        if job.format != TEXT and args.docids:
            raise OptionError(f"{job.name} is one document, as any {job.format} file is; leave out --docids")
        if job.output:
            check_output(job.output, inputs, None if args.json else job.format)
        elif job.format not in (TEXT, "wrapped") and len(jobs) > 1 and not args.json:
            raise OptionError(
                f"{job.name} cannot share standard output with other files; give --output FOLDER"
            )
        elif job.format == "docx" and sys.stdout.isatty() and not args.json:
            raise OptionError(f"{job.name} would be written to the terminal; give --output FILE")
    for output, count in Counter([*(job.output for job in jobs), args.changes]).items():
        if output and count > 1:
            raise OptionError(f"{count} outputs would be written to {output}; give each its own place")
    return jobs


def _output(args: Namespace, path: Path | None) -> Path | None:
    if args.output is None or not (len(args.files) > 1 or args.output.is_dir() or args.names_a_folder):
        return args.output
    if args.output.exists() and not args.output.is_dir():
        raise OptionError(f"{args.output} is a file, but --output must be a folder here; name one")
    if path is None:
        raise OptionError(f"standard input has no name to take into the folder {args.output}; name a file")
    return args.output / (path.name + ".jsonl" * args.json)


def _write(parts: Iterator[bytes], output: Path | None) -> None:
    if output is None:
        for part in parts:
            print_bytes(part)
        return
    with output_file(output) as file:
        file.writelines(parts)
