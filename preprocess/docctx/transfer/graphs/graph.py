"""A DMRS as plain tuples, which are hashable and far smaller than PyDelphin's objects. A node is its position."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

QUANTIFIER, INSTANCE, EVENT = "q", "x", "e"
ANY_TYPE = "u"
POSTS = ("EQ", "NEQ", "H", "HEQ")
Properties = tuple[tuple[str, str], ...]


class Node(NamedTuple):
    predicate: str
    type: str = ANY_TYPE
    """That of its variable, or `QUANTIFIER`."""
    constant: str = ""
    properties: Properties = ()
    span: tuple[int, ...] = ()
    """The first and last character offset, if known."""


class Link(NamedTuple):
    start: int
    role: str
    post: str
    end: int

    @property
    def is_scopal(self) -> bool:
        return self.post in ("H", "HEQ")

    @property
    def is_inverted(self) -> bool:
        """Whether it points at its semantic head, as the links of modifiers and quantifiers do."""
        return self.post == "EQ" or self.role == "RSTR"

    @property
    def headed(self) -> tuple[int, int]:
        """The head, then the dependant."""
        return (self.end, self.start) if self.is_inverted else (self.start, self.end)


class Graph(NamedTuple):
    nodes: tuple[Node, ...]
    links: tuple[Link, ...] = ()
    top: int = 0
    main: int | None = None
    """The node whose variable is the MRS's INDEX."""

    def restricted(self, kept: Sequence[int], top: int | None = None) -> "Graph":
        """These nodes in this order, with the links among them."""
        place = {node: position for position, node in enumerate(kept)}
        links = [
            Link(place[start], role, post, place[end])
            for start, role, post, end in self.links
            if start in place and end in place
        ]
        return Graph(
            tuple(self.nodes[node] for node in kept),
            tuple(sorted(links)),
            place[self.top if top is None else top],
            None if self.main is None else place.get(self.main),
        )

    def bare(self) -> "Graph":
        """Only what a rule can match."""
        return Graph(tuple(Node(*node[:3]) for node in self.nodes), self.links, self.top)

    def degrees(self) -> list[int]:
        degrees = [0] * len(self.nodes)
        for link in self.links:
            degrees[link.start] += 1
            degrees[link.end] += 1
        return degrees


class Partition:
    """Nodes in groups that can be merged."""

    def __init__(self, size: int, pairs: Iterable[tuple[int, int]] = ()) -> None:
        self._parents = list(range(size))
        self.count = size
        for pair in pairs:
            self.merge(*pair)

    def __getitem__(self, node: int) -> int:
        """The lowest node of its group."""
        while self._parents[node] != node:
            node = self._parents[node]
        return node

    def merge(self, one: int, other: int) -> bool:
        """Whether they were apart."""
        low, high = sorted((self[one], self[other]))
        self._parents[high] = low
        self.count -= low != high
        return low != high


def scopes(graph: Graph) -> Partition:
    """The nodes that share a label."""
    return Partition(len(graph.nodes), ((link.start, link.end) for link in graph.links if link.post == "EQ"))


def is_connected(graph: Graph) -> bool:
    return Partition(len(graph.nodes), ((link.start, link.end) for link in graph.links)).count == 1


def headed_traversal(graph: Graph) -> dict[int, Link | None]:
    """The nodes that the top leads to, depth first from head to dependant, each with the link that led there."""
    return _descend(_dependants(graph), graph.top, None, {})


def is_headed(graph: Graph) -> bool:
    return len(headed_traversal(graph)) == len(graph.nodes)


def spanning_traversal(graph: Graph) -> dict[int, Link | None]:
    """The headed traversal, which climbs from a dependant to another head only when it can get no further."""
    dependants = _dependants(graph)
    reached = _descend(dependants, graph.top, None, {})
    while len(reached) < len(graph.nodes):
        upward = [link for link in graph.links if link.headed[0] not in reached and link.headed[1] in reached]
        if not upward:
            break
        link = min(upward)
        _descend(dependants, link.headed[0], link, reached)
    return reached


def reading_order(link: Link) -> tuple[bool, str, str, tuple[int, int]]:
    """Arguments come before modifiers and quantifiers."""
    return link.is_inverted, link.role, link.post, link.headed


def _dependants(graph: Graph) -> list[list[tuple[int, Link]]]:
    dependants: list[list[tuple[int, Link]]] = [[] for _ in graph.nodes]
    for link in sorted(graph.links, key=reading_order, reverse=True):
        head, dependant = link.headed
        dependants[head].append((dependant, link))
    return dependants


def _descend(
    dependants: list[list[tuple[int, Link]]], node: int, link: Link | None, reached: dict[int, Link | None]
) -> dict[int, Link | None]:
    waiting = [(node, link)]
    while waiting:
        node, link = waiting.pop()
        if node not in reached:
            reached[node] = link
            waiting += dependants[node]
    return reached
