"""Divergent pairs made by editing parallel ones, so that no scorer needs labelled data."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from docctx.divergence.words import Stretch, TextPair, stem, stems, stretches

CLAUSE_MARKS = frozenset(",;:()–—.!?…，；：、。")


class Example(NamedTuple):
    pair: TextPair
    label: float
    """1 is equivalent, 0 divergent."""
    kind: str
    foreign: tuple[Stretch | None, Stretch | None] = (None, None)
    """For a side of which this is known: the one stretch that has no counterpart."""
    group: str = ""


@dataclass(frozen=True)
class Editor:
    """Changes the meaning of a line of one language. Each edit gives None where the line offers it no hold."""

    lines: Sequence[str]
    """Where foreign clauses and phrases come from."""
    negations: Sequence[str]
    chance: random.Random

    def drop_clause(self, text: str) -> str | None:
        clause = self._clause(text)
        if not clause:
            return None
        before, after = text[: clause[0]].rstrip(), text[clause[1] :]
        if not before:
            rest = after.lstrip("".join(CLAUSE_MARKS) + " ")
            return rest[:1].upper() + rest[1:] if text[0].isupper() else rest
        if before[-1] in CLAUSE_MARKS and after.lstrip()[:1] in CLAUSE_MARKS:
            return before[:-1].rstrip() + (after.lstrip()[1:] if before[-1] == "(" else after)
        return before + after

    def add_clause(self, text: str) -> str | None:
        other = self.chance.choice(self.lines)
        start, end = self._clause(other) or (0, 0)
        words = stretches(text)
        places = [begin for begin, _ in words[1:] if text[begin] in CLAUSE_MARKS] or [len(text)]
        place = self.chance.choice(places)
        return f"{text[:place].rstrip()}, {other[start:end]}{text[place:]}" if end else None

    def replace_phrase(self, text: str) -> str | None:
        other = self.chance.choice(self.lines)
        size = self.chance.randint(2, 6)
        old, new = self._run(text, size), self._run(other, size)
        return text[: old[0]] + other[slice(*new)] + text[old[1] :] if old and new else None

    def change_number(self, text: str) -> str | None:
        numbers = [word for word in stretches(text) if text[slice(*word)].isdecimal()]
        if not numbers:
            return None
        place = self.chance.randrange(*self.chance.choice(numbers))
        digit = self.chance.choice([digit for digit in "123456789" if digit != stem(text[place])])
        return text[:place] + digit + text[place + 1 :]

    def flip_negation(self, text: str) -> str | None:
        words = stretches(text)
        negating = [
            word for word in words if text[slice(*word)].casefold().replace("’", "'") in self.negations
        ]
        for start, end in reversed(negating):
            text = text[:start] + text[end + (text[end : end + 1] in ("'", "’")) :]
        if negating:
            return " ".join(text.split())
        if not self.negations or len(words) < 3:
            return None
        place = self.chance.choice(words[1 : max(2, len(words) // 2)])[1]
        return f"{text[:place]} {self.negations[0]}{text[place:]}"

    def _clause(self, text: str) -> Stretch | None:
        """A stretch between punctuation marks, else any run of words. It leaves a third of the line at least."""
        clauses: list[list[Stretch]] = [[]]
        words = stretches(text)
        for word in words:
            if text[word[0]] in CLAUSE_MARKS:
                clauses.append([])
            else:
                clauses[-1].append(word)
        fitting = [clause for clause in clauses if 2 <= len(clause) <= 2 * len(words) / 3]
        if fitting and self.chance.random() < 0.7:
            clause = self.chance.choice(fitting)
            return clause[0][0], clause[-1][1]
        return self._run(text, self.chance.randint(3, max(3, len(words) // 2)))

    def _run(self, text: str, size: int) -> Stretch | None:
        """Consecutive words, of which one is long or rare enough to carry meaning."""
        words = [word for word in stretches(text) if text[word[0]].isalnum()]
        if len(words) < size + 2:
            return None
        first = self.chance.randrange(len(words) - size + 1)
        run = words[first : first + size]
        if all(end - start < 4 and text[start:end].isascii() for start, end in run):
            return None
        return run[0][0], run[-1][1]


EDITS: dict[Callable[[Editor, str], str | None], int] = {
    Editor.drop_clause: 8,
    Editor.add_clause: 3,
    Editor.replace_phrase: 4,
    Editor.change_number: 3,
    Editor.flip_negation: 1,
}
"""Each with how often it is tried."""


def edited(pairs: Sequence[TextPair], negations: Sequence[Sequence[str]], seed: int) -> Iterator[Example]:
    """Each pair with one side changed. A pair that resists a few tries is passed over."""
    chance = random.Random(seed)
    editors = [Editor([pair[side] for pair in pairs], negations[side], chance) for side in (0, 1)]
    for pair in pairs:
        for edit in chance.choices(list(EDITS), list(EDITS.values()), k=4):
            side = chance.randrange(2)
            changed = edit(editors[side], pair[side])
            if changed and stems(changed) != stems(pair[side]):
                foreign = None if edit is Editor.drop_clause else _novel(pair[side], changed)
                if side:
                    yield Example((pair[0], changed), 0, edit.__name__, (None, foreign))
                else:
                    yield Example((changed, pair[1]), 0, edit.__name__, (foreign, None))
                break


def _shared_length(first: str, second: str) -> int:
    places = (place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(places, min(len(first), len(second)))


def _novel(old: str, new: str) -> Stretch:
    """The words of `new` between what both texts begin with and what both end with."""
    start = _shared_length(old, new)
    end = len(new) - _shared_length(old[start:][::-1], new[start:][::-1])
    touched = [word for word in stretches(new) if word[1] > start and word[0] < end]
    return (touched[0][0], touched[-1][1]) if touched else (start, end)
