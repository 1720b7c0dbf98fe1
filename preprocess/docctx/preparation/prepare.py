"""docctx-prepare: read the corpora, learn the vocabulary and the annotators, and write the data-bin."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from docctx.annotation import formality
from docctx.annotation.cache import LayerCache
from docctx.annotation.pipeline import Pipeline
from docctx.annotator import Rendering
from docctx.core.arrays import Ids
from docctx.core.languages import base_language, parse_pairs
from docctx.core.passage import Block
from docctx.core.progress import line_progress
from docctx.core.storage import cache_folder, output_folder
from docctx.core.storage.model_dirs import vouch_for
from docctx.core.workers import Workers, start_workers
from docctx.corpus.folder import ParallelFiles
from docctx.corpus.held_out import with_held_out
from docctx.encoding.databin import LENGTH_TYPE, MANIFEST, StoredSet, id_type, is_marked, write_manifest
from docctx.encoding.origin import read_origin, write_origin
from docctx.encoding.preprocessor import FOLDER, Preprocessor
from docctx.encoding.tokenizers.lossless import LosslessTokenizer, learn_bpe
from docctx.encoding.tokenizers.sentence_piece import SentencePieceTokenizer
from docctx.encoding.vocabulary import Vocabulary, frequent_values
from docctx.errors import InputError, OptionError
from docctx.options import AnnotationOptions
from docctx.preparation.corpora import Location, find_corpora
from docctx.preparation.inheritance import (
    combined_options,
    context_layout,
    inherit,
    load_base,
    with_base_characters,
)
from docctx.preparation.jobs import COUNTED, CorpusText, EncodedBlock, Jobs, without_garbage_collection
from docctx.preparation.summary import Summary
from docctx.preparation.survey import survey

logger = logging.getLogger(__name__)
Values = dict[str, Sequence[str]]


def prepare(
    corpora: Sequence[Location],
    pairs: str,
    destdir: Location,
    options: AnnotationOptions | Mapping[str, Any] | None = None,
    *,
    back_translated: Sequence[Location] = (),
    like: Location | None = None,
    vocab_size: int = 8000,
    sentencepiece_model: Location | None = None,
    factor_min_count: int = 2,
    max_lines: int | str = "",
    hold_out: int | None = None,
    workers: int = 1,
    dask: str | None = None,
) -> Summary:
    """Annotate and encode corpora. The arguments are those of docctx-prepare.

    With `like`, the `options` that are not at their defaults add to that data-bin's. To set one back to its
    default, give a mapping such as `{"context": 0}`.
    """
    if like and sentencepiece_model:
        raise OptionError("--like keeps that data-bin's subwords; leave out --sentencepiece-model")
    base = load_base(like) if like else None
    own_tokenizer = (
        SentencePieceTokenizer.from_file(Path(sentencepiece_model)) if sentencepiece_model else None
    )
    prompts = base.vocabulary.prompts if base else {}
    if base and prompts:
        for pair in parse_pairs(pairs):
            base.vocabulary.prompt(
                *pair
            )  # A direction that was not imported is refused before any slow work.
    options = combined_options(base, options)
    vouch_for(options.model_dir)
    with output_folder(Path(destdir), MANIFEST) as folder, start_workers(workers, dask) as pool:
        pipeline = Pipeline(options, folder / FOLDER)
        folders = find_corpora(corpora, back_translated, parse_pairs(pairs), pipeline, max_lines)
        with without_garbage_collection():
            found = survey(
                with_held_out([files for corpus in folders for files in corpus.sets], hold_out),
                pipeline,
                base,
            )
        sets = found.sets
        training = [
            (files, n) for files, n in zip(sets, found.lines, strict=True) if files.split == "train" and n
        ]
        targets = _target_languages(sets, [files for files, _ in training], base)
        sources = sorted({language for files in sets for language in files.sources})
        known = sorted({*sources, *(base.source_languages if base else ())})
        values = inherit(base, pipeline) if base else {}
        pipeline.check_languages(known, found.given)

        if base:
            tokenizers = base.vocabulary.source, base.vocabulary.target
        elif own_tokenizer:
            tokenizers = own_tokenizer, own_tokenizer
        else:
            logger.info("learning subwords")
            joint = LosslessTokenizer(learn_bpe(found.sample.word_counts(), vocab_size))
            tokenizers = joint, joint
        counted = pipeline.rendered_as(*COUNTED)
        if not training and (new := [name for name in counted if name not in values]):
            raise OptionError(
                f"{like} has no {new[0]} values, and there is no training data to learn them from"
            )
        jobs = Jobs(options, folder, LayerCache(cache_folder()))
        pipeline.learn(
            CorpusText(sources, found.sample.blocks(), partial(_source_blocks, sets), pipeline, jobs, pool)
        )
        if training and counted:
            counts = _count_values(training, jobs, pool)
            for name in counted:
                is_tag = pipeline.renderings[name] is Rendering.TAG
                frequent = frequent_values(counts[name], 1 if is_tag else factor_min_count)
                if base and name in values:
                    frequent = [*values[name], *base.vocabulary.unknown(name, frequent)]
                values[name] = frequent
            if "antecedent" in pipeline.annotators:
                from docctx.annotation.coref.gender import single_values

                values["coref"] = list(dict.fromkeys([*values["coref"], *single_values(targets)]))

        characters = with_base_characters(base, found.characters) if base else found.characters
        values |= _label_values(options, found.labels, values, factor_min_count, targets)
        vocabulary = Vocabulary(
            *tokenizers,
            targets,
            *_dictionaries(values, pipeline),
            prompts,
            options.label_names,
            context_layout(options, base),
        )
        preprocessor = Preprocessor(pipeline, vocabulary, known, characters, found.documents)
        preprocessor.save(folder)
        if like and (origin := read_origin(Path(like))):
            write_origin(folder, origin)
        summary = Summary(vocabulary, folders)
        _write_sets(sets, found.lines, preprocessor, jobs, pool, summary)
        return summary


def _target_languages(
    sets: Sequence[ParallelFiles], training: Sequence[ParallelFiles], base: Preprocessor | None
) -> list[str]:
    if not training and not base:
        raise InputError(
            "there is no training text; add train files, or give --like BIN to prepare test data"
        )
    known = list(base.vocabulary.target_languages) if base else []
    known += sorted({language for files in training for language in files.targets} - set(known))
    for source, target in (pair for files in sets for pair in files.pairs):
        if target not in known:
            raise OptionError(
                f"unknown target language {target!r} in {source}-{target}: there is training data only into "
                f"{', '.join(known)}; change --pairs"
            )
    return known


def _source_blocks(sets: Sequence[ParallelFiles], language: str) -> Iterator[Block]:
    return (block for files in sets if language in files.sources for block in files.blocks())


def _count_values(
    training: Sequence[tuple[ParallelFiles, int]], jobs: Jobs, pool: Workers
) -> dict[str, Counter[str]]:
    passages = (block[code] for files, _ in training for block in files.blocks() for code in files.sources)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with line_progress(
        "annotating", sum(lines * len(files.sources) for files, lines in training)
    ) as progress:
        for lines, found in pool.map(jobs.count_values, passages):
            progress.update(lines)
            for name, values in found.items():
                counts[name].update(values)
    return counts


def _label_values(
    options: AnnotationOptions,
    counts: Mapping[str, Counter[str]],
    inherited: Values,
    min_count: int,
    targets: Sequence[str],
) -> Values:
    values: Values = {}
    for name in options.labels:
        values[name] = list(
            dict.fromkeys([*inherited.get(name, ()), *frequent_values(counts[name], min_count)])
        )
        if not values[name]:
            raise InputError(
                f"--labels {name}: no value is on {min_count} or more training lines; "
                f"give one value a line in train.{name}, or leave the label out"
            )
    if options.formality:
        if not set(map(base_language, targets)) & set(formality.LANGUAGES):
            raise OptionError(
                f"--formality knows the forms of address of {', '.join(formality.LANGUAGES)}, not of "
                f"{', '.join(targets)}; leave it out, or label the lines yourself and give --labels"
            )
        values["formality"] = [formality.FORMAL, formality.INFORMAL]
    return values


def _dictionaries(values: Values, pipeline: Pipeline) -> tuple[Values, Values]:
    """The values of the layers that become tags, and of those that become factors."""
    tags = {name: values[name] for name in pipeline.rendered_as(Rendering.TAG, Rendering.REPLACE)}
    factors = {
        name: values[name]
        for name in (*pipeline.rendered_as(Rendering.FACTOR), *pipeline.options.label_names)
    }
    if reach := pipeline.options.source_context:
        factors["context"] = [str(distance + 1) for distance in range(reach)]
    return tags, factors


def _write_sets(
    sets: Sequence[ParallelFiles],
    lines: Sequence[int],
    preprocessor: Preprocessor,
    jobs: Jobs,
    pool: Workers,
    summary: Summary,
) -> None:
    """The last pass over the corpora encodes them, and writes the data-bin's arrays and manifest."""
    stored_sets, ids = [], id_type(preprocessor.vocabulary)
    is_for_translating = not any(files.split == "train" for files in sets)
    with line_progress("encoding", sum(lines)) as progress:
        for number, (files, count) in enumerate(zip(sets, lines, strict=True)):
            stored, written = _describe(files, number, count), 0
            marked = stored.pairs if is_marked(stored, jobs.options) else []
            for block in pool.map(partial(jobs.encode, files.sources, files.targets, marked), files.blocks()):
                for (language, name, value), line in block.unknown.items() if is_for_translating else ():
                    raise preprocessor.unknown_value(files.place(language, name, written + line), name, value)
                _append_block(jobs.folder, stored, block, ids)
                summary.add(files, written, block)
                size = len(block.sources[files.sources[0]].tokens)
                written += size
                progress.update(size)
            if written != count:
                raise InputError(f"{files.sides[0].name} changed while it was being read; run again")
            if count:
                stored_sets.append(stored)
                for pair, keep_file in zip(stored.selected, files.keep_files.values(), strict=True):
                    summary.deselected[files.corpus, pair] += _write_selection(
                        jobs.folder, stored, pair, files.kept(keep_file, count)
                    )
    write_manifest(jobs.folder, stored_sets)


def _describe(files: ParallelFiles, number: int, lines: int) -> StoredSet:
    return StoredSet(
        corpus=files.corpus,
        split=files.split,
        number=number,
        lines=lines,
        pairs=list(map("-".join, files.pairs)),
        sources=files.sources,
        targets=files.targets,
        back_translated=files.back_translated,
        selected=list(map("-".join, files.keep_files)),
        held_out=files.split == "valid" and bool(files.held_out),
    )


def _append_block(folder: Path, stored: StoredSet, block: EncodedBlock, ids: str) -> None:
    sources = {language: each.tokens for language, each in block.sources.items()}
    for role, by_language in (("source", sources), ("target", block.targets)):
        for language, encoded in by_language.items():
            _append(stored.path(folder, role, language, "ids"), encoded.rows, ids)
            _append(stored.path(folder, role, language, "lengths"), encoded.lengths, LENGTH_TYPE)
    for language, (_, lengths) in block.sources.items():
        _append(stored.path(folder, "source", language, "own"), lengths, LENGTH_TYPE)
    for pair, marks in block.marks.items():
        _append(stored.path(folder, "pair", pair, "marks"), marks, "u1")


def _write_selection(folder: Path, stored: StoredSet, pair: str, kept: NDArray[np.bool_]) -> int:
    """Returns how many sentences it drops."""
    _append(stored.path(folder, "pair", pair, "keep"), kept.view(np.uint8), "u1")
    has_text = np.fromfile(stored.path(folder, "source", pair.split("-")[0], "own"), LENGTH_TYPE) > 0
    return int((has_text & ~kept).sum())


def _append(path: Path, array: Ids, dtype: str) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(array.astype(dtype).tobytes())
