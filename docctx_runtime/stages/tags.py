"""Putting a unit's inline tags on the words of its translation."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from unicodedata import category

import numpy as np

from docctx.errors import InputError
from docctx_runtime.stages.segment import Links, Origin, Tag

OUTSIDE = -1
"""The parent of a tag that is inside no other."""
INSIDE = 0.4
"""A target word counts for a tag if more than this share of its links go to the tag's words."""
FAINTEST = 0.1
"""A tag for which no word counts still takes the best free one, if that has this share."""
SPLIT_WORD = 0.75
"""The cost of putting a point where there is no space, if the source had one there."""
EDGE_COSTS = np.array([0.6, 0.25])
"""A span should begin and end as in the source: with or without punctuation, and a function word."""
FUNCTION_WORD = 3
"""A word in lower case with no more letters than this is taken to be one."""
TAKEN = -1e6


def parents(tags: Sequence[Tag], length: int) -> list[int]:
    """For tags in the order in which they open, the index of the one that each is directly inside."""
    unclosed: list[int] = []
    found, previous = [], 0
    for index, tag in enumerate(tags):
        while unclosed and tags[unclosed[-1]].end <= tag.start:
            unclosed.pop()
        parent = tags[unclosed[-1]] if unclosed else Tag(0, length, None)
        if parent.is_opaque or not previous <= tag.start <= tag.end <= parent.end:
            raise InputError(
                f"the tag {tag.id!r} at {tag.start}:{tag.end} does not nest; list the tags in the order in "
                "which they open, each within the text and its parent, and none inside an opaque tag"
            )
        found.append(unclosed[-1] if unclosed else OUTSIDE)
        unclosed.append(index)
        previous = tag.start
    return found


def markup_order(tags: Sequence[Tag]) -> Iterator[tuple[int, Tag, bool]]:
    """Each tag's two edges in the order in which they are written: the offset, the tag, and whether it opens."""
    unclosed: list[Tag] = []
    for tag in tags:
        while unclosed and unclosed[-1].end <= tag.start:
            yield unclosed[-1].end, unclosed.pop(), False
        yield tag.start, tag, True
        unclosed.append(tag)
    yield from ((tag.end, tag, False) for tag in reversed(unclosed))


def place_tags(origin: Origin, text: str, links: Links) -> list[Tag]:
    """The unit's tags on the characters of `text`, which still has the markers of the opaque ones."""
    return _Placing(origin, text, links).tags()


class _Placing:
    """Outer tags are placed first, and each confines the tags inside it to its own target words."""

    def __init__(self, origin: Origin, text: str, links: Links) -> None:
        self._source, self._text, self._links = origin.unit.text, text, links
        self._tags, self._markers = origin.unit.tags, origin.markers
        starts = [start for start, _ in origin.words]
        self._source_words = {
            index: range(bisect_left(starts, tag.start), bisect_left(starts, tag.end))
            for index, tag in enumerate(self._tags)
        } | {OUTSIDE: range(len(starts))}
        self._target_words = {OUTSIDE: range(len(links.words))}
        self._places = {OUTSIDE: (0, len(text))}
        self._source_shapes = _shapes(origin.unit.text, origin.words)
        self._target_shapes = _shapes(text, links.words)
        edges = np.array([(-1, -1), *links.words, (-2, -2)])
        self._is_joined = edges[:-1, 1] == edges[1:, 0]
        """For each gap between target words, whether it has no space."""

    def tags(self) -> list[Tag]:
        children, depths = defaultdict(list), {OUTSIDE: 0}
        for index, parent in enumerate(parents(self._tags, len(self._source))):
            if not (self._tags[index].is_opaque and self._source_words[index]):
                children[parent].append(index)
                depths[index] = depths[parent] + 1
        for parent, siblings in sorted(children.items()):
            self._place(siblings, parent)
        del self._places[OUTSIDE]
        ranked = [
            ((start, depths[index], start < end, index), self._tags[index]._replace(start=start, end=end))
            for index, (start, end) in self._places.items()
        ]
        ranked += [
            ((start, len(depths), True, 0), tag._replace(start=start, end=end))
            for start, end in self._links.words
            if (tag := self._markers.get(self._text[start:end]))
        ]
        return [tag for _, tag in sorted(ranked, key=lambda each: each[0])]

    def _place(self, siblings: list[int], parent: int) -> None:
        """The clearest span chooses first. Then the points, and spans that found no word, go between them."""
        room = self._target_words[parent]
        owners = np.full(len(room) + 1, OUTSIDE)
        spans = [index for index in siblings if self._source_words[index]]
        for index in sorted(spans, key=lambda index: -self._best_run(index, parent, owners)[0]):
            if run := self._best_run(index, parent, owners)[1]:
                owners[run.start - room.start : run.stop - room.start] = index
                self._target_words[index] = run
                self._places[index] = self._links.words[run[0]][0], self._links.words[run[-1]][1]
        is_inside = (owners != OUTSIDE) & (owners == np.roll(owners, 1))  # For each gap.
        gap, offset = room.start, self._places[parent][0]
        for index in siblings:
            if index not in self._places:
                gap = self._best_gap(index, parent, gap, is_inside)
                offset = min(max(offset, self._offset(index, parent, gap)), self._places[parent][1])
                self._target_words[index], self._places[index] = range(gap, gap), (offset, offset)

    def _best_run(self, index: int, parent: int, owners: np.ndarray) -> tuple[float, range]:
        """The free target words in a row that belong most to a span, with their mean share."""
        words, room = self._source_words[index], self._target_words[parent]
        if words == self._source_words[parent]:
            return 1, room
        near = _within(self._links.sentences_of(words), room)
        is_free = owners[near.start - room.start : near.stop - room.start] == OUTSIDE
        shares = self._links.shares(near, words)
        if not (is_free & (shares > FAINTEST)).any():
            return 0, range(0)
        totals = np.cumsum([0, *np.where(is_free, shares - INSIDE, TAKEN)])
        shapes = self._target_shapes[near.start : near.stop]
        opening = -totals[:-1] - (shapes != self._source_shapes[words[0]]) @ EDGE_COSTS
        closing = totals[1:] - (shapes != self._source_shapes[words[-1]]) @ EDGE_COSTS
        last = int(np.argmax(np.maximum.accumulate(opening) + closing))
        first = int(np.argmax(opening[: last + 1]))
        return shares[first : last + 1].mean(), near[first : last + 1]

    def _best_gap(self, index: int, parent: int, earliest: int, is_inside: np.ndarray) -> int:
        """The target word before which a point goes: most of what preceded it is to precede it still."""
        following = self._source_words[index].start
        words, room = self._source_words[parent], self._target_words[parent]
        if following <= words.start or following >= words.stop:
            return room.stop if following > words.start else earliest
        near = _within(
            self._links.sentences_of(range(following - 1, following + 1)), range(earliest, room.stop)
        )
        totals = np.cumsum([0, *self._links.shares(near, range(following)) - 0.5])
        edge = self._tags[index].start
        if any(map(str.isspace, self._source[edge - 1 : edge + 1])):
            totals -= SPLIT_WORD * self._is_joined[near.start : near.stop + 1]
        gap = near.start + int(np.argmax(totals))
        before = after = gap - room.start
        while is_inside[before] and is_inside[after]:
            before, after = before - 1, after + 1
        return room.start + (after if is_inside[before] else before)

    def _offset(self, index: int, parent: int, gap: int) -> int:
        """A point stays on its side of a space."""
        start, room = self._tags[index].start, self._target_words[parent]
        if gap == room.start or gap == room.stop:
            return self._places[parent][gap > room.start]
        return (
            self._links.words[gap][0] if self._source[start - 1].isspace() else self._links.words[gap - 1][1]
        )


def _shapes(text: str, places: Sequence[tuple[int, int]]) -> np.ndarray:
    """[words, 2]: whether each is punctuation, and whether it is a function word."""
    words = (text[start:end] for start, end in places)
    shapes = [(category(word[0])[0] == "P", len(word) <= FUNCTION_WORD and word.islower()) for word in words]
    return np.array(shapes, bool).reshape(-1, 2)


def _within(words: range, room: range) -> range:
    start, stop = (min(max(edge, room.start), room.stop) for edge in (words.start, words.stop))
    return range(start, stop)
