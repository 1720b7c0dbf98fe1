"""What docctx-prepare reports when it is done."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from docctx.corpus.folder import ParallelFiles
from docctx.encoding.databin import LENGTH_LIMIT
from docctx.encoding.dependence import FEWEST_LINES_OF_A_REGISTER, REGISTER_MARKS
from docctx.encoding.vocabulary import Vocabulary
from docctx.preparation.corpora import Corpus
from docctx.preparation.jobs import EncodedBlock

LISTED_LINES = 5
LISTED_TOPICS = 10
LISTED_VALUES = 10
LISTED_FILES = 100


class Summary:
    def __init__(self, vocabulary: Vocabulary, corpora: Sequence[Corpus]) -> None:
        self._vocabulary = vocabulary
        self.corpora = corpora
        """Each with the names of the files that were read, and of those that were not."""
        self._unknown: dict[tuple[str, str], str] = {}
        """By closed factor and a value of it that has no id, its first place."""
        self.tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        """By split and source language."""
        self.left_out: Counter[tuple[str, str, str]] = Counter()
        """Training pairs by corpus, direction and reason."""
        self.deselected: Counter[tuple[str, str]] = Counter()
        """Training pairs that a keep file drops, by corpus and direction."""
        self.with_unknown: Counter[str] = Counter()
        """By target language, the training sentences with a character that the tokenizer lacks."""
        self._held_out = 0
        self.registers: dict[str, Counter[str]] = defaultdict(Counter)
        """By direction, the training sentences that --formality has labelled."""
        self._first_lines: dict[tuple[str, str, str], list[int]] = defaultdict(list)

    def add(self, files: ParallelFiles, lines_before: int, block: EncodedBlock) -> None:
        if files.held_out and files.split == "valid":
            self._held_out += int(np.count_nonzero(block.targets[files.targets[0]].lengths))
        for language, tally in block.tallies.items():
            self.tallies[files.split, language].update(tally)
        for (language, name, value), line in block.unknown.items():
            if (name, value) not in self._unknown and len(self._unknown) < LISTED_VALUES:
                self._unknown[name, value] = files.place(language, name, lines_before + line)
        for language, encoded in block.targets.items() if files.split == "train" else ():
            places = np.flatnonzero(encoded.rows[:, 0] == self._vocabulary.target.special.unk)
            self.with_unknown[language] += len(np.unique(np.searchsorted(encoded.offsets, places, "right")))
        for pair, marks in (
            block.marks.items() if "formality" in self._vocabulary.labels and files.split == "train" else ()
        ):
            lines_of = block.targets[pair.partition("-")[2]]
            for register, mark in REGISTER_MARKS.items():
                self.registers[pair][register] += int(lines_of.line_maxima(marks == mark).sum())
        for source, target in files.pairs if files.split == "train" else ():
            sources, targets = block.sources[source].tokens.lengths, block.targets[target].lengths
            tags = len(self._vocabulary.source_prefix(source, target, files.back_translated))
            reasons = {
                "have an empty side": (sources == 0) != (targets == 0),
                f"are over {LENGTH_LIMIT} tokens long": (sources * targets > 0)
                & ((sources + tags >= LENGTH_LIMIT) | (targets >= LENGTH_LIMIT)),
            }
            for reason, lines in reasons.items():
                if lines.any():
                    key = files.corpus, f"{source}-{target}", reason
                    self.left_out[key] += int(lines.sum())
                    listed = self._first_lines[key]
                    listed += (lines.nonzero()[0][: LISTED_LINES - len(listed)] + lines_before + 1).tolist()

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        yield from (line for corpus in self.corpora for line in _files(corpus))
        vocabulary = self._vocabulary
        factors = [f"{len(values):,} values of {name}" for name, values in vocabulary.factor_values.items()]
        yield ", ".join([f"{len(vocabulary.source):,} subwords", f"{len(vocabulary.tags):,} tags", *factors])
        for (split, language), tally in self.tallies.items():
            yield f"{split} {language}: " + "; ".join(_facts(tally))
        for pair, counts in self.registers.items():
            advice = "; that is too few to learn both" * (min(counts.values()) < FEWEST_LINES_OF_A_REGISTER)
            yield (
                f"train {pair}: "
                + " and ".join(f"{n:,} {name}" for name, n in counts.items())
                + f" lines{advice}"
            )
        for language, count in (+self.with_unknown).items():
            yield f"train {language}: {count:,} references have <unk> for a character that the tokenizer lacks"
        for (name, value), place in self._unknown.items():
            yield f"{place}: the {name} value {value!r} becomes <rare>, since training has it too seldom or never"
        for key, count in self.left_out.items():
            lines = ", ".join(map(str, self._first_lines[key])) + ", ..." * (count > LISTED_LINES)
            yield f"left out of training: {count:,} {key[1]} pairs of {key[0]} that {key[2]} (lines {lines})"
        for (corpus, pair), count in (+self.deselected).items():
            yield f"left out of training: {count:,} {pair} pairs of {corpus} that a keep file makes context only"
        if self._held_out:
            yield f"left out of training: {self._held_out:,} pairs, which are held out as the dev set"
        elif (
            not self.left_out and not +self.deselected and any(split == "train" for split, _ in self.tallies)
        ):
            all_read = not any(corpus.unread for corpus in self.corpora)
            yield "left out of training: " + (
                "nothing" if all_read else "no pair of the files that were read"
            )


def _files(corpus: Corpus) -> Iterator[str]:
    yield f"read in {corpus.folder}: {_names(corpus.read)}"
    if corpus.unread:
        yield (
            f"not read in {corpus.folder}: {_names(corpus.unread)} (a file is read if it is named like "
            "train.LANG or as a published corpus, and --pairs needs it; give any other as a --corpus of its own)"
        )


def _names(names: Sequence[str]) -> str:
    more = len(names) - LISTED_FILES
    return ", ".join(names[:LISTED_FILES]) + f" and {more:,} more" * (more > 0)


def _facts(tally: Counter[str]) -> Iterator[str]:
    yield f"{tally['documents']:,} documents, {tally['sentences']:,} sentences"
    if "chains" in tally:
        yield f"{tally['chains']:,} mentions found, {tally['coref']:,} tagged"
    if "synset" in tally:
        yield f"{100 * tally['synset'] / max(tally['words'], 1):.1f} synsets in 100 words"
    topics = [(name, count) for name, count in tally.most_common() if name.startswith("topic ")]
    if topics:
        listed = [f"{name.removeprefix('topic ')} {count:,}" for name, count in topics[:LISTED_TOPICS]]
        if rest := topics[LISTED_TOPICS:]:
            listed.append(f"{len(rest)} more of {rest[-1][1]:,} to {rest[0][1]:,}")
        yield "documents by topic: " + ", ".join(listed)
