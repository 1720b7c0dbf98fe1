"""Translators whose output can be foreseen, for the tests of file formats."""

import random
import re
from dataclasses import dataclass, field

from docctx_runtime.files.translating import translate_bytes
from docctx_runtime.stages.segment import Translation
from docctx_runtime.stages.tags import markup_order
from round_trips import Unchanged

LIKE_MARKUP = (
    *(
        "<i>",
        "</p>",
        "<!--",
        "<script>",
        "&amp;",
        "&",
        "]]>",
        '"',
        "-->",
        r"{\an8}",
        "*",
        "**a**",
        "_a_",
        "`a`",
    ),
    *(
        "[a](b)",
        "[ref]",
        "[^1]",
        "[x]",
        "!",
        "(a)",
        "|",
        "\\",
        "#",
        "-",
        "1.",
        ">",
        "~~a~~",
        "$a$",
        "{#a}",
        "«a»",
    ),
)


@dataclass
class Shouting(Unchanged):
    """Puts what it translates into capitals, and keeps the units that it was given."""

    units: list = field(default_factory=list)
    documents: int = 0

    def translate_units(self, units):
        self.documents += 1
        for unit in units:
            self.units.append(unit)
            text = "".join(letter.upper()[0] for letter in unit.text)
            for start, end, _, is_opaque in unit.tags:
                text = text[:start] + unit.text[start:end] + text[end:] if is_opaque else text
            yield Translation(text, 0.0, [], [], tags=unit.tags)

    @property
    def seen(self):
        return list(map(marked, self.units))


def marked(unit):
    """`a [bold] word`, with `|` for a point and «» round an opaque tag."""
    parts, copied = [], 0
    for offset, tag, is_opening in markup_order(unit.tags):
        marks = "«»" if tag.is_opaque else ("|", "") if tag.start == tag.end else "[]"
        parts += [unit.text[copied:offset], marks[not is_opening]]
        copied = offset
    return "".join(parts) + unit.text[copied:]


class Scripted(Unchanged):
    """Answers with these texts in turn. In them `[1:word]` is the unit's second tag, and `[0:]` a point."""

    def __init__(self, *answers, target="fr"):
        super().__init__(target=target)
        self.answers = answers

    def translate_units(self, units):
        for unit, answer in zip(units, self.answers, strict=True):
            text, tags, opened = "", [], []
            for part in re.split(r"(\[\d:|\])", answer):
                if re.fullmatch(r"\[\d:", part):
                    opened.append(len(tags))
                    tags.append(unit.tags[int(part[1])]._replace(start=len(text)))
                elif part == "]" and opened:
                    number = opened.pop()
                    tags[number] = tags[number]._replace(end=len(text))
                else:
                    text += part
            yield Translation(text, 0.0, [], [], tags=tags)


class Shuffling(Unchanged):
    """Takes every freedom that a real translator has: spans change places, and words look like markup."""

    def __init__(self, seed):
        super().__init__()
        self.random, self.texts = random.Random(seed), []

    def translate_units(self, units):
        for unit in units:
            stack = [[]]
            for _, tag, is_opening in markup_order(unit.tags):
                if is_opening:
                    stack[-1].append((tag, children := []))
                    stack.append(children)
                else:
                    stack.pop()
            self.text, self.tags = "", []
            self._write(unit, stack[0])
            self.texts.append(self.text)
            yield Translation(self.text, 0.0, [], [], tags=self.tags)

    def _word(self):
        self.text += self.random.choice(["mot", self.random.choice(LIKE_MARKUP)])

    def _write(self, unit, children):
        points = iter([child for child in children if child[0].start == child[0].end])
        self._word()
        for tag, inner in self.random.sample(children, len(children)):
            tag = next(points)[0] if tag.start == tag.end else tag
            self.text += self.random.choice([" ", " ", ""])
            number, start = len(self.tags), len(self.text)
            self.tags.append(tag)
            if tag.is_opaque:
                self.text += unit.text[tag.start : tag.end]
            elif tag.start < tag.end:
                self._write(unit, inner)
            self.tags[number] = tag._replace(start=start, end=len(self.text))
            self.text += self.random.choice([" ", " ", ""])
            self._word()


def translated(text, format, translator=None):
    return translate_bytes(translator or Shouting(), text.encode(), format).decode()


def seen(text, format):
    translated(text, format, translator := Shouting())
    return translator.seen
