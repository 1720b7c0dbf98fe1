"""A cache for functions of one word, bounded in bytes as well as in entries."""

from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key", str, tuple[str, str])
Value = TypeVar("Value")

MOST_ENTRIES = 1 << 17
MOST_CHARACTERS = 1 << 22


class WordCache(dict[Key, Value], Generic[Key, Value]):
    """Computes what it lacks, and starts afresh when full. A hit runs no Python code."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self.compute: Callable[[Key], Value] = compute
        self.characters = 0

    def __missing__(self, key: Key) -> Value:
        if len(self) >= MOST_ENTRIES or self.characters >= MOST_CHARACTERS:
            self.clear()
            self.characters = 0
        self.characters += len(key if isinstance(key, str) else key[0])
        self[key] = value = self.compute(key)
        return value
