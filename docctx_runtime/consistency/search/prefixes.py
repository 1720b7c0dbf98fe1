"""Decoding a sentence again so that it has a wanted term.

CTranslate2 has no lexical constraints, so we propose target prefixes that end with the term. The model chooses one
and continues it.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, product, takewhile
from operator import eq
from statistics import fmean
from typing import NamedTuple

from docctx.core.arrays import Ids
from docctx.encoding.tokenizers import UNKNOWN
from docctx_runtime.consistency.inflections import (
    MOST_FORMS,
    Choices,
    Inflections,
    best_choices,
    lead_of,
    plain_spelling,
)
from docctx_runtime.consistency.word_alignment import AnalysedText
from docctx_runtime.engine.decoding import Engine
from docctx_runtime.stages.segment import Hypothesis, Segment

MOST_ADJECTIVES = 2

BEAM, BATCH = 1, 48


class Prefixes(NamedTuple):
    """The target prefixes that are proposed for one sentence."""

    texts: tuple[str, ...]
    """Each ends with the term."""
    priors: tuple[float, ...]
    """The logarithm of each one's weight, by the training text's counts."""
    rest: str
    """What followed the replaced words in the old translation."""


def propose_prefixes(
    inflections: Inflections, text: AnalysedText, span: range, term: Choices, most: int, least_share: float
) -> Prefixes:
    """Replace the words `span` by `term`, and vary the adjectives and the lead before it so that they can agree."""
    first = span[0]
    if text.word_class(first) == "noun":
        while first > max(0, span[0] - MOST_ADJECTIVES) and text.words[first - 1].upos == "ADJ":
            first -= 1
    slots = [*(_adjective(inflections, text, place) for place in range(first, span[0])), term]
    lead = lead_of(text, first)
    weights = {}
    for (new_lead, weight), *chosen in product(
        inflections.leads_for(plain_spelling(text, lead)).items(), *(slot.items() for slot in slots)
    ):
        words = [phrase for phrase, _ in chosen]
        following, *later = (phrase.partition(" ")[0] for phrase in words)
        # A lead depends on the first sound of the next word only, but on the gender and number of them all.
        fit = inflections.association_by_sound(new_lead, following)
        fit *= math.prod(inflections.association(new_lead, word) for word in later) ** 0.5
        weights[_joined(new_lead, " ".join(words))] = weight * fit * math.prod(each for _, each in chosen)
    before = text.text[: text.words[lead.start].start]
    best = {phrase: weight for phrase, weight in best_choices(weights, most).items() if weight >= least_share}
    return Prefixes(
        tuple(before + _styled(phrase, text, lead.start) for phrase in best),
        tuple(map(math.log, best.values())),
        text.text[text.words[span[-1]].end :],
    )


def _adjective(inflections: Inflections, text: AnalysedText, place: int) -> Choices:
    forms = dict.fromkeys(inflections.forms_of(text.lemmas[place], "adjective")[:MOST_FORMS], 0.5)
    word = text.words[place].text
    return forms | {word.lower() if word.lower() in forms else word: 1.0}


def _joined(lead: str, phrase: str) -> str:
    return f"{lead} ".replace("' ", "'").lstrip() + phrase


def _styled(phrase: str, text: AnalysedText, place: int) -> str:
    """With the sentence's own apostrophe, and its capital if the phrase opens it."""
    if "’" in text.text:
        phrase = phrase.replace("'", "’")
    opens = place == 0 or (text.words[place - 1].upos == "PUNCT" and text.words[place - 1].text != ",")
    return phrase[0].upper() + phrase[1:] if opens and text.words[place].text[0].isupper() else phrase


class _Proposal(NamedTuple):
    """A prefix followed by the old translation's ending."""

    job: int
    subwords: Ids
    fixed: int
    """How many of the subwords belong to the prefix."""
    prior: float


class Redecoder:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._subwords = engine, engine.target

    def __call__(self, jobs: Sequence[tuple[Segment, Prefixes]]) -> list[list[Hypothesis]]:
        """For each job, the best prefix with its old ending, and with the ending that the model now decodes."""
        sources = {job: segment.model_input for job, (segment, _) in enumerate(jobs) if len(segment.rows)}
        proposals = [proposal for job in sources for proposal in self._encoded(job, jobs[job][1])]
        scores = self._engine.subword_scores(
            [sources[each.job].rows for each in proposals],
            [each.subwords for each in proposals],
            [sources[each.job].target for each in proposals],
        )
        by_job = groupby(zip(proposals, scores, strict=True), lambda scored: scored[0].job)
        best = [max(scored, key=lambda each: _merit(*each)) for _, scored in by_job]
        prefixes = [proposal.subwords[: proposal.fixed, 0].tolist() for proposal, _ in best]
        inputs = [sources[proposal.job] for proposal, _ in best]
        outputs = self._engine.search(
            [each.rows for each in inputs],
            BEAM,
            BATCH,
            prefixes=prefixes,
            contexts=[each.target for each in inputs],
        )
        found: list[list[Hypothesis]] = [[] for _ in jobs]
        for (proposal, own), (output,) in zip(best, outputs, strict=True):
            length = len(output.subwords) + 1
            fresh = Hypothesis(
                self._subwords.decode(output.subwords, UNKNOWN),
                output.score + sum(own[: proposal.fixed]) / length,
                length,
                True,
            )
            kept = Hypothesis(
                self._subwords.decode(proposal.subwords[:, 0].tolist(), UNKNOWN), fmean(own), len(own), True
            )
            distinct = {each.text: each for each in (kept, fresh)[: 1 + output.is_whole]}
            found[proposal.job] = list(distinct.values())
        return found

    def _encoded(self, job: int, prefixes: Prefixes) -> Iterator[_Proposal]:
        for prefix, prior in zip(prefixes.texts, prefixes.priors, strict=True):
            lines = self._subwords.encode([prefix, prefix + prefixes.rest])
            if len(lines[1]) < self._engine.longest_output:
                shared = takewhile(bool, map(eq, lines[0][:, 0].tolist(), lines[1][:, 0].tolist()))
                yield _Proposal(job, lines[1], sum(shared), prior)


def _merit(proposal: _Proposal, log_probabilities: Sequence[float]) -> float:
    """The subword after the prefix counts too: it shows whether the model takes the last word as complete."""
    return proposal.prior + sum(log_probabilities[: proposal.fixed + 1])
