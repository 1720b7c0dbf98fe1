"""From ranked pairs of subgraphs to rules that say how they attach to the rest of a graph."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from docctx.transfer.extraction.examples import Candidate, Example, Occurrence
from docctx.transfer.graphs.graph import Graph, Node
from docctx.transfer.rules.rule import Rule, Slot, SourceIndex

LEAST_DROPS = 5
LEAST_DROPPED_SHARE = 0.5


def subgraph_rules(examples: Sequence[Example], candidates: Iterable[Candidate], most: int) -> list[Rule]:
    """The `most` likeliest for each source side, by symmetric probability."""
    by_source: dict[Graph, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_source[candidate.occurrences[0].source.graph].append(candidate)
    index = SourceIndex(by_source)
    counts = Counter(found.graph for example in examples for _, found in index.find(example.graphs[0].bare()))
    return [
        Rule(
            source,
            occurrences[0].target.graph,
            anchors=Counter(map(Occurrence.anchors, occurrences)).most_common(1)[0][0],
            arguments=_arguments(occurrences),
            occurrences=len(occurrences),
            source_occurrences=max(counts[source], len(occurrences)),
            forward=forward,
            backward=backward,
            phi2=phi2,
        )
        for source, rivals in by_source.items()
        for occurrences, forward, backward, phi2 in sorted(rivals, key=lambda c: -c.forward * c.backward)[
            :most
        ]
    ]


def general_rules(examples: Sequence[Example]) -> list[Rule]:
    """Rules that drop a node which is often left untranslated, and rules that copy a new name or number."""
    seen: Counter[Node] = Counter()
    dropped: Counter[Node] = Counter()
    copied: Counter[tuple[Node, Node]] = Counter()
    for example in examples:
        source, target = example.graphs
        linked = dict(example.links)
        for position, node in enumerate(source.nodes):
            general = Node(node.predicate, node.type)
            seen[general] += 1
            if position not in linked:
                dropped[general] += not node.constant
            elif node.constant and (translation := target.nodes[linked[position]]).constant:
                copied[general, Node(translation.predicate, translation.type)] += 1

    def rule(node: Node, target: Graph | None, count: int) -> Rule:
        anchors = ((0, 0),) if target else ()
        return Rule(Graph((node,)), target, anchors, (), bool(target), count, seen[node], count / seen[node])

    return [
        *(rule(node, Graph((translation,)), count) for (node, translation), count in copied.most_common()),
        *(
            rule(node, None, count)
            for node, count in dropped.most_common()
            if count >= max(LEAST_DROPS, LEAST_DROPPED_SHARE * seen[node])
        ),
    ]


def _arguments(occurrences: Iterable[Occurrence]) -> tuple[tuple[Slot, Slot], ...]:
    """An argument that leaves the source side becomes the one that most often leads to its translation."""
    votes: Counter[tuple[Slot, Slot]] = Counter()
    for example, *fragments in occurrences:
        sources, targets = (
            [
                ((inside.index(start), role, post), end)
                for start, role, post, end in graph.links
                if start in inside and end not in inside and role != "MOD"
            ]
            for graph, (_, inside) in zip(example.graphs, fragments, strict=True)
        )
        votes.update(
            (slot, other)
            for slot, end in sources
            for other, its_end in targets
            if (end, its_end) in example.links
        )
    chosen: dict[Slot, Slot] = {}
    for (slot, other), _ in votes.most_common():
        chosen.setdefault(slot, other)
    return tuple(sorted(chosen.items()))
