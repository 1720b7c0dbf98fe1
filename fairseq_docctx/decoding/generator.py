"""The generator behind fairseq's commands. It answers empty lines, and splits lines that are too long."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import torch
from fairseq.search import BeamSearch as FairseqBeamSearch
from fairseq.utils import apply_to_sample
from torch import Tensor

from docctx.core.arrays import Ids
from docctx.encoding.lengths import Splitter, TrainedLengths
from docctx.encoding.rendering import distances
from docctx.encoding.tokenizers import UNKNOWN
from docctx.encoding.vocabulary import ContextLayout, Vocabulary
from docctx.errors import InputError
from docctx_runtime.stages.segment import Hypothesis as TextHypothesis
from docctx_runtime.stages.segment import Retry, Segment
from fairseq_docctx.data.batches import BatchLimits
from fairseq_docctx.data.collation import Sample, source_input, source_lines, stacked
from fairseq_docctx.decoding.beam import BeamSearch, Hypothesis, hypothesis

CPU_LIMITS, GPU_LIMITS = BatchLimits(4096, 64), BatchLimits(32768, None)
"""The largest batch that is searched at once. On a CPU, a larger one no longer fits the cache."""
LONGEST_CONSTRAINED = 4096
"""Subwords of a line that has a constraint or a prefix, and so cannot be split."""
MOST_THREADS = 4
"""More would only wait for Python's global lock."""


class WholeLineGenerator:
    def __init__(
        self,
        stock: Any,
        models: Sequence[Any],
        vocabulary: Vocabulary,
        output_limit: Callable[[int], int] | None,
        nbest: int = 1,
    ) -> None:
        """`stock` is fairseq's generator for the user's options. It is used for anything but plain beam search."""
        self._stock, self._vocabulary, self._splitter = stock, vocabulary, Splitter(vocabulary)
        self.eos, self.nbest = vocabulary.target.special.eos, min(nbest, stock.beam_size)
        self.lengths = TrainedLengths(*torch.stack([m.provenance.lengths for m in models]).amax(0).tolist())
        self.output_limit = output_limit or self.lengths.output_limit
        self.length_penalty = stock.len_penalty if stock.normalize_scores else 0
        self._plain = None
        if type(stock.search) is FairseqBeamSearch and not (stock.repeat_ngram_blocker or stock.lm_model):
            self._plain = BeamSearch(
                models,
                vocabulary.target.special,
                stock.beam_size,
                self.length_penalty,
                stock.min_len,
                stock.unk_penalty,
                stock.temperature,
            )

    @property
    def reads_context(self) -> bool:
        """fairseq's own search would end a hypothesis at the end of the first context sentence."""
        return self._plain is not None

    def generate(
        self,
        models: Sequence[Any],
        sample: Sample,
        prefix_tokens: Tensor | None = None,
        constraints: Tensor | None = None,
    ) -> list[list[Hypothesis]]:
        chunks, owners, sentence_lengths = [], [], sample["sentence_lengths"].tolist()
        for line, rows in enumerate(source_lines(sample["net_input"])):
            # We cannot know which chunk a constraint or a prefix belongs to.
            constrained = prefix_tokens is not None or (constraints is not None and constraints[line, 0] > 0)
            if self._vocabulary.context_layout is ContextLayout.BOTH_SIDES:  # A first translation has none.
                rows = rows[distances(rows) == 0]
            if len(rows):
                longest = len(rows) if constrained else self.lengths.source or len(rows)
                found = self._splitter.split(rows, sentence_lengths[line], longest)
                chunks += found
                owners += [line] * len(found)
        tokens = sample["net_input"]["src_tokens"]
        prefixes, wanted = (
            None if given is None else given[owners] for given in (prefix_tokens, constraints)
        )
        forced = self._vocabulary.target_prefix(*sample["direction"].split("-"))
        by_line: list[list[list[Hypothesis]]] = [[] for _ in tokens]
        for line, hypotheses in zip(
            owners, self.search(chunks, tokens.device, prefixes, wanted, forced=forced), strict=True
        ):
            by_line[line].append(hypotheses)
        return [self._joined_ranks(line) for line in by_line]

    def search(
        self,
        sources: Sequence[Ids],
        device: torch.device,
        prefixes: Tensor | None = None,
        constraints: Tensor | None = None,
        retry: Retry | None = None,
        forced: Sequence[int] = (),
        contexts: Sequence[Sequence[int]] = (),
    ) -> list[list[Hypothesis]]:
        """The hypotheses of each source, without the `forced` tokens before them. Nothing is split here.

        `prefixes` are the beginnings of references, so they have the forced tokens already.
        """
        for number, rows in enumerate(sources):
            constrained = prefixes is not None or (constraints is not None and constraints[number, 0] > 0)
            if constrained and len(rows) > LONGEST_CONSTRAINED:
                raise InputError(
                    f"a line with a constraint or a prefix has {len(rows):,} subwords, and may have "
                    f"{LONGEST_CONSTRAINED:,}; put each sentence on a line of its own"
                )

        def search(batch: Ids) -> list[list[Hypothesis]]:
            prefix, wanted = (
                None if given is None else given[batch.tolist()] for given in (prefixes, constraints)
            )
            chosen, read = (
                [sources[index] for index in batch],
                [contexts[index] for index in batch if contexts],
            )
            return self._search(chosen, device, prefix, wanted, retry, forced, read)

        sizes = np.array([len(rows) + 1 for rows in sources], int)
        # fairseq's own search keeps state, and draws random numbers in order.
        threaded = device.type == "cpu" and self._plain is not None and prefixes is None
        batches = batches_for(sizes, device, thread_count() if threaded else 1)
        searched = in_parallel(search, batches) if threaded else map(search, batches)
        results = dict(zip(chain(*batches), chain(*searched), strict=True))
        return [results[index] for index in range(len(sources))]

    def _search(
        self,
        sources: Sequence[Ids],
        device: torch.device,
        prefix: Tensor | None,
        constraints: Tensor | None,
        retry: Retry | None,
        forced: Sequence[int],
        contexts: Sequence[Sequence[int]],
    ) -> list[list[Hypothesis]]:
        net_input = apply_to_sample(
            lambda tensor: tensor.to(device), source_input(stacked(sources), self._vocabulary.source.special)
        )
        limits = [max(self.output_limit(len(rows)), self._stock.min_len) for rows in sources]
        if self._plain and prefix is None:
            search = replace(self._plain, forced=forced)
            if retry:
                search = replace(
                    search,
                    beam=min(search.beam, max(retry.beam, self.nbest)),
                    no_repeat=retry.no_repeat,
                    banned=retry.banned,
                )
            return search.search(net_input, limits, contexts)
        if forced and prefix is None:
            prefix = torch.tensor([forced] * len(sources), device=device)
        demanded = sum(given.shape[1] for given in (prefix, constraints) if given is not None)
        self._stock.max_len_a, self._stock.max_len_b = 0, max(limits) + demanded
        start = self._vocabulary.target.special.start
        found = self._stock.generate(
            [], {"net_input": net_input}, prefix_tokens=prefix, constraints=constraints, bos_token=start
        )
        return [self._without_first(len(forced), each) for each in found] if forced else found

    def decode(
        self,
        segments: Sequence[Segment],
        retry: Retry | None = None,
        *,
        device: torch.device,
        forced: Sequence[int],
        constraints: Mapping[int, Tensor] | None = None,
    ) -> None:
        """The stages' `Decoder`. `constraints` are by line."""
        wanted = (
            torch.stack([constraints[each.line] for each in segments]) if constraints and segments else None
        )
        sources, contexts = (
            [each.model_input.rows for each in segments],
            [each.model_input.target for each in segments],
        )
        searched = self.search(sources, device, None, wanted, retry, forced, contexts)
        for segment, rows, found in zip(segments, sources, searched, strict=True):
            limit = self.output_limit(len(rows)) + (0 if wanted is None else wanted.shape[1])
            segment.hypotheses = [self.as_text(each, limit) for each in found]

    def as_text(self, found: Hypothesis, limit: int) -> TextHypothesis:
        ids = found["tokens"].tolist()
        text = self._vocabulary.target.decode(ids, UNKNOWN)
        return TextHypothesis(
            text, found["score"].item(), len(ids), is_whole=len(ids) <= limit, search_result=found
        )

    def _without_first(self, count: int, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        rest = (
            hypothesis(each["tokens"][count:], each["positional_scores"][count:], self.length_penalty)
            for each in hypotheses
        )
        return sorted(rest, key=lambda one: -one["score"].item())

    def _joined_ranks(self, chunks: Sequence[list[Hypothesis]]) -> list[Hypothesis]:
        """A line's n-th hypothesis is the n-th of each of its chunks."""
        if len(chunks) == 1:
            return chunks[0]
        ranks = zip(*chunks, strict=False) if chunks else [()] * self._stock.beam_size
        return sorted((self.joined(each) for each in ranks), key=lambda one: -one["score"].item())

    def joined(self, chunks: Sequence[Hypothesis]) -> Hypothesis:
        """One hypothesis for a line, from one for each of its chunks."""
        if not chunks:
            return hypothesis(torch.tensor([self.eos]), torch.zeros(1), 0)
        tokens, scores = (
            torch.cat([*(chunk[key][:-1] for chunk in chunks[:-1]), chunks[-1][key]])
            for key in ("tokens", "positional_scores")
        )
        return hypothesis(tokens, scores, self.length_penalty)


def batches_for(sizes: Ids, device: torch.device, threads: int) -> list[Ids]:
    """The number of batches is a multiple of `threads`, and the longest come first, so the threads end together."""
    limits = CPU_LIMITS if device.type == "cpu" else GPU_LIMITS
    if threads == 1 or len(sizes) < 2:
        return limits.batches(np.arange(len(sizes)), sizes)
    order = np.argsort(sizes, kind="stable")
    count = -(-len(limits.batches(order, sizes[order])) // threads) * threads
    work = np.cumsum(sizes[order]) - sizes[order] / 2
    shares = np.split(order, np.searchsorted(work, sizes.sum() * np.arange(1, count) / count))
    return [share for share in reversed(shares) if len(share)]


def thread_count() -> int:
    return min(torch.get_num_threads(), MOST_THREADS)


def in_parallel(search: Callable[[Ids], list], batches: Sequence[Ids]) -> list[list]:
    """Search each batch on a thread of its own. Cores that share one small product mostly wait for each other."""
    cores, threads = torch.get_num_threads(), min(thread_count(), len(batches))
    if threads < 2:
        return list(map(search, batches))

    def on_its_cores(batch: Ids) -> list:
        torch.get_num_threads()  # A thread's first use of PyTorch would otherwise undo the next line.
        torch.set_num_threads(cores // threads)
        return search(batch)

    try:
        return list(_pool(threads).map(on_its_cores, batches))
    finally:
        torch.set_num_threads(cores)


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)
