"""How well each piece of a pair is matched on the other side, at several depths of the encoder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from docctx.divergence.pretrained.encoder import Reading
from docctx.divergence.words import TextPair

TAPS = 5
TOPIC_TAP = 3
DIRECTIONS = 48
SHARPNESS = 20
PIECE_FEATURES, PAIR_FEATURES = 4 * TAPS + 12, 4


def taps(layers: int) -> list[int]:
    """Layers 2, 4, 6, 8 and 10 of 12. Low ones compare spellings and words, high ones their roles."""
    return [max(1, layers * tap // (TAPS + 1)) for tap in range(1, TAPS + 1)]


class Evidence(NamedTuple):
    """Of many pairs. Pieces are in the order source, target, next source."""

    pieces: Tensor
    """[pieces, PIECE_FEATURES]"""
    meanings: Tensor
    """[pieces, DIRECTIONS]: the piece's own state, in short."""
    lengths: Tensor
    """[2 * pairs]"""
    pairs: Tensor
    """[pairs, PAIR_FEATURES]"""


@dataclass(frozen=True)
class Space:
    """All states of an encoder lean one way, which says nothing of a word and would swamp their cosines."""

    centres: Tensor
    """[taps, width]"""
    directions: Tensor
    """[width, DIRECTIONS]: the principal ones of a middle layer."""

    @classmethod
    def of(cls, readings: Iterable[Reading]) -> "Space":
        sums, sample, pieces = [], [], 0
        for number, reading in enumerate(readings):
            sums.append(reading.states.sum(1))
            sample += [reading.states[TOPIC_TAP].clone()] if number % 5 == 0 else []
            pieces += len(reading.ids)
        centres = torch.stack(sums).sum(0) / pieces
        states = torch.cat(sample) - centres[TOPIC_TAP]
        variances, directions = torch.linalg.eigh(states.T @ states / len(states))
        scaled = (directions / (2 * variances.clamp(min=1e-6).sqrt()))[:, -DIRECTIONS:]
        return cls(centres, functional.pad(scaled, (0, DIRECTIONS - scaled.shape[1])))

    def compare(self, pairs: Sequence[TextPair], readings: Iterable[Reading]) -> Evidence:
        """`readings` are those of source, target, next source."""
        pieces, meanings, wholes = [], [], []
        in_turn = iter(readings)
        for pair, source, target in zip(pairs, in_turn, in_turn, strict=True):
            states = [reading.states - self.centres[:, None] for reading in (source, target)]
            cosines = functional.normalize(states[0], dim=2) @ functional.normalize(states[1], dim=2).mT
            links = (SHARPNESS * cosines).softmax(1) * (SHARPNESS * cosines).softmax(2)
            pieces.append(
                torch.cat([_matches(states[0], cosines, links), _surface(pair[0], source, target)], 1)
            )
            pieces.append(
                torch.cat([_matches(states[1], cosines.mT, links.mT), _surface(pair[1], target, source)], 1)
            )
            meanings += [side[TOPIC_TAP] @ self.directions for side in states]
            cosine, sizes = float(source.sentence @ target.sentence), cosines.shape[1:]
            wholes.append([cosine, log(1.02 - cosine), abs(log(sizes[0] / sizes[1])), log(sum(sizes))])
        lengths = torch.tensor(list(map(len, pieces)))
        return Evidence(torch.cat(pieces), torch.cat(meanings), lengths, torch.tensor(wholes))


def _matches(states: Tensor, cosines: Tensor, links: Tensor) -> Tensor:
    """`cosines` and `links` are [taps, pieces, pieces of the other side]."""
    best, partners = cosines.max(2)
    outbid = cosines.amax(1).gather(1, partners) - best
    linked = links.sum(2)
    means = torch.stack([best.mean(0), linked.mean(0)])
    around = [
        functional.avg_pool1d(functional.pad(means, (reach, reach), "replicate"), 2 * reach + 1, 1)
        for reach in (1, 2)
    ]
    return torch.cat(
        [best, outbid, linked, states.norm(dim=2), *around, best.mean().expand(1, best.shape[1])]
    ).T


def _surface(text: str, own: Reading, other: Reading) -> Tensor:
    others, rows = set(other.ids), []
    for piece, (start, end) in zip(own.ids, own.offsets, strict=True):
        spelling, shared = text[start:end].strip(), piece in others
        is_word, is_number = spelling[:1].isalnum(), spelling[:1].isdigit()
        continues = start > 0 and text[start - 1 : start + 1].isalnum()
        # Vocabularies are in order of frequency, roughly.
        rows.append(
            [
                log(piece + 1),
                is_word,
                is_number,
                shared,
                min(len(spelling), 10),
                continues,
                is_number > shared,
            ]
        )
    return torch.tensor(rows)
