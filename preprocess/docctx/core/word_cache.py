"""A cache for functions of one word, bounded in bytes as well as in entries."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

Key = TypeVar("Key", str, tuple[str, str], tuple[str, str, str])
Value = TypeVar("Value")

MOST_ENTRIES = 1 << 17
MOST_CHARACTERS = 1 << 22
TRIMMED_ENTRIES, TRIMMED_CHARACTERS = 1 << 13, 1 << 18


class WordCache(dict[Key, Value], Generic[Key, Value]):
    """Computes what it lacks, and starts afresh when full. A hit runs no Python code."""

    def __init__(self, compute: Callable[[Key], Value], languages: int = 1) -> None:
        """It has room for the common words of so many `languages`."""
        self.compute: Callable[[Key], Value] = compute
        self.most_entries, self.most_characters = languages * MOST_ENTRIES, languages * MOST_CHARACTERS
        self.characters = 0
        _CACHES[id(self)] = self

    def __missing__(self, key: Key) -> Value:
        if len(self) >= self.most_entries or self.characters >= self.most_characters:
            self.clear()
        self.characters += len(key if isinstance(key, str) else key[0])
        self[key] = value = self.compute(key)
        return value

    def clear(self) -> None:
        super().clear()
        self.characters = 0


_CACHES: WeakValueDictionary[int, WordCache[Any, Any]] = WeakValueDictionary()


def trim_word_caches() -> None:
    """Empty the caches that are no longer small.

    Preparing a corpus gains from large caches. Beside decoding they save next to nothing, and a translator that runs
    for months would fill them all.
    """
    for reference in _CACHES.valuerefs():  # A copy, since another thread may add one.
        cache = reference()
        if cache and (len(cache) > TRIMMED_ENTRIES or cache.characters > TRIMMED_CHARACTERS):
            cache.clear()
