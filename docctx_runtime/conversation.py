"""Translating one turn at a time, in the context of the turns before it."""

from collections import deque
from collections.abc import Mapping

from docctx.errors import InputError
from docctx_runtime.stages.segment import Translation, Unit
from docctx_runtime.translator import Translator, with_formality


class Conversation:
    """A chat, or a document that a person corrects while it is translated.

    >>> conversation = Conversation(translator)
    >>> conversation.translate("The bike is new.")
    >>> conversation.correct("La bicyclette est neuve.")
    >>> conversation.translate("It is red.")

    The last `memory` turns are the context. Any number of conversations can share one translator.
    """

    def __init__(self, translator: Translator, memory: int = 50) -> None:
        self._translator = translator
        self._turns: deque[tuple[Unit, list[Unit]]] = deque(maxlen=memory)
        """Each as it was given, and as the context that it makes."""

    @property
    def context(self) -> list[Unit]:
        """The sentences that it remembers, each with its translation."""
        return [sentence for _, sentences in self._turns for sentence in sentences]

    def translate(
        self, text: str, *, formality: str | None = None, labels: Mapping[str, str] | None = None
    ) -> str:
        """The translation of the next turn."""
        return self.result(Unit(text, labels=with_formality(labels, formality))).text

    def result(self, turn: Unit, *, word_alignment: bool = False, nbest: int = 0) -> Translation:
        """The same, with tags, the score, the alignment and warnings. A turn that fails is not remembered."""
        units = [*self.context, turn]
        *_, result = self._translator.translate_units(units, word_alignment=word_alignment, nbest=nbest)
        sentences = [
            Unit(turn.text[slice(*source)], translation=result.text[slice(*target)], labels=turn.labels)
            for source, target in result.alignment
        ]
        if sentences:
            self._turns.append((turn, sentences))
        return result

    def add(self, text: str, translation: str, *, labels: Mapping[str, str] | None = None) -> None:
        """A turn whose translation is known, such as the other side's answer in the target language."""
        turn = self._known(text, translation, labels or {})
        self._turns.append((turn, [turn]))

    def correct(self, translation: str) -> None:
        """Replace the translation of the last turn, so that later turns follow the correction."""
        if not self._turns:
            raise InputError("the conversation has no turn to correct; translate one first")
        turn, _ = self._turns[-1]
        self._turns[-1] = turn, [self._known(turn.text, translation, turn.labels)]

    def clear(self) -> None:
        self._turns.clear()

    def _known(self, text: str, translation: str, labels: Mapping[str, str]) -> Unit:
        turn = Unit(text, translation=translation, labels=dict(labels))
        self._translator.translate([turn])  # A bad turn must fail now, or every later one would.
        return turn
