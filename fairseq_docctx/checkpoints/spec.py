"""Our model as a CTranslate2 specification. Its own fairseq converter knows nothing of factors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from ctranslate2 import specs
from ctranslate2.specs.common_spec import Activation, EmbeddingsMerge
from torch import Tensor, nn

from docctx.encoding.rendering import CONTEXT_BUDGET
from docctx_runtime.engine.exported import token_name, token_names
from fairseq_docctx.models.embedding import FactoredEmbedding
from fairseq_docctx.models.layers import Attention, FeedForward
from fairseq_docctx.models.positions import RelativePositions
from fairseq_docctx.models.transformer import FactoredTransformer

TAG_ROOM = 32
ACTIVATIONS = {
    "relu": Activation.RELU,
    "gelu": Activation.GELU,
    "gelu_accurate": Activation.GELUTanh,
    "swish": Activation.SWISH,
    "tanh": Activation.Tanh,
}


@torch.no_grad()
def transformer_spec(model: FactoredTransformer) -> Any:
    cfg, encoder, decoder = model.cfg, model.encoder, model.decoder
    tables = list(_source_tables(encoder.embedding))
    both = {
        "activation": ACTIVATIONS[str(cfg.activation_fn)],
        "layernorm_embedding": cfg.layernorm_embedding,
        "relative_attention_bias": str(cfg.positions) == "relative",
        "ffn_glu": cfg.gated_ffn,
        "rms_norm": cfg.rms_norm,
    }
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(
            cfg.encoder_layers,
            cfg.encoder_attention_heads,
            pre_norm=not cfg.encoder_post_norm,
            num_source_embeddings=len(tables),
            embeddings_merge=EmbeddingsMerge.ADD,
            **both,
        ),
        specs.TransformerDecoderSpec(
            cfg.decoder_layers,
            cfg.decoder_attention_heads,
            pre_norm=not cfg.decoder_post_norm,
            no_final_norm=cfg.no_decoder_final_norm,
            # The mean of all heads of the layer before the last aligns words best (Garg et al., 2019).
            alignment_layer=max(0, cfg.decoder_layers - 2),
            alignment_heads=0,
            **both,
        ),
    )
    spec.config.layer_norm_epsilon = cfg.norm_eps
    special = decoder.dictionary.tokenizer.special
    spec.config.decoder_start_token, spec.config.eos_token, spec.config.unk_token = map(
        token_name, (special.start, special.eos, special.unk)
    )
    for embeddings, table in zip(spec.encoder.embeddings, tables, strict=True):
        embeddings.weight = _array(table)
        spec.register_source_vocabulary(token_names(len(table)))
    spec.register_target_vocabulary(token_names(decoder.words.num_embeddings))
    spec.decoder.embeddings.weight = _array(decoder.words.weight)
    spec.decoder.start_from_zero_embedding = cfg.zero_start_embedding
    _set_linear(spec.decoder.projection, decoder.output.weight, decoder.output_bias)
    if decoder.output_scale:
        spec.decoder.scale_outputs = decoder.output_scale

    lengths = model.provenance.trained_lengths
    longest = lengths.output_limit(CONTEXT_BUDGET + lengths.source + TAG_ROOM) + 2
    _set_side(spec.encoder, encoder, longest)
    _set_side(spec.decoder, decoder, longest)
    return spec


def _set_side(spec: Any, side: Any, longest: int) -> None:
    """The positions, layers and norms of the encoder or the decoder."""
    positions = side.positions
    spec.scale_embeddings = positions.scale != 1
    if not side.relative_positions:
        spec.position_encodings.encodings = _array(
            positions.encodings(torch.arange(longest), longest, torch.float32)
        )
    for name, norm in (("layernorm_embedding", positions.norm), ("layer_norm", side.norm)):
        if isinstance(norm, nn.LayerNorm):
            _set_norm(getattr(spec, name), norm)
    for layer, ours in zip(spec.layer, side.layers, strict=True):
        _set_attention(layer.self_attention, ours.self_attention, side.relative_positions)
        if hasattr(ours, "cross_attention"):
            _set_attention(layer.attention, ours.cross_attention, None)
        _set_feed_forward(layer.ffn, ours.feed_forward)


def _source_tables(embedding: FactoredEmbedding) -> Iterator[Tensor]:
    """With the projections folded in, every way of combining factors is a sum of rows."""
    yield embedding.embed_tokens(torch.arange(embedding.words.num_embeddings + embedding.tags.num_embeddings))
    for factor in embedding.factors.children():
        yield embedding.scale * factor.projection(factor.table.weight)  # type: ignore[operator, union-attr]


def _set_attention(spec: Any, attention: Attention, relative: RelativePositions | None) -> None:
    _set_norm(spec.layer_norm, attention.norm)
    spec.queries_scale = attention.scale
    projections = [module for module in attention.children() if isinstance(module, nn.Linear)]
    for linear, ours in zip(spec.linear, projections, strict=True):
        _set_linear(linear, ours.weight, ours.bias)
    if relative:
        spec.relative_attention_bias = _array(relative.weight)
        spec.relative_attention_max_distance = np.int32(relative.max_distance)


def _set_feed_forward(spec: Any, ours: FeedForward) -> None:
    _set_norm(spec.layer_norm, ours.norm)
    inputs = [spec.linear_0, spec.linear_0_noact] if ours.gated else [spec.linear_0]
    weights = ours.input.weight.chunk(len(inputs))
    biases = [None] * len(inputs) if ours.input.bias is None else ours.input.bias.chunk(len(inputs))
    for linear, weight, bias in zip(inputs, weights, biases, strict=True):
        _set_linear(linear, weight, bias)
    _set_linear(spec.linear_1, ours.output.weight, ours.output.bias)


def _set_linear(spec: Any, weight: Tensor, bias: Tensor | None) -> None:
    spec.weight = _array(weight)
    if bias is not None:
        spec.bias = _array(bias)


def _set_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma = _array(norm.weight)
    if norm.bias is not None:
        spec.beta = _array(norm.bias)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy().copy()  # Quantisation scales its input in place.
