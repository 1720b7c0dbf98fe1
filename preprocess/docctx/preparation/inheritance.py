"""What `--like` takes over from an existing data-bin."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from docctx.encoding.encoder import TextEncoder
from docctx.pipeline.pipeline import Pipeline

LEARNT_FROM = {"topic": ("topics", "seed", "analyser"), "synset": ("lexicon", "senses", "analyser")}
"""The options that an annotator's stored files depend on."""


def inherit(base: TextEncoder, pipeline: Pipeline) -> dict[str, Sequence[str]]:
    """Copy what `base` has learnt wherever the options still mean the same, and return those dictionaries."""
    stored = {**base.vocabulary.tag_values, **base.vocabulary.factor_values}
    ours = replace(pipeline.options, lexicon=Path(pipeline.options.lexicon).name)
    values = {}
    for name, theirs in base.pipeline.annotators.items():
        settings = LEARNT_FROM.get(name, ())
        if name in pipeline.annotators and all(
            getattr(ours, s) == getattr(theirs.options, s) for s in settings
        ):
            if theirs.folder.is_dir():
                shutil.copytree(theirs.folder, pipeline.annotators[name].folder)
            if name in stored and theirs.rendering is pipeline.renderings[name]:
                values[name] = stored[name]
    return values
