"""Every id that a model can receive: subwords, then tags, and a dictionary for each factor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import numpy as np

from docctx.core.arrays import Ids
from docctx.encoding.tokenizers import Tokenizer
from docctx.errors import OptionError

NO_VALUE, RARE_VALUE = 0, 1
RESERVED_VALUES = ("-", "<rare>")
RESERVED_TAGS = ("<rare>", "<b_crf>", "<e_crf>", "<sep>", "<bt>")


def frequent_values(counts: Mapping[str, int], min_count: int) -> list[str]:
    kept = (value for value, count in counts.items() if count >= min_count)
    return sorted(kept, key=lambda value: (-counts[value], value))


class ContextLayout(Enum):
    """Where the model reads the previous sentences. They are stored before the sentence in every case."""

    BEFORE = "before"
    """As release 0.2.0 trained `--context`."""
    AFTER = "after"
    """After the sentence's end, nearest first, so that the sentence has the positions that it has alone."""
    BOTH_SIDES = "both sides"
    """Before the sentence, and their translations before its translation."""


@dataclass(frozen=True)
class Prompt:
    """How a pretrained model is told its direction."""

    source: list[int]
    """The ids before each source, such as T5's `translate English to French:`."""
    target: list[int]
    """The ids that are forced at the start of each translation, such as NLLB's `fra_Latn`."""


@dataclass(frozen=True)
class Vocabulary:
    source: Tokenizer
    target: Tokenizer
    target_languages: Sequence[str]
    tag_values: Mapping[str, Sequence[str]]
    """By layer, the values that are tokens of their own."""
    factor_values: Mapping[str, Sequence[str]]
    """By factor, in the order of the streams."""
    prompts: Mapping[str, Prompt] = field(default_factory=dict)
    """By direction, such as `en-fr`. Only a pretrained model has them; our own are told by a `<2fr>` tag."""
    labels: Sequence[str] = ()
    """The factors that have one value for a whole sentence, or none."""
    context_layout: ContextLayout = ContextLayout.BEFORE

    @cached_property
    def tags(self) -> list[str]:
        """Source tokens that are not text. Their ids follow the source subwords', so no decoder can put them out."""
        languages = [f"<2{language}>" for language in self.target_languages]
        values = [f"<{value}>" for layer in self.tag_values.values() for value in layer]
        return [*RESERVED_TAGS, *languages, *values]

    @cached_property
    def source_symbols(self) -> list[str]:
        return self.source.symbols + self.tags

    def factor_symbols(self, factor: str) -> list[str]:
        return [*RESERVED_VALUES, *self.factor_values[factor]]

    def stream(self, factor: str) -> int:
        return 1 + list(self.factor_values).index(factor)

    def tag(self, name: str) -> int:
        """The id of a reserved tag or a language's."""
        return len(self.source) + self.tags.index(name)

    def tag_range(self, layer: str) -> range:
        first = len(self.source) + len(RESERVED_TAGS) + len(self.target_languages)
        for name, values in self.tag_values.items():
            if name == layer:
                return range(first, first + len(values))
            first += len(values)
        raise KeyError(layer)

    def ids(self, layer: str, values: Sequence[str]) -> Ids:
        """The factor ids or tag ids of a layer's values."""
        index = self._indices[layer]
        rare = RARE_VALUE if layer in self.factor_values else self.tag("<rare>")
        return np.array([index.get(value, rare) for value in values], np.int32)

    def unknown(self, layer: str, values: Sequence[str]) -> list[str]:
        """Those of the values that have no id of their own."""
        return [value for value in values if value not in self._indices[layer]]

    def source_prefix(self, source: str, target: str, back_translated: bool = False) -> list[int]:
        """What precedes a source and its context. A model with one target language needs no tag for it."""
        if self.prompts:
            direction = self.prompt(source, target).source
        else:
            direction = [self.tag(f"<2{target}>")] if len(self.target_languages) > 1 else []
        return direction + [self.tag("<bt>")] * back_translated

    def target_prefix(self, source: str, target: str) -> list[int]:
        return self.prompt(source, target).target if self.prompts else []

    def prompt(self, source: str, target: str) -> Prompt:
        if (pair := f"{source}-{target}") not in self.prompts:
            raise OptionError(
                f"the model was imported for {', '.join(self.prompts)}, not for {pair}; "
                f"choose one of those, or run docctx-import again with {pair} in --pairs"
            )
        return self.prompts[pair]

    @cached_property
    def _indices(self) -> dict[str, dict[str, int]]:
        indices = {
            name: dict(zip(values, self.tag_range(name), strict=True))
            for name, values in self.tag_values.items()
        }
        for name, values in self.factor_values.items():
            indices[name] = {value: index for index, value in enumerate(values, len(RESERVED_VALUES))}
        return indices


def tag_rows(ids: Sequence[int] | Ids, streams: int) -> Ids:
    """Rows for tokens that carry no factor."""
    rows = np.full((len(ids), streams), NO_VALUE, np.int32)
    rows[:, 0] = ids
    return rows
