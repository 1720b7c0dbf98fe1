"""Word senses on the translation suite of MuCoW (Raganato et al. 2019)."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from docctx.analysis import load_analyser
from docctx.corpus.sides import Side
from docctx.errors import InputError
from docctx.options import AnnotationOptions
from docctx_runtime.evaluation.testset import AlignedText, published_codes, stretches
from docctx_runtime.evaluation.uncertainty import accuracy


class Key(NamedTuple):
    right: frozenset[str]
    wrong: frozenset[str]
    domain: str

    def verdict(self, words: Collection[str]) -> str | None:
        """A word of another sense makes the output wrong, even beside a right one."""
        return (
            "wrong" if self.wrong.intersection(words) else "right" if self.right.intersection(words) else None
        )


@dataclass(frozen=True)
class SenseSet:
    sources: Side
    documents: list[list[str]]
    keys: list[Key]
    target: str

    @classmethod
    def read(cls, folder: Path, source: str, target: str) -> "SenseSet":
        pair = "-".join(published_codes(folder, "{source}-{target}.text.txt", source, target))
        texts, keys, domains = (Side("", folder / f"{pair}.{kind}.txt") for kind in ("text", "key", "domain"))
        aligned = AlignedText.read([texts, keys])
        if "" in (lines := aligned.lines(0)):
            number = aligned.numbers[lines.index("")]
            raise InputError(f"{texts.name}, line {number:,}: it has no sentence; fetch the set again")
        listed = _records(AlignedText.read([domains]), domains, 3)
        domain_of = {(word, sense): domain for word, sense, domain, *_ in listed}
        read = [
            Key(
                frozenset(right.casefold().split()),
                frozenset(wrong.casefold().split()),
                domain_of.get((word, right), "unlisted"),
            )
            for _, _, word, right, wrong, *_ in _records(aligned, keys, 5)
        ]
        return cls(texts, [[line] for line in lines], read, target)

    def figures(self, outputs: Sequence[str]) -> dict[str, Any]:
        """Lemmas are looked at only where no word as written decides."""
        analyse = load_analyser(AnnotationOptions()).analyse
        analysed = (words for (lines,) in stretches(outputs) for words in analyse(self.target, lines))
        counts: dict[str, Counter[str | None]] = defaultdict(Counter)
        for key, output, words in zip(self.keys, outputs, analysed, strict=True):
            written = re.findall(r"\w+(?:-\w+)*", output.casefold())
            counts[key.domain][
                key.verdict(written) or key.verdict([word.lemma.casefold() for word in words])
            ] += 1
        by_domain = {domain: _figures(found) for domain, found in sorted(counts.items())}
        return {**_figures(sum(counts.values(), Counter())), "by_domain": by_domain}


def _records(text: AlignedText, last_side: Side, columns: int) -> Iterator[list[str]]:
    for number, line in zip(text.numbers, text.lines(-1), strict=True):
        if line.count("\t") < columns - 1:
            raise InputError(
                f"{last_side.name}, line {number:,}: it needs {columns} tab-separated columns; fetch it again"
            )
        yield [cell.strip() for cell in line.split("\t")]


def _figures(counts: Counter[str | None]) -> dict[str, object]:
    """As in the suite's own script, recall leaves out the wrong outputs."""
    right, wrong, neither = counts["right"], counts["wrong"], counts[None]
    return {
        **accuracy(right, counts.total()),
        "precision": 100 * right / max(1, right + wrong),
        "recall": 100 * right / max(1, right + neither),
        "f1": 200 * right / max(1, 2 * right + wrong + neither),
        "coverage": 100 * (right + wrong) / counts.total(),
    }
