"""A document's translation while it is searched: each sentence's candidates, and the score of a choice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from docctx_runtime.consistency.glossary import Glossary, Match, translation_span
from docctx_runtime.consistency.reading import Reading
from docctx_runtime.consistency.segments import Hypothesis, Segment
from docctx_runtime.consistency.settings import Change, Weights
from docctx_runtime.consistency.spaces import Contexts
from docctx_runtime.consistency.store import Resources
from docctx_runtime.consistency.terms import Term, Usage, repeated_senses

GLOSSARY_WEIGHT = 1e4
"""More than any other feature can outweigh."""
OMISSION, TERM_OMISSION = 2.0, 100.0
"""The cost of each content word that a candidate no longer translates, and of one that is part of a term."""


class Occurrence(NamedTuple):
    term: Term
    number: int
    """Among the term's."""
    place: int
    """Among the source's words."""


@dataclass(eq=False)
class Candidate:
    hypothesis: Hypothesis
    reading: Reading
    translations: list[str]
    """One for each of the sentence's occurrences."""
    placed: dict[Match, range]
    value: float
    """The features that depend on this sentence alone, weighted."""


@dataclass(eq=False)
class Slot:
    """A sentence's place in the document."""

    number: int
    segment: Segment
    matches: list[Match]
    occurrences: list[Occurrence] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    chosen: Candidate = field(init=False)

    def has_term_at(self, place: int) -> bool:
        return any(each.place == place for each in self.occurrences) or any(
            place in each.span for each in self.matches
        )


class DocumentState:
    def __init__(
        self,
        segments: Sequence[Segment],
        readings: Sequence[Reading],
        earlier: Usage,
        resources: Resources,
        glossary: Glossary,
        weights: Weights,
    ) -> None:
        """`readings` are those of the first hypotheses, and `earlier` is from lines that are already put out."""
        self._glossary, self._weights = glossary, weights
        self._mono, bilingual = Contexts(resources.mono, readings), Contexts(resources.bi, readings)
        self.slots = [
            Slot(number, segment, glossary.find(reading.source))
            for number, (segment, reading) in enumerate(zip(segments, readings, strict=True))
        ]
        fixed = {
            (slot.number, place) for slot in self.slots for match in slot.matches for place in match.span
        }
        spaces = [each for each in ((weights.sslc_mono, self._mono), (weights.sslc_bi, bilingual)) if each[0]]
        self.terms = [
            Term(*sense, weights.agreement, spaces)
            for sense in repeated_senses(readings, earlier, (resources.bi, resources.mono), fixed)
        ]
        self._values = {term: term.value() for term in self.terms}
        for term in self.terms:
            for number, (sentence, place) in enumerate(term.places):
                self.slots[sentence].occurrences.append(Occurrence(term, number, place))
        for slot, reading in zip(self.slots, readings, strict=True):
            slot.chosen = self._candidate(slot, slot.segment.hypotheses[0], reading)
            slot.candidates.append(slot.chosen)

    def alternatives(self) -> Iterator[tuple[Slot, Hypothesis]]:
        """The model's other hypotheses that are worth reading, since they may differ in a term at issue."""
        for slot in self.slots:
            _, target, links = slot.chosen.reading
            words = [
                target.words[links[place]].text for term, _, place in slot.occurrences if len(term.counts) > 1
            ]
            lacking = len(slot.chosen.placed) < len(slot.matches)
            for other in slot.segment.hypotheses[1:]:
                if lacking or any(other.text.count(word) < target.text.count(word) for word in words):
                    yield slot, other

    def offer(self, slot: Slot, options: Iterable[tuple[Hypothesis, Reading]]) -> list[Candidate]:
        """Add candidates, up to the first that leaves no word out. Each must change a term and drop none."""
        first, added = slot.candidates[0], []
        for hypothesis, reading in options:
            new = self._candidate(slot, hypothesis, reading)
            omitted = _omitted(first.reading, reading, new.placed)
            drops_term = any(map(slot.has_term_at, omitted))
            if new.placed.keys() - first.placed.keys() or (
                new.translations != first.translations and not drops_term
            ):
                added.append(new)
                if not omitted:
                    break
        slot.candidates += added
        return added

    def choose(self, slot: Slot, candidate: Candidate) -> float:
        """Put a candidate in its place, and tell what the document's score has gained."""
        gain, touched = candidate.value - slot.chosen.value, {}
        for (term, number, _), translation in zip(slot.occurrences, candidate.translations, strict=True):
            if term.chosen[number] != translation:
                term.choose(number, translation)
                touched[term] = None
        for term in touched:
            old, self._values[term] = self._values[term], term.value()
            gain += self._values[term] - old
        slot.chosen = candidate
        return gain

    def changes(self) -> Iterator[Change]:
        for slot in self.slots:
            old, new = slot.candidates[0], slot.chosen
            kind = "redecoded" if new.hypothesis.redecoded else "hypothesis"
            spans = {
                range(place, place + 1): (kind, _spelt(new.reading, range(place, place + 1)))
                for (_, _, place), before, after in zip(
                    slot.occurrences, old.translations, new.translations, strict=True
                )
                if before != after
            }
            for match in slot.matches:
                if match not in new.placed:
                    spans[match.span] = "unplaced", match.wanted.typed
                elif match not in old.placed:
                    spans[match.span] = kind, new.reading.target.spelling(new.placed[match])
            for span, (how, after) in sorted(spans.items(), key=lambda item: item[0].start):
                term, before = old.reading.source.spelling(span), _spelt(old.reading, span)
                yield Change(
                    slot.segment.line, how, term, before, after, old.hypothesis.text, new.hypothesis.text
                )

    def _candidate(self, slot: Slot, hypothesis: Hypothesis, reading: Reading) -> Candidate:
        first = slot.candidates[0].reading if slot.candidates else reading
        placed = self._glossary.placed(slot.matches, reading) if slot.matches else {}
        # Means are scaled by the first hypothesis's length, so that no feature favours a shorter one.
        value = hypothesis.score * slot.segment.hypotheses[0].length + GLOSSARY_WEIGHT * len(placed)
        value -= sum(
            TERM_OMISSION if slot.has_term_at(place) else OMISSION
            for place in _omitted(first, reading, placed)
        )
        if self._weights.sslm and (slot.occurrences or slot.matches):
            value += self._weights.sslm * len(first.target.content) * self._mono.sslm(slot.number, reading)
        translations = [
            reading.translation(place) or first.translation(place) or "" for _, _, place in slot.occurrences
        ]
        return Candidate(hypothesis, reading, translations, placed, value)


def _omitted(first: Reading, reading: Reading, placed: Iterable[Match]) -> set[int]:
    return first.links.keys() - reading.links.keys() - {place for match in placed for place in match.span}


def _spelt(reading: Reading, span: range) -> str:
    found = translation_span(reading, span)
    return reading.target.spelling(found) if found else ""
