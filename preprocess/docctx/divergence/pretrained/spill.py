"""The readings of a training set. They take 15 kB a piece with LaBSE, so their states wait on disk."""

from collections.abc import Iterable
from typing import IO

import numpy as np
import torch

from docctx.divergence.pretrained.encoder import Reading


class SpilledReadings:
    def __init__(self, file: IO[bytes], readings: Iterable[tuple[str, Reading]]) -> None:
        self._file = file
        self._entries: dict[str, tuple[int, torch.Size, Reading]] = {}
        for text, reading in readings:
            light = reading._replace(states=torch.empty(0), sentence=reading.sentence.clone())
            self._entries[text] = file.tell(), reading.states.shape, light
            file.write(reading.states.numpy().tobytes())

    def __getitem__(self, text: str) -> Reading:
        start, shape, light = self._entries[text]
        self._file.seek(start)
        states = np.frombuffer(bytearray(self._file.read(4 * shape.numel())), np.float32)
        return light._replace(states=torch.from_numpy(states).view(shape))
