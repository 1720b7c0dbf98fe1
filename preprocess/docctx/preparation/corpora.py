"""Which files of the corpora serve which directions, and which way a back-translated corpus is trained."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from docctx.annotation.pipeline import Pipeline
from docctx.annotator import Rendering
from docctx.core.languages import language_code
from docctx.core.lines import plain_name
from docctx.corpus.folder import ParallelFiles, find_files, list_folder
from docctx.encoding.databin import goes_both_ways
from docctx.errors import InputError, OptionError
from docctx.options import numbers_by_name

logger = logging.getLogger(__name__)
Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Corpus:
    folder: Path
    sets: list[ParallelFiles]
    read: list[str]
    unread: list[str]
    """The names of the folder's other files."""


def find_corpora(
    folders: Sequence[Location],
    back_translated: Sequence[Location],
    pairs: list[tuple[str, str]],
    pipeline: Pipeline,
    max_lines: int | str = "",
) -> list[Corpus]:
    corpora = []
    given = [*((Path(each), None) for each in folders), *map(_parse, back_translated)]
    names = corpus_names([folder for folder, _ in given])
    factors = pipeline.rendered_as(Rendering.FACTOR)
    found = [
        find_files(folder, name, pairs, factors, pipeline.options.labels)
        for (folder, _), name in zip(given, names, strict=True)
    ]
    training = [files.name for sets in found for files in sets if files.split == "train"]
    limits = numbers_by_name("--max-lines", str(max_lines), [*names, *training], int, everyone=names)
    for (folder, synthetic), name, sets in zip(given, names, found, strict=True):
        if synthetic is not None:
            sets = _into_the_human_side(folder, sets, synthetic)
        for files in sets:
            for side in files.sides:
                if side.language in files.sources:
                    pipeline.check_source(side)
        sets = [
            replace(
                files,
                needs_documents=pipeline.needs_documents,
                max_lines=limits.get(files.name, limits.get(name)) if files.split == "train" else None,
            )
            for files in sets
        ]
        corpora.append(Corpus(folder, sets, *list_folder(folder, sets)))
    for source, target in pairs:
        if not any((source, target) in files.pairs for corpus in corpora for files in corpus.sets):
            aside = " (a back-translated one serves only into its human side)" * bool(back_translated)
            raise InputError(
                f"no corpus has files for {source}-{target}{aside}; "
                f"add train.{source} and train.{target}, or change --pairs"
            )
    return corpora


def corpus_name(location: Path) -> str:
    """A folder's name, or `memory` for `memory.tmx.gz`."""
    if not location.is_file():
        return location.resolve().name
    return Path(plain_name(location)).stem


def corpus_names(folders: Sequence[Path]) -> list[str]:
    """Those of the folders, with a number for one that is taken."""
    names = [corpus_name(folder) for folder in folders]
    counts = (names[: place + 1].count(name) for place, name in enumerate(names))
    return [name + f"-{count}" * (count > 1) for name, count in zip(names, counts, strict=True)]


def _parse(typed: Location) -> tuple[Path, list[str]]:
    """The folder and the synthetic languages in `DIR[:LANG,...]`. A folder's own name may have a colon."""
    folder, _, languages = os.fspath(typed).rpartition(":")
    if Path(typed).exists() or not folder or not Path(folder).exists():
        return Path(typed), []
    return Path(folder), [language_code(code) for code in languages.replace(",", " ").split()]


def _into_the_human_side(
    folder: Path, sets: Sequence[ParallelFiles], synthetic: Sequence[str]
) -> list[ParallelFiles]:
    """Machine output is never a target in training. Dev and test files are ordinary text."""
    offered = list(dict.fromkeys(pair for files in sets if files.split == "train" for pair in files.pairs))
    if not offered:
        raise InputError(f"{folder} has no train files for --pairs; add them, or give it as --corpus")
    directions, languages = ", ".join(map("-".join, offered)), sorted({code for p in offered for code in p})
    cure = " or ".join(f"--back-translated {folder}:{code}" for code in sorted({s for s, _ in offered}))
    if not synthetic and goes_both_ways(offered):
        raise OptionError(
            f"{folder} would train {directions}, but only the direction into its human side may be trained; "
            f"name the language that is machine output: {cure}"
        )
    synthetic = synthetic or [source for source, _ in offered]
    trained = [pair for pair in offered if pair[0] in synthetic and pair[1] not in synthetic]
    if not trained or not set(synthetic) <= set(languages):
        raise OptionError(
            f"{folder} has the directions {directions} of --pairs, which do not lead from machine output in "
            f"{' and '.join(synthetic)} into human text; correct the language after the colon, or --pairs"
        )
    logger.info("%s is back-translated, and trains %s", folder, ", ".join(map("-".join, trained)))
    kept = []
    for files in sets:
        if files.split != "train":
            kept.append(files)
        elif pairs := [pair for pair in files.pairs if pair in trained]:
            kept.append(replace(files.serving(pairs), back_translated=True))
    return kept
