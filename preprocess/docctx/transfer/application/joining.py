"""Joining the target sides of a cover, along the source links that run between its rules."""

from math import log

from docctx.transfer.application.completion import complete
from docctx.transfer.application.covering import Cover
from docctx.transfer.application.draft import Draft
from docctx.transfer.application.fitting import fitted, forced
from docctx.transfer.application.placement import Placement
from docctx.transfer.application.scoring import JoinFeatures
from docctx.transfer.graphs.graph import EVENT, QUANTIFIER, Graph, Link, Partition, is_headed, scopes
from docctx.transfer.rules.target_model import TargetModel


def join(source: Graph, cover: Cover, model: TargetModel, prefix: str) -> tuple[Graph, JoinFeatures] | None:
    """None if the parts do not make one graph."""
    placed = Placement(source, cover, model, prefix)
    if source.top not in placed.images:
        return None
    draft, inner = placed.draft, len(placed.draft.links)
    owner = {node: match for match in cover for node in match.nodes}
    between = [link for link in source.links if owner[link.start] is not owner[link.end]]
    between.sort(key=lambda link: (link[:3] not in placed.slots, link.start not in placed.translated))
    misfits = [misfit for link in between if (misfit := _carry(placed, link))]
    parts = Partition(len(draft.nodes), ((link.start, link.end) for link in draft.links))
    unattested = sum(_force(draft, link, parts) for link in misfits)

    top, size = placed.images[source.top].head, len(draft.nodes)
    # A quantifier is left over if its noun has become a verb.
    needed = {top}.union(*((link.start, link.end) for link in draft.links))
    kept = [node for node in range(size) if node in needed or draft.nodes[node].type != QUANTIFIER]
    if parts.count - (size - len(kept)) != 1:
        return None
    affinity = sum(
        model.affinity(draft.nodes[start], role, post, draft.nodes[end])
        for start, role, post, end in draft.links[inner:]
    )
    supplied = complete(draft, model)
    graph = _with_tense(Graph(tuple(draft.nodes), tuple(draft.links), top, placed.main()), source, model)
    graph = graph.restricted([*kept, *range(size, len(draft.nodes))])
    missing = sum(
        -log(1 - probability)
        for node in kept
        for role, probability in model.role_probabilities(draft.nodes[node].predicate).items()
        if role not in draft.arguments[node]
    )
    faults = _scope_clashes(graph), not is_headed(graph)
    return graph, JoinFeatures(affinity, unattested, len(misfits) - unattested, missing, supplied, *faults)


def _carry(placed: Placement, link: Link) -> Link | None:
    """Add the counterpart of a source link, or return it if the target grammar seems to have none."""
    draft, proposed, is_translated = placed.draft, placed.counterpart(link), link.start in placed.translated
    if proposed is None:
        return None
    start, _, post, end = proposed
    if start == end or (not is_translated and draft.are_linked(start, end)):
        return None
    found = fitted(draft, placed.model, proposed, is_translated)
    if not found and not draft.are_linked(start, end):
        found = fitted(draft, placed.model, Link(end, "", "EQ" if post != "EQ" else "NEQ", start), False)
    if found:
        draft.add_link(found)
    return None if found else proposed


def _force(draft: Draft, link: Link, parts: Partition) -> bool:
    """An unattested link is added only where the graph would fall apart without it. Returns whether it was."""
    is_quantifier = QUANTIFIER in (draft.nodes[link.start].type, draft.nodes[link.end].type)
    if is_quantifier or not parts.merge(link.start, link.end):
        return False
    draft.add_link(forced(draft, link))
    return True


def _with_tense(graph: Graph, source: Graph, model: TargetModel) -> Graph:
    """The main event keeps its tense and force, whichever node now expresses it."""
    if graph.main is None or source.main is None:
        return graph
    origin, nodes = source.nodes[source.main], list(graph.nodes)
    if origin.type == nodes[graph.main].type == EVENT:
        nodes[graph.main] = nodes[graph.main]._replace(properties=model.properties(origin))
    return graph._replace(nodes=tuple(nodes))


def _scope_clashes(graph: Graph) -> int:
    """Scopes that are wanted in two places, which PyDelphin's quick test lets through."""
    scope = scopes(graph)
    placed = [scope[graph.top], *(scope[link.end] for link in graph.links if link.is_scopal)]
    return len(placed) - len(set(placed))
