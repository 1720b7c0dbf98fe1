"""Scoring a stream of pairs, a block at a time, with the workers and the cache that annotation uses."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, tee
from pathlib import Path
from threading import Lock

from docctx.divergence.bitext import Bitext
from docctx.divergence.options import ScoringOptions
from docctx.divergence.pretrained.download import Source
from docctx.divergence.screening import Screen
from docctx.divergence.store import SHIPPED, Description
from docctx.divergence.verdict import DECIMALS, Scorer, Verdict
from docctx.divergence.words import TextPair
from docctx.document import clean_line
from docctx.errors import OptionError
from docctx.languages import language_code
from docctx.passage import Layer, digest
from docctx.pipeline.cache import LayerCache
from docctx.pipeline.workers import start_workers
from docctx.preparation.progress import line_progress
from docctx.storage import cache_folder

logger = logging.getLogger(__name__)

REVISION = "divergence 1"
"""Part of each cache key. Change it with any rule or feature that changes a score."""
BLOCK_PAIRS = {"fast": 1000, "paper": 1000, "pretrained": 128}
BLOCK_CHARACTERS = 1_000_000
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True)
class Stage:
    """A scorer as it is sent to a worker, which loads it once."""

    folder: Path
    description: Description
    fingerprint: str
    mirrored: bool
    encoder: str | None
    device: str

    @classmethod
    def open(cls, folder: Path, languages: tuple[str, str], options: ScoringOptions) -> "Stage":
        description = Description.read(folder)
        mirrored = description.is_mirrored_for(languages, folder)
        fingerprint = description.fingerprint(folder)
        if options.words and description.scorer == "paper":
            raise OptionError("the paper's model judges whole pairs only; use another scorer with --words")
        encoder = options.encoder
        if encoder and Path(encoder).is_dir():  # A Dask worker has another working directory.
            encoder = str(Path(encoder).resolve())
        if description.scorer == "pretrained":  # Once, before workers start and download it side by side.
            Source.load(folder).locate(encoder)
        return cls(folder.resolve(), description, fingerprint, mirrored, encoder, options.device)

    def judge(self, pairs: Sequence[TextPair], words: bool) -> list[Verdict]:
        if not pairs:
            return []
        with _ONE_AT_A_TIME:  # A Dask worker has several threads, which would each load the scorer.
            scorer = _load(self)
        if self.mirrored:
            return [verdict.mirrored() for verdict in scorer.judge([pair[::-1] for pair in pairs], words)]
        return scorer.judge(pairs, words)


@lru_cache(maxsize=2)
def _load(stage: Stage) -> Scorer:
    if stage.description.scorer == "fast":
        from docctx.divergence.fast.scorer import FastScorer

        return FastScorer.load(stage.folder, stage.description.languages)
    if stage.description.scorer == "paper":
        from docctx.divergence.paper.scorer import PaperScorer

        return PaperScorer.load(stage.folder, stage.device)
    from docctx.divergence.pretrained.scorer import PretrainedScorer

    return PretrainedScorer.load(stage.folder, stage.encoder, stage.device)


@dataclass(frozen=True)
class Job:
    screen: Screen
    stages: list[Stage]
    options: ScoringOptions
    cache: LayerCache

    @classmethod
    def open(cls, languages: tuple[str, str], options: ScoringOptions) -> "Job":
        folders = [Path(options.model or SHIPPED), *[SHIPPED] * bool(options.doubt)]
        stages = [Stage.open(folder, languages, options) for folder in folders]
        if options.encoder and not any(stage.description.scorer == "pretrained" for stage in stages):
            raise OptionError(f"{options.model} uses no pretrained encoder; leave out --encoder")
        return cls(Screen.open(languages, options.any_language), stages, options, LayerCache(cache_folder()))

    def __call__(self, pairs: Sequence[TextPair]) -> list[Verdict]:
        settings = repr((self.screen, self.options.doubt, self.options.words, self.options.device))
        key = digest(REVISION, settings, *(stage.fingerprint for stage in self.stages), *chain(*pairs))
        layer = self.cache.get(key)
        if layer is None:
            layer = _as_layer(self._judge(pairs))
            self.cache.put(key, layer)
        return _from_layer(layer)

    def _judge(self, pairs: Sequence[TextPair]) -> list[Verdict]:
        verdicts = [Verdict(0, fault=self.screen.fault(pair)) for pair in pairs]
        low, high = self.options.doubt or (0, 1)
        undecided = [index for index, verdict in enumerate(verdicts) if not verdict.fault]
        for stage in self.stages:
            found = stage.judge([pairs[index] for index in undecided], self.options.words)
            for index, verdict in zip(undecided, found, strict=True):
                verdicts[index] = verdict
            undecided = [index for index in undecided if low <= verdicts[index].score <= high]
        return verdicts


def score_pairs(
    pairs: Iterable[TextPair],
    source: str,
    target: str,
    options: ScoringOptions | None = None,
    workers: int = 1,
    dask: str | None = None,
) -> Iterator[tuple[TextPair, Verdict]]:
    """Each pair, cleaned as lines of a corpus are, with its verdict."""
    job = Job.open((language_code(source), language_code(target)), options or ScoringOptions())
    ours, theirs = tee(_blocks(pairs, BLOCK_PAIRS[job.stages[0].description.scorer]))
    with start_workers(workers, dask) as pool:
        for block, verdicts in zip(ours, pool.map(job, theirs), strict=True):
            yield from zip(block, verdicts, strict=True)


def score_bitext(
    bitext: Bitext, options: ScoringOptions, workers: int = 1, dask: str | None = None
) -> Iterator[tuple[TextPair, Verdict]]:
    faults: Counter[str] = Counter()
    with line_progress("scoring", bitext.count() if bitext.is_rereadable else None) as progress:
        for pair, verdict in score_pairs(bitext.pairs(), *bitext.languages, options, workers, dask):
            faults[verdict.fault] += any(pair)
            progress.update()
            yield pair, verdict
    if found := [f"{fault} {count:,}" for fault, count in faults.most_common() if fault and count]:
        cure = "; check -s and -t" * (2 * faults["wrong language"] > faults.total())
        logger.info("scored 0 by rule: %s%s", ", ".join(found), cure)


def _blocks(pairs: Iterable[TextPair], size: int) -> Iterator[list[TextPair]]:
    block: list[TextPair] = []
    characters = 0
    for source, target in pairs:
        block.append((clean_line(source), clean_line(target)))
        characters += len(source) + len(target)
        if len(block) == size or characters >= BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    if block:
        yield block


def _as_layer(verdicts: Sequence[Verdict]) -> Layer:
    """A line's first span has the score and the fault. The others are words, with the number of their side."""
    return Layer.from_spans(
        [
            [
                (0, 0, f"{verdict.score:.{DECIMALS}f} {verdict.fault}"),
                *((*word, str(side)) for side, words in enumerate(verdict.unmatched) for word in words),
            ]
            for verdict in verdicts
        ]
    )


def _from_layer(layer: Layer) -> list[Verdict]:
    verdicts = []
    for first, *words in layer.spans():
        score, _, fault = first.value.partition(" ")
        source, target = ([(word.start, word.end) for word in words if word.value == side] for side in "01")
        verdicts.append(Verdict(float(score), (source, target), fault))
    return verdicts
