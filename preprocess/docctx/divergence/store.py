"""A scorer's folder."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

from docctx.divergence.verdict import Scorer
from docctx.errors import InputError, OptionError
from docctx.passage import digest
from docctx.storage import Inventory, read_json, write_json

KIND, VERSION = "docctx scorer", 2
"""Version 1 lacks the fast scorer's checks of order and copying, and the checksums of an encoder."""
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
        content = read_json(folder / DESCRIPTION, KIND, VERSION, {"scorer": str, "languages": list[str]})
        scorer, languages = content["scorer"], tuple(content["languages"])
        is_pair = re.fullmatch(r"\w+ \w+", " ".join(languages)) and len(languages) == 2
        if scorer not in FILES or not (is_pair or (scorer, languages) == ("pretrained", ())):
            raise damaged(folder / DESCRIPTION)
        return cls(scorer, languages)

    def is_mirrored_for(self, languages: tuple[str, str], folder: Path) -> bool:
        if self.languages and sorted(self.languages) != sorted(languages):
            raise OptionError(
                f"{folder} was trained on {'-'.join(self.languages)}, not {'-'.join(languages)}; "
                "check -s and -t, or train a scorer for this pair"
            )
        return bool(self.languages) and self.languages[0] != languages[0]

    def fingerprint(self, folder: Path) -> str:
        """Of files that are whole, and in the folder."""
        Inventory(folder).check(DESCRIPTION, *FILES[self.scorer])
        for name in FILES[self.scorer]:
            if not (folder / name).is_file():
                raise InputError(f"{folder / name} is missing; copy or train the scorer again")
        return digest(repr(self), *((folder / name).read_bytes() for name in FILES[self.scorer]))


def save(scorer: Scorer, description: Description, folder: Path) -> None:
    scorer.save(folder)
    write_json(folder / DESCRIPTION, KIND, VERSION, asdict(description))


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged; copy or train the scorer again")
