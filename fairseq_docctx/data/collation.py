"""Padded tensors from lines of ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from docctx.core.arrays import Ids, Sequences, ranges
from docctx.encoding.tokenizers import SpecialIds
from docctx.encoding.vocabulary import NO_VALUE, Vocabulary

Sample = dict[str, Any]


def stacked(lines: Sequence[Ids]) -> Sequences:
    return Sequences.from_lengths(np.concatenate(lines), np.array([len(line) for line in lines]))


def padded(lines: Sequences, special: SpecialIds) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows [lines, longest + 1, streams], each line closed by the end-of-sentence token, and their lengths."""
    lengths = lines.lengths
    width = lengths.max() + 1
    starts = np.arange(len(lines)) * width
    rows = np.full((len(lines) * width, lines.rows.shape[1]), NO_VALUE, np.int64)
    rows[:, 0] = special.pad
    rows[ranges(starts, lengths)] = lines.rows
    rows[starts + lengths, 0] = special.eos
    return torch.from_numpy(rows.reshape(len(lines), width, -1)), torch.from_numpy(lengths + 1)


def source_input(sources: Sequences, special: SpecialIds) -> dict[str, torch.Tensor]:
    rows, lengths = padded(sources, special)
    return {
        "src_tokens": rows[:, :, 0].contiguous(),
        "src_lengths": lengths,
        "src_factors": rows[:, :, 1:].contiguous(),
    }


def source_lines(net_input: dict[str, torch.Tensor]) -> list[Ids]:
    """The inverse of `source_input`."""
    rows = torch.cat((net_input["src_tokens"][:, :, None], net_input["src_factors"]), 2).cpu().numpy()
    return [line[: length - 1] for line, length in zip(rows, net_input["src_lengths"].tolist(), strict=True)]


def without_context(net_input: dict[str, torch.Tensor], pad: int) -> dict[str, torch.Tensor]:
    """A batch whose last factor tells the distance, with the sentences alone."""
    tokens, factors = net_input["src_tokens"], net_input["src_factors"]
    is_gone = (factors[:, :, -1] != NO_VALUE) | (tokens == pad)
    lengths = (~is_gone).sum(1)
    order = is_gone.byte().argsort(dim=1, stable=True)[:, : int(lengths.max())]
    return net_input | {
        "src_tokens": tokens.masked_fill(is_gone, pad).gather(1, order),
        "src_factors": factors.masked_fill(is_gone[:, :, None], NO_VALUE).take_along_dim(
            order[:, :, None], 1
        ),
        "src_lengths": lengths,
    }


def collate(ids: Ids, sources: Sequences, targets: Sequences | None, vocabulary: Vocabulary) -> Sample:
    net_input = source_input(sources, vocabulary.source.special)
    sample = {"id": torch.from_numpy(ids), "nsentences": len(ids), "net_input": net_input, "target": None}
    if targets is None:
        return {**sample, "ntokens": int(net_input["src_lengths"].sum())}
    special = vocabulary.target.special
    rows, lengths = padded(targets, special)
    target = rows[:, :, 0]
    previous = target.roll(1, dims=1).masked_fill_(target == special.pad, special.pad)
    previous[:, 0] = special.start
    net_input["prev_output_tokens"] = previous
    return {**sample, "target": target, "ntokens": int(lengths.sum())}


def with_loss_weights(sample: Sample, lengths: Ids, weights: Ids, vocabulary: Vocabulary) -> Sample:
    """Only the last `lengths` subwords of each target count, by their `weights`, and its end counts once.

    Any criterion leaves out the others, which become padding. Ours also repeats the rows that weigh more.
    """
    target, pad = sample["target"], vocabulary.target.special.pad
    is_real = target != pad
    sizes = is_real.sum(1).numpy()
    ends = np.cumsum(sizes) - 1
    every = np.zeros(sizes.sum(), np.int64)
    every[ranges(ends - lengths, lengths)], every[ends] = weights, 1
    target[is_real] = target[is_real].masked_fill(torch.from_numpy(every == 0), pad)
    return {
        **sample,
        "ntokens": int(np.count_nonzero(every)),
        "scored_rows": torch.from_numpy(np.repeat(np.arange(len(every)), every)),
        "start_indices": (sizes - lengths - 1).tolist(),  # For fairseq-generate --score-reference.
    }
