"""Making a training source look as one in an unseen language will: its factors right, its pieces misleading."""

import torch
from torch import Tensor

from docctx.encoding.pieces import UNK


def with_noise(tokens: Tensor, share: float, pieces: int) -> Tensor:
    """`tokens` [batch, length], with `share` of the pieces replaced by random ones. Tags stay.

    Each sentence has a rate of its own, so that the model sees both clean sentences and unreadable ones.
    """
    rates = torch.rand(len(tokens), 1, device=tokens.device) ** (1 / share - 1)
    chosen = (torch.rand(tokens.shape, device=tokens.device) < rates) & (tokens > UNK) & (tokens < pieces)
    return torch.where(chosen, torch.randint_like(tokens, UNK + 1, pieces), tokens)
