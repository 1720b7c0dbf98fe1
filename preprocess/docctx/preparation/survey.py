"""The first pass over the corpora: it finds bad input before any slow work, and draws a sample."""

import heapq
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from zlib import crc32

import numpy as np

from docctx.annotation.factors import WORD_FACTORS
from docctx.annotation.pipeline import Pipeline
from docctx.core.passage import Block, Passage
from docctx.core.progress import line_progress
from docctx.corpus.folder import ParallelFiles
from docctx.encoding.preprocessor import Preprocessor, reads_documents
from docctx.errors import OptionError
from docctx.options import AnnotationOptions
from docctx.preparation.inheritance import with_base_documents

logger = logging.getLogger(__name__)

SUSPICIOUS_LINES = 20_000
SAMPLE_CHARACTERS = 64_000_000
"""Subwords, topics and sense rankings are learnt from this much of the training text at most."""


class Sample:
    """The blocks with the lowest hashes, so that it is repeatable and any prefix of it is a fair sample."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int, int, Block]] = []
        self._characters = self._offered = 0
        self._languages: set[str] = set()
        self._first_of_a_language: list[Block] = []

    def offer(self, block: Block) -> None:
        if not self._languages.issuperset(block):  # A language with little text must not be missed.
            self._languages.update(block)
            self._first_of_a_language.append(block)
            return
        self._offered += 1
        size = sum(sum(map(len, passage.lines)) for passage in block.values())
        rank = crc32(f"{self._offered}".encode().ljust(8) * 3)
        heapq.heappush(self._heap, (-rank, self._offered, size, block))
        self._characters += size
        while self._characters > SAMPLE_CHARACTERS:
            self._characters -= heapq.heappop(self._heap)[2]

    def blocks(self) -> list[Block]:
        return self._first_of_a_language + [entry[3] for entry in sorted(self._heap, reverse=True)]

    def word_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for block in self.blocks():
            for passage in block.values():
                counts.update(chain.from_iterable(line.split(" ") for line in passage.lines))
        return counts


@dataclass(frozen=True)
class Survey:
    sets: list[ParallelFiles]
    """A dev or test set is here twice if only some of its directions read documents."""
    lines: list[int]
    """The number of lines in each set."""
    sample: Sample
    given: set[tuple[str, str]]
    """The layers that input files supply, each with its language."""
    characters: dict[str, Counter[str]]
    """By source language, how often each character occurs in the training text."""
    documents: dict[str, bool]
    """Whether each direction is trained with documents."""
    labels: dict[str, Counter[str]]
    """By label, how many training lines have each value."""


def given_layers(passage: Passage) -> set[tuple[str, str]]:
    names = {name for sentence in passage.given or () for name in sentence.layers}
    if any(sentence.words for sentence in passage.given or ()):
        names.update(WORD_FACTORS)
    return {(name, passage.language) for name in names}


def _character_counts(lines: Sequence[str]) -> dict[str, int]:
    counts = np.bincount(np.frombuffer("".join(lines).encode("utf-32-le"), "<u4"))
    present = np.flatnonzero(counts)
    return dict(zip(map(chr, present.tolist()), counts[present].tolist(), strict=True))


def _source_name(files: ParallelFiles) -> str:
    return next(side.name for side in files.sides if side.language in files.sources)


def survey(sets: Sequence[ParallelFiles], pipeline: Pipeline, base: Preprocessor | None) -> Survey:
    """The training text comes first, since it decides whether dev and test text is annotated by document."""
    options = pipeline.options
    crosses_lines = bool(options.coref or options.topics or options.source_context)
    found = Survey([], [], Sample(), set(), defaultdict(Counter), {}, defaultdict(Counter))
    with line_progress("reading") as progress:
        read = partial(_read, found=found, crosses_lines=crosses_lines, advance=progress.update)
        lines = {number: read(files) for number, files in enumerate(sets) if files.split == "train"}
        training = [sets[number] for number, count in lines.items() if count]
        _check_documents(training, found.documents, options, crosses_lines)
        trained = list(found.documents)
        if not pipeline.needs_documents:
            found.documents.clear()
        elif base:
            found.documents.update(with_base_documents(base, options, found.documents))
        if crosses_lines and (alone := [pair for pair in trained if not found.documents[pair]]):
            logger.warning(
                "no training text for %s has documents, so the model will annotate each line alone "
                "when it translates that way too",
                ", ".join(alone),
            )
        for number, files in enumerate(sets):
            for each in [files] if number in lines else _as_trained(files, found.documents):
                found.sets.append(each)
                found.lines.append(lines[number] if number in lines else read(each))
    return found


def _as_trained(files: ParallelFiles, documents: Mapping[str, bool]) -> Iterator[ParallelFiles]:
    """A dev or test set for the directions that were trained with documents, and one for the others."""
    for by_document in (True, False):
        if pairs := [pair for pair in files.pairs if reads_documents(documents, *pair) is by_document]:
            yield replace(files.serving(pairs), line_by_line=not by_document)


def _read(files: ParallelFiles, found: Survey, crosses_lines: bool, advance: Callable[[int], object]) -> int:
    """Add a set to the survey, and return its number of lines."""
    lines = 0
    for block in files.blocks():
        count = len(block[files.sources[0]].lines)
        lines += count
        advance(count)
        if crosses_lines and count > SUSPICIOUS_LINES:
            logger.warning(
                f"{_source_name(files)}: a document of about {count:,} lines ends near line "
                f"{lines:,}; if that is not meant, remove stray blank lines or give docids"
            )
        found.given.update(*map(given_layers, block.values()))
        if files.split == "train":
            found.sample.offer(block)
            for name, values in block[files.sources[0]].labels.items():
                found.labels[name].update(filter(None, values))
            for language in files.sources:
                found.characters[language].update(_character_counts(block[language].lines))
            for source, target in files.pairs:
                if not found.documents.get(pair := f"{source}-{target}"):
                    found.documents[pair] = files.has_documents and _has_context(block[source])
    for path in set(files.keep_files.values()):
        files.kept(path, lines)
    return lines


def _has_context(passage: Passage) -> bool:
    """Whether a sentence follows another in its document. None does if every line has its own id."""
    starts, lines = set(passage.starts), passage.lines
    return any(lines[n] and lines[n - 1] for n in range(1, len(lines)) if n not in starts)


def _check_documents(
    training: Sequence[ParallelFiles],
    documents: Mapping[str, bool],
    options: AnnotationOptions,
    crosses_lines: bool,
) -> None:
    if options.source_context and training and not any(documents.values()):
        flag = "--target-context" if options.target_context else "--context"
        raise OptionError(
            f"{flag} {options.target_context or options.context} has nothing to learn from: no line of "
            f"{_source_name(training[0])} follows another in a document; "
            f"mark the documents with blank lines or train.docids, or give {flag} 0"
        )
    level = logging.WARNING if crosses_lines else logging.INFO
    for files in training:
        if not files.has_documents:
            logger.log(
                level,
                "%s has no document ids and no blank lines, so each line is a document: coreference is found "
                "only within a line, topics are those of single lines, and there is no context",
                _source_name(files),
            )
