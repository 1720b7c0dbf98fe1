"""What `--like` takes over from an existing data-bin."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import product
from operator import attrgetter
from pathlib import Path
from typing import Any

from docctx.annotation.pipeline import Pipeline
from docctx.core.storage import copy_folder
from docctx.encoding.databin import MANIFEST, DataBin
from docctx.encoding.preprocessor import STORED_LEXICON, CharacterCounts, Preprocessor, as_stored
from docctx.encoding.vocabulary import ContextLayout
from docctx.errors import OptionError
from docctx.options import AnnotationOptions

LEARNT_FROM = {
    "coref": ("coref", "analyser"),
    "topic": ("topics", "seed", "analyser"),
    "synset": ("lexicon", "senses", "analyser"),
}
"""The options that an annotator's stored files depend on."""


def load_base(like: str | os.PathLike[str]) -> Preprocessor:
    """The preprocessor of an exported model, or of a data-bin, whose data may tell more about it."""
    return DataBin(like).preprocessor if Path(like, MANIFEST).exists() else Preprocessor.load(like)


def combined_options(
    base: Preprocessor | None, asked: AnnotationOptions | Mapping[str, Any] | None
) -> AnnotationOptions:
    """The base's options, with those that were asked for. Factors and labels add, unless none are asked for."""
    defaults = AnnotationOptions()
    if isinstance(asked, AnnotationOptions):
        asked = {name: value for name, value in asdict(asked).items() if value != getattr(defaults, name)}
    inherited = base.pipeline.options if base else defaults
    options = replace(inherited, **(asked or {}))
    for kind in ("factors", "labels"):
        if names := getattr(options, kind):
            merged: Any = tuple(dict.fromkeys((*getattr(inherited, kind), *names)))
            options = replace(options, **{kind: merged})
    return options


def context_layout(options: AnnotationOptions, base: Preprocessor | None) -> ContextLayout:
    """A model that has learnt to read source context in one place goes on reading it there."""
    if options.target_context:
        return ContextLayout.BOTH_SIDES
    if not options.context:
        return ContextLayout.BEFORE
    is_learnt = base and base.pipeline.options.context and not base.pipeline.options.target_context
    return base.vocabulary.context_layout if base and is_learnt else ContextLayout.AFTER


def inherit(base: Preprocessor, pipeline: Pipeline) -> dict[str, Sequence[str]]:
    """Copy what `base` has learnt wherever the options still mean the same, and return those dictionaries."""
    stored = {**base.vocabulary.tag_values, **base.vocabulary.factor_values}
    ours = as_stored(pipeline.options)
    values = {name: stored[name] for name in base.vocabulary.labels if name in pipeline.options.labels}
    for name, theirs in base.pipeline.annotators.items():
        settings = LEARNT_FROM.get(name, ())
        if name in pipeline.annotators and all(
            getattr(ours, s) == getattr(theirs.options, s) for s in settings
        ):
            if theirs.folder.is_dir():
                copy_folder(theirs.folder, pipeline.annotators[name].folder)
            if name in stored and theirs.rendering is pipeline.renderings[name]:
                values[name] = stored[name]
    synsets = pipeline.annotators.get("synset")
    if synsets and pipeline.options.lexicon.startswith(STORED_LEXICON) and not synsets.folder.exists():
        raise OptionError(
            "other --senses or another --analyser need the lexicon's file; give --lexicon FILE.tsv"
        )
    return values


def with_base_characters(base: Preprocessor, counts: CharacterCounts) -> CharacterCounts | None:
    """Where the base has no counts, the new text's alone would make its other characters look unseen."""
    if base.characters is None:
        return None
    return {
        language: Counter(base.characters.get(language)) + Counter(counts.get(language))
        for language in {*base.characters, *counts}
    }


def with_base_documents(
    base: Preprocessor, options: AnnotationOptions, documents: Mapping[str, bool]
) -> dict[str, bool]:
    """Whether each direction has been trained with documents, once the base's model has been fine-tuned."""
    if not base.pipeline.needs_documents:
        return dict(documents)
    every = product(base.source_languages, base.vocabulary.target_languages)
    # Release 0.2.0 did not record this, so documents are assumed.
    inherited = dict(base.documents) or dict.fromkeys(map("-".join, every), True)
    across_lines = attrgetter("coref", "topics", "context", "target_context")
    if across_lines(options) != across_lines(base.pipeline.options):
        return inherited | dict(documents)  # The base has not taught it the new annotation.
    return inherited | {pair: ours or base.documents.get(pair, False) for pair, ours in documents.items()}
