"""A document's terms: the repeated content words, one for each sense, and how they are translated."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from docctx.alignment import Floats
from docctx_runtime.consistency.reading import Reading
from docctx_runtime.consistency.spaces import Contexts, Space, sslc

SourceWord = tuple[str, str]
"""A lemma and its word class."""
Place = tuple[int, int]
"""A sentence, and a word of its source."""
Usage = Mapping[SourceWord, Counter[str]]
"""How often each word has been given each translation."""

SAME_SENSE = 0.35
"""Two translations of a word whose vectors have this cosine are taken for synonyms."""


def occurrences_by_word(readings: Sequence[Reading]) -> dict[SourceWord, list[Place]]:
    """Those that have a translation."""
    found = defaultdict(list)
    for sentence, (source, _, links) in enumerate(readings):
        for place in sorted(links):
            found[source.lemmas[place], source.word_class(place)].append((sentence, place))
    return found


def senses(lemma: str, translations: Sequence[str], spaces: Sequence[Space]) -> list[list[str]]:
    """Group a word's translations, given most used first: one joins the first group whose leader is its synonym."""
    groups: list[list[str]] = []
    for translation in translations:
        group = next((each for each in groups if _are_synonyms(lemma, each[0], translation, spaces)), None)
        if group is None:
            groups.append([translation])
        else:
            group.append(translation)
    return groups


def _are_synonyms(lemma: str, one: str, other: str, spaces: Sequence[Space]) -> bool:
    """By the first space that has both. A word that training hardly showed is no sense of its own."""
    for space in spaces:
        rows = [space.row(one, lemma), space.row(other, lemma)]
        if min(rows) >= 0:
            return bool(np.dot(*space.vectors(rows)) >= SAME_SENSE)
    return True


def agreement(counts: Collection[int]) -> float:
    """The pairs that are translated alike, scaled so that one more occurrence that follows n others adds about √n."""
    return sum(count * (count - 1) / 2 for count in counts) / max(1, sum(counts) - 1) ** 0.5


class Term:
    """One sense of a repeated word, with its part of the document's score."""

    def __init__(
        self,
        word: SourceWord,
        occurrences: Mapping[Place, str],
        earlier: Counter[str],
        agreement_weight: float,
        spaces: Sequence[tuple[float, Contexts]],
    ) -> None:
        self.lemma, self.places, self.chosen = word[0], list(occurrences), list(occurrences.values())
        self.counts = earlier + Counter(self.chosen)
        self.first_translations = list(self.counts)
        self._agreement_weight, self._spaces = agreement_weight, spaces

    def choose(self, occurrence: int, translation: str) -> None:
        old = self.chosen[occurrence]
        self.counts[old] -= 1
        if not self.counts[old]:
            del self.counts[old]
        self.counts[translation] += 1
        self.chosen[occurrence] = translation

    def value(self) -> float:
        value = self._agreement_weight * agreement(self.counts.values())
        if len(self.counts) > 1 and self._spaces:
            seen = {translation: index for index, translation in enumerate(self.counts)}
            chosen = np.fromiter(map(seen.__getitem__, self.chosen), int, len(self.chosen))
            for (weight, contexts), around in zip(self._spaces, self._contexts, strict=True):
                vectors = contexts.space.vectors([contexts.space.row(each, self.lemma) for each in seen])
                value += weight * sslc(vectors @ around.T, chosen)
        return value

    @cached_property
    def _contexts(self) -> list[Floats]:
        """Without the term itself, which would make its first translation fit."""
        return [
            contexts.around(
                self.places, [contexts.space.row(each, self.lemma) for each in self.first_translations]
            )
            for _, contexts in self._spaces
        ]


def repeated_senses(
    readings: Sequence[Reading], earlier: Usage, spaces: Sequence[Space], ignored: Collection[Place] = ()
) -> Iterator[tuple[SourceWord, dict[Place, str], Counter[str]]]:
    """Each sense that occurs twice or more: its translation at each place, and those in `earlier` lines."""
    for word, places in occurrences_by_word(readings).items():
        before = earlier.get(word) or Counter()
        if len(places) == 1 and not before:
            continue
        uses = {
            place: readings[place[0]].translation(place[1]) or "" for place in places if place not in ignored
        }
        ranked = [translation for translation, _ in (before + Counter(uses.values())).most_common()]
        for sense in map(set, senses(word[0], ranked, spaces)):
            own = {place: translation for place, translation in uses.items() if translation in sense}
            own_before = Counter({each: count for each, count in before.items() if each in sense})
            if own and len(own) + own_before.total() > 1:
                yield word, own, own_before
