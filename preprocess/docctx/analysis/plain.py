"""Words for a language that an analyser has no model for. They are enough for topics."""

from collections.abc import Sequence

from docctx.analysis.tokeniser import locate, tokeniser
from docctx.document import Word

PLAIN_IDENTITY = "plain 1"


def plain_tag(text: str) -> str:
    if any(map(str.isalpha, text)):
        return "X"
    return "NUM" if any(map(str.isnumeric, text)) else "PUNCT"


def plain_words(lines: Sequence[str]) -> list[list[Word]]:
    tokenise = tokeniser("")
    analysed = []
    for line in lines:
        texts = tokenise(line)
        analysed.append(
            [
                Word(start, start + len(text), text, text.lower(), plain_tag(text))
                for start, text in zip(locate(line, texts), texts, strict=True)
            ]
        )
    return analysed
