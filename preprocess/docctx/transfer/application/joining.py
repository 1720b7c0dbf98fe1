"""Joining the target sides of a cover, along the source links that run between its rules."""

from itertools import count
from math import log
from typing import NamedTuple

from docctx.transfer.application.completion import complete
from docctx.transfer.application.covering import Cover, Match
from docctx.transfer.application.draft import Draft
from docctx.transfer.application.scoring import JoinFeatures
from docctx.transfer.graphs.graph import (
    ANY_TYPE,
    EVENT,
    INSTANCE,
    QUANTIFIER,
    Graph,
    Link,
    Node,
    Partition,
    is_headed,
    scopes,
)
from docctx.transfer.rules.rule import Slot
from docctx.transfer.rules.target_model import TargetModel

SAME_ROLE = 20
SAME_POST = 30
"""How many times commoner another label must be to replace the one that a rule or the source proposes."""


class Image(NamedTuple):
    """Where the links of a source node go in the target."""

    head: int
    """Takes the place of the node as an argument."""
    anchor: int
    """Takes over its modifiers and its arguments."""


def join(source: Graph, cover: Cover, model: TargetModel, prefix: str) -> tuple[Graph, JoinFeatures] | None:
    """None if the parts do not make one graph."""
    return _Joiner(source, model, prefix).join(cover)


class _Joiner:
    def __init__(self, source: Graph, model: TargetModel, prefix: str) -> None:
        self.source, self.model, self.prefix = source, model, prefix
        self.draft = Draft()
        self.images: dict[int, Image] = {}
        self.slots: dict[Slot, Slot] = {}
        self.unattested = self.lost = 0

    def join(self, cover: Cover) -> tuple[Graph, JoinFeatures] | None:
        for match in cover:
            self._add_target_side(match)
        translated = set(self.images)
        for node in range(len(self.source.nodes)):
            self._inherit(node, set())
        if self.source.top not in self.images:
            return None
        draft, inner = self.draft, len(self.draft.links)
        owner = {node: match for match in cover for node in match.nodes}
        between = [link for link in self.source.links if owner[link.start] is not owner[link.end]]
        between.sort(key=lambda link: (link[:3] not in self.slots, link.start not in translated))
        misfits = [misfit for link in between if (misfit := self._carry(link, link.start in translated))]
        parts = Partition(len(draft.nodes), ((link.start, link.end) for link in draft.links))
        for link in misfits:
            self._force(link, parts)
        top = self.images[self.source.top].head
        # A quantifier is left over if its noun has become a verb.
        kept = [node for node in range(len(draft.nodes)) if node == top or not self._is_left_over(node)]
        if parts.count - (len(draft.nodes) - len(kept)) != 1:
            return None
        affinity = sum(
            self.model.affinity(draft.nodes[start], role, post, draft.nodes[end])
            for start, role, post, end in draft.links[inner:]
        )
        size = len(draft.nodes)
        supplied = complete(draft, self.model)
        graph = Graph(tuple(draft.nodes), tuple(draft.links), top, self._main())
        graph = self._with_tense(graph).restricted([*kept, *range(size, len(draft.nodes))])
        missing = sum(
            -log(1 - probability)
            for node in kept
            for role, probability in self.model.role_probabilities(draft.nodes[node].predicate).items()
            if role not in draft.arguments[node]
        )
        faults = _scope_clashes(graph), not is_headed(graph)
        return graph, JoinFeatures(affinity, self.unattested, self.lost, missing, supplied, *faults)

    def _add_target_side(self, match: Match) -> None:
        rule, draft, first = match.rule, self.draft, len(self.draft.nodes)
        sources = [self.source.nodes[node] for node in match.nodes]
        if rule is None:
            draft.add_node(sources[0]._replace(predicate=self.prefix + sources[0].predicate))
            self.images[match.nodes[0]] = Image(first, first)
        if rule is None or rule.target is None:
            return
        origins = {target: sources[source] for source, target in rule.anchors}
        for position, node in enumerate(rule.target.nodes):
            origin = origins.get(position)
            kind = origin.type if origin and node.type == ANY_TYPE else node.type
            if origin and origin.type == kind:
                properties = self.model.properties(origin)
            else:
                properties = self.model.supplied.get(node.predicate, ())
            constant = origin.constant if origin and rule.copies_constant else node.constant
            span = (origin or sources[0]).span
            draft.add_node(Node(node.predicate, kind, constant, node.properties or properties, span))
        for start, role, post, end in rule.target.links:
            draft.add_link(Link(first + start, role, post, first + end))
        root, anchors = first + rule.target.top, dict(rule.anchors)
        for position, matched in enumerate(match.nodes):
            anchor = first + anchors.get(position, rule.target.top)
            is_root = position == rule.source.top
            if is_root and draft.nodes[anchor].type != sources[position].type:
                anchor = root
            self.images[matched] = Image(root if is_root else anchor, anchor)
        for (start, *label), (target, role, post) in rule.arguments:
            self.slots[match.nodes[start], label[0], label[1]] = first + target, role, post

    def _inherit(self, node: int, visiting: set[int]) -> Image | None:
        """A dropped node gives way to the clause under it, or to what it modifies, or to its last argument."""
        if node not in self.images and node not in visiting:
            visiting.add(node)
            own = [link for link in self.source.links if link.start == node]
            for link in sorted(
                own, key=lambda link: (link.is_scopal, link.is_inverted, link.role), reverse=True
            ):
                if image := self._inherit(link.end, visiting):
                    self.images[node] = Image(image.anchor, image.anchor) if link.is_inverted else image
                    break
        return self.images.get(node)

    def _carry(self, link: Link, is_translated: bool) -> Link | None:
        """Add the counterpart of a source link, or return it if the target grammar seems to have none."""
        if link.start not in self.images or link.end not in self.images:
            return None
        start, role, post = self._slot(link)
        image = self.images[link.end]
        end = image.anchor if link.is_inverted else image.head
        if start == end or (not is_translated and self.draft.are_linked(start, end)):
            return None
        proposed = Link(start, role, post, end)
        fitted = self._fit(proposed, is_translated)
        if not fitted and not self.draft.are_linked(start, end):
            fitted = self._fit(Link(end, "", "EQ" if post != "EQ" else "NEQ", start), False)
        if fitted:
            self.draft.add_link(fitted)
        return None if fitted else proposed

    def _slot(self, link: Link) -> Slot:
        if slot := self.slots.get(link[:3]):
            return slot
        if (
            link.post == "EQ"
            and (slot := self.slots.get((link.start, link.role, "NEQ")))
            and slot[2] == "NEQ"
        ):
            return slot[0], slot[1], "EQ"
        return self.images[link.start].anchor, link.role, link.post

    def _fit(self, link: Link, keeps_role: bool) -> Link | None:
        """With the likeliest label that its start has been seen with and still has free."""
        start, end = self.draft.nodes[link.start], self.draft.nodes[link.end]
        taken = self.draft.arguments[link.start]
        if start.type == QUANTIFIER and link.role == "RSTR":
            is_bound = any(other.role == "RSTR" and other.end == link.end for other in self.draft.links)
            is_noun = end.type == INSTANCE or (end.type != QUANTIFIER and not self.model.predicates)
            return link if is_noun and not is_bound and "RSTR" not in taken else None
        if link.role == "MOD":
            return link
        valency = self.model.valencies.get(start.predicate)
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

    def _force(self, link: Link, parts: Partition) -> None:
        """An unattested link is added only where the graph would fall apart without it."""
        is_quantifier = QUANTIFIER in (self.draft.nodes[link.start].type, self.draft.nodes[link.end].type)
        if is_quantifier or not parts.merge(link.start, link.end):
            self.lost += 1
            return
        self.unattested += 1
        if link.role == "RSTR" or link.role in self.draft.arguments[link.start]:
            link = Link(link.headed[1], "MOD", "EQ", link.headed[0])
        if link.post == "EQ" and self.draft.nodes[link.start].type == INSTANCE:
            # Two nouns cannot share a scope, so the head takes the other as an argument.
            free = next(f"ARG{n}" for n in count(1) if f"ARG{n}" not in self.draft.arguments[link.end])
            link = Link(link.end, free, "NEQ", link.start)
        self.draft.add_link(link)

    def _is_left_over(self, node: int) -> bool:
        is_quantifier = self.draft.nodes[node].type == QUANTIFIER
        return is_quantifier and not any(node in (link.start, link.end) for link in self.draft.links)

    def _main(self) -> int | None:
        image = self.images.get(self.source.top if self.source.main is None else self.source.main)
        return image.head if image and self.draft.nodes[image.head].type != QUANTIFIER else None

    def _with_tense(self, graph: Graph) -> Graph:
        """The main event keeps its tense and force, whichever node now expresses it."""
        if graph.main is None or self.source.main is None:
            return graph
        origin, nodes = self.source.nodes[self.source.main], list(graph.nodes)
        if origin.type == nodes[graph.main].type == EVENT:
            nodes[graph.main] = nodes[graph.main]._replace(properties=self.model.properties(origin))
        return graph._replace(nodes=tuple(nodes))


def _scope_clashes(graph: Graph) -> int:
    """Scopes that are wanted in two places, which PyDelphin's quick test lets through."""
    scope = scopes(graph)
    placed = [scope[graph.top], *(scope[link.end] for link in graph.links if link.is_scopal)]
    return len(placed) - len(set(placed))
