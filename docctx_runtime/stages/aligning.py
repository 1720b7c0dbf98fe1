"""Which words of a line the words of its translation came from, by the model's attention and by their spelling."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from unicodedata import combining, normalize

import numpy as np

from docctx.core.arrays import Ids
from docctx.core.spans import covered
from docctx.document import Span
from docctx.encoding.preprocessor import Preprocessor
from docctx.encoding.tokenizers import UNKNOWN
from docctx_runtime.stages.segment import (
    WORDS,
    Hypothesis,
    Links,
    Origin,
    Part,
    Segment,
    SentenceAlignment,
    Tag,
    Translation,
    WordAlignment,
)
from docctx_runtime.stages.tags import place_tags
from docctx_runtime.stages.units import WORD, Expansion, target_words, whole_words

LINKS = 4
"""So many source words are kept for each target word."""
MOST_PAIRS = 1_000_000
"""A sentence with more pairs of words is aligned by position."""
FLOOR, SLOPE = 0.05, 4
"""Every pair of words gets this much beside its attention, and less the further apart their positions are."""
SPELLING = 10
"""A pair that is spelt the same counts so many times more."""
ROUNDS, DAMPING = 10, 0.01
CLEAR_LINK = 0.4
"""A target word is reported as aligned if one source word has this share of its links."""


def own_attention(segment: Segment, weights: np.ndarray, own_rows: int) -> np.ndarray:
    """The columns for the sentence's own rows. Before them are tags and context, and after them is the end."""
    return weights[:, : len(segment.rows)][:, -own_rows:]


class WordAligner:
    def __init__(self, preprocessor: Preprocessor) -> None:
        self._preprocessor = preprocessor

    def traced(self, translation: Translation, parts: Sequence[Part], origin: Origin) -> Translation:
        """The translation with offsets into the text as the user gave it, its word alignment and its tags."""
        text = translation.text
        if WORDS in parts[0].segment.sentence.layers:
            links = self.links(parts, origin)
            translation = replace(
                translation, word_alignment=_clear_links(links, origin), tags=place_tags(origin, text, links)
            )
        final = Expansion(text, origin)
        return replace(
            translation,
            text=final.text,
            alignment=[
                SentenceAlignment(_as_given(source, origin), final.moved(*target))
                for source, target in translation.alignment
            ],
            warnings=list(map(final.in_warning, translation.warnings)),
            word_alignment=[
                WordAlignment(source, final.moved(*target)) for source, target in translation.word_alignment
            ],
            tags=[Tag(*final.moved(tag.start, tag.end), *tag[2:]) for tag in translation.tags],
        )

    def links(self, parts: Sequence[Part], origin: Origin) -> Links:
        words: list[tuple[int, int]] = []
        sources, weights = [], []
        sentences = np.zeros((len(origin.words), 2), int)
        for part, among in zip(parts, _source_words(parts, origin), strict=True):
            own = target_words(part.text, origin, among)
            if among and own and not part.segment.is_copied and len(among) * len(own) <= MOST_PAIRS:
                scores = np.pad(self._scores(part, own, origin, among), ((0, 0), (0, LINKS)))
                best = np.argsort(-scores, axis=1, kind="stable")[:, :LINKS]
                weights.append(_normalised(np.take_along_axis(scores, best, 1)))
            else:
                best = np.tile(np.arange(len(own))[:, None] * len(among) // max(1, len(own)), LINKS)
                weights.append(np.tile(np.eye(1, LINKS), (len(own), 1)) * bool(among))
            sources.append(best + among.start)
            sentences[among.start : among.stop] = len(words), len(words) + len(own)
            words += [(part.start + start, part.start + end) for start, end in own]
        return Links(words, np.concatenate(sources), np.concatenate(weights), sentences)

    def _scores(self, part: Part, words: list[tuple[int, int]], origin: Origin, among: range) -> np.ndarray:
        """[target words, source words]"""
        targets = [part.text[start:end] for start, end in words]
        sources = [origin.spelling(number) for number in among]
        distance = np.abs(_positions(len(targets))[:, None] - _positions(len(sources)))
        scores = FLOOR * np.exp(-SLOPE * distance)
        if part.hypothesis.attention is not None:
            written = list(WORD.finditer(part.hypothesis.text))
            by_word = self._attention(part.segment, part.hypothesis, [each.span() for each in written], among)
            for row, before in _counterparts(targets, [each[0] for each in written]):
                scores[row] += by_word[before.start : before.stop].mean(0)
        return _balanced(
            (scores * (1 + SPELLING * _likeness(targets, sources) ** 2)) ** 2, _sizes(origin, among)
        )

    def _attention(
        self, segment: Segment, hypothesis: Hypothesis, written: list[tuple[int, int]], among: range
    ) -> np.ndarray:
        """From each word that the model wrote to each source word."""
        assert hypothesis.attention is not None
        subwords, weights = hypothesis.attention
        _, anchors = self._preprocessor.encode_alone(segment.sentence)
        steps = own_attention(segment, weights, len(anchors))
        places = np.zeros((len(among), 2), int)
        for start, end, number in segment.sentence.layers[WORDS]:
            if int(number) in among:
                places[int(number) - among.start] = start, end
        starts = _starts(self._preprocessor.vocabulary.target.spellings(subwords), hypothesis.text)
        to_source = _overlaps(anchors[-steps.shape[1] :], places, segment.sentence.text)
        from_target = _overlaps(starts, np.array(written, int).reshape(-1, 2), hypothesis.text).T
        return _normalised(from_target @ steps @ _normalised(to_source))


def _source_words(parts: Sequence[Part], origin: Origin) -> Iterator[range]:
    """The numbers of the source words of each part. The parts of a sentence that was cut share its span."""
    start = 0
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        stop = covered(Span(*part.segment.span, ""), origin.places).stop
        if following and following.segment.span == part.segment.span:
            stop = min((int(word.value) for word in following.segment.sentence.layers[WORDS]), default=stop)
        yield range(start, start := max(start, stop))


def _starts(spellings: Sequence[bytes], text: str) -> Ids:
    """Where each subword begins. Detokenising moves only spaces."""
    characters = [at for at, each in enumerate(text) if not each.isspace() and each != UNKNOWN]
    widths = [len("".join(each.decode(errors="ignore").split())) for each in map(_whole, spellings)]
    before = np.minimum(np.cumsum([0, *widths])[:-1], len(characters))
    return np.array([*characters, len(text)])[before]


def _whole(spelling: bytes) -> bytes:
    """A character that is spelt byte by byte counts at its first byte."""
    return b"?" if len(spelling) == 1 and spelling >= b"\xc0" else spelling


def _overlaps(starts: Ids, words: np.ndarray, text: str) -> np.ndarray:
    """[subwords, words]: 1 where they share a character. A subword runs to the next one that starts later."""
    edges = np.append(np.unique(starts), len(text) + 1)
    ends = edges[np.searchsorted(edges, starts, "right")]
    return (np.maximum(starts[:, None], words[:, 0]) < np.minimum(ends[:, None], words[:, 1])).astype(float)


def _counterparts(final: Sequence[str], written: Sequence[str]) -> Iterator[tuple[int, range]]:
    """For the words of the restored text, those of the hypothesis that they were made from."""
    matcher = SequenceMatcher(
        None, [each.lower() for each in final], [each.lower() for each in written], False
    )
    for _, start, end, first, last in matcher.get_opcodes():
        for row in range(start, end) if first < last else ():
            same = first + row - start
            yield row, range(same, same + 1) if end - start == last - first else range(first, last)


def _likeness(targets: Sequence[str], sources: Sequence[str]) -> np.ndarray:
    """Dice's coefficient of the pairs of letters, whatever their case and accents."""
    numbers: dict[str, int] = {}
    pairs = [
        [numbers.setdefault(pair, len(numbers)) for pair in _pairs(word)] for word in (*targets, *sources)
    ]
    has = np.zeros((len(pairs), len(numbers)), np.float32)
    has[np.repeat(np.arange(len(pairs)), list(map(len, pairs))), np.concatenate(pairs)] = 1
    left, right = has[: len(targets)], has[len(targets) :]
    return 2 * (left @ right.T) / (left.sum(1)[:, None] + right.sum(1))


def _pairs(word: str) -> list[str]:
    plain = "".join(each for each in normalize("NFD", f" {word[:40].lower()} ") if not combining(each))
    return [plain[at : at + 2] for at in range(len(plain) - 1)]


def _positions(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(rows.sum(1, keepdims=True), 1e-12)


def _sizes(origin: Origin, among: range) -> np.ndarray:
    """How many target words each source word may claim. The fragments of a word that tags cut share one."""
    groups = whole_words(origin, among)
    return np.array([(end - start) / (word[-1][1] - word[0][0]) for word in groups for start, end in word])


def _balanced(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Sinkhorn's scaling. Target words compete for each source word, so one that draws all attention loses it."""
    for _ in range(ROUNDS):
        scores = _normalised(scores)
        scores *= sizes / (scores.sum(0) + DAMPING)
    return scores


def _clear_links(links: Links, origin: Origin) -> list[WordAlignment]:
    best = zip(links.words, links.sources[:, 0].tolist(), links.weights[:, 0].tolist(), strict=True)
    return [WordAlignment(origin.words[source], word) for word, source, share in best if share >= CLEAR_LINK]


def _as_given(span: tuple[int, int], origin: Origin) -> tuple[int, int]:
    words = covered(Span(*span, ""), origin.places)
    return (origin.words[words[0]][0], origin.words[words[-1]][1]) if words else span
