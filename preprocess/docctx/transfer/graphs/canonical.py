"""One order for the nodes of a graph, whatever order they came in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any

from docctx.transfer.graphs.faults import TOO_LARGE, Unusable
from docctx.transfer.graphs.graph import Graph, is_connected, spanning_traversal

MAX_REFINEMENTS = 5000
"""Enough for any tree that can be read and for any side of a rule. Only a very symmetrical graph needs more."""


def canonical_order(graph: Graph) -> list[int]:
    """The headed traversal, with its ties broken by the graph's content alone."""
    if len(graph.nodes) == 1:
        return [0]
    labels = [(position != graph.top, *node[:4]) for position, node in enumerate(graph.nodes)]
    if len(set(labels)) == len(labels):
        order = _by_colour(labels)
    else:
        order = min(_orders(graph, _ranks(labels)), key=lambda order: graph.restricted(order).links)
    reached = spanning_traversal(graph.restricted(order))
    return [order[at] for at in reached] + [node for at, node in enumerate(order) if at not in reached]


def canonical(graph: Graph) -> Graph:
    return graph.restricted(canonical_order(graph))


def _orders(graph: Graph, colours: list[int]) -> Iterator[list[int]]:
    """Tell nodes apart by their neighbours; where that fails, try each as the first of its kind."""
    around: list[list[tuple[bool, str, str, int]]] = [[] for _ in graph.nodes]
    for start, role, post, end in graph.links:
        around[start].append((False, role, post, end))
        around[end].append((True, role, post, start))
    # In a tree, nodes that their neighbours cannot tell apart are interchangeable.
    is_tree = len(graph.links) < len(graph.nodes) and is_connected(graph)
    refinements = count()

    def search(colours: list[int]) -> Iterator[list[int]]:
        while True:
            if next(refinements) > MAX_REFINEMENTS:
                raise Unusable(TOO_LARGE, "too many orders of its nodes look alike")
            seen = [sorted((*label, colours[other]) for *label, other in links) for links in around]
            refined = _ranks([(colour, *links) for colour, links in zip(colours, seen, strict=True)])
            if refined == colours:
                break
            colours = refined
        tied = min((colour for colour, size in Counter(colours).items() if size > 1), default=None)
        if tied is None:
            yield _by_colour(colours)
            return
        distinct: dict[object, int] = {}
        for node, colour in enumerate(colours):
            if colour == tied:
                distinct.setdefault(frozenset(around[node]), node)
        for first in islice(distinct.values(), 1 if is_tree else None):
            yield from search(_ranks([(colour, node != first) for node, colour in enumerate(colours)]))

    return search(colours)


def _ranks(values: Sequence[Any]) -> list[int]:
    rank = {value: position for position, value in enumerate(sorted(set(values)))}
    return [rank[value] for value in values]


def _by_colour(colours: Sequence[Any]) -> list[int]:
    return sorted(range(len(colours)), key=colours.__getitem__)
