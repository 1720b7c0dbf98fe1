"""Which nodes of a pair translate each other, by competitive linking on phi-squared (Melamed 2000)."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from math import sqrt

import numpy as np

from docctx.transfer.extraction.association import Numbered, attraction, cooccurrence
from docctx.transfer.extraction.examples import Links, best_links, token
from docctx.transfer.graphs.graph import Graph, Node
from docctx.transfer.reading.screening import Pair

ROUNDS = 3
LEAST_SCORE = 0.08
NEIGHBOUR_BONUS = 2.5
CLASS_WEIGHT = 0.5

WordClass = tuple[str, str]


def link_nodes(pairs: Sequence[Pair]) -> list[Links]:
    """After the first round, a link gains from how often it was made, and from the links of its neighbours."""
    sources, targets = (Numbered(map(token, pair[side].nodes) for pair in pairs) for side in (0, 1))
    rows, columns, _, scores = cooccurrence(sources, targets)
    # Arrays, not dictionaries: there is an entry for every two tokens that meet.
    width = len(targets.tokens)
    order = np.argsort(rows * width + columns)
    keys, meeting = (rows * width + columns)[order], scores[order] ** 0.5
    frequencies = [Counter(chain.from_iterable(side.sentences)) for side in (sources, targets)]
    total = max(frequency.total() for frequency in frequencies)
    sentences = list(zip(sources.sentences, targets.sentences, strict=True))
    links: list[Links] = [[] for _ in pairs]
    table = meeting
    classes = [[list(map(_word_class, graph.nodes)) for graph in pair] for pair in pairs]
    fits: dict[tuple[WordClass, WordClass], float] = {}
    for _ in range(ROUNDS):
        for at, (left, right) in enumerate(sentences):
            found = table[keys.searchsorted(np.add.outer(np.multiply(left, width), right))]
            links[at] = _compete(pairs[at], _by_class(found.tolist(), fits, classes[at]), links[at])
        fits = _class_fits(classes, links)
        made = Counter(
            (left[i], right[j]) for (left, right), own in zip(sentences, links, strict=True) for i, j in own
        )
        table = meeting / 2
        for (row, column), count in made.items():
            gain = sqrt(attraction(count, frequencies[0][row], frequencies[1][column], total)) / 2
            table[keys.searchsorted(row * width + column)] += gain
    return links


@lru_cache(maxsize=1 << 14)
def _part_of_speech(name: str) -> str:
    found = re.match(r"_[^_]+_([a-z])(_|$)", name)
    return found[1] if found else name


def _word_class(node: Node) -> WordClass:
    return _part_of_speech(node.predicate), node.type


def _class_fits(
    classes: Sequence[list[list[WordClass]]], links: Sequence[Links]
) -> dict[tuple[WordClass, WordClass], float]:
    """How readily one class is linked to another: 1 for the commonest partner of either."""
    made = Counter(
        (left[i], right[j]) for (left, right), own in zip(classes, links, strict=True) for i, j in own
    )
    most: list[dict[WordClass, int]] = [{}, {}]
    for (source, target), count in made.most_common():
        most[0].setdefault(source, count)
        most[1].setdefault(target, count)
    return {
        (source, target): ((made[source, target] + 1) / (min(left, right) + 1)) ** CLASS_WEIGHT
        for source, left in most[0].items()
        for target, right in most[1].items()
    }


def _by_class(
    scores: list[list[float]], fits: dict[tuple[WordClass, WordClass], float], classes: list[list[WordClass]]
) -> list[list[float]]:
    return [
        [score * fits.get((one, other), 1) for score, other in zip(row, classes[1], strict=True)]
        for row, one in zip(scores, classes[0], strict=True)
    ]


def _compete(pair: Pair, scores: list[list[float]], earlier: Links) -> Links:
    source_neighbours, target_neighbours = map(_neighbours, pair)
    support = Counter(
        (i, j)
        for source, target in earlier
        for i, is_head in source_neighbours[source]
        for j, is_its_head in target_neighbours[target]
        if is_head == is_its_head
    )
    for (i, j), count in support.items():
        scores[i][j] *= 1 + NEIGHBOUR_BONUS * count
    return best_links(*pair, scores, LEAST_SCORE)


def _neighbours(graph: Graph) -> list[set[tuple[int, bool]]]:
    neighbours: list[set[tuple[int, bool]]] = [set() for _ in graph.nodes]
    for link in graph.links:
        head, dependant = link.headed
        neighbours[head].add((dependant, False))
        neighbours[dependant].add((head, True))
    return neighbours
