"""One question of a contrastive set."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Item:
    context: Sequence[str]
    """The source lines before it, oldest first."""
    source: str
    translations: Sequence[str]
    """The reference, then the wrong ones."""
    labels: dict[str, str] = field(default_factory=dict)
