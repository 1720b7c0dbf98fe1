"""Between a stream of lines, cut into windows, and the search, which takes documents."""

from collections.abc import Sequence
from itertools import islice

from docctx.corpus.documents import Row
from docctx_runtime.consistency.reviser import Memory, Reviser, new_memory
from docctx_runtime.consistency.segments import Segment


class Revision:
    """One stream. A document that goes on in the next window follows the choices made so far."""

    def __init__(self, reviser: Reviser) -> None:
        self._reviser, self._memory = reviser, new_memory()

    def __call__(
        self, rows: Sequence[Row], lines: Sequence[Sequence[Segment]], plain: Sequence[str]
    ) -> list[str]:
        """The translation of each row, given its segments and its plain translation."""
        documents: list[tuple[list[Segment], Memory]] = [([], self._memory)]
        for row, segments in zip(rows, lines, strict=True):
            if row.blank or row.opens is not None:
                documents.append(([], new_memory()))
            documents[-1][0].extend(segments)
        self._memory = documents[-1][1]
        chosen = iter(self._reviser.revise([document for document in documents if document[0]]))
        translations = []
        for segments, text in zip(lines, plain, strict=True):
            own = list(islice(chosen, len(segments)))
            is_changed = own != [segment.hypotheses[0] for segment in segments]
            translations.append(" ".join(each.text for each in own) if is_changed else text)
        return translations
