"""The bilingual dictionary that a corpus implies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from docctx.alignment import WordAligner
from docctx.alignment.learning import LONGEST_LEARNT
from docctx.divergence.words import TextPair, stems
from docctx.errors import InputError

DIAGONAL = 2.0
"""A weak preference, so that languages with different word orders do not suffer."""
DISCOUNT = 0.95


def learn_dictionary(pairs: Sequence[TextPair]) -> WordAligner:
    """What one pair alone suggests is forgotten. Otherwise a wrong pair would vouch for itself when scored."""
    aligner = WordAligner.learn(((stems(source), stems(target)) for source, target in pairs), DIAGONAL, 4)
    kept = aligner.counts > DISCOUNT + 0.1
    if not kept.any():
        raise InputError(
            f"no word is translated alike twice in lines of up to {LONGEST_LEARNT} words; train on aligned sentences"
        )
    keys, counts = aligner.keys[kept], aligner.counts[kept] - DISCOUNT
    rows, columns = (set(ids.tolist()) for ids in np.divmod(keys, len(aligner.target_tokens)))
    # A word left without entries becomes unknown, and then matches its own spelling.
    sources, targets = (
        [token if index in used else "" for index, token in enumerate(tokens)]
        for tokens, used in ((aligner.source_tokens, rows), (aligner.target_tokens, columns))
    )
    return replace(aligner, source_tokens=sources, target_tokens=targets, keys=keys, counts=counts)
