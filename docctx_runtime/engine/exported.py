"""The format of an exported model, which docctx-export writes and the translator reads."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from docctx.core.arrays import Ids
from docctx.core.storage import Inventory, read_json, write_json
from docctx.encoding.lengths import TrainedLengths
from docctx.errors import InputError

KIND, VERSION = "docctx exported model", 1
DESCRIPTION = "model.json"
ENGINE = "ctranslate2"
SHORTLIST = f"{ENGINE}/vmap.txt"
SPECIAL_NAMES = ("<s>", "<pad>", "</s>", "<unk>")


def token_name(index: int) -> str:
    """CTranslate2 takes strings. It gets numbers, so that nothing in users' text can be its markup."""
    return SPECIAL_NAMES[index] if index < len(SPECIAL_NAMES) else str(index)


def token_names(count: int) -> list[str]:
    return list(map(token_name, range(count)))


@dataclass(frozen=True)
class Description:
    lengths: TrainedLengths
    quantization: str
    has_shortlist: bool


def write_description(folder: Path, lengths: TrainedLengths, quantization: str) -> None:
    write_json(
        folder / DESCRIPTION, KIND, VERSION, {"lengths": asdict(lengths), "quantization": quantization}
    )


def read_description(folder: Path, uses_shortlist: bool = True) -> Description:
    """It also checks the files that CTranslate2 is about to read."""
    stored = read_json(folder / DESCRIPTION, KIND, VERSION, {"lengths": TrainedLengths, "quantization": str})
    Inventory(folder).check(DESCRIPTION, ENGINE)
    lengths = TrainedLengths(**stored["lengths"])
    if min(lengths.source, lengths.output_percent) < 1:
        raise InputError(f"{folder / DESCRIPTION} is damaged; copy or export the model again")
    return Description(lengths, stored["quantization"], uses_shortlist and (folder / SHORTLIST).exists())


def write_shortlist(folder: Path, candidates: Iterable[tuple[int | None, Ids]]) -> None:
    with (folder / SHORTLIST).open("w", encoding="utf-8") as file:
        for token, subwords in candidates:
            if len(subwords):
                key = "" if token is None else token_name(token)
                print(key, " ".join(map(token_name, subwords.tolist())), sep="\t", file=file)
