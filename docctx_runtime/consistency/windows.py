"""Between a stream of lines, cut into windows, and the search, which takes documents."""

from collections.abc import Sequence
from itertools import islice

from docctx.corpus.documents import Row
from docctx.corpus.limits import weight
from docctx_runtime.consistency.reviser import Memory, Reviser, new_memory
from docctx_runtime.consistency.segments import Segment

LONGEST_WAIT = 10_000
"""A document is searched when it ends, or when so many of its lines are held."""


class Revision:
    """One stream. A document that is searched in several goes follows the choices made so far."""

    def __init__(self, reviser: Reviser) -> None:
        self._reviser, self._memory = reviser, new_memory()
        self._held: list[tuple[Row, Sequence[Segment], str]] = []
        self._open_since = self._waited = 0

    def __call__(
        self,
        rows: Sequence[Row],
        lines: Sequence[Sequence[Segment]],
        plain: Sequence[str],
        hold: bool = False,
    ) -> list[str]:
        """Take rows, with the segments and the plain translation of each, and give the next translations.

        With `hold`, those of the last document wait for a later call.
        """
        translations = []
        for row, segments, text in zip(rows, lines, plain, strict=True):
            if row.blank or row.opens is not None:
                self._open_since, self._waited = len(self._held) + row.blank, 0
            self._held.append((row, segments, text))
            self._waited += weight(row.segments[0][1])
            if self._waited >= LONGEST_WAIT:  # At this very line, since where a window ends hangs on timing.
                translations += self._release(len(self._held))
        return translations + self._release(self._open_since if hold else len(self._held))

    def _release(self, count: int) -> list[str]:
        ready, self._held, self._open_since = self._held[:count], self._held[count:], 0
        self._waited = self._waited if self._held else 0
        return self._revised(ready)

    def _revised(self, lines: Sequence[tuple[Row, Sequence[Segment], str]]) -> list[str]:
        documents: list[tuple[list[Segment], Memory]] = [([], self._memory)]
        for row, segments, _ in lines:
            if row.blank or row.opens is not None:
                documents.append(([], new_memory()))
            documents[-1][0].extend(segments)
        self._memory = documents[-1][1]
        chosen = iter(self._reviser.revise([document for document in documents if document[0]]))
        translations = []
        for _, segments, plain in lines:
            own = list(islice(chosen, len(segments)))
            is_changed = own != [segment.hypotheses[0] for segment in segments]
            translations.append(" ".join(each.text for each in own) if is_changed else plain)
        return translations
