"""Taking a dev set from the training text, for the directions that have none."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

from docctx.corpus.folder import ParallelFiles

logger = logging.getLogger(__name__)

HELD_OUT_PAIRS, SHARE = 1000, 0.05
"""By default the smaller of the two is held out."""
FEWEST_PAIRS = 100
"""By default a smaller corpus is left whole."""
MOST_SHARE = 0.2
"""A single document that is larger than was wanted will do up to this share."""


class Stretch(NamedTuple):
    """A document, or the beginning of one."""

    set: int
    lines: range
    pairs: int


def with_held_out(sets: Sequence[ParallelFiles], wanted: int | None = None) -> list[ParallelFiles]:
    """The same sets, less some training documents, and then those documents as dev sets."""
    sets, dev = list(sets), [files for files in sets if files.split == "valid"]
    for pair in dict.fromkeys(pair for files in sets if files.split == "train" for pair in files.pairs):
        usable = {
            number: files
            for number, files in enumerate(sets)
            if files.split == "train"
            and pair in files.pairs
            and not files.back_translated
            and not files.held_out
        }
        if wanted == 0 or not usable or any(pair in files.pairs for files in dev):
            continue
        chosen, total, is_whole = _choose(usable, wanted)
        lacking = f"{'-'.join(pair)} has no dev set"
        if not chosen:
            logger.info("%s, and too few pairs to hold any out; train with --disable-validation", lacking)
            continue
        for number in dict.fromkeys(stretch.set for stretch in chosen):
            lines = tuple(stretch.lines for stretch in chosen if stretch.set == number)
            sets[number] = replace(sets[number], held_out=lines)
            dev.append(replace(sets[number], split="valid"))
        pairs = sum(stretch.pairs for stretch in chosen)
        if not is_whole:
            how = "the beginning of a document, since each is too long to spare"
        elif pairs > len(chosen):
            how = f"{len(chosen):,} whole document" + "s" * (len(chosen) > 1)
        else:
            how = "single lines"
        logger.info(f"{lacking}, so {pairs:,} of its {total:,} training pairs are held out as one: {how}")
    return [*sets, *(files for files in dev if files.held_out)]


def _choose(sets: dict[int, ParallelFiles], wanted: int | None) -> tuple[list[Stretch], int, bool]:
    """The documents with the lowest hashes, so that the choice is repeatable and copies of one go together.

    Also returns the number of pairs in all, and whether the documents are whole.
    """
    most = wanted or HELD_OUT_PAIRS
    copies: dict[int, list[Stretch]] = defaultdict(list)
    total, bound = 0, 1 << 32
    for rank, document in (each for number, files in sets.items() for each in _documents(number, files)):
        total += document.pairs
        if rank < bound and len(copies[rank]) <= most:
            copies[rank].append(document)
        if len(copies) > 4 * most:
            bound = sorted(copies)[2 * most]
            copies = defaultdict(list, {rank: each for rank, each in copies.items() if rank < bound})
    room = quota = min(wanted, total // 2) if wanted else min(most, int(SHARE * total))
    if not quota or (not wanted and total < FEWEST_PAIRS):
        return [], total, True
    groups = [(sum(each.pairs for each in copies[rank]), copies[rank]) for rank in sorted(copies)]
    chosen: list[Stretch] = []
    for size, group in groups:
        if size <= room:
            chosen, room = chosen + group, room - size
    if room > quota / 2:
        size, group = min((each for each in groups if each[1][0] not in chosen), key=lambda each: each[0])
        if size <= MOST_SHARE * total and len(group) <= most:
            chosen += group
        elif not chosen:
            number, lines, pairs = group[0]
            return [Stretch(number, lines[:quota], min(quota, pairs))], total, False
    return sorted(chosen, key=lambda each: (each.set, each.lines.start)), total, True


def _documents(number: int, files: ParallelFiles) -> Iterator[tuple[int, Stretch]]:
    """Those that have a complete pair, each with a hash of its first side."""
    rank = start = end = pairs = 0
    for line, row in enumerate(files.rows()):
        if row.new_document is not None:
            if pairs:
                yield rank, Stretch(number, range(start, end), pairs)
            rank, start, pairs = 0, line, 0
        if all(side.text for side in row.lines):
            rank, end, pairs = crc32(row.lines[0].text.encode(), rank), line + 1, pairs + 1
    if pairs:
        yield rank, Stretch(number, range(start, end), pairs)
