"""The models that are served, and a translator for each request."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING, Any, Self

from starlette.exceptions import HTTPException

from docctx.core.languages import base_language, varieties_of
from docctx.errors import OptionError
from docctx_runtime.chunks import Lines
from docctx_runtime.server.batching import Batcher
from docctx_runtime.server.limits import MOST_LINES
from docctx_runtime.stages.segment import WORDS, Hypothesis, Retry, Segment, Translation, Unit
from docctx_runtime.translator import Model, Text, Translator

if TYPE_CHECKING:
    from docctx_runtime.consistency.search.prefixes import Prefixes

logger = logging.getLogger(__name__)

ARGOS_CODES = {"pb": "pt_br", "zt": "zh_hant"}
"""Older clients of LibreTranslate send these."""


class ServedModel(Model):
    uses_shortlist = False  # A batch shares one, so a client's words would change another's translation.

    def __init__(
        self, folder: Path, name: str, device: str, workers: int | None, observe: Callable[[int], object]
    ) -> None:
        super().__init__(folder, device, workers)
        self.name, self.batcher = name, Batcher(*self.engine.capacity, observe)
        is_thread_safe = self.preprocessor.pipeline.is_thread_safe
        self.annotating: AbstractContextManager[Any] = nullcontext() if is_thread_safe else Lock()

    @property
    def directions(self) -> list[tuple[str, str]]:
        """An imported model has those that it was imported for. Any other has every pair of its languages."""
        vocabulary = self.preprocessor.vocabulary
        pairs = list(product(self.preprocessor.source_languages, vocabulary.target_languages))
        if vocabulary.prompts:
            return [pair for pair in pairs if "-".join(pair) in vocabulary.prompts]
        return [(source, target) for source, target in pairs if source != target] or pairs


class ServedTranslator(Translator):
    """Its use of the engine waits its turn with that of other requests."""

    model: ServedModel

    def __init__(self, model: ServedModel, source: str, target: str, beam: int, max_characters: int) -> None:
        super().__init__(model, source, target, beam=beam, batch_size=model.engine.capacity[1])
        self._max_characters, self._abandoned = max_characters, Event()
        self._labels: Mapping[str, str] = {}

    @property
    def has_consistency(self) -> bool:
        from docctx_runtime.consistency.store import FOLDER

        return (self.model.folder / FOLDER / f"{self.source}-{self.target}").is_dir()

    def for_request(self, abandoned: Event, labels: Mapping[str, str] | None = None) -> Self:
        """Its work stops once `abandoned` is set. `labels` are for the units that have no value of their own."""
        other = copy(self)
        other._abandoned, other._labels = abandoned, labels or {}
        return other

    def results(
        self,
        lines: Text,
        docids: Iterable[object] | None = None,
        *,
        word_alignment: bool = False,
        nbest: int = 0,
    ) -> Iterator[Translation]:
        lines = list(lines)
        for count, most, what in (
            (sum(map(_characters, lines)), self._max_characters, "characters"),
            (len(lines), MOST_LINES, "lines"),
        ):
            if count > most:
                raise HTTPException(413, f"the text has {count:,} {what}, but may have {most:,}; split it")
        return super().results(self._labelled(lines), docids, word_alignment=word_alignment, nbest=nbest)

    def segments(self, lines: Text) -> Iterator[Segment]:
        return super().segments(self._labelled(lines))

    def _labelled(self, lines: Text) -> Text:
        if not self._labels:
            return lines
        units = (Unit(line) if line and isinstance(line, str) else line for line in lines)
        return (
            replace(unit, labels={**self._labels, **unit.labels}) if isinstance(unit, Unit) else unit
            for unit in units
        )

    def _encoded(self, buffers: Iterable[Lines], look_ahead: bool) -> Iterator[list[Segment]]:
        encoded = super()._encoded(buffers, look_ahead)
        while True:
            with self.model.annotating:
                segments = next(encoded, None)
            if segments is None:
                return
            yield segments

    def _decode(self, segments: Sequence[Segment], retry: Retry | None = None) -> None:
        self._queued(partial(self._decode_now, retry), segments, retry)

    def _decode_now(self, retry: Retry | None, segments: list[Segment]) -> list[Segment]:
        super()._decode(segments, retry)
        return segments

    def _redecode(self, jobs: Sequence[tuple[Segment, "Prefixes"]]) -> list[list[Hypothesis]]:
        # These have prefixes from a glossary, and share a batch with no other request's.
        return self._queued(super()._redecode, jobs, object(), lambda job: len(job[0].rows))

    def _with_attention(self, segments: list[Segment]) -> list[Segment]:
        aligned = [each for each in segments if WORDS in each.sentence.layers]
        self._queued(super()._with_attention, aligned, "attention")
        return segments

    def _queued(
        self,
        work: Callable[[list[Any]], Sequence[Any]],
        items: Sequence[Any],
        kind: object,
        length: Callable[[Any], int] = lambda segment: len(segment.rows),
    ) -> list[Any]:
        # Directions share an engine, unless it forces a token for the target language.
        return self.model.batcher.map(work, items, (self.engine, kind), length, self._abandoned)


def _characters(line: object) -> int:
    return len(line.text) + len(line.translation or "") if isinstance(line, Unit) else len(str(line))


class Catalogue:
    """Where two models have a direction, the one that was given first serves it unless a request names the other."""

    def __init__(self, models: Sequence[ServedModel], beam: int, max_characters: int) -> None:
        self.models = models
        self.translators: list[ServedTranslator] = []
        for model in models:
            self.translators += _translators(model, beam, max_characters)
        self.sources = sorted({each.source for each in self.translators})
        self.targets = sorted({each.target for each in self.translators})
        self.languages = sorted({*self.sources, *self.targets})

    def find(self, source: str | None, target: str | None, model: str | None = None) -> ServedTranslator:
        """A language may be left out where there is no choice."""
        found = [each for each in self.translators if model in (None, each.model.name)]
        if not found:
            names = ", ".join(each.name for each in self.models)
            raise OptionError(f"model: there is none named {model!r}; write one of {names}")
        for role, typed in (("source", source), ("target", target)):
            code = served_code(role, typed, sorted({getattr(each, role) for each in found}))
            found = [each for each in found if getattr(each, role) == code]
        return found[0]

    def into(self, target: str) -> list[ServedTranslator]:
        """A translator from each language that can be translated into `target`."""
        fitting = varieties_of(spelt(target), self.targets)
        sources = dict.fromkeys(each.source for each in self.translators if each.target in fitting)
        return [self.find(source, target) for source in sources]


def spelt(typed: str) -> str:
    code = typed.strip().lower().replace("-", "_")
    return ARGOS_CODES.get(code, code)


def served_code(role: str, typed: str | None, known: Sequence[str]) -> str:
    """The known code that stands for `typed`: `de` for `deu` or `de-AT`, but never `zh` for `zh-Hant`."""
    if typed is None:
        if len(known) > 1:
            raise OptionError(f"{role}: there are several languages; write one of {', '.join(known)}")
        return known[0]
    if (code := spelt(typed)) in known:
        return code
    fitting = varieties_of(code, known)
    if role == "source":  # A model reads any variety of its language.
        fitting += [each for each in known if base_language(each) == base_language(code)]
    if not fitting:
        raise OptionError(f"{role}: {typed!r} is not supported; write one of {', '.join(known)}")
    return fitting[0]


def _translators(model: ServedModel, beam: int, max_characters: int) -> list[ServedTranslator]:
    found, refusals = [], []
    for source, target in model.directions:
        try:
            found.append(ServedTranslator(model, source, target, beam, max_characters))
        except OptionError as error:
            logger.warning("%s: %s-%s is not served: %s", model.name, source, target, error)
            refusals.append(error)
    if not found:
        raise refusals[0]
    for translator in found:  # What is loaded on first use is to load, or fail, before the first request.
        list(translator.with_consistency(translator.has_consistency).segments(["A word."]))
    return found
