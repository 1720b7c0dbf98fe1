"""How much context each pair of an epoch gets, and what that does to its source, its target and its loss."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from docctx.core.arrays import Ids, Sequences, ranges
from docctx.encoding.dependence import REGISTER_MARKS, Mark
from docctx.encoding.tokenizers import Tokenizer
from docctx.encoding.vocabulary import NO_VALUE, Vocabulary

INDEPENDENT_CONTEXT_SHARE = 0.15
"""A line with no dependent word needs context only to learn to ignore it."""
NEUTRAL_LABEL_SHARE = 0.3
"""Lines that show no register get a random one, or a register would ask for a pronoun (Sennrich et al., 2016)."""
SUBWORDS_FOR_SWAPPING = 300_000
"""Of each corpus. The words to swap in are taken from so many."""


@dataclass(frozen=True)
class Sampling:
    """The task's options of the same names. By default, as in validation, nothing is hidden or weighted."""

    context_dropout: float = 0.0
    label_dropout: float = 0.0
    coword_dropout: float = 0.0
    term_swapping: float = 0.0
    dependent_weight: int = 1
    ignore_characters: str = ""


def sampled_depths(available: Ids, kinds: Ids | None, dropout: float, random: np.random.Generator) -> Ids:
    """How many previous sentences each line gets. Where it gets any, that is mostly all, as in translation."""
    share = (
        1 - dropout
        if kinds is None
        else np.where(kinds, 1 - dropout, min(1 - dropout, INDEPENDENT_CONTEXT_SHARE))
    )
    if not dropout and kinds is None:
        return available
    amounts = random.integers(1, 2 * max(1, available.max(initial=0)), len(available), endpoint=True)
    return np.minimum(available, amounts) * (random.random(len(available)) < share)


def own_rows(lines: Sequences, sentence_lengths: Ids) -> Ids:
    """The places in `lines.rows` of the sentences, without their context and the tags before them."""
    return ranges(lines.offsets[1:] - sentence_lengths, sentence_lengths)


def set_registers(
    sources: Sequences, lengths: Ids, marks: Sequences, vocabulary: Vocabulary, random: np.random.Generator
) -> None:
    """A source serves several target languages, so its formality is filled in for each pair."""
    ids = vocabulary.ids("formality", list(REGISTER_MARKS))
    values = random.choice(ids, len(marks)) * (random.random(len(marks)) < NEUTRAL_LABEL_SHARE)
    for value, mark in zip(ids, REGISTER_MARKS.values(), strict=True):
        values[marks.line_maxima(marks.rows[:, 0] == mark) > 0] = value
    sources.rows[own_rows(sources, lengths), vocabulary.stream("formality")] = np.repeat(values, lengths)


def hide_labels(
    sources: Sequences, vocabulary: Vocabulary, share: float, random: np.random.Generator
) -> None:
    """Labels are optional in translation. One is hidden in a sentence and its context together."""
    for name in vocabulary.labels:
        hidden = np.repeat(random.random(len(sources)) < share, sources.lengths)
        sources.rows[hidden, vocabulary.stream(name)] = NO_VALUE


def hide_words(
    sources: Sequences, lengths: Ids, vocabulary: Vocabulary, share: float, random: np.random.Generator
) -> None:
    """CoWord dropout (Fernandes et al., 2021), in the last `lengths` rows of each line."""
    places = own_rows(sources, lengths)
    places = places[(random.random(len(places)) < share) & (sources.rows[places, 0] < len(vocabulary.source))]
    sources.rows[places, 0] = vocabulary.source.special.unk


def loss_weights(targets: Sequences, marks: Sequences | None, dependent_weight: int, ignored: Ids) -> Ids:
    """For each row of `targets`, which may begin with forced tokens. A varied pair has lost its marks."""
    weights = np.ones(len(targets.rows), np.int64)
    if marks is not None:
        # Only the first of a repeated word's many subwords is a choice, so it keeps its weight.
        weights[own_rows(targets, marks.lengths)[marks.rows[:, 0] > Mark.REPEATED]] = dependent_weight
    weights[np.isin(targets.rows[:, 0], ignored)] = 0
    return weights


class TermSwapper:
    """Puts another word in place of one that a target repeats from its context, in both places.

    A translator's choice is mostly the word that the model would write anyway, and so does not teach it to repeat.
    """

    def __init__(self, tokenizer: Tokenizer, corpora: Iterable[tuple[Sequences, Sequences]]) -> None:
        """`corpora` are targets with their marks. A word is swapped for one of as many subwords."""
        self._tokenizer = tokenizer
        self._words: dict[tuple[int, bool], list[Ids]] = defaultdict(list)
        for targets, marks in corpora:
            ids = targets.rows[:SUBWORDS_FOR_SWAPPING, 0]
            for word in self._repeated_words(ids, marks.rows[: len(ids), 0]):
                self._words[self._shape(ids[word])].append(ids[word])

    def __call__(self, target: Ids, marks: Ids, random: np.random.Generator) -> int | None:
        """Change `target`, whose last subwords have the `marks`. Returns where the new word begins among those."""
        first = len(target) - len(marks)
        if not (words := self._repeated_words(target[first:], marks)):
            return None
        word = words[random.integers(len(words))]
        old = target[first:][word].copy()
        places = np.flatnonzero((sliding_window_view(target, len(old)) == old).all(1))
        if places[0] >= first or not (others := self._words.get(self._shape(old))):
            return None
        target[places[:, None] + np.arange(len(old))] = others[random.integers(len(others))]
        return word.start

    def _shape(self, word: Ids) -> tuple[int, bool]:
        return len(word), self._tokenizer.spellings([self._tokenizer.text_ids[-1], int(word[0])])[1][
            :1
        ] == b" "

    def _repeated_words(self, ids: Ids, marks: Ids) -> list[slice]:
        words: list[slice] = []
        for place in np.flatnonzero(marks == Mark.REPEATED).tolist():
            goes_on = words and words[-1].stop == place and not self._shape(ids[place : place + 1])[1]
            words.append(slice(words.pop().start if goes_on else place, place + 1))
        return words
