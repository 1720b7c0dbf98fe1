"""Between PyDelphin's MRS and DMRS, and our graphs."""

import warnings
from functools import lru_cache
from sys import intern

from delphin import dmrs, mrs, variable
from delphin.exceptions import PyDelphinException
from delphin.lnk import Lnk

from docctx.transfer.graphs.faults import DISCONNECTED, ILL_FORMED, UNHEADED, Unusable
from docctx.transfer.graphs.graph import ANY_TYPE, QUANTIFIER, Graph, Link, Node, is_connected, is_headed
from docctx.transfer.graphs.mrs_text import read_mrs
from docctx.transfer.graphs.wellformedness import well_formed

_shared = lru_cache(maxsize=1 << 14)(lambda value: value)
"""Equal property bundles and links are stored once."""


def read_graph(text: str, keep_unheaded: bool = False) -> Graph:
    """The graph of a SimpleMRS, if it passes every test."""
    graph = to_graph(read_mrs(text))
    if not (keep_unheaded or is_headed(graph)):
        raise Unusable(UNHEADED, "the top does not lead to every node")
    return graph


def to_graph(semantics: mrs.MRS) -> Graph:
    """MRS to DMRS, one node a predication. Raises `Unusable` unless it is well-formed and connected."""
    semantics = well_formed(semantics)
    try:
        with warnings.catch_warnings(action="ignore"):
            converted = dmrs.from_mrs(semantics)
    except (PyDelphinException, LookupError):
        raise Unusable(ILL_FORMED, "a scope has no representative") from None
    graph = from_dmrs(converted)
    if not is_connected(graph):
        raise Unusable(DISCONNECTED, "its DMRS falls apart")
    bound = [link.end for link in graph.links if link.role == "RSTR"]
    if len(set(bound)) < len(bound) or any(graph.nodes[node].type == QUANTIFIER for node in bound):
        raise Unusable(ILL_FORMED, "a quantifier has no variable of its own")
    return graph


def from_dmrs(semantics: dmrs.DMRS) -> Graph:
    place = {node.id: position for position, node in enumerate(semantics.nodes)}
    if semantics.top not in place:
        raise Unusable(UNHEADED, "it has no top")
    quantifiers = {link.start for link in semantics.links if link.role == "RSTR"}
    nodes = (
        Node(
            intern(node.predicate),
            QUANTIFIER if node.id in quantifiers else node.type or ANY_TYPE,
            node.carg or "",
            _shared(tuple(sorted(node.properties.items()))),
            _shared((node.cfrom, node.cto)) if 0 <= node.cfrom <= node.cto else (),
        )
        for node in semantics.nodes
    )
    links = (_shared(Link(place[ln.start], ln.role, ln.post, place[ln.end])) for ln in semantics.links)
    return Graph(tuple(nodes), tuple(sorted(links)), place[semantics.top], place.get(semantics.index or -1))


def to_dmrs(graph: Graph) -> dmrs.DMRS:
    first = dmrs.FIRST_NODE_ID
    nodes = [
        dmrs.Node(
            first + position,
            node.predicate,
            None if node.type == QUANTIFIER else node.type,
            dict(node.properties),
            node.constant or None,
            Lnk.charspan(*node.span) if node.span else None,
        )
        for position, node in enumerate(graph.nodes)
    ]
    links = [dmrs.Link(first + start, first + end, role, post) for start, role, post, end in graph.links]
    return dmrs.DMRS(first + graph.top, None if graph.main is None else first + graph.main, nodes, links)


def to_mrs(graph: Graph) -> mrs.MRS:
    """DMRS to MRS. Arguments that were unexpressed, and ICONS, do not come back."""
    try:
        made = mrs.from_dmrs(to_dmrs(graph))
    except (PyDelphinException, LookupError):
        raise Unusable(ILL_FORMED, "a quantifier has no variable of its own") from None
    # PyDelphin finds the top's scope by comparing nodes, so it may take that of a twin.
    constraints = [(made.top, made.rels[graph.top].label), *((c.hi, c.lo) for c in made.hcons[1:])]
    # Its choice of labels varies between runs, so number the variables again.
    names: dict[str | None, str] = {}

    def name(old: str | None) -> str:
        return names.setdefault(old, f"{variable.type(old or '')}{len(names)}")

    top, index = name(made.top), made.index and name(made.index)
    predications = [
        mrs.EP(
            old.predicate,
            name(old.label),
            {role: value if role == mrs.CONSTANT_ROLE else name(value) for role, value in old.args.items()},
            old.lnk,
        )
        for old in made.rels
    ]
    qeqs = [mrs.HCons.qeq(name(hole), name(label)) for hole, label in constraints]
    variables = {names[old]: properties for old, properties in made.variables.items() if old in names}
    return mrs.MRS(top, index, predications, qeqs, variables=variables)
