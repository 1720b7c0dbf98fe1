"""Encoded sentences in, subword ids out, on CTranslate2."""

import ctypes
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import groupby, zip_longest
from pathlib import Path
from typing import NamedTuple
from weakref import WeakSet

import ctranslate2
import numpy as np

from docctx.core.arrays import Ids
from docctx.core.batching import batches_by_cost
from docctx.core.workers import core_count
from docctx.encoding.rendering import CONTEXT_BUDGET, distances
from docctx.encoding.tokenizers import UNKNOWN
from docctx.encoding.vocabulary import NO_VALUE, ContextLayout, Vocabulary
from docctx.errors import BackendError
from docctx_runtime.engine.devices import choose_devices
from docctx_runtime.engine.exported import ENGINE, Description, token_names
from docctx_runtime.stages.segment import WORDS, Attention, Hypothesis, Retry, Segment

FACTOR_SEPARATOR = "￨"
CPU_BATCH, GPU_BATCH = 16, 128
SHORTLIST_BATCH = 6
"""A batch searches the union of its sentences' shortlists."""
BATCH_TOKENS_PER_SENTENCE = 64
FEWEST_BATCHES_TO_GROUP = 4
"""With fewer, one more batch would cost too much of the time."""
SCORED_TOKENS = 1024
SUBMITTED_TOKENS = 200_000
"""A token that waits in the engine takes nearly a kilobyte. Only very long lines or documents have more."""


class Output(NamedTuple):
    subwords: list[int]
    score: float
    """The log-probability of its end and the subwords after a prefix, divided by the number of subwords plus one."""
    is_whole: bool
    """It ended before the limit on its length."""
    attention: Attention | None = None


class Engine:
    def __init__(
        self, folder: Path, description: Description, vocabulary: Vocabulary, device: str, workers: int | None
    ) -> None:
        device, self._indices = choose_devices(device)
        self._description, self._on_cpu = description, device == "cpu"
        self.longest_output = description.lengths.output_limit(CONTEXT_BUDGET + description.lengths.source)
        self._workers = workers or (core_count() if self._on_cpu else 1)
        self._folder, self._device, self.target = folder, device, vocabulary.target
        self._layout = vocabulary.context_layout
        self._loaded = {os.getpid(): self._load()}
        _ENGINES.add(self)
        factor_sizes = [len(vocabulary.factor_symbols(name)) for name in vocabulary.factor_values]
        self._names = token_names(max([len(vocabulary.source_symbols), len(self.target), *factor_sizes]))
        self._ids = {name: index for index, name in enumerate(self._names[: len(self.target)])}
        end = [vocabulary.source.special.eos, *[NO_VALUE] * len(factor_sizes)]
        self._end = FACTOR_SEPARATOR.join(self._names[index] for index in end)
        self._forced: list[str] = []
        # T5 and Marian start from the padding token, which is therefore not as unlikely as in other models.
        pad, _, _, start = self.target.special
        self._suppressed = [[self._names[pad]]] if pad == start else None

    def forcing(self, ids: Sequence[int]) -> "Engine":
        """The same loaded model, with a language token forced before each target. Results do not include it."""
        if not ids:
            return self
        engine = copy(self)
        engine._forced = [self._names[index] for index in ids]
        _ENGINES.add(engine)
        return engine

    @property
    def capacity(self) -> tuple[int, int]:
        """How many batches it decodes at once, and how many sentences fill one."""
        usual = SHORTLIST_BATCH if self._description.has_shortlist else CPU_BATCH
        return self._workers * len(self._indices), usual if self._on_cpu else GPU_BATCH

    def _load(self) -> ctranslate2.Translator:
        is_emulated = self._on_cpu and self._description.quantization == "float16"
        try:
            # Threads that share one small product wait for each other, so each core decodes batches of its own.
            return ctranslate2.Translator(
                str(self._folder / ENGINE),
                self._device,
                device_index=self._indices,
                compute_type="float32" if is_emulated else "default",
                inter_threads=self._workers,  # On each device.
                intra_threads=1,
                max_queued_batches=-1,
            )
        except (RuntimeError, ValueError) as error:
            raise BackendError(
                f"{self._folder} cannot be loaded on {self._device} ({error}); check the copy and --device"
            ) from None

    @property
    def _translator(self) -> ctranslate2.Translator:
        """A forked child has none of its parent's threads, so it loads the model again."""
        if (process := os.getpid()) not in self._loaded:
            if not self._on_cpu:
                raise BackendError(
                    'a GPU cannot be used after a fork; use multiprocessing.get_context("spawn")'
                )
            self._loaded[process] = self._load()
        return self._loaded[process]

    def decode(
        self, segments: Sequence[Segment], retry: Retry | None = None, *, beam: int, batch_size: int | None
    ) -> None:
        """Give each segment the whole beam as its hypotheses."""
        beam, no_repeat = (min(beam, retry.beam), retry.no_repeat) if retry else (beam, 0)
        # The options of a search are for a whole batch, and no result may depend on its neighbours.
        kinds = ([each for each in segments if bool(each.context) is has] for has in (False, True))
        for chunk in (
            chunk
            for kind in kinds
            for chunk in batches_by_cost(kind, SUBMITTED_TOKENS, lambda each: len(each.rows))
        ):
            attends = {index for index, segment in enumerate(chunk) if WORDS in segment.sentence.layers}
            sources, contexts = zip(*(segment.model_input for segment in chunk), strict=True)
            found = self.search(
                sources,
                beam,
                batch_size,
                beam,
                no_repeat=no_repeat,
                attends=attends,
                contexts=contexts,
                banned=retry.banned if retry else (),
            )
            for segment, outputs in zip(chunk, found, strict=True):
                segment.hypotheses = [
                    Hypothesis(
                        self.target.decode(output.subwords, UNKNOWN),
                        output.score,
                        len(output.subwords) + 1,
                        is_whole=output.is_whole,
                        attention=output.attention,
                    )
                    for rank, output in enumerate(outputs)
                    if output.is_whole or not rank
                ]

    def with_attention(self, segments: list[Segment]) -> list[Segment]:
        """A revised translation whose words are to be aligned is forced through the decoder, for its attention."""
        lacking = [
            each
            for each in segments
            if each.is_decoded and WORDS in each.sentence.layers and not each.hypotheses[0].attention
        ]
        prefixes = [self.target.encode([each.hypotheses[0].text]).rows[:, 0].tolist() for each in lacking]
        found = self.search(
            [each.rows for each in lacking], 1, None, 1, prefixes, attends=range(len(lacking))
        )
        for segment, (output,) in zip(lacking, found, strict=True):
            best, *others = segment.hypotheses
            segment.hypotheses = [best._replace(attention=output.attention), *others]
        return segments

    def search(
        self,
        sources: Sequence[Ids],
        beam: int,
        batch_size: int | None,
        count: int = 1,
        prefixes: Sequence[Sequence[int]] = (),
        no_repeat: int = 0,
        attends: Collection[int] = (),
        contexts: Sequence[Sequence[int]] = (),
        banned: Sequence[int] = (),
    ) -> list[list[Output]]:
        """The `count` best outputs of each source, which begin with its prefix if there are any.

        Those of the sources whose indices are in `attends` have their attention. The decoder first reads a source's
        target context, which is no part of an output.
        """
        limits = [self._description.lengths.output_limit(len(rows)) for rows in sources]
        for index, prefix in enumerate(prefixes):
            limits[index] = min(limits[index] + len(prefix), self.longest_output)
        contexts, prefixes = (each or [()] * len(sources) for each in (contexts, prefixes))
        read = [len(self._forced) + len(each) for each in contexts]
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for batch in self._batches(sources, batch_size):
            given = [[*contexts[index], *prefixes[index]] for index in batch]
            started = self._translator.translate_batch(
                [self._tokens(sources[index]) for index in batch],
                list(map(self._target_tokens, given)) if any(given) or self._forced else None,
                asynchronous=True,
                beam_size=beam,
                num_hypotheses=count,
                # After context the beam is narrow, and hypotheses that end too early would fill it.
                patience=2 if any(contexts[index] for index in batch) else 1,
                return_scores=True,
                return_attention=any(index in attends for index in batch),
                no_repeat_ngram_size=no_repeat,
                max_input_length=0,
                suppress_sequences=[*(self._suppressed or ()), *([self._names[n]] for n in banned)] or None,
                min_decoding_length=len(self._forced) + 1,
                max_decoding_length=max(read[index] + limits[index] for index in batch),
                use_vmap=self._description.has_shortlist and not any(given),
            )
            pending.update(zip(batch, started, strict=True))
        with _reported():
            first_steps = self._first_steps(sources, [n for n in attends if beam > 1 and not read[n]])
            results = [pending[index].result() for index in range(len(sources))]
        found = []
        for index, result in enumerate(results):
            columns = self._attended(sources[index]) if index in attends else None
            attention = result.attention if index in attends else ()
            if index in first_steps:
                attention = [first_steps[index] + steps[1:] for steps in attention]
            ranked = zip_longest(result.hypotheses, result.scores, attention)
            outputs = [self._output(*each, read[index], limits[index], columns) for each in ranked]
            found.append(sorted(outputs, key=lambda output: -output.score) if contexts[index] else outputs)
        return found

    def _first_steps(self, sources: Sequence[Ids], indices: Sequence[int]) -> dict[int, list[list[float]]]:
        """The attention of the first step, which all hypotheses share.

        On a CPU, CTranslate2's beam search returns for that step the attention of another sentence in the batch.
        """
        if not (indices and self._on_cpu and len(sources) > 1):
            return {}
        results = self._translator.translate_batch(
            [self._tokens(sources[index]) for index in indices],
            max_batch_size=CPU_BATCH,
            beam_size=1,
            max_decoding_length=1,
            return_attention=True,
            max_input_length=0,
        )
        return {index: result.attention[0] for index, result in zip(indices, results, strict=True)}

    def subword_scores(
        self, sources: Sequence[Ids], targets: Sequence[Ids], contexts: Sequence[Sequence[int]] = ()
    ) -> list[list[float]]:
        """The natural log-probability of each of a target's subwords and of its end, after its context."""
        contexts = contexts or [()] * len(sources)
        with _reported():
            results = self._translator.score_batch(
                list(map(self._tokens, sources)),
                [
                    self._target_tokens([*read, *own[:, 0].tolist()])
                    for read, own in zip(contexts, targets, strict=True)
                ],
                max_batch_size=SCORED_TOKENS,
                batch_type="tokens",
                max_input_length=0,
            )
        return [
            each.log_probs[len(self._forced) + len(read) :]
            for each, read in zip(results, contexts, strict=True)
        ]

    def _batches(self, sources: Sequence[Ids], size: int | None) -> list[list[int]]:
        workers, full = self.capacity
        size = size or min(full, -(-len(sources) // workers))
        return length_batches(list(map(len, sources)), size, unpadded=self._on_cpu)

    def _output(
        self,
        names: list[str],
        score: float,
        steps: list[list[float]] | None,
        read: int,
        limit: int,
        columns: Ids | None,
    ) -> Output:
        """CTranslate2 counts the tokens that were only `read` in the length by which it divides."""
        own = names[read:]
        score *= (read + len(own) + 1) / (len(own) + 1)
        subwords, attention = list(map(self._ids.__getitem__, own[:limit])), None
        if steps and subwords:
            weights = np.array(steps[read:][: len(subwords)], np.float32)
            attention = Attention(subwords, weights[:, columns])
        return Output(subwords, score, len(own) < limit, attention)

    def _model_order(self, rows: Ids) -> Ids:
        """The order in which the model reads the rows and then the end-of-sentence token."""
        if self._layout is not ContextLayout.AFTER:
            return np.arange(len(rows) + 1)
        return np.argsort(np.append(distances(rows), 0), kind="stable")

    def _attended(self, rows: Ids) -> Ids:
        """The columns of attention that belong to a segment's rows and its end, which have no target context."""
        if self._layout is ContextLayout.BOTH_SIDES:
            return np.flatnonzero(np.append(distances(rows), 0) == 0)
        return np.argsort(self._model_order(rows))

    def _target_tokens(self, ids: Sequence[int]) -> list[str]:
        return [*self._forced, *map(self._names.__getitem__, ids)]

    def _tokens(self, rows: Ids) -> list[str]:
        streams = (map(self._names.__getitem__, stream) for stream in rows.T.tolist())
        tokens = [*map(FACTOR_SEPARATOR.join, zip(*streams, strict=True)), self._end]
        return (
            [tokens[place] for place in self._model_order(rows)]
            if self._layout is ContextLayout.AFTER
            else tokens
        )


def length_batches(lengths: Sequence[int], size: int, unpadded: bool) -> list[list[int]]:
    """The indices of at most `size` sentences each. The longest come first, so that the workers finish together.

    Padding changes how attention is rounded, and with int8 that can change a word. With `unpadded`, a length
    that fills half a batch gets batches of its own, whose translations are exactly those of single sentences.
    """
    own: list[list[int]] = []
    mixed: list[list[int]] = []
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    for length, group in groupby(order, lengths.__getitem__):
        indices = list(group)
        if unpadded and len(lengths) > FEWEST_BATCHES_TO_GROUP * size and 2 * len(indices) >= size:
            count = -(-len(indices) // _room(size, length))
            own += [indices[number::count] for number in range(count)]
            continue
        for index in indices:
            if mixed and len(mixed[-1]) < _room(size, lengths[mixed[-1][0]]):
                mixed[-1].append(index)
            else:
                mixed.append([index])
    return sorted([*own, *mixed], key=lambda batch: -lengths[batch[0]])


def _room(size: int, length: int) -> int:
    """How many sentences of this length a batch holds."""
    return min(size, -(-size * BATCH_TOKENS_PER_SENTENCE // max(1, length)))


_ENGINES: WeakSet[Engine] = WeakSet()


def _keep_parents_translators() -> None:
    """Freeing one in a forked child would wait for ever for its threads."""
    for engine in _ENGINES:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(engine._loaded.values())))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_keep_parents_translators)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise BackendError(f"CTranslate2: {error}; try --device cpu or a smaller --batch-size") from None
