"""Translating the sentences of a test suite, each after its own context."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from docctx_runtime.stages.segment import Unit
from docctx_runtime.translator import Translator


def last_translations(translator: Translator, documents: Iterable[Sequence[str | Unit]]) -> list[str]:
    """The translation of each document's last line. Nothing is decoded that cannot change it."""
    reads_translations = translator.stages.new_context_reviser() is not None
    every = [_units(document, reads_translations) for document in documents]
    distinct = list(dict.fromkeys(every))
    units = [unit for document in distinct for unit in document]
    docids = [number for number, document in enumerate(distinct) for _ in document]
    outputs = [result.text for result in translator.results(units, docids)]
    ends = dict(zip(distinct, accumulate(map(len, distinct)), strict=True))
    return [outputs[ends[document] - 1] for document in every]


def _units(document: Sequence[str | Unit], reads_translations: bool) -> tuple[Unit, ...]:
    *context, last = (line if isinstance(line, Unit) else Unit(line) for line in document)
    if not reads_translations:  # A line that comes with a translation is annotated, but not decoded.
        context = [Unit(unit.text, translation=unit.text) for unit in context]
    return *context, last
