"""Readers of parallel text. A new file format is one module with a `Reader`, and one line in `READERS`."""

READERS = {
    "text": "docctx.corpus.text_files:PLAIN_TEXT",
    "factored": "docctx.corpus.annotated:FACTORED",
    "conllu": "docctx.corpus.annotated:CONLLU",
    "talks": "docctx.corpus.markup:TALKS",
    "sgml": "docctx.corpus.markup:SGML",
    "tmx": "docctx.corpus.memories:TMX",
    "xliff": "docctx.corpus.memories:XLIFF",
    "tsv": "docctx.corpus.tables:TSV",
    "csv": "docctx.corpus.tables:CSV",
    "jsonl": "docctx.corpus.tables:JSON_LINES",
}
"""Where each format's reader is, by its name in `--input-format`. The first that recognises a file name reads it."""
