"""Our vocabulary in the shapes that fairseq's commands expect."""

from collections.abc import Sequence
from typing import Any

import torch
from fairseq.data import Dictionary

from docctx.document import clean_line
from docctx.encoding.pieces import UNK, spell
from docctx.encoding.vocabulary import Vocabulary


class PieceDictionary(Dictionary):
    def __init__(self, symbols: Sequence[str]) -> None:
        super().__init__()
        self.symbols, self.count = list(symbols), [1] * len(symbols)
        self.indices = {symbol: index for index, symbol in reversed(list(enumerate(symbols)))}

    def string(self, tensor: Any, *args: Any, **kwargs: Any) -> str:
        """Pieces between spaces. `--remove-bpe` is ignored, since `Detokeniser` needs them as they are."""
        if torch.is_tensor(tensor) and tensor.dim() == 2:
            return "\n".join(map(self.string, tensor))
        return " ".join(self.symbols[index] for index in torch.as_tensor(tensor).tolist() if index >= UNK)

    def encode_line(self, line: str, **kwargs: Any) -> torch.Tensor:
        # The default would also split at a no-break space, which can be a piece.
        kwargs.update(line_tokenizer=lambda text: list(filter(None, text.split(" "))), add_if_not_exist=False)
        return super().encode_line(line, **kwargs)


class Detokeniser:
    """Stands where fairseq expects its `--bpe`: it gives `D-` lines their text, and constraints their pieces."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._pieces = pieces = vocabulary.pieces
        self._surfaces = {tag: f" {tag}".encode() for tag in vocabulary.tags}
        self._surfaces.update(zip(pieces.symbols, pieces.surfaces, strict=True))

    def encode(self, text: str) -> str:
        ids = self._pieces.encode([clean_line(text)]).rows[:, 0]
        return " ".join(self._pieces.symbols[index] for index in ids.tolist())

    def decode(self, symbols: str) -> str:
        return spell(self._surfaces[symbol] for symbol in symbols.split(" ") if symbol)
