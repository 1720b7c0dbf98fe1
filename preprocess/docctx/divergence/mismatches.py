"""Wrong pairs that look like right ones."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from docctx.alignment import WordAligner
from docctx.divergence.words import TextPair, stems

CANDIDATES_AT_ONCE = 2000
LIKELY_TRANSLATION = 0.1


def mismatches(pairs: Sequence[TextPair], dictionary: WordAligner, seed: int) -> Iterator[TextPair]:
    """At most one wrong target for each source, hard enough to pass the filter of Munteanu and Marcu (2005):
    neither side is over twice as long as the other, and half the words of each have a translation in the other."""
    chance = np.random.default_rng(seed)
    for first in range(0, len(pairs), CANDIDATES_AT_ONCE):
        pool = pairs[first : first + CANDIDATES_AT_ONCE]
        sources, targets = ([stems(pair[side]) for pair in pool] for side in (0, 1))
        (source_bags, source_words), (target_bags, target_words) = _bags(sources), _bags(targets)
        entries = _likely_translations(dictionary, source_words, target_words)
        source_lengths, target_lengths = source_bags.sum(1)[:, None], target_bags.sum(1)[None, :]
        overlap = np.minimum(
            (source_bags @ (target_bags @ entries.T).sign().T).toarray() / source_lengths,
            ((source_bags @ entries).sign() @ target_bags.T).toarray() / target_lengths,
        )
        similar_length = (source_lengths <= 2 * target_lengths) & (target_lengths <= 2 * source_lengths)
        passes = similar_length & (overlap >= 0.5)
        for row, (source, _) in enumerate(pool):
            for column in chance.permutation(np.flatnonzero(passes[row])):
                if sources[column] != sources[row] and targets[column] != targets[row]:
                    yield source, pool[column][1]
                    break


def _bags(sentences: Sequence[Sequence[str]]) -> tuple[sparse.csr_array, dict[str, int]]:
    index: dict[str, int] = {}
    columns = [index.setdefault(word, len(index)) for sentence in sentences for word in sentence]
    rows = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns))), index


def _likely_translations(
    dictionary: WordAligner, sources: dict[str, int], targets: dict[str, int]
) -> sparse.csr_array:
    entries = sparse.dok_array((len(sources), len(targets)), dtype=np.float32)
    for word, row in sources.items():
        for translation, probability in {**dictionary.translations(word), word: 1.0}.items():
            if probability >= LIKELY_TRANSLATION and translation in targets:
                entries[row, targets[translation]] = 1
    return entries.tocsr()
