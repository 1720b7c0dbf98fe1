"""Word senses on the translation suite of MuCoW (Raganato et al. 2019)."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from docctx.analysis import load_analyser
from docctx.corpus.lines import read_lines
from docctx.corpus.sides import Side
from docctx.document import clean_line
from docctx.errors import InputError
from docctx.options import AnnotationOptions
from docctx_runtime.evaluation.testset import AlignedText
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
        texts, keys, domains = (
            folder / f"{source}-{target}.{kind}.txt" for kind in ("text", "key", "domain")
        )
        aligned = AlignedText.read([Side(source, texts), Side("", keys)])
        domain_of = {(word, sense): domain for word, sense, domain, *_ in _records(domains, 3)}
        read = [
            Key(
                frozenset(right.casefold().split()),
                frozenset(wrong.casefold().split()),
                domain_of.get((word, right), "unlisted"),
            )
            for _, _, word, right, wrong, *_ in _records(keys, 5)
        ]
        return cls(Side(source, texts), [[line] for line in aligned.lines(0)], read, target)

    def figures(self, outputs: Sequence[str]) -> dict[str, Any]:
        """Lemmas are looked at only where no word as written decides."""
        analysed = load_analyser(AnnotationOptions()).analyse(self.target, outputs)
        counts: dict[str, Counter[str | None]] = defaultdict(Counter)
        for key, output, words in zip(self.keys, outputs, analysed, strict=True):
            written = re.findall(r"\w+(?:-\w+)*", output.casefold())
            counts[key.domain][
                key.verdict(written) or key.verdict([word.lemma.casefold() for word in words])
            ] += 1
        by_domain = {domain: _figures(found) for domain, found in sorted(counts.items())}
        return {**_figures(sum(counts.values(), Counter())), "by_domain": by_domain}


def _records(path: Path, columns: int) -> Iterator[list[str]]:
    for number, line in enumerate(map(clean_line, read_lines(path)), 1):
        if line and line.count("\t") < columns - 1:
            raise InputError(
                f"{path}, line {number:,}: it needs {columns} tab-separated columns; fetch it again"
            )
        if line:
            yield line.split("\t")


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
