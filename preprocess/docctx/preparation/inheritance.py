"""What `--like` takes over from an existing data-bin."""

from collections.abc import Sequence

from docctx.encoding.encoder import STORED_LEXICON, TextEncoder, as_stored
from docctx.errors import OptionError
from docctx.pipeline.pipeline import Pipeline
from docctx.storage import copy_folder

LEARNT_FROM = {
    "coref": ("coref", "analyser"),
    "topic": ("topics", "seed", "analyser"),
    "synset": ("lexicon", "senses", "analyser"),
}
"""The options that an annotator's stored files depend on."""


def inherit(base: TextEncoder, pipeline: Pipeline) -> dict[str, Sequence[str]]:
    """Copy what `base` has learnt wherever the options still mean the same, and return those dictionaries."""
    stored = {**base.vocabulary.tag_values, **base.vocabulary.factor_values}
    ours = as_stored(pipeline.options)
    values = {}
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
