"""A BERT encoder without padding, which gives the states of several layers and the sentence's vector in one pass."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from docctx.divergence.pretrained.download import CONFIG, POOLING, PROJECTION, TOKENIZER, WEIGHTS, read_config
from docctx.divergence.pretrained.linear import linear
from docctx.divergence.pretrained.weights import Weights
from docctx.divergence.words import Stretch
from docctx.errors import InputError

MOST_PIECES = 510
PIECES_AT_ONCE = {"cpu": 500, "cuda": 20_000}


class Reading(NamedTuple):
    ids: list[int]
    """Without the two special pieces."""
    offsets: list[Stretch]
    states: Tensor
    """[taps, pieces, width]"""
    sentence: Tensor


class Layer:
    def __init__(self, weights: Weights, number: int, heads: int, epsilon: float) -> None:
        def affine(*names: str) -> tuple[Tensor, Tensor]:
            return weights.affine(*(f"encoder.layer.{number}.{name}" for name in names))

        self._heads, self._epsilon = heads, epsilon
        self._project = linear(*affine("attention.self.query", "attention.self.key", "attention.self.value"))
        self._mix, self._widen, self._narrow = (
            linear(*affine(f"{name}.dense")) for name in ("attention.output", "intermediate", "output")
        )
        self._norms = affine("attention.output.LayerNorm"), affine("output.LayerNorm")

    def __call__(self, states: Tensor, lengths: Sequence[int], only: Tensor | None = None) -> Tensor:
        """`states` are [pieces of all sentences, width]. `only` names the rows that are wanted."""
        shapes = [(len(list(run)), length) for length, run in groupby(lengths)]
        runs = self._project(states).split([count * length for count, length in shapes])
        attended = torch.cat([self._attend(run, *shape) for run, shape in zip(runs, shapes, strict=True)])
        if only is not None:
            states, attended = states[only], attended[only]
        states = self._normalise(self._mix(attended).add_(states), 0)
        return self._normalise(self._narrow(functional.gelu(self._widen(states))).add_(states), 1)

    def _attend(self, projected: Tensor, count: int, length: int) -> Tensor:
        queries, keys, values = projected.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(queries, keys, values)
        return attended.transpose(1, 2).reshape(count * length, -1)

    def _normalise(self, states: Tensor, which: int) -> Tensor:
        return functional.layer_norm(states, states.shape[1:], *self._norms[which], self._epsilon)


class Encoder:
    def __init__(self, folder: Path, device: str = "cpu") -> None:
        config, self._device = read_config(folder / CONFIG), device
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        try:
            weights = Weights(folder / WEIGHTS, device)
            self._words = weights.table("embeddings.word_embeddings")
            first = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
            positions = weights.table("embeddings.position_embeddings")[first:]
            self._positions = positions + weights.table("embeddings.token_type_embeddings")[0]
            self._norm = weights.affine("embeddings.LayerNorm")
            self.layers = [
                Layer(weights, number, config["num_attention_heads"], self._epsilon)
                for number in range(config["num_hidden_layers"])
            ]
            has_projection = (folder / PROJECTION).exists()
            self._projection = (
                Weights(folder / PROJECTION, device).affine("linear") if has_projection else None
            )
        except (SafetensorError, KeyError, TypeError) as error:
            raise InputError(f"{folder} is damaged or no BERT encoder ({error}); download it again") from None
        if len(self.layers) < 2:
            raise InputError(
                f"{folder} has one layer, and words are compared below the last; give a deeper encoder"
            )
        pooling = read_config(folder / POOLING) if (folder / POOLING).exists() else {}
        self._pools_first = pooling.get("pooling_mode_cls_token", False)
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        except Exception:  # The library raises nothing narrower.
            raise InputError(f"{folder / TOKENIZER} is damaged; download it again") from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(MOST_PIECES, len(self._positions)))
        self._tokenizer.encode_special_tokens = True  # A user's own "[SEP]" is text.

    @torch.no_grad()
    def read(self, texts: Sequence[str], taps: Sequence[int]) -> list[Reading]:
        """`taps` count layers from 1, and lie before the last."""
        encodings = {text: self._tokenizer.encode(text) for text in dict.fromkeys(texts)}
        # A line of which the tokeniser leaves nothing is read as a dash.
        encodings |= {
            text: self._tokenizer.encode("-") for text, found in encodings.items() if len(found.ids) < 3
        }
        readings = {}
        for batch in self._batches({text: len(found.ids) for text, found in encodings.items()}):
            outputs = self._run([encodings[text].ids for text in batch], taps)
            for text, (states, sentence) in zip(batch, outputs, strict=True):
                found = encodings[text]
                readings[text] = Reading(found.ids[1:-1], found.offsets[1:-1], states[:, 1:-1], sentence)
        return [readings[text] for text in texts]

    def _batches(self, lengths: dict[str, int]) -> Iterator[list[str]]:
        batch, pieces = [], 0
        for text in sorted(lengths, key=lengths.__getitem__):
            batch.append(text)
            pieces += lengths[text]
            if pieces >= PIECES_AT_ONCE[self._device]:
                yield batch
                batch, pieces = [], 0
        if batch:
            yield batch

    def _run(self, sentences: Sequence[list[int]], taps: Sequence[int]) -> Iterator[tuple[Tensor, Tensor]]:
        lengths = list(map(len, sentences))
        places = torch.cat([torch.arange(length) for length in lengths])
        states = self._words[[piece for ids in sentences for piece in ids]] + self._positions[places]
        states = states.to(self._device, torch.float32)
        states = functional.layer_norm(states, states.shape[1:], *self._norm, self._epsilon)
        tapped = []
        for number, layer in enumerate(self.layers[:-1], 1):
            states = layer(states, lengths)
            tapped += [states] * taps.count(number)
        if self._pools_first:
            pooled = self.layers[-1](states, lengths, places == 0)
        else:
            pooled = torch.stack([own.mean(0) for own in self.layers[-1](states, lengths).split(lengths)])
        if self._projection:
            pooled = functional.linear(pooled, *self._projection).tanh()
        return zip(
            torch.stack(tapped).cpu().split(lengths, 1), functional.normalize(pooled).cpu(), strict=True
        )
