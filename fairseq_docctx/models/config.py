"""The model's options. Those that a stock transformer has keep its names."""

from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import ChoiceEnum, FairseqDataclass

from fairseq_docctx.settings import option

Combination: Any = ChoiceEnum(["sum", "concat"])


@dataclass
class TransformerConfig(FairseqDataclass):
    encoder_layers: int = option(6, "layers of the encoder")
    decoder_layers: int = option(6, "layers of the decoder")
    encoder_embed_dim: int = option(512, "the model's width")
    decoder_embed_dim: int = option(512, "must equal --encoder-embed-dim, which is its default")
    encoder_ffn_embed_dim: int = option(2048, "width of the encoder's feed-forward layers")
    decoder_ffn_embed_dim: int = option(2048, "default: as in the encoder")
    encoder_attention_heads: int = option(8, "attention heads in the encoder")
    decoder_attention_heads: int = option(8, "default: as in the encoder")
    dropout: float = option(0.1, "dropout on embeddings and on each sub-layer's output")
    attention_dropout: float = option(0.0, "dropout on attention weights")
    activation_dropout: float = option(0.0, "dropout inside the feed-forward layers")
    untie_embeddings: bool = option(False, "give source, target and output words a table each")
    share_all_embeddings: bool = option(False, "accepted for stock command lines: this is the default")
    share_decoder_input_output_embed: bool = option(False, "with --untie-embeddings, still tie these two")
    factor_combine: Combination = option("sum", "add factors to the word, or project their concatenation")
    factor_dims: str = option(
        "", "embedding sizes, as 32 or synset=128,upos=8 (default: 64, at most the width)"
    )
    word_noise: float = option(
        0.0,
        "the share of source pieces that training replaces with random ones, so that factors must be read",
    )
    factor_dropout: str = option(
        "", "how often a token's factor is hidden, as 0.1 or synset=0.1,word=0.2; word is the piece itself"
    )
