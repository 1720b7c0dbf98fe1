"""Scoring a stream of pairs, a block at a time, with the workers and the cache that annotation uses."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from docctx.corpus.arrivals import filled
from docctx.corpus.limits import weight
from docctx.divergence.bitext import Bitext
from docctx.divergence.options import ScoringOptions
from docctx.divergence.screening import Screen
from docctx.divergence.stages import Stage
from docctx.divergence.store import SHIPPED
from docctx.divergence.verdict import DECIMALS, Verdict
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

REVISION = "divergence 2"
"""Part of each cache key. Change it with any rule or feature that changes a score."""
BLOCK_PAIRS = {"fast": 1000, "paper": 1000, "pretrained": 128}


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
    waiting: deque[list[TextPair]] = deque()

    def remembered() -> Iterator[list[TextPair]]:  # `tee` frees its items only 57 at a time.
        for block in _blocks(pairs, BLOCK_PAIRS[job.stages[0].description.scorer]):
            waiting.append(block)
            yield block

    with start_workers(workers, dask) as pool:
        for verdicts in pool.map(job, remembered()):
            yield from zip(waiting.popleft(), verdicts, strict=True)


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
    cleaned = ((clean_line(source), clean_line(target)) for source, target in pairs)
    return filled(cleaned, size, lambda pair: weight(pair[0]) + weight(pair[1]) - 1)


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
