"""The factored-embedding encoder."""

from dataclasses import dataclass

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder
from torch import Tensor, nn

from fairseq_docctx.kernels.modules import Dropout
from fairseq_docctx.kernels.packing import Layout, Packing
from fairseq_docctx.models.config import TransformerConfig
from fairseq_docctx.models.embedding import FactoredEmbedding, with_noise
from fairseq_docctx.models.layers import EncoderLayer, norm
from fairseq_docctx.models.positions import Positions, relative_positions


@dataclass(frozen=True)
class Encoded:
    rows: Tensor
    packing: Packing
    order: Tensor | None = None
    """The sentence of each hypothesis, where fairseq's generator has repeated or dropped sentences."""


class FactoredEncoder(FairseqEncoder):
    def __init__(
        self,
        cfg: TransformerConfig,
        dictionary: Dictionary,
        embedding: FactoredEmbedding,
        context_follows: bool = False,
    ) -> None:
        super().__init__(dictionary)
        self.embedding = embedding
        self.word_noise, self.context_follows = cfg.word_noise, context_follows
        self.positions = Positions(cfg, cfg.encoder_learned_positions)
        self.relative_positions = relative_positions(cfg, cfg.encoder_attention_heads, causal=False)
        self.dropout = Dropout(cfg.dropout)
        self.layers = nn.ModuleList(EncoderLayer(cfg) for _ in range(cfg.encoder_layers))
        self.norm = nn.Identity() if cfg.encoder_post_norm else norm(cfg)

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, src_factors: Tensor | None = None
    ) -> Encoded:
        ids, packing = self.packed_ids(src_tokens, src_factors)
        return Encoded(self.features(ids, packing), packing)

    def packed_ids(self, src_tokens: Tensor, src_factors: Tensor | None) -> tuple[Tensor, Packing]:
        """`src_tokens` [batch, length], padded on the right, and `src_factors` [batch, length, factors] as rows."""
        if src_factors is None:
            if self.embedding.factors:
                raise ValueError("this model has factors, but src_factors was not given")
            src_factors = src_tokens.new_empty(*src_tokens.shape, 0)
        packing = Packing.of(src_tokens, self.dictionary.pad())
        if self.training and self.word_noise:
            src_tokens = with_noise(src_tokens, self.word_noise, self.embedding.text_ids)
        ids = torch.cat((src_tokens[:, :, None], src_factors), 2)
        if self.context_follows:  # The last stream grows with the distance.
            distances = ids[:, :, -1].masked_fill(
                src_tokens == self.dictionary.pad(), torch.iinfo(ids.dtype).max
            )
            ids = ids.take_along_dim(distances.argsort(dim=1, stable=True)[:, :, None], 1)
        return packing.pack_ids(ids), packing

    def features(self, ids: Tensor, layout: Layout) -> Tensor:
        """[rows, streams] to [rows, width]"""
        x = self.dropout(
            self.positions(self.embedding(ids[:, 0], ids[:, 1:]), layout.positions, layout.longest)
        )
        bias = self.relative_positions.of_batch(layout) if self.relative_positions else None
        for layer in self.layers:
            x = layer(x, lambda attention, projected: attention.within(projected, layout, bias))
        return self.norm(x)

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        order = new_order if encoder_out.order is None else encoder_out.order[new_order]
        return Encoded(encoder_out.rows, encoder_out.packing, order)
