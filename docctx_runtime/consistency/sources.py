"""The words of an encoded source."""

import numpy as np

from docctx.encoding.encoder import TextEncoder
from docctx.encoding.parts import Splitter
from docctx.encoding.sequences import Ids


class SourceText:
    """Spells a sentence without its context, its tags and the heads that coreference put in."""

    def __init__(self, encoder: TextEncoder) -> None:
        self._splitter, self._pieces = Splitter(encoder), encoder.vocabulary.pieces
        self._opening, self._closing = map(encoder.vocabulary.tag, ("<b_crf>", "<e_crf>"))

    def __call__(self, rows: Ids) -> str:
        ids = rows[:, 0]
        if len(ids) and ids.max() >= len(self._pieces):
            ids = ids[self._splitter.prefix_length(ids) :]
            in_brackets = np.cumsum(ids == self._opening) > np.cumsum(ids == self._closing)
            ids = ids[~in_brackets & (ids < len(self._pieces))]
        return self._pieces.decode(ids.tolist())
