"""Giving a proposed link a label that the target grammar allows."""

from itertools import count

from docctx.transfer.application.draft import Draft
from docctx.transfer.graphs.graph import INSTANCE, QUANTIFIER, Link
from docctx.transfer.rules.target_model import TargetModel

SAME_ROLE = 20
SAME_POST = 30
"""How many times commoner another label must be to replace the one that a rule or the source proposes."""


def fitted(draft: Draft, model: TargetModel, link: Link, keeps_role: bool) -> Link | None:
    """With the likeliest label that its start has been seen with and still has free."""
    start, end = draft.nodes[link.start], draft.nodes[link.end]
    taken = draft.arguments[link.start]
    if start.type == QUANTIFIER and link.role == "RSTR":
        is_bound = any(other.role == "RSTR" and other.end == link.end for other in draft.links)
        is_noun = end.type == INSTANCE or (end.type != QUANTIFIER and not model.predicates)
        return link if is_noun and not is_bound and "RSTR" not in taken else None
    if link.role == "MOD":
        return link
    valency = model.valencies.get(start.predicate)
    if valency is None:
        return link if keeps_role and link.role not in taken and link.role != "RSTR" else None
    labels = [
        (
            seen * SAME_ROLE ** (keeps_role and role == link.role) * SAME_POST ** (post == link.post),
            role,
            post,
        )
        for (role, post, kind), seen in valency.labels.items()
        if kind == end.type and role not in taken and role != "RSTR"
    ]
    if not labels:
        return None
    _, role, post = max(labels)
    # Any verb can head a relative clause, and any adjective can be a predicate.
    is_free = keeps_role and end.type == INSTANCE != start.type and {post, link.post} == {"EQ", "NEQ"}
    return Link(link.start, role, link.post if is_free else post, link.end)


def forced(draft: Draft, link: Link) -> Link:
    """A link that keeps the graph well-formed, where no attested label fits."""
    if link.role == "RSTR" or link.role in draft.arguments[link.start]:
        link = Link(link.headed[1], "MOD", "EQ", link.headed[0])
    if link.post == "EQ" and draft.nodes[link.start].type == INSTANCE:
        # Two nouns cannot share a scope, so the head takes the other as an argument.
        free = next(f"ARG{n}" for n in count(1) if f"ARG{n}" not in draft.arguments[link.end])
        link = Link(link.end, free, "NEQ", link.start)
    return link
