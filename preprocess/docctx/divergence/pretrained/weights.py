"""An encoder's weights."""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor

TYPES = {"F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


class Weights:
    """Mapped, not read: workers share the embeddings, which are most of the file, and touch few of them."""

    def __init__(self, path: Path, device: str) -> None:
        # The library only checks the file here: for PyTorch it maps it twice, which a 4 GB `ulimit -v` forbids.
        with safe_open(path, "np"), path.open("rb") as file:
            header, start = json.loads(file.read(int.from_bytes(file.read(8), "little"))), file.tell()
        self._bytes, self._device = torch.from_numpy(np.memmap(path, np.uint8, "c", start)), device
        self._entries = {name.removeprefix("bert.").removeprefix("roberta."): header[name] for name in header}

    def table(self, name: str) -> Tensor:
        return self._tensor(f"{name}.weight")

    def affine(self, *names: str) -> tuple[Tensor, Tensor]:
        """The weight and the bias, of several layers side by side."""
        weight, bias = (
            torch.cat([self._tensor(f"{name}.{part}") for name in names]) for part in ("weight", "bias")
        )
        return weight.to(self._device, torch.float32), bias.to(self._device, torch.float32)

    def _tensor(self, name: str) -> Tensor:
        entry = self._entries[name]
        return self._bytes[slice(*entry["data_offsets"])].view(TYPES[entry["dtype"]]).view(entry["shape"])
