"""The pretrained scorer."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import nan
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import torch

from docctx.corpus.arrivals import filled
from docctx.divergence.pretrained.download import LABSE
from docctx.divergence.pretrained.encoder import Encoder, Reading
from docctx.divergence.pretrained.evidence import Space, taps
from docctx.divergence.pretrained.head import Head
from docctx.divergence.pretrained.source import Source
from docctx.divergence.pretrained.spill import SpilledReadings
from docctx.divergence.supervision import Supervision
from docctx.divergence.synthetic import Example
from docctx.divergence.verdict import Verdict, marked_words
from docctx.divergence.words import Stretch, TextPair, stretches
from docctx.preparation.progress import line_progress
from docctx.storage import cache_folder, read_arrays

CHARACTERS_AT_ONCE = 40_000
UNMATCHED = 0.1
"""Low, since real additions are subtler than synthetic ones. It marks 3% of the words of equivalent pairs."""


@dataclass(frozen=True)
class PretrainedScorer:
    source: Source
    encoder: Encoder
    space: Space
    head: Head

    @classmethod
    def learn(cls, supervision: Supervision, encoder: str | None, device: str) -> "PretrainedScorer":
        examples = supervision.examples(supervision.pairs)
        return cls.fit(examples, [1.0] * len(examples), encoder or LABSE, device, supervision.seed)

    @classmethod
    def fit(
        cls, examples: Sequence[Example], weights: Sequence[float], name: str, device: str, seed: int
    ) -> "PretrainedScorer":
        """In each group of examples, both classes weigh the same, so that 0.5 is the threshold between them."""
        source, folder = Source.find(name)
        encoder, pairs = Encoder(folder, device), [example.pair for example in examples]
        texts = list(dict.fromkeys(chain(*pairs)))
        cache_folder().mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=cache_folder()) as file:
            known = SpilledReadings(file, _read_all(encoder, texts))
            space = Space.of(known[text] for text in texts)
            evidence = space.compare(pairs, (known[text] for text in chain(*pairs)))
            unmatched = [
                _piece_label(example, side, start)
                for example in examples
                for side, text in enumerate(example.pair)
                for start, _ in known[text].offsets
            ]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            head = Head()
        head.fit(evidence, *_balanced(examples, weights), torch.tensor(unmatched))
        return cls(source, encoder, space, head)

    def judge(self, pairs: Sequence[TextPair], words: bool = False) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for batch in filled(pairs, CHARACTERS_AT_ONCE, lambda pair: len(pair[0]) + len(pair[1])):
            texts = list(chain(*batch))
            readings = self.encoder.read(texts, taps(len(self.encoder.layers)))
            evidence = self.space.compare(batch, readings)
            scores, pieces = self.head(evidence)
            sides = zip(texts, readings, pieces.split(evidence.lengths.tolist()), strict=True)
            marks = [_unmatched_words(*side) if words else [] for side in sides]
            verdicts += map(Verdict, scores.tolist(), zip(marks[::2], marks[1::2], strict=True))
        return verdicts

    def save(self, folder: Path) -> None:
        self.source.save(folder)
        tensors = vars(self.space) | self.head.state_dict()
        np.savez_compressed(folder / "head.npz", **{name: tensor.numpy() for name, tensor in tensors.items()})

    @classmethod
    def load(cls, folder: Path, encoder: str | None, device: str) -> "PretrainedScorer":
        tensors = {name: torch.from_numpy(array) for name, array in read_arrays(folder / "head.npz").items()}
        space, head = Space(tensors.pop("centres"), tensors.pop("directions")), Head()
        head.load_state_dict(tensors)
        source = Source.load(folder)
        return cls(source, Encoder(source.locate(encoder), device), space, head)


def _read_all(encoder: Encoder, texts: Sequence[str]) -> Iterator[tuple[str, Reading]]:
    with line_progress("encoding", len(texts)) as progress:
        for batch in filled(texts, CHARACTERS_AT_ONCE, len):
            yield from zip(batch, encoder.read(batch, taps(len(encoder.layers))), strict=True)
            progress.update(len(batch))


def _balanced(examples: Sequence[Example], weights: Sequence[float]) -> tuple[torch.Tensor, torch.Tensor]:
    """Labels and weights. A doubtful example counts in part for each class."""
    labels = np.array([example.label for example in examples])
    shares = np.stack([labels, 1 - labels], 1) * np.array(weights)[:, None]
    groups = np.array([example.group for example in examples])
    for group in set(groups):
        own = shares[groups == group]
        shares[groups == group] = own * own.sum() / (2 * own.sum(0))
    return torch.tensor(shares[:, 0] / shares.sum(1)).float(), torch.tensor(shares.sum(1)).float()


def _piece_label(example: Example, side: int, start: int) -> float:
    foreign = example.foreign[side]
    if foreign:
        return float(foreign[0] <= start < foreign[1])
    return 0.0 if example.label == 1 else nan


def _unmatched_words(text: str, reading: Reading, pieces: torch.Tensor) -> list[Stretch]:
    starts, ends = zip(*reading.offsets, strict=True)
    words, found = stretches(text), pieces.tolist()
    spans = (found[bisect_right(ends, start) : bisect_left(starts, end)] for start, end in words)
    return marked_words(text, words, (sum(own) > UNMATCHED * len(own) for own in spans))
