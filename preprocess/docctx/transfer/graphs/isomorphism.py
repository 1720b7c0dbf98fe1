"""Three senses in which two graphs are the same."""

from collections.abc import Iterable, Sequence

from delphin import mrs

from docctx.transfer.graphs.canonical import canonical
from docctx.transfer.graphs.conversion import to_mrs
from docctx.transfer.graphs.graph import Graph, Node


def is_isomorphic(one: Graph, other: Graph, properties: bool = True) -> bool:
    """The same predicates, constants, properties and links."""
    return mrs.is_isomorphic(to_mrs(one), to_mrs(other), properties)


def is_structurally_isomorphic(one: Graph, other: Graph) -> bool:
    """The same top and links, whatever the nodes are."""
    return _shape(one, [Node("")] * len(one.nodes)) == _shape(other, [Node("")] * len(other.nodes))


def is_bilingually_isomorphic(source: Graph, target: Graph, bound: Sequence[tuple[int, int]] = ()) -> bool:
    """Structurally so, by a mapping that keeps variable types and includes the `bound` pairs of nodes."""

    def shape(graph: Graph, marked: Iterable[int]) -> Graph:
        marks = [""] * len(graph.nodes)
        for number, node in enumerate(marked):
            marks[node] += f"{number},"
        return _shape(graph, [Node(mark, node.type) for mark, node in zip(marks, graph.nodes, strict=True)])

    return shape(source, (pair[0] for pair in bound)) == shape(target, (pair[1] for pair in bound))


def _shape(graph: Graph, nodes: Sequence[Node]) -> Graph:
    return canonical(Graph(tuple(nodes), graph.links, graph.top))
