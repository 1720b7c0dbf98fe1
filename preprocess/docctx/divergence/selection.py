"""Choosing the pairs to train on. No line is removed, so that documents stay whole."""

import random
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from docctx.core.lines import plain_name, read_lines
from docctx.core.storage import INVENTORY, output_folder
from docctx.corpus.keep import keep_file_names
from docctx.divergence.bitext import Bitext, Location, pairs_of
from docctx.divergence.score_files import STEPS, read_scores, write_scores
from docctx.divergence.words import TextPair
from docctx.errors import InputError, OptionError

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


SCORES_FILE = "train.{}-{}.scores"


@dataclass
class Cutoff:
    """Keeps every score above `step`, and `wanted` of the `tied` that equal it, evenly through the corpus."""

    step: int
    wanted: int = 1
    tied: int = 1
    _seen: int = 0

    @classmethod
    def for_fraction(cls, histogram: np.ndarray, fraction: float) -> "Cutoff":
        wanted = max(1, round(fraction * int(histogram.sum())))
        from_the_top = np.cumsum(histogram[::-1])
        depth = int(np.searchsorted(from_the_top, wanted))
        tied = int(histogram[STEPS - depth])
        return cls(STEPS - depth, wanted - int(from_the_top[depth]) + tied, tied)

    def keeps(self, step: int) -> bool:
        if step != self.step:
            return step > self.step
        self._seen += 1
        return self._seen * self.wanted % self.tied < self.wanted


def select(
    bitext: Bitext,
    scores: Iterable[float] | Location,
    destdir: Location,
    *,
    fraction: float | None = None,
    threshold: float = 0.5,
    examples: int = 2,
) -> Report:
    """Copy the corpus to `destdir` with a keep file, for the best `fraction` or else for all from `threshold` up.

    `scores` are one for each line, or a file of them.
    """
    if fraction is not None and not 0 < fraction <= 1:
        raise OptionError(f"--fraction must be above 0 and at most 1, not {fraction}")
    if not 0 <= threshold <= 1:
        raise OptionError(f"--threshold must be from 0 to 1, not {threshold}")
    if not bitext.is_rereadable:
        raise OptionError("select reads its input more than once; give files, not pipes")
    inputs = [path.parent.resolve() / path.name for path in bitext.paths if path]
    if not bitext.folder and any(path.is_relative_to(Path(destdir).resolve()) for path in inputs):
        raise OptionError(f"--destdir {destdir} holds the input, and would keep nothing else; choose another")
    given: Iterable[float | None]
    if isinstance(scores, str | PathLike):
        path = None if scores == "-" else Path(scores)
        origin, given = str(path or "standard input"), read_scores(path)
    else:
        origin, given = "the list of scores", scores
    with output_folder(Path(destdir), SCORES_FILE.format("*", "*")) as folder:
        scores_file = folder / SCORES_FILE.format(*bitext.languages)
        histogram = write_scores(bitext.pairs(), given, scores_file, origin)
        if not histogram.any():
            raise InputError(f"{bitext.sets[0].sides[0].name} has no text; there is nothing to select")
        cut = (
            Cutoff(round(threshold * STEPS)) if fraction is None else Cutoff.for_fraction(histogram, fraction)
        )
        if not histogram[cut.step :].any():
            raise OptionError(
                f"no pair scores {threshold} or more (the best has {np.flatnonzero(histogram)[-1] / STEPS}); "
                "check -s and -t, or lower --threshold"
            )
        report, stored = Report(examples), map(float, read_lines(scores_file))
        for files in bitext.sets:
            with (folder / keep_file_names(files.stem, *bitext.languages)[0]).open("w") as keep_file:
                for line, (pair, score) in enumerate(zip(pairs_of(files), stored, strict=False), 1):
                    kept = any(pair) and cut.keeps(round(score * STEPS))
                    keep_file.write("1\n" if kept else "0\n")
                    if any(pair):
                        report.add(line, pair, score, kept)
        _copy_corpus(bitext, folder)
    return report


def _copy_corpus(bitext: Bitext, folder: Path) -> None:
    if bitext.folder:
        stale = {name for files in bitext.sets for name in keep_file_names(files.stem, *bitext.languages)}
        stale |= {INVENTORY, *(path.name for path in folder.iterdir())}
        copies = {
            path.name: path
            for path in bitext.folder.iterdir()
            if path.is_file() and plain_name(path).lower() not in stale
        }
    else:
        copies = bitext.copies
    for name, path in copies.items():
        # `copyfile` would blame the original for a full disk.
        with path.open("rb") as original, (folder / name).open("wb") as copy:
            shutil.copyfileobj(original, copy)
