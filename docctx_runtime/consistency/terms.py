"""A document's terms: the repeated content words, one for each sense, and how they are translated."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from docctx_runtime.consistency.reading import Reading
from docctx_runtime.consistency.senses import Senses
from docctx_runtime.consistency.spaces import SSLC, Contexts

SourceWord = tuple[str, str]
"""A lemma and its word class."""
Place = tuple[int, int]
"""A sentence, and a word of its source."""
Usage = Mapping[SourceWord, Counter[str]]
"""How often each word has been given each translation."""


class Sense(NamedTuple):
    word: SourceWord
    translations: dict[Place, str]
    earlier: Counter[str]
    """The translations in lines that are already put out."""
    strays: set[str]


def _occurrences_by_word(readings: Sequence[Reading]) -> dict[SourceWord, list[Place]]:
    """Those that have a translation."""
    found = defaultdict(list)
    for sentence, (source, _, links) in enumerate(readings):
        for place in sorted(links):
            found[source.lemmas[place], source.word_class(place)].append((sentence, place))
    return found


def agreement(counts: Collection[int]) -> float:
    """The pairs that are translated alike, scaled so that one more occurrence that follows n others adds about √n."""
    return sum(count * (count - 1) / 2 for count in counts) / max(1, sum(counts) - 1) ** 0.5


class Term:
    """One sense of a repeated word, with its part of the document's score."""

    def __init__(
        self, sense: Sense, agreement_weight: float, spaces: Sequence[tuple[float, Contexts]]
    ) -> None:
        self.lemma, self.strays = sense.word[0], sense.strays
        self.places, self.chosen = list(sense.translations), list(sense.translations.values())
        self.counts = sense.earlier + Counter(self.chosen)
        self._first, self._first_options = list(self.chosen), list(self.counts)
        self._agreement_weight, self._spaces = agreement_weight, spaces

    def choose(self, occurrence: int, translation: str) -> None:
        old = self.chosen[occurrence]
        for _, feature in self._features:
            feature.change(occurrence, old, translation)
        self.counts[translation] += 1
        self.counts[old] -= 1
        if not self.counts[old]:
            del self.counts[old]
        self.chosen[occurrence] = translation

    def value(self) -> float:
        features = self._features if len(self.counts) > 1 else ()
        semantic = sum(weight * feature.score(self.counts) for weight, feature in features)
        return self._agreement_weight * agreement(self.counts.values()) + semantic

    @cached_property
    def _features(self) -> list[tuple[float, SSLC]]:
        """Made late, since most terms have one translation and keep it."""
        features = []
        for weight, contexts in self._spaces:
            # In its own context, the term would make its first translation fit.
            itself = [contexts.space.row(each, self.lemma) for each in self._first_options]
            around = contexts.around(self.places, without=itself)
            features.append((weight, SSLC(contexts.space, self.lemma, around, self._first)))
        return features


def repeated_senses(
    readings: Sequence[Reading], earlier: Usage, senses: Senses, ignored: Collection[Place] = ()
) -> Iterator[Sense]:
    """Each sense that occurs twice or more, with the lines that are already put out."""
    for word, places in _occurrences_by_word(readings).items():
        before = earlier.get(word) or Counter()
        if len(places) == 1 and not before:
            continue
        uses = {
            place: readings[place[0]].translation(place[1]) or "" for place in places if place not in ignored
        }
        ranked = [translation for translation, _ in (before + Counter(uses.values())).most_common()]
        groups, strays = senses.group(word[0], ranked)
        for sense in groups:
            own = {place: translation for place, translation in uses.items() if translation in sense}
            own_before = Counter({each: count for each, count in before.items() if each in sense})
            if own and len(own) + own_before.total() > 1:
                yield Sense(word, own, own_before, strays)
