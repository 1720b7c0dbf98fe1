"""What a scorer is, and what it says of a pair."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from docctx.divergence.words import Stretch, TextPair

DECIMALS = 6


class Verdict(NamedTuple):
    score: float
    """The probability that the two sides mean the same."""
    unmatched: tuple[Sequence[Stretch], Sequence[Stretch]] = ((), ())
    """The words of the source and of the target that have no counterpart."""
    fault: str = ""
    """The rule that gave the pair a score of 0, if one did."""

    def mirrored(self) -> "Verdict":
        return self._replace(unmatched=(self.unmatched[1], self.unmatched[0]))


class Scorer(Protocol):
    def judge(self, pairs: Sequence[TextPair], words: bool = False) -> list[Verdict]:
        """The pairs have passed screening, so no side is empty or very long. `words` asks for `unmatched`."""

    def save(self, folder: Path) -> None: ...


def marked_words(text: str, words: Iterable[Stretch], marks: Iterable[bool]) -> list[Stretch]:
    """Punctuation is never reported."""
    return [word for word, mark in zip(words, marks, strict=True) if mark and text[word[0]].isalnum()]
