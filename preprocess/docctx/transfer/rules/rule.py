"""A transfer rule, and the paper's sets of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from docctx.errors import OptionError
from docctx.transfer.graphs.graph import ANY_TYPE, Graph, Node
from docctx.transfer.graphs.isomorphism import is_bilingually_isomorphic
from docctx.transfer.graphs.subgraphs import Fragment, NodeSet, fragment, members, rooted_subgraphs
from docctx.transfer.options import MAX_ORDER, RULE_SETS
from docctx.transfer.rules.target_model import TargetModel

Slot = tuple[int, str, str]
"""A node, and the role and post of a link that leaves the rule from it."""


class Rule(NamedTuple):
    source: Graph
    """In canonical order. A lone node without a constant, or of `ANY_TYPE`, matches where no closer rule does."""
    target: Graph | None
    """None drops the source node."""
    anchors: tuple[tuple[int, int], ...] = ()
    """The source and target nodes that translate each other."""
    arguments: tuple[tuple[Slot, Slot], ...] = ()
    """What becomes of each argument that lies outside the source side."""
    copies_constant: bool = False
    occurrences: int = 1
    source_occurrences: int = 1
    """How often the source side occurs, with any translation or none."""
    forward: float = 1.0
    backward: float = 1.0
    phi2: float | None = None

    @property
    def symmetric(self) -> float:
        return self.forward * self.backward

    @property
    def orders(self) -> tuple[int, int]:
        return len(self.source.nodes), len(self.target.nodes) if self.target else 0

    def belongs_to(self, rule_set: str, max_order: int) -> bool:
        """Rules that drop a node are in every set: they stand for JaEn's core, which all the paper's sets share."""
        if self.target is None:
            return True
        if max(self.orders) > max_order:
            return False
        if rule_set == "O":
            is_balanced = self.orders[0] == self.orders[1]
            return is_balanced and is_bilingually_isomorphic(self.source, self.target, self.anchors)
        return rule_set == "P" or (rule_set == "S") == (self.orders[0] == 1)


@dataclass(frozen=True)
class Grammar:
    """Rules, and what is needed to join their target sides."""

    method: str
    rules: list[Rule]
    default_quantifiers: tuple[str, ...] = ()
    """Dropped from a source graph before it is matched."""
    model: TargetModel = field(default_factory=TargetModel)

    def select(
        self, rule_set: str = "P", max_order: int = MAX_ORDER, others: Iterable[Rule] = ()
    ) -> "Grammar":
        """S: our single rules and the multi-node ones of `others`. M: the reverse. P: ours. O: the isomorphic."""
        if rule_set not in RULE_SETS:
            raise OptionError(f"--rule-set must be one of {', '.join(RULE_SETS)}, not {rule_set!r}")
        rules = [rule for rule in self.rules if rule.belongs_to(rule_set, max_order)]
        if complement := {"S": "M", "M": "S"}.get(rule_set):
            rules += [rule for rule in others if rule.target and rule.belongs_to(complement, MAX_ORDER)]
        return replace(self, rules=rules)


class SourceIndex:
    """Finds where source sides occur in a graph."""

    def __init__(self, sides: Iterable[Graph]) -> None:
        self._sides = set(sides)
        self._max_order = max((len(side.nodes) for side in self._sides), default=1)
        self._node_bags = {tuple(sorted(side.nodes)) for side in self._sides}

    def find(self, graph: Graph) -> Iterator[tuple[NodeSet, Fragment]]:
        """`graph` is bare."""
        for nodes, root in rooted_subgraphs(graph, self._max_order).items():
            # Far cheaper than the canonical form, and it rules out nearly all.
            if tuple(sorted([graph.nodes[node] for node in members(nodes)])) in self._node_bags:
                found = fragment(graph, nodes, root)
                if found.graph in self._sides:
                    yield nodes, found


def generalisations(node: Node) -> list[Graph]:
    """The one-node source sides that match `node`, the closest first."""
    forms = node, node._replace(type=ANY_TYPE), Node(node.predicate, node.type), Node(node.predicate)
    return [Graph((form,)) for form in dict.fromkeys(forms)]
