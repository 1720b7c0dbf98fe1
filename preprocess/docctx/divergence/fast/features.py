"""What word alignment says about a pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np

from docctx.alignment import Floats, WordAligner
from docctx.alignment.grid import Pair, batches
from docctx.divergence.fast.order import Jumps
from docctx.divergence.fast.sentences import Sentences
from docctx.divergence.words import TextPair, negations, stem, stems
from docctx.encoding.sequences import Ids

LINKED = 0.3
TRANSLATED = 0.05
WINDOW = 4
ENDS = (".", "?", "!")


class Comparison(NamedTuple):
    """Of several pairs."""

    pairs: Sequence[TextPair]
    features: Floats
    """[pairs, features]"""
    missed: list[list[Floats]]
    """By side, pair and word, from 0 to 1: how surely it should have had a counterpart and has none."""
    jumps: Jumps


@dataclass(frozen=True)
class Language:
    reliability: Floats
    """How often a word has a counterpart. The last entry is for unknown words."""
    information: Floats
    negations: frozenset[str]

    @classmethod
    def of(cls, dictionary: WordAligner, side: int, code: str) -> "Language":
        frequency = np.append((dictionary.source_frequency, dictionary.target_frequency)[side], 1)
        ids = np.divmod(dictionary.keys, len(dictionary.target_tokens))[side]
        links = np.bincount(ids, dictionary.counts, len(frequency))
        return cls(
            np.minimum((links + 0.6) / (frequency + 1), 1),
            np.log(frequency.sum() / frequency) / log(frequency.sum()),
            frozenset(map(stem, negations(code))),
        )


class Comparer:
    def __init__(self, dictionary: WordAligner, languages: Sequence[str]) -> None:
        self.dictionary = dictionary
        self._languages = [Language.of(dictionary, side, code) for side, code in enumerate(languages)]

    def compare(self, pairs: Sequence[TextPair]) -> Iterator[Comparison]:
        done = 0
        for words in batches((stems(source), stems(target)) for source, target in pairs):
            yield self._compare_batch(pairs[done : done + len(words)], words)
            done += len(words)

    def _compare_batch(self, pairs: Sequence[TextPair], words: Sequence[Pair]) -> Comparison:
        cells = self.dictionary.cells(words)
        links, translations = self.dictionary.links(cells), np.maximum(cells.forward, cells.backward)
        sentences = (Sentences(pair[side] for pair in words) for side in (0, 1))
        sides = zip(self._languages, sentences, cells.ids, (cells.grid.rows, cells.grid.columns), strict=True)
        (source, source_missed), (target, target_missed) = (
            _side(*side, links, translations) for side in sides
        )
        surface = list(map(self._surface, pairs, words))
        features = np.column_stack([surface, source, target, np.maximum(source, target)])
        return Comparison(pairs, features, [source_missed, target_missed], Jumps.of(words, cells.grid, links))

    def _surface(self, pair: TextPair, words: Pair) -> list[float]:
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
    language: Language, sentences: Sentences, ids: Ids, owners: Ids, links: Floats, translations: Floats
) -> tuple[Floats, list[Floats]]:
    """`ids` are for the words of this side. `owners`, `links` and `translations` are for the cells."""
    count, fertility, best = sentences.lengths, np.bincount(owners, links), np.zeros(len(ids), np.float32)
    np.maximum.at(best, owners, translations)
    expected, information = language.reliability[ids], language.information[ids]
    missed = expected * np.maximum(1 - fertility, 0)
    lost, unlinked = missed * information, fertility < LINKED
    features = [
        sentences.sum(best < TRANSLATED) / count,
        -sentences.sum(np.log(best + 1e-3)) / count,
        sentences.sum(unlinked) / count,
        np.log1p(sentences.sum(unlinked)),
        np.log1p(sentences.longest_run(unlinked)),
        sentences.longest_run(~unlinked) / count,
        *sentences.largest(fertility, 3),
        sentences.sum(ids < 0) / count,
        sentences.sum(lost) / (sentences.sum(expected * information) + 1e-3),
        np.log1p(sentences.sum(lost)),
        sentences.max(lost),
        sentences.heaviest_window(lost, WINDOW),
        sentences.heaviest_window(missed, WINDOW),
    ]
    return np.column_stack(features), np.split(missed, sentences.starts[1:])
