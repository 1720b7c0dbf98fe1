"""Rooted subgraphs: those in which one node leads to all the others, from head to dependant."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from docctx.transfer.graphs.canonical import canonical_order
from docctx.transfer.graphs.graph import Graph

MAX_SUBGRAPHS = 5000
"""Of one graph. The order that would pass this number is left out, and so are the higher ones."""

NodeSet = int
"""Bit `i` stands for node `i`."""


class Fragment(NamedTuple):
    graph: Graph
    """In canonical order, so equal wherever the same subgraph occurs."""
    nodes: tuple[int, ...]
    """Where each of its nodes is in the whole graph."""


def members(nodes: NodeSet) -> Iterator[int]:
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest


def dependant_sets(graph: Graph) -> list[NodeSet]:
    dependants = [0] * len(graph.nodes)
    for link in graph.links:
        head, dependant = link.headed
        dependants[head] |= 1 << dependant
    return dependants


def root_of(dependants: list[NodeSet], nodes: NodeSet) -> int | None:
    for root in members(nodes):
        reached, earlier = 1 << root, 0
        while new := reached & ~earlier:
            earlier = reached
            for node in members(new):
                reached |= dependants[node] & nodes
        if reached == nodes:
            return root
    return None


def rooted_subgraphs(graph: Graph, max_order: int) -> dict[NodeSet, int]:
    """The root of each, smaller subgraphs first."""
    dependants = dependant_sets(graph)
    roots = {1 << node: node for node in range(len(graph.nodes))}
    level = {1 << node: (node, below) for node, below in enumerate(dependants)}
    for _ in range(max_order - 1):
        larger: dict[NodeSet, tuple[int, NodeSet]] = {}
        for nodes, (root, below) in level.items():
            for added in members(below & ~nodes):
                larger.setdefault(nodes | 1 << added, (root, below | dependants[added]))
            if len(roots) + len(larger) > MAX_SUBGRAPHS:
                return roots
        roots.update((nodes, root) for nodes, (root, _) in larger.items())
        level = larger
    return roots


def fragment(graph: Graph, nodes: NodeSet, root: int) -> Fragment:
    kept = list(members(nodes))
    ordered, order = _canonical(graph.restricted(kept, root))
    return Fragment(ordered, tuple(kept[position] for position in order))


@lru_cache(maxsize=1 << 15)
def _canonical(graph: Graph) -> tuple[Graph, list[int]]:
    order = canonical_order(graph)
    return graph.restricted(order), order
