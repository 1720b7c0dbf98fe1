"""Decoding again, after the translations before them, the sentences whose first translation context may change.

The result is that of going through a document in order. But all the sentences that wait for no other are decoded
together, so it takes a few full batches, and does not depend on how the lines arrive.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import regex

from docctx.core.arrays import Ids, Sequences
from docctx.document import Sentence
from docctx.encoding.dependence import Dependence
from docctx.encoding.preprocessor import Preprocessor
from docctx.encoding.rendering import CONTEXT_BUDGET, context_sentences
from docctx.encoding.vocabulary import RESERVED_VALUES, Vocabulary
from docctx_runtime.stages.checking import Faults
from docctx_runtime.stages.segment import Context, Decoder, Hypothesis, Retry, Segment

BEAM = 2
"""Each hypothesis of the beam goes through the whole context."""
LONGEST_CHAIN = 32
"""After so many sentences in a row that wait for one another, the next reads their first translations."""
REGISTER_MEMORY = 30
"""A register is forgotten after so many sentences without a form of address, unless they have a speaker."""
SWITCHING_MARGIN = 3
"""In nats. The model must be this sure that a sentence is in another register than the last."""
SHORTEST_SHARE, LONGEST_SHARE, SLACK = 0.85, 1.5, 4
"""Of the first translation's subwords. A second one outside these has skipped something or repeated its context."""
FEW_WORDS = 12
"""Context may change any word of a sentence this short. A longer one tells the model enough by itself."""
SENTENCE_BREAK = regex.compile(r"[.!?…]\W*\s\p{Lu}")
SPEAKER, FORMALITY = "speaker", "formality"


def with_context(
    sentence: Sentence,
    rows: Ids,
    own: int,
    earlier: Sequence[tuple[Ids, str]],
    preprocessor: Preprocessor,
    direction: tuple[str, str],
) -> Context | None:
    """The last `own` of `rows` are the sentence. `earlier` has the own rows and translation of those before it."""
    if sentence.layers.get("antecedent"):
        genders = preprocessor.genders_as_translated(
            sentence.layers, [text for _, text in earlier], *direction
        )
        changed, _ = preprocessor.encode_alone(replace(sentence, layers=sentence.layers | {"coref": genders}))
        rows = np.concatenate((rows[: len(rows) - own], changed))
    vocabulary, reach = preprocessor.vocabulary, preprocessor.pipeline.options.target_context
    targets = vocabulary.target.encode([text for _, text in earlier])
    usable = next(
        (n for n in range(len(earlier)) if not 0 < len(targets[len(earlier) - 1 - n]) < CONTEXT_BUDGET),
        len(earlier),
    )
    lines = [*(each for each, _ in earlier[len(earlier) - usable :]), rows[len(rows) - own :]]
    body = Sequences.from_lengths(np.concatenate(lines), np.array(list(map(len, lines))))
    source = [each[usable] for each in context_sentences(body, [0], vocabulary) if len(each[usable])]
    if not source:
        return None
    translated = range(len(earlier) - min(len(source), reach), len(earlier))
    target = [
        index for n in translated for index in (*targets[n][:, 0].tolist(), vocabulary.target.special.eos)
    ]
    return Context(np.concatenate([rows[: len(rows) - own], *source, lines[-1]]), target)


@dataclass(eq=False)
class _Turn:
    """A sentence with what it may depend on. It lets go of those when it is settled, so memory stays level."""

    segment: Segment
    number: int
    hypothesis: Hypothesis
    register: str | None
    terms: tuple[set[str], set[str]]
    has_anaphor: bool = False
    has_strays: bool = False
    """It has words of another register than was asked for."""
    is_settled: bool = False
    chain: int = 0
    window: Sequence["_Turn"] = ()
    addressed: "_Turn | None" = None
    """The speaker's last sentence with a form of address, if this one has one too."""
    first: "_Turn | None" = field(default=None, repr=False)
    """As it was first translated."""

    @cached_property
    def sharing_terms(self) -> list["_Turn"]:
        return [each for each in self.window if each.terms[0] & self.terms[0]]

    def settle(self) -> None:
        self.is_settled, self.window, self.addressed, self.sharing_terms = True, (), None, []


class ContextReviser:
    """For one stream of segments, since it remembers the document so far."""

    def __init__(
        self,
        preprocessor: Preprocessor,
        rules: Dependence,
        sentence_length: Callable[[Segment], int],
        faults: Callable[[Segment, Hypothesis], Faults],
        direction: tuple[str, str],
    ) -> None:
        self._preprocessor, self._rules, self._length, self._faults = (
            preprocessor,
            rules,
            sentence_length,
            faults,
        )
        options, self._direction = preprocessor.pipeline.options, direction
        self._reads_documents = preprocessor.reads_documents(*direction)
        self._window: deque[_Turn] = deque(maxlen=options.source_context if options.target_context else 0)
        self._addressed: dict[str | None, _Turn] = {}
        self._chain_heads: dict[str | None, _Turn] = {}
        self._count = 0

    def __call__(self, segments: Sequence[Segment], decode: Decoder) -> None:
        pending = [turn for turn in map(self._turn, segments) if turn and not turn.is_settled]
        while pending:
            ready, waiting = [], []
            for turn in pending:
                evidence = [*turn.sharing_terms, *filter(None, [turn.addressed])]
                if all(each.is_settled for each in evidence) and not _may_change(turn):
                    turn.settle()
                elif all(each.is_settled for each in (*evidence, *turn.window)):
                    ready.append(turn)
                else:
                    waiting.append(turn)
            self._decode_again(ready, decode)
            pending = waiting

    def _turn(self, segment: Segment) -> _Turn | None:
        if segment.opens_document or not segment.sentence.text or not self._reads_documents:
            self._window.clear()
            self._addressed.clear()
            self._chain_heads.clear()
        if segment.is_copied:
            return None
        source, asked = segment.sentence.text, _label(segment, FORMALITY)
        if asked and segment.is_decoded:
            segment.hypotheses = self._in_register(segment, asked)
        first, speaker = segment.hypotheses[0], _label(segment, SPEAKER)
        self._count += 1
        terms = self._rules.terms(source, first.text) if self._window.maxlen else (set(), set())
        turn = _Turn(segment, self._count, first, self._rules.register(source, first.text), terms)
        turn.first = replace(turn, is_settled=True)
        if segment.is_decoded:
            turn.window, turn.has_strays = list(self._window), self._strays(segment, first, asked) > 0
            turn.has_anaphor = bool(turn.window) and self._rules.has_anaphor(source)
            last = self._addressed.get(speaker) if turn.register and not asked else None
            if last and (speaker or turn.number - last.number <= REGISTER_MEMORY):
                turn.addressed = last
            self._limit_chain(turn, speaker)
        else:
            turn.settle()
        self._window.append(turn)
        if turn.register:
            self._addressed[speaker] = turn
            if turn.chain <= 1 or not turn.addressed:
                self._chain_heads[speaker] = turn
        return turn

    def _limit_chain(self, turn: _Turn, speaker: str | None) -> None:
        """Past the limit, a sentence waits only for the one that began its speaker's chain."""
        if turn.has_anaphor or turn.has_strays or turn.addressed or turn.sharing_terms:
            turn.chain = 1 + max(each.chain for each in (*turn.window, turn.addressed or turn))
        if turn.chain > LONGEST_CHAIN:
            turn.chain, turn.window = 1, [each.first or each for each in turn.window]
            turn.sharing_terms = [each.first or each for each in turn.sharing_terms]
            turn.addressed = turn.addressed and self._chain_heads[speaker]

    def _decode_again(self, turns: Sequence[_Turn], decode: Decoder) -> None:
        requests = {turn: request for turn in turns if (request := self._request(turn))}
        by_ban: dict[str | None, list[Segment]] = defaultdict(list)
        for turn, (again, register) in requests.items():
            by_ban[register if self._strays(turn.segment, turn.hypothesis, register) else None].append(again)
        for register, segments in by_ban.items():  # A label alone does not overcome every habit of the model.
            decode(segments, Retry(BEAM, 0, self._rules.subwords_against(register) if register else ()))
        for turn, (again, register) in requests.items():
            segment, found = turn.segment, again.hypotheses
            if wanted := register or (turn.addressed and turn.addressed.register):
                found = self._in_register(again, wanted, math.inf if register else SWITCHING_MARGIN)
            sound = [each for each in found if self._is_sound(turn, each)]
            if sound and self._take(turn, sound[0]):
                others = (each for each in segment.hypotheses if each.text not in {new.text for new in sound})
                segment.hypotheses, segment.rows, segment.context = (
                    [*sound, *others],
                    again.rows,
                    again.context,
                )
        for turn in turns:
            turn.settle()

    def _is_sound(self, turn: _Turn, second: Hypothesis) -> bool:
        """It is no worse than the first translation, and has nothing more of its context."""
        first, source, earlier = turn.hypothesis, turn.segment.sentence.text, []
        for each in turn.window:
            if (before := each.segment.sentence.text) != source:
                earlier += [
                    each.hypothesis.text,
                    *(before[start:end] for start, end, _ in each.segment.protected),
                ]
        return (
            SHORTEST_SHARE * first.length - SLACK <= second.length <= LONGEST_SHARE * first.length + SLACK
            and len(SENTENCE_BREAK.findall(second.text)) <= len(SENTENCE_BREAK.findall(first.text))
            and not any(text in second.text and text not in first.text + source for text in earlier)
            and self._faults(turn.segment, second) <= self._faults(turn.segment, first)
        )

    def _take(self, turn: _Turn, second: Hypothesis) -> bool:
        """A second translation is taken only if it differs in a way that context explains."""
        source, text = turn.segment.sentence.text, second.text
        register, terms = self._rules.register(source, text) or turn.register, self._rules.terms(source, text)
        if is_taken := (
            source.count(" ") < FEW_WORDS
            or turn.has_strays
            or register != turn.register
            or (turn.has_anaphor and self._rules.differ_in_gender(text, turn.hypothesis.text))
            or any(
                len(each.terms[1] & terms[1]) > len(each.terms[1] & turn.terms[1])
                for each in turn.sharing_terms
            )
        ):
            turn.hypothesis, turn.register, turn.terms = second, register, terms
        return is_taken

    def _request(self, turn: _Turn) -> tuple[Segment, str | None] | None:
        """The segment to decode, and the register that it is to have. None if the model would read nothing new."""
        segment, vocabulary = turn.segment, self._preprocessor.vocabulary
        rows, own = segment.rows, self._length(segment)
        earlier: list[tuple[Ids, str]] = []
        for each in turn.window:
            before = each.segment
            if before.is_decoded and any(self._faults(before, each.hypothesis)[:3]):
                earlier.clear()  # A translation that is empty, loops or stops early would spoil the next.
            else:
                earlier.append((before.rows[len(before.rows) - self._length(before) :], each.hypothesis.text))
        context = (
            with_context(segment.sentence, rows, own, earlier, self._preprocessor, self._direction)
            if earlier
            else None
        )
        register, last = _label(segment, FORMALITY), turn.addressed
        # If the model sees how the last person was addressed, it may judge that this is another's speech.
        seen = context.target.count(vocabulary.target.special.eos) if context else 0
        if (
            last
            and FORMALITY in vocabulary.labels
            and (_label(segment, SPEAKER) or turn.number - last.number > seen)
        ):
            register = last.register
            rows = _with_register(rows, own, register, vocabulary)
            context = context and context._replace(
                rows=_with_register(context.rows, own, register, vocabulary)
            )
        if context is None and rows is segment.rows and not turn.has_strays:
            return None
        return replace(segment, rows=rows, context=context), register

    def _strays(self, segment: Segment, hypothesis: Hypothesis, register: str | None) -> int:
        return self._rules.strays(segment.sentence.text, hypothesis.text, register) if register else 0

    def _in_register(self, segment: Segment, wanted: str, margin: float = math.inf) -> list[Hypothesis]:
        """The hypotheses, with those last that have words of the other register, unless they lead by the margin."""
        strays = partial(self._strays, segment, register=wanted)
        best, *others = segment.hypotheses
        rivals = [each for each in others if best.score * best.length - each.score * each.length < margin]
        if not (strays(best) and rivals):
            return [best, *others]
        return sorted([best, *rivals], key=lambda each: (self._faults(segment, each), strays(each)))


def _may_change(turn: _Turn) -> bool:
    """It has a pronoun, or is in the wrong register, or does not repeat a term that its source repeats."""
    return (
        turn.has_anaphor
        or turn.has_strays
        or (turn.addressed is not None and turn.addressed.register != turn.register)
        or any(
            len(each.terms[0] & turn.terms[0]) > len(each.terms[1] & turn.terms[1])
            for each in turn.sharing_terms
        )
    )


def _with_register(rows: Ids, own: int, register: str | None, vocabulary: Vocabulary) -> Ids:
    rows = rows.copy()
    rows[len(rows) - own :, vocabulary.stream(FORMALITY)] = vocabulary.ids(FORMALITY, [str(register)])
    return rows


def _label(segment: Segment, name: str) -> str | None:
    spans = segment.sentence.layers.get(name, ())
    return next((span.value for span in spans if span.value not in RESERVED_VALUES), None)
