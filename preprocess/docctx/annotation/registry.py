"""Finds the annotators that the options ask for, among the built-in ones and the installed entry points."""

import re
from collections.abc import Iterator
from pathlib import Path

from docctx.annotation.factors import WORD_FACTORS, GivenFactor, WordFactor
from docctx.annotator import Annotator
from docctx.errors import OptionError
from docctx.options import AnnotationOptions

ENTRY_POINTS = "docctx.annotators"


def build_annotators(options: AnnotationOptions, folder: Path) -> list[Annotator]:
    """The annotators, in the order in which they run."""
    annotators: dict[str, Annotator] = {}
    for name, kind in _annotator_classes(options):
        if (
            name in annotators
            or name in ("word", *options.label_names)
            or (name == "context" and options.source_context)
        ):
            raise OptionError(f"--factors {name}: that name is in use already; choose another")
        annotators[name] = annotator = kind(options, folder / name)
        annotator.name = name
        if missing := [layer for layer in annotator.requires if layer not in annotators]:
            raise OptionError(f"--factors {name} needs the layer {missing[0]!r}; turn that annotation on")
    return list(annotators.values())


def _annotator_classes(options: AnnotationOptions) -> Iterator[tuple[str, type[Annotator]]]:
    if options.coref:
        from docctx.annotation.coref import find_resolver
        from docctx.annotation.coref.gender import AntecedentAnnotator, GenderAnnotator
        from docctx.annotation.coref.heads import CorefAnnotator

        yield "chains", find_resolver(options.resolver)
        yield "coref", GenderAnnotator if options.coref == "gender" else CorefAnnotator
        if options.coref == "gender" and options.target_context:
            yield "antecedent", AntecedentAnnotator
    if options.topics:
        from docctx.annotation.topics.annotator import TopicAnnotator

        yield "topic", TopicAnnotator
    if options.synsets:
        from docctx.annotation.synsets.annotator import SynsetAnnotator

        yield "synset", SynsetAnnotator
    for name in options.factors:
        yield name, WordFactor if name in WORD_FACTORS else _installed_annotator(name)


def _installed_annotator(name: str) -> type[Annotator]:
    from importlib.metadata import entry_points

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise OptionError(f"--factors {name!r}: a factor's name has only letters, digits and _")
    for entry_point in entry_points(group=ENTRY_POINTS, name=name):
        return entry_point.load()
    return GivenFactor
