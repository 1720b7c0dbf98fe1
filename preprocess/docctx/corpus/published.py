"""Corpus files under the names that OPUS, WMT and Hugging Face give them, and files of several languages."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from docctx.core.languages import as_spelt_in, pair_in_name
from docctx.corpus.text_files import formats_by_ending, reader_of

SPLIT_WORDS = {"train": "train", "training": "train", "test": "test", "tst": "test", "devtest": "test"}
SPLIT_WORDS |= dict.fromkeys(("dev", "val", "valid", "validation"), "valid")
# Whole words only, or `devices.tmx` and `latest.tmx` would not be trained on.
SPLIT_IN_NAME = re.compile(rf"(?<![a-z])(?:news|newsdiscuss|wmt)?({'|'.join(SPLIT_WORDS)})(?:set)?(?![a-z])")
TEXT_NAME = re.compile(
    r"(?P<stem>.+?)(?P<role>-src|-ref)?\.(?P<language>[a-z]{2,3}(?:_[a-z0-9]+)*)(?:\.txt)?"
)
NOT_CORPORA = re.compile(r"(readme|licen[cs]e|glossary|lexicon)\b")


class Candidate(NamedTuple):
    stem: str
    split: str | None
    """None if the name does not say."""
    format: str
    paths: dict[str, Path]
    """By language. A file that holds several is under the empty code."""


def split_in(stem: str) -> str | None:
    found = SPLIT_IN_NAME.search(stem)
    return SPLIT_WORDS[found[1]] if found else None


def candidates(paths: Mapping[str, Path], pairs: Sequence[tuple[str, str]]) -> Iterator[Candidate]:
    """What the names alone allow to be corpora, the plain text first."""
    languages, sources = [code for pair in pairs for code in pair], {source for source, _ in pairs}
    texts: dict[str, dict[str, Path]] = defaultdict(dict)
    others, endings = [], formats_by_ending()
    for name, path in paths.items():
        stem, dot, ending = name.rpartition(".")
        if format := endings.get(dot + ending):
            if reader_of(format).units:
                others.append(Candidate(stem, split_in(stem), format, {"": path}))
        elif match := TEXT_NAME.fullmatch(name):
            language = as_spelt_in(match["language"], languages)
            # WMT has each language as a source and as a reference.
            is_own = match["role"] == ("-src" if language in sources else "-ref")
            if language in languages and (is_own or language not in texts[match["stem"]]):
                texts[match["stem"]][language] = path
    for stem, sides in texts.items():
        yield Candidate(stem, split_in(stem), "text", sides)
    stems = {name.rpartition(".")[0] for name in paths}
    for candidate in others:
        # `train.topics.tsv` labels the documents of `train`.
        owner, _, label = candidate.stem.rpartition(".")
        if (
            candidate.format != "tsv"
            or owner not in stems
            or split_in(label)
            or pair_in_name(label, languages)
        ):
            yield candidate
