"""What `docctx-export --consistency` stores for each direction, and how it is opened."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from docctx.alignment import Floats, WordAligner
from docctx.errors import InputError, OptionError
from docctx.storage import read_json, write_json
from docctx_runtime.consistency.inflections import Inflections
from docctx_runtime.consistency.reading import Reader, require_lemmas
from docctx_runtime.consistency.senses import Senses
from docctx_runtime.consistency.spaces import Space

KIND, VERSION = "docctx consistency model", 1
FOLDER = "consistency"
WORD_LISTS = ("forms", "lemmas", "classes", "leads")


@dataclass(frozen=True)
class Resources:
    reader: Reader
    mono: Space
    bi: Space
    inflections: Inflections

    @property
    def senses(self) -> Senses:
        return Senses(self.reader, (self.bi, self.mono))


def write_resources(
    model: Path,
    pair: str,
    lines: int,
    aligner: WordAligner,
    spaces: Mapping[str, tuple[Sequence[str], Floats]],
    inflections: Inflections,
) -> None:
    folder = model / FOLDER / pair
    folder.mkdir(parents=True)
    aligner.save(folder / "aligner.npz")
    lists = {name: getattr(inflections, name) for name in WORD_LISTS}
    lists |= {f"{name}_tokens": tokens for name, (tokens, _) in spaces.items()}
    arrays: dict[str, Any] = {"counts": inflections.counts, "kinship": inflections.kinship}
    for name, words in lists.items():  # No word holds white space.
        arrays[name] = np.frombuffer("".join(f"{word}\n" for word in words).encode(), np.uint8)
    np.savez_compressed(folder / "words.npz", **arrays)
    arrays = {name: vectors.astype(np.float16) for name, (_, vectors) in spaces.items()}
    np.savez(folder / "vectors.npz", **arrays)
    write_json(folder / "consistency.json", KIND, VERSION, {"lines": lines, "swaps": inflections.swaps})


def read_resources(model: Path, source: str, target: str) -> Resources:
    require_lemmas(source, target)
    folder = model / FOLDER / f"{source}-{target}"
    if not folder.is_dir():
        if others := sorted(path.name for path in folder.parent.glob("*-*")):
            raise OptionError(
                f"{model} has consistency for {', '.join(others)} but not for {folder.name}, "
                "since it is learnt from a direction's own training text; change -s or -t"
            )
        raise OptionError(f"{model} has no word embeddings; export it again with docctx-export --consistency")
    stored = read_json(folder / "consistency.json", KIND, VERSION)
    reader = Reader(source, target, WordAligner.load(folder / "aligner.npz"))
    try:
        with np.load(folder / "words.npz") as words, np.load(folder / "vectors.npz") as vectors:

            def listed(name: str) -> list[str]:
                return words[name].tobytes().decode().split("\n")[:-1]

            mono, bi = (
                Space(listed(f"{name}_tokens"), vectors[name], name == "bi") for name in ("mono", "bi")
            )
            lists = {name: listed(name) for name in WORD_LISTS}
            inflections = Inflections(
                **lists, counts=words["counts"], kinship=words["kinship"], swaps=stored["swaps"]
            )
    except (ValueError, KeyError, EOFError, BadZipFile, zlib.error):
        raise InputError(f"{folder} is damaged; copy or export the model again") from None
    return Resources(reader, mono, bi, inflections)
