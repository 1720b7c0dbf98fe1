"""What word alignment says about a pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log, log1p
from typing import NamedTuple

import numpy as np

from docctx.alignment import Floats, WordAligner
from docctx.divergence.words import TextPair, negations, stem, stems

LINKED = 0.3
TRANSLATED = 0.05
WINDOW = np.ones(4)
ENDS = (".", "?", "!")


class Comparison(NamedTuple):
    features: list[float]
    missed: list[Floats]
    """For each word of each side, from 0 to 1: how surely it should have had a counterpart and has none."""


@dataclass(frozen=True)
class Language:
    index: dict[str, int]
    reliability: Floats
    """How often a word has a counterpart. The last entry is for unknown words."""
    information: Floats
    negations: frozenset[str]

    @classmethod
    def of(cls, dictionary: WordAligner, side: int, code: str) -> "Language":
        tokens = (dictionary.source_tokens, dictionary.target_tokens)[side]
        frequency = np.append((dictionary.source_frequency, dictionary.target_frequency)[side], 1)
        ids = np.divmod(dictionary.keys, len(dictionary.target_tokens))[side]
        links = np.bincount(ids, dictionary.counts, len(frequency))
        return cls(
            {token: index for index, token in enumerate(tokens) if token},
            np.minimum((links + 0.6) / (frequency + 1), 1),
            np.log(frequency.sum() / frequency) / log(frequency.sum()),
            frozenset(map(stem, negations(code))),
        )


class Comparer:
    def __init__(self, dictionary: WordAligner, languages: Sequence[str]) -> None:
        self.dictionary = dictionary
        self._languages = [Language.of(dictionary, side, code) for side, code in enumerate(languages)]

    def compare(self, pairs: Sequence[TextPair]) -> Iterator[Comparison]:
        stemmed = [(stems(source), stems(target)) for source, target in pairs]
        tables = self.dictionary.probabilities(stemmed), self.dictionary.posteriors(stemmed)
        for pair, words, (forward, backward), links in zip(pairs, stemmed, *tables, strict=True):
            translations = np.maximum(forward, backward)
            source, source_missed = _side(self._languages[0], words[0], links, translations)
            target, target_missed = _side(self._languages[1], words[1], links.T, translations.T)
            features = [*self._surface(pair, words), *source, *target, *map(max, source, target)]
            yield Comparison(features, [source_missed, target_missed])

    def _surface(self, pair: TextPair, words: Sequence[Sequence[str]]) -> list[float]:
        lengths = [log(len(pair[0]) / len(pair[1])), log(len(words[0]) / len(words[1]))]
        size = log(len(words[0]) + len(words[1]))
        numbers = [set(filter(str.isdecimal, side)) for side in words]
        negated = [
            not known.negations.isdisjoint(side) for known, side in zip(self._languages, words, strict=True)
        ]
        sentences = [sum(map(side[:-1].count, ENDS)) for side in words]
        return [
            size,
            *(value for ratio in lengths for value in (ratio, abs(ratio), ratio * size, abs(ratio) * size)),
            bool(numbers[0] - numbers[1] and numbers[1] - numbers[0]),
            numbers[0] != numbers[1],
            negated[0] != negated[1] and all(known.negations for known in self._languages),
            min(abs(sentences[0] - sentences[1]), 2),
        ]


def _side(
    language: Language, words: Sequence[str], links: Floats, translations: Floats
) -> tuple[list[float], Floats]:
    """`links` and `translations` are [words, words of the other side]."""
    ids = np.array([language.index.get(word, -1) for word in words])
    count, fertility, best = len(words), links.sum(1), translations.max(1)
    expected = language.reliability[ids]
    missed = expected * np.maximum(1 - fertility, 0)
    information = language.information[ids]
    lost = missed * information
    unlinked = (fertility < LINKED).tobytes()
    features = [
        np.count_nonzero(best < TRANSLATED) / count,
        -np.log(best + 1e-3).sum() / count,
        unlinked.count(1) / count,
        log1p(unlinked.count(1)),
        log1p(max(map(len, unlinked.split(b"\0")))),
        max(map(len, unlinked.split(b"\1"))) / count,
        *sorted([0, 0, *fertility.tolist()])[-3:],
        np.count_nonzero(ids < 0) / count,
        lost.sum() / (expected @ information + 1e-3),
        log1p(lost.sum()),
        lost.max(),
        np.convolve(lost, WINDOW).max(),
        np.convolve(missed, WINDOW).max(),
    ]
    return features, missed
