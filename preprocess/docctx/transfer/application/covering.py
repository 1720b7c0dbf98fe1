"""Covering a source graph with rules, each node exactly once."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

from docctx.transfer.application.scoring import rule_score
from docctx.transfer.graphs.graph import Graph
from docctx.transfer.graphs.subgraphs import NodeSet, members
from docctx.transfer.rules.rule import Rule, SourceIndex, generalisations


class Match(NamedTuple):
    rule: Rule | None
    """None leaves one node uncovered."""
    nodes: tuple[int, ...]
    """Those that the rule's source nodes match, in their order."""
    score: float


Cover = tuple[Match, ...]


class Coverer:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules: dict[Graph, list[Rule]] = defaultdict(list)
        for rule in rules:
            self._rules[rule.source].append(rule)
        self._index = SourceIndex(side for side in self._rules if len(side.nodes) > 1)

    def covers(self, graph: Graph, beam: int) -> list[Cover]:
        """The best that a beam search finds, which always extends a cover at its first open node."""
        matches = self._matches(graph.bare())
        shares = [float("-inf")] * len(graph.nodes)
        for _, match in matches:
            for node in match.nodes:
                shares[node] = max(shares[node], match.score / len(match.nodes))
        # Scores are relative to the best that their nodes could get, so that partial covers can be compared.
        starting: list[list[tuple[float, NodeSet, Match]]] = [[] for _ in graph.nodes]
        for nodes, match in matches:
            gain = match.score - sum(shares[node] for node in match.nodes)
            starting[next(members(nodes))].append((gain, nodes, match))
        stacks: list[list[tuple[float, NodeSet, Cover]]] = [[(0, 0, ())], *([] for _ in graph.nodes)]
        for first, options in enumerate(starting):
            # The best one-node match always fits, so the search cannot come to a dead end.
            singles = [option for option in options if option[1] == 1 << first]
            phrases = [option for option in options if option[1] != 1 << first]
            kept = [option for kind in (singles, phrases) for option in nlargest(beam, kind, itemgetter(0))]
            for score, covered, cover in nlargest(beam, stacks[first], itemgetter(0)):
                for gain, nodes, match in kept:
                    if not covered & nodes:
                        wider = covered | nodes
                        next_open = (~wider & (wider + 1)).bit_length() - 1
                        stacks[next_open].append((score + gain, wider, (*cover, match)))
            stacks[first].clear()
        return [cover for *_, cover in nlargest(beam, stacks[-1], itemgetter(0))]

    def _matches(self, graph: Graph) -> list[tuple[NodeSet, Match]]:
        matches = [
            (nodes, Match(rule, found.nodes, rule_score(rule)))
            for nodes, found in self._index.find(graph)
            for rule in self._rules[found.graph]
        ]
        starts, degrees = {link.start for link in graph.links}, graph.degrees()
        for position, node in enumerate(graph.nodes):
            # What hangs on a dropped node passes to one of its arguments.
            may_drop = position in starts or (degrees[position] == 1 and position != graph.top)
            rules: list[Rule | None] = []
            for side in generalisations(node):
                rules += (rule for rule in self._rules.get(side, ()) if rule.target or may_drop)
                if any(rule and rule.target for rule in rules):
                    break
            else:
                rules.append(None)
            matches += [(1 << position, Match(rule, (position,), rule_score(rule))) for rule in rules]
        return matches
