"""The work on one block, as it is sent to a worker. Workers find the pipeline on disk and keep it loaded."""

import gc
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import tee
from pathlib import Path
from threading import Lock

import numpy as np

from docctx.annotation.cache import LayerCache
from docctx.annotation.pipeline import Pipeline
from docctx.annotator import Rendering
from docctx.core.arrays import Ids, Sequences
from docctx.core.passage import Block, Layer, Passage
from docctx.core.progress import line_progress
from docctx.core.workers import Workers
from docctx.document import Document
from docctx.encoding.dependence import Dependence
from docctx.encoding.preprocessor import FOLDER, Preprocessor
from docctx.encoding.rendering import Sources
from docctx.options import AnnotationOptions

COUNTED = Rendering.FACTOR, Rendering.TAG, Rendering.REPLACE
"""The renderings whose values need a dictionary."""

_load_pipeline = lru_cache(maxsize=1)(Pipeline)
_ONE_AT_A_TIME = Lock()


@lru_cache(maxsize=1)
def _load_preprocessor(options: AnnotationOptions, folder: Path) -> Preprocessor:
    """With the run's own options: $DOCCTX_MODEL_DIR overrides a stored --model-dir, but not a typed one."""
    return replace(Preprocessor.load(folder), pipeline=_load_pipeline(options, folder / FOLDER))


@lru_cache(maxsize=64)
def _load_dependence(options: AnnotationOptions, folder: Path, source: str, target: str) -> Dependence:
    return Dependence(_load_preprocessor(options, folder).vocabulary, source, target)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Lines, words and spans form no cycles, and collecting after every few hundred is up to a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _working() -> Iterator[None]:
    """A Dask worker has several threads, but annotators keep state."""
    with _ONE_AT_A_TIME, without_garbage_collection():
        yield


@dataclass(frozen=True)
class EncodedBlock:
    sources: dict[str, Sources]
    targets: dict[str, Sequences]
    tallies: dict[str, Counter[str]]
    """By source language, what the summary reports."""
    unknown: dict[tuple[str, str, str], int]
    """By language, closed factor and value that the model does not know: its first line in the block."""
    marks: dict[str, Ids]
    """By direction, which of the target's subwords depend on context."""


@dataclass(frozen=True)
class Jobs:
    options: AnnotationOptions
    folder: Path
    """The data-bin in the making."""
    cache: LayerCache

    def analyse(self, block: Block) -> None:
        """Fill the cache, which is quicker to read than words are to send back."""
        with _working():
            for passage in block.values():
                _load_pipeline(self.options, self.folder / FOLDER).cache_words(passage, self.cache)

    def annotate(self, passage: Passage) -> dict[str, Layer]:
        with _working():
            return _load_pipeline(self.options, self.folder / FOLDER).layers(passage, self.cache)

    def count_values(self, passage: Passage) -> tuple[int, dict[str, dict[str, int]]]:
        with _working():
            pipeline = _load_pipeline(self.options, self.folder / FOLDER)
            layers = pipeline.layers(passage, self.cache)
            return len(passage.lines), {
                name: layers[name].value_counts() for name in pipeline.rendered_as(*COUNTED)
            }

    def encode(self, sources: list[str], targets: list[str], marked: list[str], block: Block) -> EncodedBlock:
        with _working():
            preprocessor = _load_preprocessor(self.options, self.folder)
            encoded = EncodedBlock({}, {}, {}, {}, {})
            for language in sources:
                passage = block[language]
                layers = preprocessor.pipeline.layers(passage, self.cache)
                if "antecedent" in layers:
                    into = [pair.partition("-")[2] for pair in marked if pair.startswith(f"{language}-")]
                    layers["coref"] = _genders_in_references(
                        preprocessor, layers, passage, [block[code] for code in into]
                    )
                labels = {
                    name: Layer.from_spans([[(0, 0, value)] * bool(value) for value in values])
                    for name, values in passage.labels.items()
                }
                encoded.sources[language] = preprocessor.encode(
                    passage.lines, passage.starts, layers | labels
                )
                encoded.tallies[language] = _tally(passage, layers)
                for line, sentence in enumerate(passage.given or (), 1):
                    for name, value in preprocessor.mistyped_values(sentence):
                        encoded.unknown.setdefault((language, name, value), line)
            for language in targets:
                encoded.targets[language] = preprocessor.vocabulary.target.encode(block[language].lines)
            for pair in marked:
                source, target = pair.split("-")
                rules = _load_dependence(self.options, self.folder, source, target)
                encoded.marks[pair] = rules.marks(block[source], block[target], self.options.target_context)
            return encoded


def _genders_in_references(
    preprocessor: Preprocessor, layers: dict[str, Layer], passage: Passage, targets: Sequence[Passage]
) -> Layer:
    genders, reach = layers["coref"].spans(), preprocessor.pipeline.options.target_context
    for line, antecedents in enumerate(layers["antecedent"].spans()):
        first = max(line - reach, passage.starts[bisect_right(passage.starts, line) - 1])
        for target in targets if antecedents else ():
            own = {"coref": genders[line], "antecedent": antecedents}
            earlier = target.lines[first:line]
            genders[line] = preprocessor.genders_as_translated(
                own, earlier, passage.language, target.language
            )
    return Layer.from_spans(genders)


def _tally(passage: Passage, layers: dict[str, Layer]) -> Counter[str]:
    tally = Counter(documents=len(passage.starts), sentences=len(passage.lines) - passage.lines.count(""))
    tally.update({name: len(layer.codes) for name, layer in layers.items()})
    if synsets := layers.get("synset"):
        is_synset = [not value.isalpha() or not value.isupper() for value in synsets.values]
        chosen = np.array(is_synset, bool)[synsets.codes]
        tally["synset"] = int(chosen.sum())
        tally["words"] = sum(line.count(" ") + 1 for line in passage.lines if line)
    if topics := layers.get("topic"):
        spans_before = np.concatenate(([0], np.cumsum(topics.counts)))[[*passage.starts, len(passage.lines)]]
        first_spans = spans_before[:-1][np.diff(spans_before) > 0]
        tally.update(f"topic {topics.values[code]}" for code in topics.codes[first_spans].tolist())
    return tally


@dataclass(frozen=True)
class CorpusText:
    """The `TrainingText` that annotators learn from. The workers analyse it on demand, and cache the result."""

    source_languages: Sequence[str]
    sampled: Sequence[Block]
    source_blocks: Callable[[str], Iterable[Block]]
    """Every block in which a language is a source."""
    pipeline: Pipeline
    jobs: Jobs
    workers: Workers

    @property
    def languages(self) -> Sequence[str]:
        sampled = {language for block in self.sampled for language in block}
        return sorted(filter(self.pipeline.analyser.supports, sampled))

    def sample(self, languages: Sequence[str]) -> Iterator[dict[str, Document]]:
        used = [block for block in self.sampled if block.keys() & languages]
        lines = sum(len(next(iter(block.values())).lines) for block in used)
        with line_progress("analysing a sample") as progress:
            progress.total = lines
            for versions in self._analysed(used, languages):
                progress.update(len(next(iter(versions.values())).sentences))
                yield versions

    def documents(self, language: str) -> Iterator[Document]:
        return (versions[language] for versions in self._analysed(self.source_blocks(language), [language]))

    def _analysed(self, blocks: Iterable[Block], languages: Sequence[str]) -> Iterator[dict[str, Document]]:
        narrowed = ({code: block[code] for code in languages if code in block} for block in blocks)
        ours, theirs = tee(filter(None, narrowed))
        for block, _ in zip(ours, self.workers.map(self.jobs.analyse, theirs), strict=True):
            sides = [side.documents(self.pipeline.analysed(side, self.jobs.cache)) for side in block.values()]
            for versions in zip(*sides, strict=True):
                yield dict(zip(block, versions, strict=True))
