"""The calls of docs/python.md as programs: python api.py FUNCTION PATH...

Each imports what it needs itself, since that is part of its time.
"""

import sys
from pathlib import Path


def _lines(corpus: Path, ending: str) -> list[str]:
    return (corpus / f"train.{ending}").read_text(encoding="utf-8").split("\n")[:-1]


def prepare(corpus: Path) -> None:
    from docctx.preparation.prepare import prepare

    prepare([corpus], "en-fr", corpus.with_name(f"{corpus.name}-bin"))


def annotate(corpus: Path) -> None:
    from docctx.document import Document
    from docctx.options import AnnotationOptions
    from docctx.preparation.annotate import annotate

    documents: dict[str, list[str]] = {}
    for docid, line in zip(_lines(corpus, "docids"), _lines(corpus, "en"), strict=True):
        documents.setdefault(docid, []).append(line)
    annotate(
        [Document.from_lines("en", text) for text in documents.values()], AnnotationOptions(coref="tags")
    )


def translate(corpus: Path, model: Path) -> None:
    from docctx_runtime.translator import Translator

    Translator(model).translate(_lines(corpus, "en"), _lines(corpus, "docids"))


def translate_each(corpus: Path, model: Path) -> None:
    from docctx_runtime.translator import Translator

    translator = Translator(model)
    for line in _lines(corpus, "en"):
        translator.translate([line])


def score(corpus: Path, scorer: Path) -> None:
    from docctx.divergence.options import ScoringOptions
    from docctx.divergence.scoring import score_pairs

    pairs = zip(_lines(corpus, "en"), _lines(corpus, "fr"), strict=True)
    list(score_pairs(pairs, "en", "fr", ScoringOptions(model=scorer)))


def transfer(graphs: Path) -> None:
    from docctx.transfer.application.transferer import Transferer
    from docctx.transfer.extraction.extract import extract
    from docctx.transfer.reading.screening import load_pairs

    pairs, _ = load_pairs([graphs])
    transferer = Transferer(extract(pairs))
    for source, _ in pairs:
        transferer.transfer(source)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
