"""Layers on disk, by a key that covers the text and all that shaped its annotation."""

import json
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from docctx.passage import Layer
from docctx.storage import atomic_path

COLUMNS = ("counts", "starts", "ends", "codes")


@dataclass(frozen=True)
class LayerCache:
    """One file an entry, renamed into place, so that runs can share it and a killed run resumes."""

    folder: Path

    def __contains__(self, key: str) -> bool:
        return self._path(key).exists()

    def get(self, key: str) -> Layer | None:
        try:
            with self._path(key).open("rb") as file, np.load(file) as stored:
                counts, starts, ends, codes = (stored[name].astype(np.int32) for name in COLUMNS)
                return Layer(counts, starts, ends, codes, json.loads(stored["values"].tobytes()))
        except (FileNotFoundError, BadZipFile, EOFError, ValueError):  # A damaged entry is made again.
            return None

    def put(self, key: str, layer: Layer) -> None:
        columns = {name: getattr(layer, name) for name in COLUMNS}
        narrow = {
            name: data.astype(np.min_scalar_type(data.max(initial=0))) for name, data in columns.items()
        }
        with atomic_path(self._path(key)) as partial:
            np.savez(partial, values=np.frombuffer(json.dumps(layer.values).encode(), np.uint8), **narrow)

    def _path(self, key: str) -> Path:
        return self.folder / "layers-1" / key[:2] / f"{key}.npz"
