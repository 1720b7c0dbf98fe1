"""Subgraph alignment (Goodman 2018): enumerate, pair, prefilter, filter by weighted phi-squared, rank."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized

from docctx.transfer.extraction.association import attraction, order_weight
from docctx.transfer.extraction.examples import Candidate, Example, Occurrence
from docctx.transfer.extraction.node_links import link_nodes
from docctx.transfer.extraction.pairing import WORD_RULE_ORDER, is_attested, paired
from docctx.transfer.graphs.graph import Graph, Link
from docctx.transfer.graphs.subgraphs import rooted_subgraphs
from docctx.transfer.options import ExtractionOptions
from docctx.transfer.reading.screening import Pair


def align_subgraphs(
    pairs: Sequence[Pair], options: ExtractionOptions
) -> tuple[list[Example], list[Candidate]]:
    examples = [Example(*pair, links) for pair, links in zip(pairs, link_nodes(pairs), strict=True)]
    found: dict[Pair, list[Occurrence]] = defaultdict(list)
    common = (
        _common_parts([example.graphs[side] for example in examples], options.min_count) for side in (0, 1)
    )
    for example, *parts in zip(examples, *common, strict=True):
        sources, targets = (rooted_subgraphs(graph, options.max_order) for graph in parts)
        targets |= rooted_subgraphs(example.graphs[1], min(WORD_RULE_ORDER, options.max_order))
        for occurrence in paired(example, sources, targets):
            found[occurrence.source.graph, occurrence.target.graph].append(occurrence)

    source_counts, target_counts = _marginals(found, found)
    total = source_counts.total()
    scores: dict[Pair, float] = {}
    for (source, target), occurrences in found.items():
        if is_attested(occurrences, options.min_count):
            phi2 = attraction(len(occurrences), source_counts[source], target_counts[target], total)
            if (
                score := float(phi2) * order_weight(len(source.nodes), len(target.nodes))
            ) >= options.min_phi2:
                scores[source, target] = score

    source_counts, target_counts = _marginals(found, scores)
    return examples, [
        Candidate(
            own := found[pair], len(own) / source_counts[pair[0]], len(own) / target_counts[pair[1]], score
        )
        for pair, score in scores.items()
    ]


def _common_parts(graphs: Sequence[Graph], min_count: int) -> Iterator[Graph]:
    """Without their rare links, since a subgraph cannot occur more often than any link in it."""

    def content(graph: Graph, link: Link) -> tuple[object, ...]:
        return graph.nodes[link.start][:3], link.role, link.post, graph.nodes[link.end][:3]

    counts = Counter(content(graph, link) for graph in graphs for link in graph.links)
    for graph in graphs:
        yield graph._replace(
            links=tuple(link for link in graph.links if counts[content(graph, link)] >= min_count)
        )


def _marginals(found: Mapping[Pair, Sized], among: Iterable[Pair]) -> tuple[Counter[Graph], Counter[Graph]]:
    sources: Counter[Graph] = Counter()
    targets: Counter[Graph] = Counter()
    for pair in among:
        count = len(found[pair])
        sources[pair[0]] += count
        targets[pair[1]] += count
    return sources, targets
