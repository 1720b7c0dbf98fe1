"""Whether part of a line was left in the other language. An aligner takes a copied word for a translated one."""

from math import exp, log

from docctx.alignment import WordAligner
from docctx.divergence.words import WORD, TextPair, stem

STRONGEST = 3.0
"""The most that one word can say, as a log ratio."""
DOUBT = 3.5
TOLERATED, DAMNING = 0.1, 0.3
"""Shares of a line's words. A short quotation is no fault."""


class CopyCheck:
    def __init__(self, dictionary: WordAligner) -> None:
        sides = zip((dictionary.source_tokens, dictionary.target_tokens), dictionary.unigrams, strict=True)
        self._unigrams = [dict(zip(tokens, shares[:-1].tolist(), strict=True)) for tokens, shares in sides]
        self._unknown = max(float(shares[-1]) for shares in dictionary.unigrams)

    def translated(self, pair: TextPair) -> float:
        """From 0 to 1. Names and titles are capitalised, and words that both languages use say nothing."""
        sides = [[word for word in WORD.findall(text) if word[0].isalpha()] for text in pair]
        shared = {word for word in set(sides[0]).intersection(sides[1]) if not word[0].isupper()}
        if not shared:
            return 1.0
        share = min(sum(word in shared for word in words) / len(words) for words in sides)
        evidence = abs(sum(self._leaning(stem(word)) for word in sorted(shared)))
        amount = min(max((share - TOLERATED) / (DAMNING - TOLERATED), 0), 1)
        return 1 - amount / (1 + exp(DOUBT - evidence))

    def _leaning(self, word: str) -> float:
        """Above 0 for a word of the source language, and below for one of the target's."""
        source, target = (shares.get(word) or self._unknown for shares in self._unigrams)
        return min(max(log(source / target), -STRONGEST), STRONGEST)
