"""Padded tensors from lines of ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from docctx.encoding.pieces import EOS, PAD
from docctx.encoding.sequences import Ids
from docctx.encoding.vocabulary import NO_VALUE

Sample = dict[str, Any]


def padded(lines: Sequence[Ids]) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows [lines, longest + 1, streams], each line closed by the end-of-sentence token, and their lengths."""
    lengths = np.array([len(line) for line in lines])
    rows = np.full((len(lines), lengths.max() + 1, lines[0].shape[1]), NO_VALUE, np.int64)
    rows[:, :, 0] = PAD
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = np.concatenate(lines)
    rows[np.arange(len(lines)), lengths, 0] = EOS
    return torch.from_numpy(rows), torch.from_numpy(lengths + 1)


def source_input(sources: Sequence[Ids]) -> dict[str, torch.Tensor]:
    rows, lengths = padded(sources)
    return {
        "src_tokens": rows[:, :, 0].contiguous(),
        "src_lengths": lengths,
        "src_factors": rows[:, :, 1:].contiguous(),
    }


def source_lines(net_input: dict[str, torch.Tensor]) -> list[Ids]:
    """The inverse of `source_input`."""
    rows = torch.cat((net_input["src_tokens"][:, :, None], net_input["src_factors"]), 2).cpu().numpy()
    return [line[: length - 1] for line, length in zip(rows, net_input["src_lengths"].tolist(), strict=True)]


def collate(ids: Sequence[int], sources: Sequence[Ids], targets: Sequence[Ids] | None) -> Sample:
    net_input = source_input(sources)
    sample = {
        "id": torch.from_numpy(np.array(ids, np.int64)),
        "nsentences": len(ids),
        "net_input": net_input,
        "target": None,
    }
    if targets is None:
        return {**sample, "ntokens": int(net_input["src_lengths"].sum())}
    rows, lengths = padded(targets)
    target = rows[:, :, 0]
    previous = target.roll(1, dims=1).masked_fill_(target == PAD, PAD)
    previous[:, 0] = EOS
    net_input["prev_output_tokens"] = previous
    return {**sample, "target": target, "ntokens": int(lengths.sum())}
