"""Finding an encoder's files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from docctx.divergence.store import KIND, VERSION
from docctx.errors import BackendError, InputError, OptionError
from docctx.passage import digest
from docctx.storage import read_json, write_json

LABSE = "sentence-transformers/LaBSE"
NEEDED = ("config.json", "tokenizer.json", "model.safetensors")
POOLING, PROJECTION = "1_Pooling/config.json", "2_Dense/model.safetensors"


@dataclass(frozen=True)
class Source:
    """The encoder that a head was fitted to."""

    name: str
    """On the hub. A folder is not named, since a scorer reads nothing outside its own unless told."""
    fingerprint: str

    @classmethod
    def find(cls, name: str) -> tuple["Source", Path]:
        folder = encoder_folder(name)
        return cls("" if Path(name).is_dir() else name, _fingerprint(folder)), folder

    def locate(self, name: str | None) -> Path:
        if not name and not self.name:
            raise OptionError("this scorer was trained on an encoder in a folder; name it with --encoder")
        folder = encoder_folder(name) if name else encoder_folder(self.name, hub_only=True)
        if _fingerprint(folder) != self.fingerprint:
            raise OptionError(
                f"{name or folder} is not {self.name or 'the encoder'}, for which the scorer was made; "
                "fit one to it with docctx-filter train --scorer pretrained --encoder"
            )
        return folder

    def save(self, folder: Path) -> None:
        write_json(folder / "encoder.json", KIND, VERSION, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Source":
        return cls(**read_json(folder / "encoder.json", KIND, VERSION))


def _fingerprint(folder: Path) -> str:
    """Of the last megabyte of weights: hashing gigabytes would delay every run."""
    with (folder / NEEDED[-1]).open("rb") as file:
        file.seek(max(0, file.seek(0, 2) - 2**20))
        return digest(file.read())


def encoder_folder(name: str, hub_only: bool = False) -> Path:
    """A folder, or a model of the Hugging Face hub, which is asked only if the cache lacks it."""
    folder = Path(name).resolve() if Path(name).is_dir() and not hub_only else _download(name)
    if missing := [file for file in NEEDED if not (folder / file).is_file()]:
        raise InputError(f"{name} has no {missing[0]}; an encoder needs {', '.join(NEEDED)}")
    if (kind := read_config(folder / "config.json").get("model_type")) not in ("bert", "xlm-roberta"):
        raise InputError(f"{name} is of type {kind}; give a BERT or XLM-R encoder")
    return folder


def read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged; download the encoder again") from None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        if isinstance(weights := try_to_load_from_cache(name, NEEDED[-1]), str):
            folder = Path(weights).parent
            modules = (folder / "modules.json").read_text() if (folder / "modules.json").exists() else ""
            wanted = [*NEEDED, *(file for file in (POOLING, PROJECTION) if file.split("/")[0] in modules)]
            if modules and all((folder / file).exists() for file in wanted):
                return folder
        return Path(snapshot_download(name, allow_patterns=[*NEEDED, "modules.json", POOLING, PROJECTION]))
    except Exception as error:  # The hub's client passes on whatever its HTTP library raises.
        raise BackendError(
            f"{name} is no folder and cannot be fetched from Hugging Face ({type(error).__name__}); "
            "check the name and the network, or give --encoder a folder that holds it"
        ) from None
