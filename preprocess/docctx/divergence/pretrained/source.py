"""Which encoder a head was fitted to, and where it is."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from docctx.divergence.pretrained.download import FILES, LABSE, NEEDED, WEIGHTS, checksums, from_hub
from docctx.divergence.store import KIND, SHIPPED, VERSION, damaged
from docctx.errors import OptionError
from docctx.passage import digest
from docctx.storage import read_json, write_json

RECORD = "encoder.json"
HUB_NAME, COMMIT = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}"), re.compile(r"[0-9a-f]{40}")


@dataclass(frozen=True)
class Source:
    name: str = ""
    """On the hub. A folder is not named, since a scorer reads nothing outside its own unless told."""
    revision: str = ""
    checksums: dict[str, str] = field(default_factory=dict)
    fingerprint: str = ""
    """Format 1 has this instead of the two above: a hash of the last megabyte of the weights."""

    @classmethod
    def find(cls, name: str) -> tuple["Source", Path]:
        if Path(name).is_dir():
            return cls("", "", checksums(Path(name))), Path(name)
        if name == LABSE:
            return (shipped := cls.load(SHIPPED)), shipped.locate(None)
        folder = from_hub(name, "", (), may_fetch=True)
        assert folder
        return cls(name, folder.name, checksums(folder)), folder

    def locate(self, given: str | None) -> Path:
        """`given` is the user's name for it. A scorer alone can have only our own default fetched."""
        if given and Path(given).is_dir():
            folder: Path | None = Path(given).resolve()
        elif (name := given or self.name) == LABSE:
            shipped = Source.load(SHIPPED)
            folder = from_hub(LABSE, shipped.revision, shipped.checksums, may_fetch=True)
            shipped._check(folder)
        elif name:
            folder = from_hub(name, self.revision if name == self.name else "", self.checksums, bool(given))
        else:
            raise OptionError("this scorer was trained on an encoder in a folder; name it with --encoder")
        return self._check(folder)

    def _check(self, folder: Path | None) -> Path:
        if folder is None:
            raise OptionError(
                f"this scorer needs {self.name} from Hugging Face; to have that fetched, give --encoder {self.name}"
            )
        found = checksums(folder)
        if self.checksums:
            differing = [file for file in FILES if found.get(file) != self.checksums.get(file)]
        else:
            differing = [WEIGHTS] * (_fingerprint(folder) != self.fingerprint)
        if differing:
            raise OptionError(
                f"{folder / differing[0]} is not as in {self.name or 'the encoder'}, for which the scorer was made; "
                "copy or fetch that again, or fit a scorer with docctx-filter train --scorer pretrained --encoder"
            )
        return folder

    def save(self, folder: Path) -> None:
        write_json(
            folder / RECORD, KIND, VERSION, {key: value for key, value in asdict(self).items() if value}
        )

    @classmethod
    def load(cls, folder: Path) -> "Source":
        record = read_json(folder / RECORD, KIND, VERSION)
        try:
            source = cls(**record)
            if (
                (source.name == "" or HUB_NAME.fullmatch(source.name))
                and (source.revision == "" or COMMIT.fullmatch(source.revision))
                and (source.checksums == {} or set(NEEDED) <= source.checksums.keys() <= set(FILES))
            ):
                return source
        except (TypeError, AttributeError):
            pass
        raise damaged(folder / RECORD)


def _fingerprint(folder: Path) -> str:
    with (folder / WEIGHTS).open("rb") as file:
        file.seek(max(0, file.seek(0, 2) - 2**20))
        return digest(file.read())
