"""The one BLEU that validation and every report use."""

from functools import cache
from typing import TYPE_CHECKING

from docctx.languages import base_language

if TYPE_CHECKING:
    from sacrebleu import BLEU

TOKENISERS = {"zh": "zh", "ja": "char"}
"""13a finds no words in these. sacreBLEU's own choice for Japanese needs MeCab, which may not be there."""


@cache
def bleu_for(language: str) -> "BLEU":
    from sacrebleu import BLEU

    return BLEU(tokenize=TOKENISERS.get(base_language(language), "13a"), force=True)
