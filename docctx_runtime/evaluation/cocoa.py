"""Matched accuracy of formality on CoCoA-MT (Nădejde et al. 2022), as its scorer defines it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docctx.annotation.formality import FORMAL, INFORMAL
from docctx.core.languages import is_unspaced
from docctx.corpus.text_files import GivenLines, TextFile
from docctx.errors import InputError
from docctx_runtime.evaluation.testset import AlignedText, published_codes
from docctx_runtime.evaluation.uncertainty import accuracy

SOURCES = "formality-control.*.{source}-{target}.{source}"
REGISTERS = FORMAL, INFORMAL
MARKED = re.compile(r"\[F](.*?)\[/F]")


@dataclass(frozen=True)
class FormalitySet:
    sources: TextFile
    documents: list[list[str]]
    """Each is one segment."""
    phrases: dict[str, list[list[str]]]
    """By register and segment, the phrases that are marked in the reference."""
    is_unspaced: bool

    @classmethod
    def read(cls, path: Path, source: str, target: str) -> "FormalitySet":
        """One source file, or a folder: its test set if it has one, else its other sets in the order of their names."""
        source, target = published_codes(path if path.is_dir() else path.parent, SOURCES, source, target)
        pattern = SOURCES.format(source=source, target=target)
        found = sorted(path.glob(pattern)) if path.is_dir() else [path] * path.match(pattern)
        if not found:
            raise InputError(f"{path} has no {pattern}; give a folder of CoCoA-MT, or one such file")
        segments: list[str] = []
        phrases: dict[str, list[list[str]]] = {register: [] for register in REGISTERS}
        for file in [each for each in found if ".test." in each.name] or found:
            annotated = [file.with_suffix(f".{register}.annotated.{target}") for register in REGISTERS]
            text = AlignedText.read([TextFile(source, file), *(TextFile(target, each) for each in annotated)])
            segments += text.lines(0)
            for side, register in enumerate(REGISTERS, 1):
                phrases[register] += map(MARKED.findall, text.lines(side))
        sources = GivenLines(source, lines=segments, label=str(path))
        return cls(sources, [[segment] for segment in segments], phrases, is_unspaced(target))

    def figures(self, formal: Sequence[str], informal: Sequence[str] = ()) -> dict[str, Any]:
        """Of the outputs that were to be formal and informal. A single list is scored as each in turn."""
        figures: dict[str, Any] = {"segments": len(formal)}
        for register, outputs in zip(REGISTERS, (formal, informal or formal), strict=True):
            counts = Counter(self._registers(number, output) for number, output in enumerate(outputs))
            matched = counts[FORMAL,] + counts[INFORMAL,]
            scores = (
                accuracy(counts[register,], matched)
                if matched
                else {"accuracy": 0.0, "interval": None, "items": 0}
            )
            shares = {"coverage": matched, "mixed": counts[REGISTERS]}
            figures[register] = scores | {name: 100 * count / len(outputs) for name, count in shares.items()}
        return figures

    def _registers(self, number: int, output: str) -> tuple[str, ...]:
        """Those of which the output has a phrase. Only spaces part words, so `vous,` is not `vous`."""
        words = set(output.split(" "))

        def has(phrase: str) -> bool:
            return phrase in output if self.is_unspaced else words.issuperset(phrase.split(" "))

        return tuple(register for register in REGISTERS if any(map(has, self.phrases[register][number])))
