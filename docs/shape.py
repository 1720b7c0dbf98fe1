"""An example annotator: whether each word is capitalised. See annotation.md."""

from docctx.annotator import Annotator
from docctx.document import Span


class Shape(Annotator):
    def identity(self, language):
        return "shape 1"  # Change this with the rule, so that cached layers are made again.

    def start(self, language):
        return lambda sentences: [
            [Span(word.start, word.end, "Xx" if word.text[0].isupper() else "x") for word in sentence.words]
            for sentence in sentences
        ]
