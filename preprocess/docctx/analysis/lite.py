"""The default analyser: rules, a small tagger and a dictionary, with nothing to download."""

from collections.abc import Sequence
from functools import lru_cache

from docctx.analysis.tokeniser import tokeniser
from docctx.document import Word
from docctx.languages import ANALYSED_LANGUAGES, base_language
from docctx.options import AnnotationOptions


@lru_cache(1 << 17)
def lemma_and_tag(language: str, text: str) -> tuple[str, str]:
    import simplemma

    if not any(map(str.isalpha, text)):
        return text, "NUM" if any(map(str.isdigit, text)) else "PUNCT"
    if language not in ANALYSED_LANGUAGES:
        return text.lower(), "X"
    if text.lower() in ("n't", "n’t"):
        return "not", "PART"
    return simplemma.lemmatize(text, language), "NOUN"


class LiteAnalyser:
    def __init__(self, options: AnnotationOptions) -> None:
        pass

    def supports(self, language: str) -> bool:
        return base_language(language) in ANALYSED_LANGUAGES

    def identity(self, language: str) -> str:
        return f"lite 0 {base_language(language)}"

    def analyse(self, language: str, lines: Sequence[str]) -> list[list[Word]]:
        language = base_language(language)
        analysed = []
        for line in lines:
            words, end = [], 0
            for text in tokeniser(language)(line):
                start = line.index(text, end)
                end = start + len(text)
                words.append(Word(start, end, text, *lemma_and_tag(language, text)))
            analysed.append(words)
        return analysed
