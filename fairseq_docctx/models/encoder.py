"""The factored-embedding encoder."""

from dataclasses import dataclass

from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder
from torch import Tensor, nn

from fairseq_docctx.models.config import TransformerConfig
from fairseq_docctx.models.dropout import Dropout
from fairseq_docctx.models.embedding import FactoredEmbedding, Positions
from fairseq_docctx.models.layers import Attention, EncoderLayer
from fairseq_docctx.models.noise import with_noise
from fairseq_docctx.models.packing import Packing


@dataclass(frozen=True)
class Encoded:
    rows: Tensor
    packing: Packing
    order: Tensor | None = None
    """The sentence of each hypothesis, where fairseq's generator has repeated or dropped sentences."""


class FactoredEncoder(FairseqEncoder):
    def __init__(self, cfg: TransformerConfig, dictionary: Dictionary, embedding: FactoredEmbedding) -> None:
        super().__init__(dictionary)
        self.embedding = embedding
        self.word_noise = getattr(
            cfg, "word_noise", 0.0
        )  # A checkpoint stores only the options that it knew.
        self.positions = Positions(cfg.encoder_embed_dim)
        self.dropout = Dropout(cfg.dropout)
        self.layers = nn.ModuleList(EncoderLayer(cfg) for _ in range(cfg.encoder_layers))
        self.norm = nn.LayerNorm(cfg.encoder_embed_dim)

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, src_factors: Tensor | None = None
    ) -> Encoded:
        """`src_tokens` [batch, length], padded on the right; `src_factors` [batch, length, factors]"""
        if src_factors is None:
            if self.embedding.factors:
                raise ValueError("this model has factors, but src_factors was not given")
            src_factors = src_tokens.new_empty(*src_tokens.shape, 0)
        packing = Packing.of(src_tokens)
        if self.training and self.word_noise:
            src_tokens = with_noise(src_tokens, self.word_noise, self.embedding.words.num_embeddings)
        x = self.embedding(packing.pack_ids(src_tokens), packing.pack_ids(src_factors))
        x = self.dropout(self.positions(x, packing.positions, packing.real.shape[1]))

        def to_self(attention: Attention, projected: Tensor) -> Tensor:
            queries, keys, values = attention.split(packing.unpack(projected))
            return packing.pack(attention.mix(queries, keys, values, packing.key_mask))

        for layer in self.layers:
            x = layer(x, to_self)
        return Encoded(self.norm(x), packing)

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        order = new_order if encoder_out.order is None else encoder_out.order[new_order]
        return Encoded(encoder_out.rows, encoder_out.packing, order)
