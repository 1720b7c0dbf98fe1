"""Varying a few training pairs of each epoch, so that a model learns to copy and to read untidy text.

The kinds of variation follow OpusTrainer (Bogoychev et al., 2023).
"""

import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np
from fairseq.data import FairseqDataset

from docctx.core.arrays import Ids
from docctx.encoding.tokenizers import Tokenizer
from docctx.encoding.vocabulary import NO_VALUE
from fairseq_docctx.data.collation import Sample
from fairseq_docctx.data.parallel import ParallelDataset

Rows = list[list[int]]
Words = list[str]
"""A sentence split at spaces. A variation keeps their number, and empties a word to drop it."""
COPIED = re.compile(r"\d+|\b[A-Z]\w+")
FINAL_PUNCTUATION = ".!?。！？"
TYPOGRAPHY = str.maketrans({"'": "’", '"': "”"})
OPENING_QUOTE, OPENING = re.compile("^[’”]"), {"’": "‘", "”": "“"}
SYLLABLES = [
    onset + vowel for onset in "bcdfghjklmnprstvwyz" for vowel in ("a", "e", "i", "o", "u", "an", "er")
]


class Names:
    """Invents names and numbers, which a model can only copy."""

    def __init__(self, tokenizer: Tokenizer, random: Random) -> None:
        self._tokenizer, self.random = tokenizer, random

    def shared(self, source: Words, target: Words) -> list[str]:
        """The numbers and rare names that both sides have. A word of one subword, such as `Commission`, is not rare."""
        both = set(COPIED.findall(" ".join(source))).intersection(COPIED.findall(" ".join(target)))
        return sorted(word for word in both if word.isdigit() or len(self._tokenizer.encode_word(word)) > 1)

    def invented(self, like: str = "") -> str:
        random = self.random
        if like.isdigit() or (not like and random.random() < 0.4):
            return str(random.randrange(10 ** random.randint(2, 7)))
        if like.isupper() or random.random() < 0.2:
            return "".join(random.choices(string.ascii_uppercase, k=random.randint(1, 4)))
        return "".join(random.choices(SYLLABLES, k=random.randint(2, 4))).capitalize()


def with_new_names(source: Words, target: Words, names: Names) -> tuple[Words, Words]:
    """Replace the names that both sides have. If there are none, add one in brackets after the sentence."""
    new = {old: names.invented(old) for old in names.shared(source, target)[:3]}
    aside = "" if new else f" ({names.invented()})"

    def renamed(words: Words) -> Words:
        words = COPIED.sub(lambda found: new.get(found[0], found[0]), " ".join(words)).split(" ")
        last = words[-1].rstrip(FINAL_PUNCTUATION)
        return [*words[:-1], last + aside + words[-1][len(last) :]] if last else words

    return renamed(source), renamed(target)


def name_alone(source: Words, target: Words, names: Names) -> tuple[Words, Words]:
    """A line of one word, as in a table or a menu."""
    name = names.invented()
    return [*[""] * (len(source) - 1), name], [*[""] * (len(target) - 1), name]


def without_final_punctuation(source: Words, target: Words, names: Names) -> tuple[Words, Words]:
    source, target = ([*words[:-1], words[-1].rstrip(FINAL_PUNCTUATION)] for words in (source, target))
    return source, target


def in_capitals(source: Words, target: Words, names: Names) -> tuple[Words, Words]:
    return list(map(str.upper, source)), list(map(str.upper, target))


def in_title_case(source: Words, target: Words, names: Names) -> tuple[Words, Words]:
    return [word[:1].upper() + word[1:] for word in source], target


def with_typography(source: Words, target: Words, names: Names) -> tuple[Words, Words]:
    return [
        OPENING_QUOTE.sub(lambda mark: OPENING[mark[0]], word.translate(TYPOGRAPHY)) for word in source
    ], target


@dataclass(frozen=True)
class Variation:
    vary: Callable[[Words, Words, Names], tuple[Words, Words]]
    share: float
    """The share of an epoch's pairs that get this variation."""
    growth: float = 1.0
    """A batch keeps room for this many times the pair's length, and `slack` tokens more."""
    slack: int = 0


VARIATIONS = (
    Variation(with_new_names, 0.012, slack=8),
    Variation(name_alone, 0.002, slack=6),
    Variation(without_final_punctuation, 0.004),
    Variation(in_capitals, 0.001, growth=3.5),
    Variation(in_title_case, 0.001, growth=2),
    Variation(with_typography, 0.003, slack=8),
)


class AugmentedDataset(FairseqDataset):
    """One epoch. An index past the pairs of `plain` is a varied pair, which is made when its batch is collated."""

    def __init__(self, plain: ParallelDataset, longest: int, seed: int, epoch: int) -> None:
        """No varied pair has more than `longest` tokens on a side."""
        self._plain, self._longest, self._seed = plain, longest, (seed, epoch)
        self._source, self._target = plain.vocabulary.source, plain.vocabulary.target
        self._forced = len(plain.bitexts[0].forced)

    def __getitem__(self, index: int) -> int:
        return int(index)

    def choose(self, pairs: Ids) -> tuple[Ids, Ids]:
        """The epoch's indices, for pairs in a random order, and the number of tokens that a batch keeps for each."""
        indices, sizes = pairs.astype(np.int64), self._plain.sizes[pairs]
        counts = np.diff(np.cumsum([0, *(each.share * len(pairs) for each in VARIATIONS)]).astype(int))
        chosen = np.random.default_rng(self._seed).choice(len(pairs), counts.sum(), replace=False)
        for kind, places in enumerate(np.split(chosen, np.cumsum(counts)[:-1])):
            indices[places] += (kind + 1) * len(self._plain)
            sizes[places] = self._room(VARIATIONS[kind], sizes[places])
        return indices, sizes

    def collater(self, samples: Sequence[int]) -> Sample:
        if not len(samples):  # A rank for which no batch is left.
            return {}
        kinds, pairs = np.divmod(samples, len(self._plain))
        order = np.argsort(pairs, kind="stable")
        kinds, pairs = kinds[order], pairs[order]
        sources, targets = self._plain.read(pairs)
        assert targets
        names = Names(self._source, Random(hash((*self._seed, int(samples[0])))))
        lengths = self._plain.sentence_lengths(pairs)
        varied = {
            line: self._varied(
                VARIATIONS[kinds[line] - 1], pairs[line], sources[line], lengths[line], targets[line], names
            )
            for line in np.flatnonzero(kinds).tolist()
        }
        sources, targets = (
            side.with_lines({line: both[number] for line, both in varied.items()})
            for number, side in enumerate((sources, targets))
        )
        return self._plain.collate(pairs, sources, targets, list(varied))

    def _varied(
        self, variation: Variation, pair: int, source: Ids, sentence_length: int, target: Ids, names: Names
    ) -> tuple[Ids, Ids]:
        prefix_length = len(source) - int(sentence_length)
        rows, target_rows = source[prefix_length:].tolist(), target[self._forced :].tolist()
        if max(rows)[0] >= len(self._source):  # Tags in the sentence would no longer fit its words.
            return source, target
        if not (_is_plain(self._source, rows) and _is_plain(self._target, target_rows)):
            return source, target
        words, target_words = _words(self._source, rows), _words(self._target, target_rows)
        new_words, new_target_words = variation.vary(words, target_words, names)
        if (new_words, new_target_words) == (words, target_words) or not (
            any(new_words) and any(new_target_words)
        ):
            return source, target
        rows = _respelt(self._source, rows, words, new_words)
        target_rows = _respelt(self._target, target_rows, target_words, new_target_words)
        if not (_is_plain(self._source, rows) and _is_plain(self._target, target_rows)):
            return source, target
        rows, target_rows = (
            source[:prefix_length].tolist() + rows,
            target[: self._forced].tolist() + target_rows,
        )
        context = self._plain.target_context_length(pair)
        if max(len(rows), context + len(target_rows)) >= self._room(variation, self._plain.sizes[pair]):
            return source, target
        return np.array(rows), np.array(target_rows)

    def _room(self, variation: Variation, sizes: Ids) -> Ids:
        """A pair that grows beyond this stays as it was, so that its batch keeps within the limits."""
        grown = (sizes * variation.growth).astype(sizes.dtype) + variation.slack
        return np.maximum(sizes, np.minimum(grown, self._longest))


def _is_plain(tokenizer: Tokenizer, rows: Rows) -> bool:
    """Whether the subwords spell separate words: none is unknown, and none has a space inside."""
    if tokenizer.is_lossless:
        return True
    ids = [row[0] for row in rows]
    return tokenizer.special.unk not in ids and not any(b" " in each[1:] for each in tokenizer.spellings(ids))


def _words(tokenizer: Tokenizer, rows: Rows) -> Words:
    return b"".join(tokenizer.spellings([row[0] for row in rows])).decode(errors="replace").split(" ")[1:]


def _respelt(tokenizer: Tokenizer, rows: Rows, old: Words, new: Words) -> Rows:
    """A word in another case or typography keeps the factors of its first subword. An invented word has none."""
    spellings = tokenizer.spellings([row[0] for row in rows])
    edges = [place for place, spelling in enumerate(spellings) if spelling.startswith(b" ")]
    respelt = []
    for (start, end), before, after in zip(pairwise([*edges, len(rows)]), old, new, strict=True):
        if after == before:
            respelt += rows[start:end]
            continue
        for word in after.split(" ") if after else ():
            factors = (
                rows[start][1:] if _letters(word) == _letters(before) else [NO_VALUE] * len(rows[start][1:])
            )
            respelt += [[index, *factors] for index in tokenizer.encode_word(word)]
    return respelt


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word)).casefold()
