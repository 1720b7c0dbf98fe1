"""Inputs of any size, cut from the public sets. A set that is too short is gone through again."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count, cycle, islice
from pathlib import Path
from xml.sax.saxutils import escape

from comparison.corpora import count_lines, first_lines, write_lines
from docctx.core.lines import read_lines
from timing.runner import TIMING, Runner

PLUGIN = "--user-dir", TIMING.parent.parent / "fairseq_docctx", "--task", "docctx_translation", "--cpu"
TINY = "--arch", "docctx_transformer_tiny", "--disable-validation", "--no-epoch-checkpoints"
NBEST_LINES = 100


class Inputs:
    def __init__(self, data: Path, runner: Runner, model: list[Path] | None) -> None:
        self.data, self.runner, self.folder, self._given = data, runner, runner.folder, model
        self.wordnets = "--wordnet-dir", data / "wordnets"

    def warm_up(self) -> None:
        """Word lists and wordnets are compiled once for a user, not once for a run."""
        text = write_lines(self.folder / "word", ["Paris"])
        for language in ("en", "fr", "de"):
            self.runner.warm_up(
                ["docctx-annotate", "--lang", language, "--synsets", "factor", *self.wordnets, text]
            )

    def corpus(self, lines: int, split: str = "train") -> Path:
        """The start of Europarl's training text, which alone is long enough, as this split."""
        folder = self.folder / f"{split}-{lines}"
        for ending in ("en", "fr", "docids"):
            start = islice(read_lines(self.data / "europarl-enfr" / f"train.{ending}"), lines)
            write_lines(folder / f"{split}.{ending}", start)
        if (found := count_lines(folder / f"{split}.en")) < lines:
            raise SystemExit(f"error: europarl-enfr has {found:,} lines, not {lines:,}; lower --scale")
        return folder

    def memory(self, lines: int) -> Path:
        """The same text as a translation memory."""
        sides = [read_lines(self.corpus(lines) / f"train.{ending}") for ending in ("docids", "en", "fr")]
        variants = "".join(f'<tuv xml:lang="{code}"><seg>{{}}</seg></tuv>' for code in ("en", "fr"))
        unit = f'<tu><prop type="x-document">{{}}</prop>{variants}</tu>'
        units = [unit.format(*map(escape, row)) for row in zip(*sides, strict=True)]
        return write_lines(self.folder / f"memory-{lines}.tmx", ["<tmx><body>", *units, "</body></tmx>"])

    def page(self, lines: int) -> Path:
        """The same text as a web page, with the first word of each paragraph in bold."""
        text = read_lines(self.corpus(lines) / "train.en")
        paragraphs = (re.sub(r"\S+", r"<p><b>\g<0></b>", escape(line), count=1) for line in text)
        return write_lines(self.folder / f"page-{lines}.html", paragraphs)

    def text(self, lines: int) -> list[object]:
        """The arguments for English documents."""
        corpus = self.corpus(lines)
        return ["--docids", corpus / "train.docids", corpus / "train.en"]

    def output(self, lines: int) -> Path:
        """Stands for a system's translations: the references, without every fifth word."""
        references = map(str.split, read_lines(self.corpus(lines) / "train.fr"))
        kept = (" ".join(word for at, word in enumerate(words, 1) if at % 5) for words in references)
        return write_lines(self.folder / f"output-{lines}.fr", kept)

    def scores(self, lines: int) -> Path:
        return write_lines(self.folder / f"scores-{lines}", (str(at * 0.618 % 1) for at in range(lines)))

    def items(self, name: str, items: int, lines_an_item: dict[str, int]) -> Path:
        """The files of a set that match these patterns. With 0 lines an item, a file stays whole."""
        folder = self.folder / f"{name}-{items}"
        for pattern, each in lines_an_item.items():
            for path in (self.data / name).glob(pattern):
                lines = read_lines(path)
                write_lines(folder / path.name, islice(cycle(lines), items * each) if each else lines)
        return folder

    def graphs(self, pairs: int, split: str = "train") -> Path:
        name = f"tanaka.ja-en.{split}.jsonl"
        return self.items("bisem", pairs, {name: 1}) / name

    def gold_chains(self, documents: int) -> list[Path]:
        return list(islice(cycle(sorted(self.data.glob("ontogum/train/*.conll"))), documents))

    @cached_property
    def trained(self) -> tuple[Path, Path]:
        """A data-bin and its checkpoint."""
        if self._given:
            return self._given[0], self._given[1]
        databin, checkpoints = self.folder / "tiny-bin", self.folder / "tiny"
        corpus = first_lines(self.data / "europarl-enfr", self.folder / "tiny-corpus", train=10_000, dev=10)
        options = "--pairs", "en-fr", "--coref", "tags", "--vocab-size", 2000
        self.runner.once(["docctx-prepare", "--corpus", corpus, *options, "--destdir", databin])
        self.runner.once(
            ["fairseq-train", databin, *PLUGIN, *TINY, "--max-update", 300, "--save-dir", checkpoints]
        )
        return databin, checkpoints / "checkpoint_last.pt"

    def generation(self, lines: int) -> list[object]:
        """The command that translates so many lines of a data-bin."""
        databin, checkpoint = self.trained
        place = self.folder / f"test-bin-{lines}"
        corpus = "--corpus", self.corpus(lines, "test"), "--pairs", "en-fr"
        self.runner.once(["docctx-prepare", *corpus, "--like", databin, "--destdir", place])
        return ["fairseq-generate", place, *PLUGIN, "--path", checkpoint]

    def nbest(self, lines: int) -> list[object]:
        """The arguments of docctx-rerank. Decoding is slow, so the same documents come again and again."""
        printed = self.runner.once([*self.generation(NBEST_LINES), "--nbest", 5]).output
        rows = [found.groups() for _, line in printed if (found := re.fullmatch(r"(\w)-(\d+)(\t.*)", line))]
        hypotheses = (
            f"{kind}-{first + int(number)}{rest}"
            for first in range(0, lines, NBEST_LINES)
            for kind, number, rest in rows
            if first + int(number) < lines
        )
        folder, corpus = self.folder / f"nbest-{lines}", self.corpus(NBEST_LINES, "test")
        source = write_lines(folder / "source", islice(cycle(read_lines(corpus / "test.en")), lines))
        docids = write_lines(folder / "docids", islice(_ever_new(read_lines(corpus / "test.docids")), lines))
        return [write_lines(folder / "nbest", hypotheses), "--source", source, "--docids", docids]


def _ever_new(docids: Iterable[str]) -> Iterator[str]:
    kept = list(docids)
    return (f"{copy}.{docid}" for copy in count() for docid in kept)
