"""The target sides of a cover in one draft, and what has become of each source node."""

from typing import NamedTuple

from docctx.transfer.application.covering import Cover, Match
from docctx.transfer.application.draft import Draft
from docctx.transfer.graphs.graph import ANY_TYPE, QUANTIFIER, Graph, Link, Node
from docctx.transfer.rules.rule import Slot
from docctx.transfer.rules.target_model import TargetModel


class Image(NamedTuple):
    """Where the links of a source node go in the target."""

    head: int
    """Takes the place of the node as an argument."""
    anchor: int
    """Takes over its modifiers and its arguments."""


class Placement:
    def __init__(self, source: Graph, cover: Cover, model: TargetModel, prefix: str) -> None:
        self.source, self.model, self.prefix = source, model, prefix
        self.draft = Draft()
        self.images: dict[int, Image] = {}
        self.slots: dict[Slot, Slot] = {}
        for match in cover:
            self._add_target_side(match)
        self.translated = set(self.images)
        """The source nodes that were not dropped."""
        for node in range(len(source.nodes)):
            self._inherit(node, set())

    def counterpart(self, link: Link) -> Link | None:
        """What the rules propose for a source link, if both of its ends have an image."""
        if link.start not in self.images or link.end not in self.images:
            return None
        image = self.images[link.end]
        return Link(*self._slot(link), image.anchor if link.is_inverted else image.head)

    def main(self) -> int | None:
        image = self.images.get(self.source.top if self.source.main is None else self.source.main)
        return image.head if image and self.draft.nodes[image.head].type != QUANTIFIER else None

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
