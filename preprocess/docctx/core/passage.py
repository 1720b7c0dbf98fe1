"""Many documents at once, in columns: the form in which corpora are cached, sent to workers and encoded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.typing import NDArray

from docctx.document import Document, Sentence, Span


def digest(*parts: str | bytes) -> str:
    hashed = blake2b(digest_size=16)
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        hashed.update(len(data).to_bytes(8, "little") + data)
    return hashed.hexdigest()


@dataclass(frozen=True)
class Passage:
    """Consecutive lines of one language. A blank line between documents belongs to the one before it."""

    language: str
    lines: list[str]
    starts: list[int]
    """The index of each document's first line."""
    ids: list[str]
    given: list[Sentence] | None = None
    """The lines with the words and layers that the input file had for them, if it had any."""
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By label, each line's value, which may be empty."""

    @classmethod
    def of(cls, language: str, documents: Sequence[Document]) -> "Passage":
        given = [sentence for document in documents for sentence in document.sentences]
        starts = list(accumulate((len(document.sentences) for document in documents[:-1]), initial=0))
        return cls(language, [s.text for s in given], starts, [document.id for document in documents], given)

    def digest(self) -> str:
        return digest(self.language, "\n".join(self.lines), repr(self.starts), repr(self.given))

    def sentences(self) -> list[Sentence]:
        if self.given is None:
            return [Sentence(line) for line in self.lines]
        return [Sentence(given.text, given.words, dict(given.layers)) for given in self.given]

    def documents(self, sentences: list[Sentence]) -> Iterator[Document]:
        for name, (start, end) in zip(self.ids, pairwise([*self.starts, len(sentences)]), strict=True):
            yield Document(self.language, sentences[start:end], name)


Block = dict[str, Passage]
"""The same lines in each language."""


@dataclass(frozen=True)
class Layer:
    """One annotator's spans on all the lines of a passage."""

    counts: NDArray[np.integer]
    """How many spans each line has."""
    starts: NDArray[np.integer]
    ends: NDArray[np.integer]
    codes: NDArray[np.integer]
    """Each span's index into `values`."""
    values: list[str]

    @classmethod
    def from_spans(cls, lines: Sequence[Sequence[tuple[int, int, str]]]) -> "Layer":
        flat = list(chain.from_iterable(chain.from_iterable(lines)))
        index = {value: code for code, value in enumerate(dict.fromkeys(flat[2::3]))}
        columns = (list(map(len, lines)), flat[0::3], flat[1::3], list(map(index.__getitem__, flat[2::3])))
        counts, starts, ends, codes = (np.array(column, np.int32) for column in columns)
        return cls(counts, starts, ends, codes, list(map(str, index)))

    def span_values(self) -> list[str]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def line_ranges(self) -> Iterator[tuple[int, int]]:
        return pairwise([0, *np.cumsum(self.counts).tolist()])

    def spans(self) -> list[list[Span]]:
        spans = list(map(Span, self.starts.tolist(), self.ends.tolist(), self.span_values()))
        return [spans[first:last] for first, last in self.line_ranges()]

    def value_counts(self) -> dict[str, int]:
        return dict(zip(self.values, np.bincount(self.codes).tolist(), strict=True))
