"""From items to graphs, with a count of the items that had to be skipped."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from docctx.errors import InputError
from docctx.pipeline.workers import start_workers
from docctx.transfer.graphs.conversion import read_graph
from docctx.transfer.graphs.faults import Unusable
from docctx.transfer.graphs.graph import Graph
from docctx.transfer.reading.items import Item, read_pairs

logger = logging.getLogger(__name__)

Pair = tuple[Graph, Graph]
ITEMS_A_JOB = 500


@dataclass
class Census:
    items: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """By reason: the first fault of the source, or else of the target."""
    examples: dict[str, str] = field(default_factory=dict)

    def count(self, place: str, outcome: object) -> None:
        self.items += 1
        if isinstance(outcome, Unusable):
            self.skipped[outcome.reason] += 1
            self.examples.setdefault(outcome.reason, f"{place}: {outcome.detail}")

    def log(self) -> None:
        logger.info(f"used {self.items - self.skipped.total():,} of {self.items:,} items")
        for reason, count in self.skipped.most_common():
            logger.warning("skipped %s as %s; the first is %s", f"{count:,}", reason, self.examples[reason])


def screen(item: Item, keep_unheaded: bool = False) -> tuple[Graph, ...] | Unusable:
    """The graph of each side, or the first fault."""
    graphs = []
    for name, side in zip(("source", "target"), item.sides, strict=False):
        try:
            if isinstance(side.mrs, Unusable):
                raise Unusable(side.mrs.reason, side.mrs.detail)
            graphs.append(read_graph(side.mrs, keep_unheaded))
        except Unusable as fault:
            return Unusable(fault.reason, f"{fault.detail} ({name})" if len(item.sides) > 1 else fault.detail)
    return tuple(graphs)


def load_pairs(
    paths: Sequence[Path], keep_unheaded: bool = False, workers: int = 1
) -> tuple[list[Pair], Census]:
    pairs, census = [], Census()
    with start_workers(workers) as pool:
        for outcomes in pool.map(partial(_screen_all, keep_unheaded), _jobs(read_pairs(paths))):
            for place, outcome in outcomes:
                census.count(place, outcome)
                if not isinstance(outcome, Unusable):
                    pairs.append((outcome[0], outcome[1]))
    census.log()
    if not pairs:
        raise InputError(
            f"{', '.join(map(str, paths))}: no usable pair; give JSON Lines with SimpleMRS under "
            '"src_mrs" and "tgt_mrs", or two profiles with the same i-ids'
        )
    return pairs, census


def _jobs(items: Iterable[Item]) -> Iterator[list[Item]]:
    items = iter(items)
    return iter(lambda: list(islice(items, ITEMS_A_JOB)), [])


def _screen_all(keep_unheaded: bool, items: list[Item]) -> list[tuple[str, tuple[Graph, ...] | Unusable]]:
    return [(item.place, screen(item, keep_unheaded)) for item in items]
