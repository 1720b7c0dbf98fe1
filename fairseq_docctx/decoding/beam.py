"""Plain beam search. It gives the results of fairseq's SequenceGenerator, but copies far less."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from docctx.encoding.tokenizers import SpecialIds

Hypothesis = dict[str, Any]
GROUP = 64
"""Subwords that `_best_continuations` compares at once."""


def hypothesis(tokens: Tensor, positional_scores: Tensor, length_penalty: float) -> Hypothesis:
    score = positional_scores.sum() / len(tokens) ** length_penalty
    return {"tokens": tokens, "score": score, "positional_scores": positional_scores, "alignment": None}


@dataclass(frozen=True)
class BeamSearch:
    models: Sequence[Any]
    special: SpecialIds
    beam: int
    length_penalty: float = 1.0
    """Scores are divided by the length to this power; 0 leaves them unnormalised."""
    min_length: int = 1
    unk_penalty: float = 0.0
    temperature: float = 1.0
    no_repeat: int = 0
    """No run of so many subwords occurs twice in a hypothesis."""
    banned: Sequence[int] = ()
    forced: Sequence[int] = ()
    """The decoder reads these first. They are no part of a hypothesis or its score."""

    def search(
        self, net_input: dict[str, Tensor], limits: Sequence[int], contexts: Sequence[Sequence[int]] = ()
    ) -> list[list[Hypothesis]]:
        """For each sentence, its `beam` hypotheses of at most its limit of subwords, best first.

        The decoder first reads the sentence's target context, which is no part of a hypothesis either.
        """
        contexts = contexts or [()] * len(limits)
        with torch.inference_mode():
            finished = self._search(
                net_input, [n + len(each) for n, each in zip(limits, contexts, strict=True)], contexts
            )
        # Built anew out here, since fairseq's commands change the scores in place.
        found = [
            [
                hypothesis(torch.tensor(ids), torch.tensor([0, *totals]).diff(), self.length_penalty)
                for ids, totals in each
            ]
            for each in finished
        ]
        return [sorted(each, key=lambda one: -one["score"].item()) for each in found]

    def _search(
        self, net_input: dict[str, Tensor], limits: Sequence[int], contexts: Sequence[Sequence[int]]
    ) -> list[list[tuple[list[int], list[float]]]]:
        states = [model.decoder.start(model.encoder(**net_input)) for model in self.models]
        device = net_input["src_tokens"].device
        finished: list[list[tuple[list[int], list[float]]]] = [[] for _ in limits]
        pad, eos, unk, start = self.special
        active = list(range(len(limits)))
        for token in self.forced:
            self._log_probabilities(torch.full((len(active),), start, device=device), states)
            start = token
        # [sentences, hypotheses, steps]. The first step has one hypothesis a sentence.
        tokens = torch.full((len(active), 1, 1), start, device=device)
        totals = torch.zeros(tokens.shape, device=device)
        for step in range(max(limits) + 1):
            scores = self._log_probabilities(tokens[:, :, -1].flatten(), states).view(*tokens.shape[:2], -1)
            scores[:, :, pad] = -math.inf
            if self.banned:
                scores[:, :, list(self.banned)] = -math.inf
            if self.unk_penalty:
                scores[:, :, unk] -= self.unk_penalty
            if 0 < self.no_repeat <= step:
                _forbid_repeats(scores, tokens, self.no_repeat, pad)
            if early := [
                row for row, each in enumerate(active) if step < len(contexts[each]) + self.min_length
            ]:
                scores[early, :, eos] = -math.inf
            if reading := [row for row in early if step < len(contexts[active[row]])]:
                scores[reading] = -math.inf
                scores[reading, 0, [contexts[active[row]][step] for row in reading]] = 0
            if ending := [row for row, sentence in enumerate(active) if step >= limits[sentence]]:
                scores[ending, :, :eos] = scores[ending, :, eos + 1 :] = -math.inf
            best, parents, subwords = _best_continuations(scores, totals[:, :, -1:], 2 * self.beam)

            ends = subwords == eos
            if reading:
                ends[reading] = False
            for row, rank in (ends & (best > -math.inf))[:, : self.beam].nonzero().tolist():
                if len(finished[active[row]]) < self.beam:
                    first = 1 + len(contexts[active[row]])
                    ids, sums = (
                        history[row, parents[row, rank], first:].tolist() for history in (tokens, totals)
                    )
                    finished[active[row]].append(([*ids, eos], [*sums, best[row, rank].item()]))
            done = [len(finished[s]) == self.beam or step >= limits[s] for s in active]
            if all(done):
                break

            going_on = torch.argsort(ends.byte(), dim=1, stable=True)[:, : self.beam]
            best, parents, subwords = (x.gather(1, going_on) for x in (best, parents, subwords))
            lineage = parents[:, :, None].expand(-1, -1, step + 1)
            tokens = torch.cat((tokens.gather(1, lineage), subwords[:, :, None]), dim=2)
            totals = torch.cat((totals.gather(1, lineage), best[:, :, None]), dim=2)
            for state in states:
                state.keep_hypotheses(parents)
            if any(done):
                order = _drop(done, states, device)
                tokens, totals, active = tokens[order], totals[order], [active[row] for row in order]
        return finished

    def _log_probabilities(self, last: Tensor, states: Sequence[Any]) -> Tensor:
        each = []
        for model, state in zip(self.models, states, strict=True):
            logits = model.decoder.step(last, state).float()
            each.append(
                torch.log_softmax(
                    logits if self.temperature == 1 else logits / self.temperature, 1, out=logits
                )
            )
        return each[0] if len(each) == 1 else torch.stack(each).logsumexp(0) - math.log(len(each))


def _forbid_repeats(scores: Tensor, tokens: Tensor, length: int, pad: int) -> None:
    runs = tokens[:, :, 1:].unfold(2, length, 1)
    would_repeat = (runs[..., :-1] == runs[:, :, -1:, 1:]).all(3)
    scores.scatter_(2, runs[..., -1].where(would_repeat, pad), -math.inf)


def _best_continuations(scores: Tensor, totals: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The new total, the parent and the subword [sentences, count] from `scores` [sentences, hypotheses, subwords].

    A maximum is far cheaper than `topk`, and the best subwords lie in the groups with the best maxima.
    """
    sentences, hypotheses, size = scores.shape
    if size % GROUP:
        scores = torch.nn.functional.pad(scores, (0, -size % GROUP), value=-math.inf)
    groups = scores.view(sentences, hypotheses, -1, GROUP)
    per_hypothesis = groups.shape[2]
    chosen = (groups.amax(3) + totals).flatten(1).topk(min(count, hypotheses * per_hypothesis)).indices
    rows, parents = torch.arange(sentences, device=scores.device)[:, None], chosen // per_hypothesis
    best, places = (groups.flatten(1, 2)[rows, chosen] + totals[rows, parents]).flatten(1).topk(count)
    group = chosen.gather(1, places // GROUP)
    return (
        best,
        group // per_hypothesis,
        (group % per_hypothesis * GROUP + places % GROUP).clamp_(max=size - 1),
    )


def _drop(done: list[bool], states: Sequence[Any], device: torch.device) -> list[int]:
    """Fill the places of finished sentences with the last ones, and return the old row of each that remains."""
    remaining = done.count(False)
    holes = [row for row in range(remaining) if done[row]]
    movers = [row for row in range(remaining, len(done)) if not done[row]]
    for state in states:
        state.drop_sentences(
            *(torch.tensor(x, dtype=torch.long, device=device) for x in (holes, movers)), remaining
        )
    moved = dict(zip(holes, movers, strict=True))
    return [moved.get(row, row) for row in range(remaining)]
