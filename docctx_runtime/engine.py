"""Encoded sentences in, piece ids out, on CTranslate2."""

import ctypes
import logging
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import ctranslate2

from docctx.encoding.pieces import EOS
from docctx.encoding.rendering import CONTEXT_BUDGET
from docctx.encoding.sequences import Ids
from docctx.encoding.vocabulary import NO_VALUE, Vocabulary
from docctx.errors import BackendError
from docctx.pipeline.workers import core_count
from docctx_runtime.exported import ENGINE, Description, token_names

logger = logging.getLogger(__name__)

CUBLAS = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"
FACTOR_SEPARATOR = "￨"
CPU_BATCH, GPU_BATCH = 16, 128
SHORTLIST_BATCH = 6
"""A batch searches the union of its sentences' shortlists."""
BATCH_TOKENS_PER_SENTENCE = 64
SCORED_TOKENS = 1024


class Output(NamedTuple):
    pieces: list[int]
    score: float
    """The log-probability of its end and the pieces after a prefix, divided by the number of pieces plus one."""
    is_whole: bool
    """It ended before the limit on its length."""


class Engine:
    def __init__(
        self, folder: Path, description: Description, vocabulary: Vocabulary, device: str, workers: int | None
    ) -> None:
        if device == "auto":
            device = "cuda" if _can_use_gpu() else "cpu"
        self._description, self._on_cpu = description, device == "cpu"
        self.longest_output = description.lengths.output_limit(CONTEXT_BUDGET + description.lengths.source)
        self._workers = workers or (core_count() if self._on_cpu else 1)
        # Threads that share one small product wait for each other, so each core decodes batches of its own.
        try:
            self._translator = ctranslate2.Translator(
                str(folder / ENGINE),
                device,
                compute_type="float32"
                if self._on_cpu and description.quantization == "float16"
                else "default",
                inter_threads=self._workers,
                intra_threads=1,
                max_queued_batches=-1,
            )
        except (RuntimeError, ValueError) as error:
            raise BackendError(
                f"{folder} cannot be loaded on {device} ({error}); check the copy and --device"
            ) from None
        factor_sizes = [len(vocabulary.factor_symbols(name)) for name in vocabulary.factor_values]
        self._names = token_names(max([len(vocabulary.source_symbols), *factor_sizes]))
        self._ids = {name: index for index, name in enumerate(self._names[: len(vocabulary.pieces)])}
        self._end = FACTOR_SEPARATOR.join([self._names[EOS], *[self._names[NO_VALUE]] * len(factor_sizes)])

    def submit(
        self, sources: Sequence[Ids], beam: int, batch_size: int | None
    ) -> Callable[[], list[list[int]]]:
        """Start translating. The result waits for the outputs, which are in the order of `sources`."""
        wait = self.search(sources, beam, batch_size, scored=False)
        return lambda: [outputs[0].pieces for outputs in wait()]

    def search(
        self,
        sources: Sequence[Ids],
        beam: int,
        batch_size: int | None,
        count: int = 1,
        prefixes: Sequence[Sequence[int]] = (),
        scored: bool = True,
    ) -> Callable[[], list[list[Output]]]:
        """The same, with the `count` best outputs of each source, which begin with its prefix if there are any."""
        limits = [self._description.lengths.output_limit(len(rows)) for rows in sources]
        for index, prefix in enumerate(prefixes):
            limits[index] = min(limits[index] + len(prefix), self.longest_output)
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for batch in self._batches(sources, batch_size):
            started = self._translator.translate_batch(
                [self._tokens(sources[index]) for index in batch],
                [[self._names[piece] for piece in prefixes[index]] for index in batch] if prefixes else None,
                asynchronous=True,
                beam_size=beam,
                num_hypotheses=count,
                return_scores=scored,
                max_input_length=0,
                max_decoding_length=max(limits[index] for index in batch),
                use_vmap=self._description.has_shortlist and not prefixes,
            )
            pending.update(zip(batch, started, strict=True))

        def outputs() -> list[list[Output]]:
            with _reported():
                results = [pending[index].result() for index in range(len(sources))]
            return [
                [
                    Output(list(map(self._ids.__getitem__, names[:limit])), score, len(names) < limit)
                    for names, score in zip(
                        result.hypotheses, result.scores if scored else repeat(0.0), strict=False
                    )
                ]
                for result, limit in zip(results, limits, strict=True)
            ]

        return outputs

    def score(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> list[float]:
        """The natural log-probability of each target's pieces and its end."""
        return list(map(math.fsum, self.piece_scores(sources, targets)))

    def piece_scores(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> list[list[float]]:
        """The same, piece by piece."""
        with _reported():
            results = self._translator.score_batch(
                list(map(self._tokens, sources)),
                [[self._names[piece] for piece in target[:, 0].tolist()] for target in targets],
                max_batch_size=SCORED_TOKENS,
                batch_type="tokens",
                max_input_length=0,
            )
        return [result.log_probs for result in results]

    def _batches(self, sources: Sequence[Ids], size: int | None) -> list[list[int]]:
        """Longest first, so that the workers finish together."""
        usual = SHORTLIST_BATCH if self._description.has_shortlist else CPU_BATCH
        size = size or min(usual if self._on_cpu else GPU_BATCH, -(-len(sources) // self._workers))
        batches: list[list[int]] = []
        for index in sorted(range(len(sources)), key=lambda index: -len(sources[index])):
            last = batches[-1] if batches else None
            if (
                last
                and len(last) < size
                and len(last) * len(sources[last[0]]) < size * BATCH_TOKENS_PER_SENTENCE
            ):
                last.append(index)
            else:
                batches.append([index])
        return batches

    def _tokens(self, rows: Ids) -> list[str]:
        streams = (map(self._names.__getitem__, stream) for stream in rows.T.tolist())
        return [*map(FACTOR_SEPARATOR.join, zip(*streams, strict=True)), self._end]


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise BackendError(f"CTranslate2: {error}; try --device cpu or a smaller --batch-size") from None


def _can_use_gpu() -> bool:
    """CTranslate2 loads cuBLAS only at the first batch, and it needs a version that PyTorch may not bring."""
    if not ctranslate2.get_cuda_device_count():
        return False
    try:
        ctypes.CDLL(CUBLAS)
    except OSError:
        logger.warning(
            "translating on the CPU: CTranslate2 needs %s on the library path to use the GPU", CUBLAS
        )
        return False
    return True
