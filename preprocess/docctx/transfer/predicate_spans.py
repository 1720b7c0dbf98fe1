"""Where in a sentence its predicates are. DMRS has one node for each predication, with the same span."""

import re
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

from docctx.document import Span, clean_line
from docctx.transfer.graphs.faults import Unusable
from docctx.transfer.graphs.mrs_text import read_mrs
from docctx.transfer.graphs.wellformedness import MAX_NODES
from docctx.transfer.reading.items import Side, read_sides


def predicate_spans(text: str, mrs: str | None, counts_tokens: bool = False) -> list[Span]:
    """On `clean_line(text)`, without overlap. A graph that transfer would skip still has its predicates."""
    try:
        predications = read_mrs(mrs).rels[:MAX_NODES] if mrs else []
    except Unusable:
        return []
    tokens = [token.span() for token in re.finditer(r"\S+", text)]
    size, limit = len(clean_line(text)), len(tokens if counts_tokens else text)

    def offset(raw: int) -> int:
        return min(size, len(normalize("NFC", text[:raw].lstrip())))

    ranked = []
    for predication in predications:
        start, end = predication.cfrom, min(predication.cto, limit)
        if 0 <= start < end:
            if counts_tokens:
                start, end = tokens[start][0], tokens[end - 1][1]
            # Of those on one word, the word's own comes before the grammar's, and a quantifier comes last.
            rank = end - start, predication.is_quantifier(), not predication.predicate.startswith("_")
            ranked.append((rank, Span(offset(start), offset(end), predication.predicate)))
    chosen: list[Span] = []
    for _, span in sorted(ranked, key=lambda entry: entry[0]):
        if span.start < span.end and all(
            span.end <= other.start or other.end <= span.start for other in chosen
        ):
            chosen.append(span)
    return sorted(chosen)


class StoredParses:
    """Parses by their sentence."""

    def __init__(self, path: Path) -> None:
        self._parses: dict[str, tuple[str, str, bool]] = {}
        for sides in read_sides(path):
            parsed = [side for side in sides if side.text and isinstance(side.mrs, str)]
            counts_tokens = _counts_tokens(parsed)
            for text, mrs in parsed:
                self._parses.setdefault(clean_line(text), (text, str(mrs), counts_tokens))

    def spans(self, text: str) -> list[Span]:
        return predicate_spans(*self._parses[text]) if text in self._parses else []


def _counts_tokens(sides: Iterable[Side]) -> bool:
    """Some treebanks, such as Jacy's, number the tokens. Then no span in the whole file passes its token count."""
    ends = [
        (int(end), len(side.text.split()))
        for side in sides
        for end in re.findall(r"<\d+:(\d{1,9})>", str(side.mrs))
    ]
    return all(end <= tokens for end, tokens in ends)
