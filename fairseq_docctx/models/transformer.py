"""The registered model."""

from typing import Any

from fairseq.models import FairseqEncoderDecoderModel, register_model
from torch import Tensor, nn

from docctx.encoding.vocabulary import Vocabulary
from docctx.errors import OptionError
from fairseq_docctx.compat import errors_in_one_line
from fairseq_docctx.models.config import TransformerConfig
from fairseq_docctx.models.decoder import Decoder
from fairseq_docctx.models.embedding import FactoredEmbedding, embedding_table
from fairseq_docctx.models.encoder import FactoredEncoder
from fairseq_docctx.models.provenance import Provenance, State
from fairseq_docctx.settings import numbers_by_name

NAME = "docctx_transformer"
FACTOR_SIZE = 64


@register_model(NAME, dataclass=TransformerConfig)
class FactoredTransformer(FairseqEncoderDecoderModel):
    def __init__(self, cfg: TransformerConfig, task: Any) -> None:
        _check(cfg)
        vocabulary = task.encoder.vocabulary
        words = target_words = output = embedding_table(len(vocabulary.pieces), cfg.encoder_embed_dim)
        if cfg.untie_embeddings:
            target_words = output = embedding_table(*words.weight.shape)
            if not cfg.share_decoder_input_output_embed:
                output = embedding_table(*words.weight.shape)
        super().__init__(
            FactoredEncoder(cfg, task.source_dictionary, _source_embedding(cfg, words, vocabulary)),
            Decoder(cfg, task.target_dictionary, target_words, output),
        )
        self.provenance = Provenance(task.encoder)
        self._data, self._finetuning = task.cfg.data, task.starts_finetuning

    @classmethod
    def build_model(cls, cfg: TransformerConfig, task: Any) -> "FactoredTransformer":
        with errors_in_one_line():
            if not hasattr(task, "starts_finetuning"):
                raise OptionError(f"--arch {NAME} needs --task docctx_translation; add that")
            return cls(cfg, task)

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        src_factors: Tensor | None = None,
        packed: bool = False,
    ) -> tuple[Tensor, Any]:
        """Logits [batch, length, pieces], or if `packed` the features before them [rows, width] and their packing."""
        encoded = self.encoder(src_tokens, src_lengths, src_factors)
        if packed:
            return self.decoder.packed_features(prev_output_tokens, encoded)
        return self.decoder(prev_output_tokens, encoded)

    def load_state_dict(self, state_dict: State, strict: bool = True, **_: Any) -> Any:
        with errors_in_one_line():
            state = self.provenance.checked(state_dict, self.state_dict(), self._data, self._finetuning)
        return nn.Module.load_state_dict(self, state, strict)

    def set_num_updates(self, num_updates: int) -> None:
        """Nothing depends on it, and the default walks every module several times a step."""


def _check(cfg: TransformerConfig) -> None:
    width = cfg.encoder_embed_dim
    if cfg.decoder_embed_dim != width:
        raise OptionError(
            f"--decoder-embed-dim {cfg.decoder_embed_dim} must equal --encoder-embed-dim {width}"
        )
    if width % 2 or width % cfg.encoder_attention_heads or width % cfg.decoder_attention_heads:
        raise OptionError(f"--encoder-embed-dim {width} must be even and a multiple of the number of heads")
    shares = cfg.dropout, cfg.attention_dropout, cfg.activation_dropout, getattr(cfg, "word_noise", 0)
    if not all(0 <= share < 1 for share in shares):
        raise OptionError("each dropout, and --word-noise, must be at least 0 and less than 1")


def _source_embedding(
    cfg: TransformerConfig, words: nn.Embedding, vocabulary: Vocabulary
) -> FactoredEmbedding:
    names = list(vocabulary.factor_values)
    sizes = numbers_by_name("--factor-dims", cfg.factor_dims, names, int, names)
    dropout = numbers_by_name("--factor-dropout", cfg.factor_dropout, [*names, "word"], float, names)
    if 0 in sizes.values() or any(share > 1 for share in dropout.values()):
        raise OptionError("--factor-dims must be 1 or more, and --factor-dropout at most 1")
    default = min(FACTOR_SIZE, words.embedding_dim)
    factors = {name: (len(vocabulary.factor_symbols(name)), sizes.get(name, default)) for name in names}
    return FactoredEmbedding(
        words, len(vocabulary.tags), factors, str(cfg.factor_combine) == "concat", dropout
    )
