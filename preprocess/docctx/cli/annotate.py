"""docctx-annotate"""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from docctx.cli.arguments import (
    add_annotation_arguments,
    add_input_arguments,
    annotation_options,
    worker_count,
)
from docctx.cli.running import command
from docctx.core.languages import language_code

if TYPE_CHECKING:
    from docctx.annotation.pipeline import Pipeline
    from docctx.document import Document


@command
def main(argv: Sequence[str] | None) -> None:
    parser = ArgumentParser(prog="docctx-annotate", description="Print text with its annotation.")
    parser.add_argument("--lang", required=True, help="the language of the text")
    parser.add_argument("--format", choices=("text", "conllu", "html"), default="text", help="default: text")
    add_input_arguments(parser)
    add_annotation_arguments(parser)
    args = parser.parse_args(argv)

    from docctx.annotation.pipeline import Pipeline
    from docctx.annotator import Rendering
    from docctx.corpus.documents import into_blocks, read_rows
    from docctx.corpus.text_files import docids_beside, input_file
    from docctx.preparation.annotate import annotating
    from docctx.preparation.inheritance import load_base

    language, options = language_code(args.lang), annotation_options(args)
    asked = Pipeline(options, Path())
    columns = asked.rendered_as(Rendering.FACTOR)
    sides = [input_file(language, args.file, args.input_format, columns)]
    asked.check_source(sides[0])
    rows = read_rows(sides, args.docids or docids_beside(sides[0]))
    base = load_base(args.like) if args.like else None
    if base and options == base.pipeline.options and not base.reads_documents(language):
        rows = (row if row.is_blank else row._replace(new_document="") for row in rows)
    blocks = into_blocks(sides, rows, asked.needs_documents)
    passages = (block[language] for block in blocks)
    with annotating(language, passages, options, base, worker_count(args, options), args.dask) as annotation:
        _write(annotation.documents, language, annotation.pipeline, args.format)


def _write(documents: Iterator["Document"], language: str, pipeline: "Pipeline", format: str) -> None:
    from docctx.formats import conllu, html_page, notation

    if format == "html":
        first = list(islice(documents, 1))  # Without any text, no topics have been learnt.
        topic_words = pipeline.topic_words(language) if first else []
        html_page.write_html(chain(first, documents), pipeline.renderings, topic_words, sys.stdout)
    elif format == "conllu":
        sys.stdout.writelines(conllu.format_conllu(document, pipeline.renderings) for document in documents)
    else:
        for document in documents:
            lines = notation.format_lines(document, pipeline.renderings, pipeline.options.source_context)
            sys.stdout.writelines(f"{line}\n" for line in lines)
