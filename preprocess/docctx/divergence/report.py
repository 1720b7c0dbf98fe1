"""The distribution of scores, with examples from each band."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field

from docctx.divergence.words import TextPair

BANDS = 10
BAR_WIDTH = 40
SHOWN_CHARACTERS = 200


@dataclass
class Band:
    pairs: int = 0
    kept: int = 0
    examples: list[tuple[int, float, TextPair]] = field(default_factory=list)
    """A fair sample: line, score and text."""


class Report:
    def __init__(self, examples: int) -> None:
        self.bands = [Band() for _ in range(BANDS)]
        self.lowest_kept = 1.0
        self._examples, self._chance = examples, random.Random(1)

    def add(self, line: int, pair: TextPair, score: float, kept: bool) -> None:
        band = self.bands[min(int(score * BANDS), BANDS - 1)]
        band.pairs += 1
        if kept:
            band.kept += 1
            self.lowest_kept = min(self.lowest_kept, score)
        if len(band.examples) < self._examples:
            band.examples.append((line, score, pair))
        elif (place := self._chance.randrange(band.pairs)) < self._examples:
            band.examples[place] = line, score, pair

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        pairs, kept = sum(band.pairs for band in self.bands), sum(band.kept for band in self.bands)
        named = {f"{n / BANDS:.1f}-{(n + 1) / BANDS:.1f}": band for n, band in enumerate(self.bands)}
        yield f"kept {kept:,} of {pairs:,} pairs ({kept / pairs:.1%}); the lowest score kept is {self.lowest_kept:.3f}"
        yield f"\n{'score':<7} {'pairs':>11} {'kept':>11}"
        for name, band in named.items():
            bar = "#" * round(BAR_WIDTH * band.pairs / pairs)
            yield f"{name} {band.pairs:>11,} {band.kept:>11,} {bar}".rstrip()
        for name, band in named.items():
            if band.examples:
                yield f"\n{name}"
            for line, score, pair in sorted(band.examples):
                yield f"  line {line:,}: {score:.3f}"
                yield from (f"    {_shown(side)}" for side in pair)


def _shown(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:SHOWN_CHARACTERS])
    return printable + "..." * (len(text) > SHOWN_CHARACTERS) or "(empty)"
