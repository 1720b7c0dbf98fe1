"""What the search is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from docctx.encoding.sequences import Ids


class Hypothesis(NamedTuple):
    text: str
    score: float
    """The mean natural log-probability of its pieces and its end, by which beam search ranks."""
    length: int
    """The number of those."""
    redecoded: bool = False


@dataclass(frozen=True, eq=False)
class Segment:
    """A line, or one part of a line that is translated in parts."""

    line: int
    source: str
    hypotheses: Sequence[Hypothesis]
    """The model's own choice first."""
    rows: Ids | None = None
    """The model's input, if it can be decoded again."""
