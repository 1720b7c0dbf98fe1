"""Adding what the target language requires and the source does not say: subjects, objects and quantifiers."""

from collections import defaultdict

from docctx.transfer.application.draft import Draft
from docctx.transfer.graphs.graph import INSTANCE, QUANTIFIER, Link, Node
from docctx.transfer.rules.target_model import TargetModel


def complete(draft: Draft, model: TargetModel) -> int:
    """Returns how many pronouns were supplied."""
    size = len(draft.nodes)
    _supply_arguments(draft, model)
    supplied = len(draft.nodes) - size
    _supply_quantifiers(draft, model)
    return supplied


def _supply_arguments(draft: Draft, model: TargetModel) -> None:
    """A clause shares the subject of the one above or below it, as in `I forgot to bring it`."""
    clauses: dict[int, list[int]] = defaultdict(list)
    for link in draft.links:
        if link.is_scopal and link.role != "RSTR":
            clauses[link.start].append(link.end)
            clauses[link.end].append(link.start)
    for node in range(len(draft.nodes)):
        own = draft.arguments[node]
        for role in model.fillable_roles(draft.nodes[node].predicate):
            if role in own:
                continue
            nearby = (draft.arguments[other].get(role) for other in clauses[node] if role == "ARG1")
            subjects = (link.end for link in nearby if link and draft.nodes[link.end].type == INSTANCE)
            end = next((s for s in subjects if s != node and not draft.are_linked(node, s)), None)
            if end is None:
                end = draft.add_node(Node(model.filler, INSTANCE, "", model.supplied.get(model.filler, ())))
            draft.add_link(Link(node, role, "NEQ", end))


def _supply_quantifiers(draft: Draft, model: TargetModel) -> None:
    cues: dict[int, list[tuple[str, str]]] = defaultdict(list)
    for link in draft.links:
        cues[link.end].append((draft.nodes[link.start].predicate, link.role))
    for position, node in enumerate(list(draft.nodes)):
        is_free = node.type == INSTANCE and all(role != "RSTR" for _, role in cues[position])
        if is_free and (name := model.quantifier(node.predicate, cues[position])):
            draft.add_link(
                Link(draft.add_node(Node(name, QUANTIFIER, span=node.span)), "RSTR", "H", position)
            )
