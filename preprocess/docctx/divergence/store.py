"""A scorer's folder."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from docctx.divergence.verdict import Scorer
from docctx.errors import InputError, OptionError
from docctx.passage import digest
from docctx.storage import read_json, write_json

KIND, VERSION = "docctx scorer", 1
DESCRIPTION = "scorer.json"
SHIPPED = Path(__file__).with_name("pretrained") / "shipped"
FILES = {
    "fast": ("dictionary.npz", "classifier.npz"),
    "paper": ("network.npz",),
    "pretrained": ("encoder.json", "head.npz"),
}


@dataclass(frozen=True)
class Description:
    scorer: str
    languages: tuple[str, ...]
    """Those that it was trained on, in order. The shipped scorer has none, and serves every pair."""

    @classmethod
    def read(cls, folder: Path) -> "Description":
        content = read_json(folder / DESCRIPTION, KIND, VERSION)
        if content.keys() != {"scorer", "languages"} or content["scorer"] not in FILES:
            raise InputError(f"{folder / DESCRIPTION} is damaged; train the scorer again")
        return cls(content["scorer"], tuple(content["languages"]))

    def is_mirrored_for(self, languages: tuple[str, str], folder: Path) -> bool:
        if self.languages and sorted(self.languages) != sorted(languages):
            raise OptionError(
                f"{folder} was trained on {'-'.join(self.languages)}, not {'-'.join(languages)}; "
                "check -s and -t, or train a scorer for this pair"
            )
        return bool(self.languages) and self.languages[0] != languages[0]

    def fingerprint(self, folder: Path) -> str:
        try:
            return digest(repr(self), *((folder / name).read_bytes() for name in FILES[self.scorer]))
        except FileNotFoundError as error:
            raise InputError(f"{error.filename} is missing; copy or train the scorer again") from None


def save(scorer: Scorer, description: Description, folder: Path) -> None:
    scorer.save(folder)
    write_json(folder / DESCRIPTION, KIND, VERSION, asdict(description))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as stored:
            return dict(stored)
    except (ValueError, EOFError, BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged; copy or train the scorer again") from None
