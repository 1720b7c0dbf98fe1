"""From parallel text to tables whose first senses are the agreed ones."""

from collections.abc import Iterable, Mapping

from docctx.document import Document
from docctx.synsets.agreement.mending import Choices, borrow_synsets, unsupported_multiwords
from docctx.synsets.agreement.ranking import best_senses
from docctx.synsets.agreement.sample import read_sample
from docctx.synsets.lookup import Entry
from docctx.synsets.store import Table


def agreed_tables(
    tables: Mapping[str, Table], documents: Iterable[Mapping[str, Document]], *, mend: bool
) -> dict[str, Table]:
    """New tables for the languages that have parallel text. Without `mend`, only the order of senses changes."""
    sides = read_sample(tables, documents)
    if len(sides) < 2:
        return {}
    chosen = best_senses(sides)
    if not mend:
        return {language: _revised(tables[language], chosen[language], []) for language in sides}
    choices = Choices(sides, chosen)
    borrow_synsets(choices)
    return {
        language: _revised(
            tables[language], choices.named(language), unsupported_multiwords(choices, language)
        )
        for language in sides
    }


def _revised(table: Table, chosen: Mapping[Entry, str], dropped: Iterable[Entry]) -> Table:
    revised = {pos: dict(lemmas) for pos, lemmas in table.items()}
    for (pos, lemma), synset in chosen.items():
        revised[pos][lemma] = " ".join(dict.fromkeys([synset, *table[pos].get(lemma, "").split()]))
    for pos, lemma in dropped:
        revised[pos].pop(lemma, None)
    return revised
