"""The step that both methods share: from the subgraphs of each side to the pairs that may become rules."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, product

from docctx.transfer.extraction.examples import Example, Occurrence
from docctx.transfer.graphs.subgraphs import Fragment, NodeSet, fragment

MAX_PAIRINGS = 2000
"""Of one pair of graphs. Those that hold the fewest node links come first."""
WORD_RULE_ORDER = 2
"""A rule from one node to at most so many is kept even if it occurs once."""


def agreeing(
    example: Example, sources: Iterable[NodeSet], targets: Iterable[NodeSet]
) -> Iterator[tuple[NodeSet, NodeSet]]:
    """The pairs from which no node link leads outside."""
    left, right = example.link_sets(0, sources), example.link_sets(1, targets)
    shared = sorted((links for links in left if links in right), key=int.bit_count)
    return islice((pair for links in shared for pair in product(left[links], right[links])), MAX_PAIRINGS)


def paired(
    example: Example, sources: Mapping[NodeSet, int], targets: Mapping[NodeSet, int]
) -> Iterator[Occurrence]:
    """Of these subgraphs, given with their roots, the pairs that agree with the node links, roots and arguments."""
    graphs = [graph.bare() for graph in example.graphs]
    roots_agree = cache(example.roots_agree)

    @cache
    def cut(side: int, nodes: NodeSet) -> Fragment:
        return fragment(graphs[side], nodes, (sources, targets)[side][nodes])

    for source, target in agreeing(example, sources, targets):
        if roots_agree(sources[source], targets[target]) and example.arguments_agree(source, target):
            yield Occurrence(example, cut(0, source), cut(1, target))


def is_attested(occurrences: Sequence[Occurrence], min_count: int) -> bool:
    """A rare word needs its one rule, but a rare phrase can be put together from its parts."""
    first = occurrences[0]
    is_word = len(first.source.nodes) == 1 and len(first.target.nodes) <= WORD_RULE_ORDER
    return len(occurrences) >= min_count or is_word
