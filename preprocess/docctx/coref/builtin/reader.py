"""Resolves one document, a sentence at a time, so that how lines are batched can change nothing."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from docctx.coref.builtin.history import REMEMBERED, Fact, History
from docctx.coref.builtin.linking import Linker
from docctx.coref.builtin.mentions import Place, find_mentions, wording
from docctx.coref.builtin.network import ROLE_WIDTH, Network, neighbours
from docctx.coref.builtin.pairs import pair_features
from docctx.coref.builtin.vocabulary import EDGE, Token, Vocabulary
from docctx.coref.sentences import sentence_ranges
from docctx.document import Sentence, Span


class Question(NamedTuple):
    """What the network was asked about the mentions of a sentence. Training learns from these."""

    places: list[Place]
    mention_features: np.ndarray
    candidates: list[list[int]]
    pair_features: np.ndarray


class ChainReader:
    def __init__(self, vocabulary: Vocabulary, network: Network) -> None:
        self._vocabulary = vocabulary
        self._network = network
        self._history = History(ROLE_WIDTH + network.weights["word_vectors"].shape[1])
        self._linker = Linker()

    def __call__(self, sentences: Sequence[Sentence]) -> list[list[Span]]:
        return [self._read_line(sentence) for sentence in sentences]

    def _read_line(self, line: Sentence) -> list[Span]:
        spans = []
        for part in sentence_ranges([word.text for word in line.words]):
            words = line.words[part.start : part.stop]
            token = self._vocabulary.token
            question, chains = self.resolve([token(word.text, word.lemma, word.upos) for word in words])
            if question:
                for place, chain_id in zip(question.places, chains, strict=True):
                    spans.append(Span(words[place.first].start, words[place.last].end, str(chain_id)))
        return sorted(spans, key=lambda span: (span.start, -span.end))

    def resolve(self, tokens: Sequence[Token]) -> tuple[Question | None, list[int]]:
        """The mentions of the next sentence, if it has any, and the chain of each."""
        network, history = self._network, self._history
        ids = np.array([*[token.ids for token in tokens], EDGE])
        states, vectors = network.encode(ids, neighbours(len(tokens))[0])
        places = find_mentions(network, states, tokens)
        functions = network.function_scores(states).argmax(axis=1).tolist()
        wordings = [wording(tokens, place, functions[place.anchor]) for place in places]
        numbers = range(history.count, history.count + len(places))
        candidates, features = history.add(tokens, places, wordings)
        if not places:
            return None, []

        place_ids, feature_ids = np.array(places), np.array(features)
        roles = network.mention_roles(states, vectors, place_ids, feature_ids)
        probabilities, pair_ids = self._rank(roles, vectors.take(place_ids[:, 0], axis=0), candidates)
        remaining = iter(probabilities)
        chains = [
            self._linker.link(number, worded, zip(earlier, remaining, strict=False))
            for number, worded, earlier in zip(numbers, wordings, candidates, strict=True)
        ]
        return Question(places, feature_ids, candidates, pair_ids), chains

    def _rank(
        self, roles: np.ndarray, anchor_vectors: np.ndarray, candidates: list[list[int]]
    ) -> tuple[list[float], np.ndarray]:
        """The probability of each candidate of each mention, and the features that gave it."""
        history = self._history
        rows = np.arange(history.count - len(roles), history.count) % REMEMBERED
        history.roles[rows] = np.concatenate([roles[:, ROLE_WIDTH:-1], anchor_vectors], axis=1)
        earlier = list(chain.from_iterable(candidates))
        distinct = list(set(earlier))
        history.facts[np.array(distinct, int) % REMEMBERED, Fact.CHAIN] = list(
            map(self._linker.profile, distinct)
        )
        counts = np.array(list(map(len, candidates)))
        new, ends = np.arange(len(roles)).repeat(counts), counts.cumsum()
        old = np.array(earlier, int) % REMEMBERED
        old_roles = history.roles.take(old, axis=0)
        similarity = np.einsum("ij,ij->i", anchor_vectors.take(new, axis=0), old_roles[:, ROLE_WIDTH:])
        features = pair_features(
            history.facts.take(rows[new], axis=0), history.facts.take(old, axis=0), similarity, ends[new] - 1
        )
        new_roles = roles.take(new, axis=0)
        scores = self._network.pair_scores(new_roles[:, :ROLE_WIDTH], old_roles[:, :ROLE_WIDTH], features)
        odds = np.exp((scores - new_roles[:, -1]).astype(np.float64))  # Against starting a new chain.
        return (odds / (1 + np.bincount(new, odds, len(roles)))[new]).tolist(), features
