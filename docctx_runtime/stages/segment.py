"""What goes into the stages, the types that they pass on, and what comes out at their end."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from docctx.core.arrays import Ids
from docctx.document import Sentence, Span

PROTECTED, SPELLING = "<protected>", "<spelling>"
"""The stages' own layers, under names that no factor can have. A span's value is what the user wrote there.

A protected span covers the stand-in that the model is to copy. It is empty if the model sees nothing in its place.
A spelling span covers a word that was given to the model in a plainer form.
"""
WORDS = "<words>"
"""The layer of a sentence whose words are to be aligned. A span's value is the word's number in its `Origin`."""
MARKERS = "\U00100000-\U0010fffd"
"""Between reading a unit and finishing its translation, one of these private characters stands for an opaque tag."""
NO_ROWS = np.empty((0, 1), np.int32)


class Tag(NamedTuple):
    """The characters of a text that inline markup covers. With none it is a point, such as an image."""

    start: int
    end: int
    id: Hashable
    is_opaque: bool = False
    """Its text is copied, not translated."""


@dataclass(frozen=True, slots=True)
class Unit:
    """A paragraph, a cell or a run of subtitle cues. Even an empty one does not end its document."""

    text: str
    tags: Sequence[Tag] = ()
    """In the order in which they open. Each is inside the nearest earlier one that ends after its start."""
    translation: str | None = None
    """If it has one already, it is only context for the others."""
    place: str = ""
    """Where it is in its file, for warnings."""
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Such as its `speaker` or its `formality`, for a model that was trained with them."""


@dataclass(frozen=True, slots=True)
class Origin:
    """A line as a program gave it, before it was stripped and composed."""

    unit: Unit
    words: Sequence[tuple[int, int]]
    """In the unit's text. There are none if the line needs neither cleaning nor aligning."""
    places: Sequence[Span]
    """The same words in `line`, which is what the stages get."""
    markers: Mapping[str, Tag]
    line: str

    def spelling(self, number: int) -> str:
        """A word as the stages get it."""
        return self.line[self.places[number].start : self.places[number].end]


class Attention(NamedTuple):
    subwords: Sequence[int]
    weights: np.ndarray
    """[subwords, source rows and the end]: where the decoder looked as it wrote each subword."""


class Hypothesis(NamedTuple):
    text: str
    score: float
    """The mean natural log-probability of its subwords and its end, by which beam search ranks."""
    length: int
    """The number of those."""
    redecoded: bool = False
    is_whole: bool = True
    """It ended before the limit on its length."""
    search_result: object = None
    """Whatever the decoder wants back with the translation."""
    attention: Attention | None = None


class Context(NamedTuple):
    """What a model is given when it reads earlier translations."""

    rows: Ids
    """A segment's rows, with the previous sentences."""
    target: Sequence[int]
    """Their translations, each closed by the end-of-sentence token. The decoder is made to write these first."""


@dataclass(slots=True, eq=False)
class Segment:
    """A sentence of an input line, or one part of a sentence that is too long for the model."""

    line: int
    """Counted from 1."""
    sentence: Sentence
    """As the model is to read it."""
    span: tuple[int, int] = (0, 0)
    """Where the sentence is in its line."""
    opens_document: bool = False
    is_copied: bool = False
    """It is empty or has nothing to translate, so the model never sees it."""
    is_in_capitals: bool = False
    has_added_stop: bool = False
    rows: Ids = field(default_factory=lambda: NO_ROWS)
    """The model's input, with tags and context."""
    own_rows: int = 0
    """How many of the rows are the sentence itself, where encoding it again would not tell."""
    hypotheses: Sequence[Hypothesis] = ()
    """Best first. They have the stand-ins of `sentence`."""
    warnings: list[str] = field(default_factory=list)
    origin: Origin | None = None
    translation: str | None = None
    """The one that the user gave. Such a segment is a whole unit, and is encoded but not decoded."""
    context: Context | None = None

    @property
    def model_input(self) -> Context:
        return self.context or Context(self.rows, ())

    @property
    def place(self) -> str:
        return (self.origin and self.origin.unit.place) or f"line {self.line:,}"

    @property
    def is_decoded(self) -> bool:
        return not self.is_copied and self.translation is None

    @property
    def protected(self) -> Sequence[Span]:
        return self.sentence.layers.get(PROTECTED, ())


class Retry(NamedTuple):
    """How a sentence is searched when it is decoded again."""

    beam: int
    """At most."""
    no_repeat: int
    """No run of so many subwords occurs twice. 0 allows any."""
    banned: tuple[int, ...] = ()
    """Subwords that it may not have."""


class Decoder(Protocol):
    def __call__(self, segments: Sequence[Segment], retry: Retry | None = None) -> None:
        """Give each segment its hypotheses."""


class Part(NamedTuple):
    """A segment's share of the translation of its line."""

    segment: Segment
    hypothesis: Hypothesis
    text: str
    start: int


class Links(NamedTuple):
    """A soft alignment of a line: the likeliest source words of each word of its translation."""

    words: Sequence[tuple[int, int]]
    sources: np.ndarray
    """[target words, links], best first."""
    weights: np.ndarray
    """Of the same shape. A row adds up to 1."""
    sentences: np.ndarray
    """[source words, 2]: the first target word of its sentence, and the one after the last."""

    def sentences_of(self, sources: range) -> range:
        """The target words that may have links to these source words."""
        return range(self.sentences[sources[0], 0], self.sentences[sources[-1], 1])

    def shares(self, targets: range, sources: range) -> np.ndarray:
        """For each of the target words, the weight of its links to the source words."""
        linked, weights = (each[targets.start : targets.stop] for each in (self.sources, self.weights))
        return (weights * ((sources.start <= linked) & (linked < sources.stop))).sum(1)


class WordAlignment(NamedTuple):
    """The characters of a word of a line, and of a word of the translation that came from it."""

    source: tuple[int, int]
    target: tuple[int, int]


class SentenceAlignment(NamedTuple):
    """The characters of a line that a stretch of its translation came from."""

    source: tuple[int, int]
    target: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Translation:
    """Of one line."""

    text: str
    score: float
    """The mean natural log-probability of the model's subwords; 0 for a line that was copied."""
    alignment: Sequence[SentenceAlignment]
    warnings: Sequence[str]
    word_alignment: Sequence[WordAlignment] = ()
    """In the order of the target words. It is computed on request, and for a unit with tags."""
    tags: Sequence[Tag] = ()
    """The unit's tags on `text`, in the order in which they open."""
    nbest: Sequence["Translation"] = ()
    """On request, different translations of the line. The first is this one, and the others follow by score."""

    def as_json(self) -> dict[str, Any]:
        """What `docctx-translate --json` writes for a line."""
        result = {
            "text": self.text,
            "score": round(self.score, 4),
            "alignment": _pairs(self.alignment),
            "word_alignment": _pairs(self.word_alignment),
            "warnings": list(self.warnings),
        }
        return result | ({"nbest": [each.as_json() for each in self.nbest]} if self.nbest else {})


def _pairs(pairs: Sequence[SentenceAlignment | WordAlignment]) -> list[dict[str, list[int]]]:
    return [{"source": list(source), "target": list(target)} for source, target in pairs]
