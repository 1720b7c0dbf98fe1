"""Which annotators the options ask for."""

import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from docctx.annotator import Annotator, DocumentReader
from docctx.document import Sentence, Span
from docctx.errors import InputError, OptionError
from docctx.options import AnnotationOptions

ENTRY_POINTS = "docctx.annotators"
WORD_FACTORS = ("lemma", "upos")


class WordFactor(Annotator):
    """What the analyser found, as a factor."""

    def identity(self, language: str) -> str:
        return ""

    def start(self, language: str) -> DocumentReader:
        value = attrgetter(self.name)
        return lambda sentences: [
            [Span(word.start, word.end, value(word)) for word in sentence.words] for sentence in sentences
        ]


class GivenFactor(Annotator):
    """A factor that only the input can supply."""

    def identity(self, language: str) -> str:
        return ""

    def start(self, language: str) -> DocumentReader:
        def refuse(sentences: Sequence[Sentence]) -> list[list[Span]]:
            if any(sentence.text for sentence in sentences):
                raise InputError(
                    f"the {language} text lacks the factor {self.name!r}, which is not lemma, upos or an "
                    f"installed annotator; give it in a file SPLIT.{language}.{self.name}, or as word|factor text"
                )
            return [[] for _ in sentences]

        return refuse


def build_annotators(options: AnnotationOptions, folder: Path) -> list[Annotator]:
    """In the order in which they run."""
    annotators: dict[str, Annotator] = {}
    for name, kind in _annotator_classes(options):
        if name in annotators or name == "word" or (name == "context" and options.context):
            raise OptionError(f"--factors {name}: that name is in use already; choose another")
        annotators[name] = annotator = kind(options, folder / name)
        annotator.name = name
        if missing := [layer for layer in annotator.requires if layer not in annotators]:
            raise OptionError(f"--factors {name} needs the layer {missing[0]!r}; turn that annotation on")
    return list(annotators.values())


def _annotator_classes(options: AnnotationOptions) -> Iterator[tuple[str, type[Annotator]]]:
    if options.coref:
        if options.resolver == "stanza":
            from docctx.coref.stanza_resolver import StanzaResolver

            yield "chains", StanzaResolver
        else:
            from docctx.coref.builtin import BuiltinResolver

            yield "chains", BuiltinResolver
        from docctx.coref.gender import GenderAnnotator
        from docctx.coref.heads import CorefAnnotator

        yield "coref", GenderAnnotator if options.coref == "gender" else CorefAnnotator
    if options.topics:
        from docctx.topics.annotator import TopicAnnotator

        yield "topic", TopicAnnotator
    if options.synsets:
        from docctx.synsets.annotator import SynsetAnnotator

        yield "synset", SynsetAnnotator
    for name in options.factors:
        yield name, WordFactor if name in WORD_FACTORS else _users_annotator(name)


def _users_annotator(name: str) -> type[Annotator]:
    from importlib.metadata import entry_points

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise OptionError(f"--factors {name!r}: a factor's name has only letters, digits and _")
    for entry_point in entry_points(group=ENTRY_POINTS, name=name):
        return entry_point.load()
    if name == "dmrs":
        from docctx.transfer.annotator import DmrsAnnotator

        return DmrsAnnotator
    return GivenFactor
