"""Bilingual word embeddings, learnt from the corpus."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import shake_128
from zlib import crc32

import numpy as np

from docctx.alignment import Floats, WordAligner
from docctx.divergence.words import TextPair, stems

SPARE_VECTORS = 2048
LEAST_COUNT = 3
PASSES = 8


@dataclass(frozen=True)
class Embeddings:
    words: list[str]
    """Each begins with the number of its side."""
    vectors: Floats
    """One for each word, of length 1."""

    @classmethod
    def learn(cls, pairs: Sequence[TextPair], dictionary: WordAligner, width: int, seed: int) -> "Embeddings":
        """Skip-gram in which a word also predicts the neighbours of its translation (Luong et al. 2015)."""
        from gensim.models import Word2Vec

        stemmed = [(stems(source), stems(target)) for source, target in pairs]
        text = _MixedText(stemmed, list(dictionary.align(stemmed)), random.Random(seed))
        # One worker, since more would make the result depend on their timing.
        learnt = Word2Vec(
            text,
            vector_size=width,
            sg=1,
            min_count=LEAST_COUNT,
            epochs=PASSES,
            alpha=0.05,
            workers=1,
            seed=seed,
        ).wv
        vectors = learnt.vectors - learnt.vectors.mean(0)
        return cls(learnt.index_to_key, vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))

    def table(self) -> Floats:
        """With fixed random vectors at the end, which unknown words share by spelling: a name matches itself."""
        width = self.vectors.shape[1]
        bits = np.unpackbits(np.frombuffer(shake_128().digest(SPARE_VECTORS * width // 8), np.uint8))
        return np.concatenate(
            [self.vectors, (2.0 * bits.reshape(-1, width) - 1) / width**0.5], dtype=np.float32
        )

    def ids(self, text: str, side: int) -> list[int]:
        return [
            self._index.get(f"{side}{word}", len(self.words) + crc32(word.encode()) % SPARE_VECTORS)
            for word in stems(text)
        ]

    @cached_property
    def _index(self) -> dict[str, int]:
        """Numbers count as unknown: skip-gram makes them all alike, and a changed one would pass."""
        return {word: index for index, word in enumerate(self.words) if not word.isdecimal()}


@dataclass(frozen=True)
class _MixedText:
    """Both sentences of each pair, with half of the aligned words swapped between them, anew in each pass."""

    pairs: Sequence[tuple[list[str], list[str]]]
    links: Sequence[Sequence[tuple[int, int]]]
    chance: random.Random

    def __iter__(self) -> Iterator[list[str]]:
        for pair, links in zip(self.pairs, self.links, strict=True):
            source, target = ([f"{side}{word}" for word in words] for side, words in enumerate(pair))
            for row, column in links:
                if self.chance.random() < 0.5:
                    source[row], target[column] = target[column], source[row]
            yield source
            yield target
