"""Choosing the pairs to train on. No line is removed, so that documents stay whole."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from docctx.corpus.keep import keep_file_names
from docctx.corpus.lines import DECOMPRESSORS, read_lines
from docctx.divergence.bitext import Bitext, Location, pairs_of
from docctx.divergence.report import Report
from docctx.divergence.verdict import DECIMALS
from docctx.errors import InputError, OptionError
from docctx.storage import INVENTORY, output_folder

STEPS = 10**DECIMALS


@dataclass
class Cut:
    """Keeps every score above `step`, and `wanted` of the `tied` that equal it, evenly through the corpus."""

    step: int
    wanted: int = 1
    tied: int = 1
    _seen: int = 0

    @classmethod
    def for_fraction(cls, histogram: np.ndarray, fraction: float) -> "Cut":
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
    scores: Iterable[float],
    destdir: Location,
    *,
    fraction: float | None = None,
    threshold: float = 0.5,
    examples: int = 2,
) -> Report:
    """Copy the corpus to `destdir` with a keep file, for the best `fraction` or else for all from `threshold` up."""
    if fraction is not None and not 0 < fraction <= 1:
        raise OptionError(f"--fraction must be above 0 and at most 1, not {fraction}")
    if not bitext.is_rereadable:
        raise OptionError("select reads its input more than once; give files, not pipes")
    with output_folder(Path(destdir)) as folder:
        scores_file = folder / f"train.{'-'.join(bitext.languages)}.scores"
        histogram = _write_scores(bitext, scores, scores_file)
        if not histogram.any():
            raise InputError(f"{bitext.sets[0].sides[0].name} has no text; there is nothing to select")
        cut = Cut(round(threshold * STEPS)) if fraction is None else Cut.for_fraction(histogram, fraction)
        if not histogram[cut.step :].any():
            raise OptionError(
                f"no pair scores {threshold} or more (the best has {np.flatnonzero(histogram)[-1] / STEPS}); "
                "check -s and -t, or lower --threshold"
            )
        report, stored = Report(examples), read_scores(scores_file)
        for files in bitext.sets:
            with (folder / keep_file_names(files.stem, *bitext.languages)[0]).open("w") as keep_file:
                for line, (pair, score) in enumerate(zip(pairs_of(files), stored, strict=False), 1):
                    kept = any(pair) and cut.keeps(round(score * STEPS))
                    keep_file.write("1\n" if kept else "0\n")
                    if any(pair):
                        report.add(line, pair, score, kept)
        _copy_corpus(bitext, folder)
    return report


def read_scores(path: Path, lines: int | None = None) -> Iterator[float]:
    """The first field of each line. There must be `lines` of them, if that is given."""
    count = 0
    for number, line in enumerate(read_lines(path), 1):
        if lines is not None and number > lines and not line.strip():
            continue
        field = (line.split() or [""])[0]
        try:
            score = float(field)
        except ValueError:
            score = -1
        if not 0 <= score <= 1:
            raise InputError(
                f"{path}, line {number:,}: {field[:40]!r} is not a score; give a number from 0 to 1 for every line"
            )
        count += 1
        if lines is None or count <= lines:
            yield score
    if lines is not None and count != lines:
        raise InputError(f"{path} has {count:,} scores but the corpus has {lines:,} lines; score it again")


def _write_scores(bitext: Bitext, scores: Iterable[float], path: Path) -> np.ndarray:
    """Returns how many pairs have each score: a histogram finds any quantile without holding the scores."""
    histogram = np.zeros(STEPS + 1, np.int64)
    with path.open("w") as file:
        for pair, score in zip_longest(bitext.pairs(), scores):
            if pair is None or score is None or not 0 <= score <= 1:
                raise InputError("the scores do not fit the corpus; give one from 0 to 1 for each line")
            step = round(score * STEPS)
            file.write(f"{step / STEPS:.{DECIMALS}f}\n")
            histogram[step] += any(pair)
    return histogram


def _copy_corpus(bitext: Bitext, folder: Path) -> None:
    if bitext.folder:
        stale = {name for files in bitext.sets for name in keep_file_names(files.stem, *bitext.languages)}
        stale |= {INVENTORY, *(path.name for path in folder.iterdir())}
        copies = {
            path.name: path
            for path in bitext.folder.iterdir()
            if path.is_file() and path.name.lower().removesuffix(_compression(path)) not in stale
        }
    else:
        (files,) = bitext.sets
        given = {"docids": files.docids} | {side.language: side.path for side in files.sides}
        copies = {f"train.{ending}{_compression(path)}": path for ending, path in given.items() if path}
    for name, path in copies.items():
        shutil.copyfile(path, folder / name)


def _compression(path: Path) -> str:
    return path.suffix if path.suffix in DECOMPRESSORS else ""
