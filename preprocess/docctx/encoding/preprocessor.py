"""The preprocessor turns raw text into a model's input. It is an annotation pipeline with a vocabulary."""

import json
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

from docctx.annotation.factors import GivenFactor
from docctx.annotation.pipeline import Pipeline
from docctx.annotator import Rendering
from docctx.core.arrays import Ids
from docctx.core.languages import ANALYSED_LANGUAGES, as_spelt_in, base_language, closest, language_code
from docctx.core.lines import read_lines
from docctx.core.passage import Layer, digest
from docctx.core.storage import Inventory, model_dirs, read_json, write_json
from docctx.document import Sentence, Span
from docctx.encoding.rendering import Sources, render, render_sentences
from docctx.encoding.tokenizers.stored import identity, load_tokenizers, save_tokenizers
from docctx.encoding.vocabulary import RESERVED_VALUES, ContextLayout, Prompt, Vocabulary
from docctx.errors import InputError, OptionError
from docctx.options import AnnotationOptions

logger = logging.getLogger(__name__)

DESCRIPTION, FOLDER = "encoder.json", "encoder"
"""The preprocessor's files in a data-bin and in an exported model."""
KEPT = "preprocessor"
"""The folder in a --save-dir that keeps the run's data-bin without its data."""
STORED_LEXICON = "stored:"
KIND, VERSION = "docctx data-bin or model", 2
"""Version 2 has other tokenizers, context layouts and `LATER_OPTIONS`. Without them, version 1 is still written."""
LATER_OPTIONS = ("target_context", "formality", "labels")
SHAPE = {
    "annotation": AnnotationOptions,
    "source_languages": list[str],
    "target_languages": list[str],
    "tags": dict[str, list[str]],
    "factors": dict[str, list[str]],
}
CHARACTERS, CHARACTERS_KIND, CHARACTERS_VERSION = "characters.json", "docctx character table", 1
CharacterCounts = Mapping[str, Mapping[str, int]]
"""By source language, how often each character occurs in the training text."""
MAX_CLOSED_VALUES = 50
"""Tag sets such as the Penn Treebank's have fewer. A factor with more is taken to be open, as lemmas are."""


@dataclass(frozen=True)
class Preprocessor:
    pipeline: Pipeline
    vocabulary: Vocabulary
    source_languages: Sequence[str]
    """The source languages that have been prepared with this vocabulary."""
    characters: CharacterCounts | None = None
    documents: Mapping[str, bool] = field(default_factory=dict)
    """Whether each direction, such as `en-de`, was trained with documents. Empty if no annotation needs them."""

    @classmethod
    def load(cls, parent: str | os.PathLike[str]) -> "Preprocessor":
        """The preprocessor of a data-bin, an exported model or a --save-dir."""
        parent = described_folder(Path(parent))
        folder = parent / FOLDER
        options, stored = _read_description(parent)
        tokenizers = load_tokenizers(folder, are_lossless="prompts" not in stored)
        prompts = _read_prompts(parent, *map(len, tokenizers)) if "prompts" in stored else {}
        vocabulary = Vocabulary(
            *tokenizers,
            stored["target_languages"],
            stored["tags"],
            stored["factors"],
            prompts,
            options.label_names,
            stored["context_layout"],
        )
        return cls(
            Pipeline(options, folder),
            vocabulary,
            stored["source_languages"],
            _read_characters(parent),
            stored["documents"],
        )

    def save(self, parent: Path) -> None:
        """Complete the folder in which the pipeline's annotators have stored their files."""
        (parent / FOLDER).mkdir(exist_ok=True)
        save_tokenizers(parent / FOLDER, self.vocabulary.source, self.vocabulary.target)
        content = {
            "source_languages": self.source_languages,
            "documents": self.documents,
            **self._description(),
        }
        is_later = content.keys() & {"prompts", "context_layout"} or self.vocabulary.labels
        write_json(parent / DESCRIPTION, KIND, VERSION if is_later else 1, content)
        if self.characters is not None:
            counts = {code: dict(sorted(each.items())) for code, each in sorted(self.characters.items())}
            write_json(parent / FOLDER / CHARACTERS, CHARACTERS_KIND, CHARACTERS_VERSION, {"counts": counts})

    def character_counts(self, language: str) -> Mapping[str, int] | None:
        """How often each character occurs in a source language's training text; None if that is unknown."""
        return (self.characters or {}).get(language) or None

    def reads_documents(self, source: str, target: str = "") -> bool:
        """If not, the model was trained on lines that were annotated alone, and must be given such lines."""
        return reads_documents(self.documents, source, target)

    @cached_property
    def closed_factors(self) -> dict[str, list[str]]:
        """The layers that have a few fixed values, with those. Any other value in the input is a mistake."""
        values = self.vocabulary.factor_values
        closed = {
            name: sorted(values[name])
            for name in self.vocabulary.labels
            if len(values[name]) <= MAX_CLOSED_VALUES
        }
        for name, annotator in self.pipeline.annotators.items():
            known = self.vocabulary.factor_values.get(name, ())
            if isinstance(annotator, GivenFactor) and 0 < len(known) <= MAX_CLOSED_VALUES:
                closed[name] = sorted(known)
            elif name == "upos":
                from docctx.analysis.tagger import TAGS

                closed[name] = sorted({*known, *TAGS})
            elif name == "topic" and self.pipeline.options.topics:
                closed[name] = [f"{number}_t" for number in range(self.pipeline.options.topics)]
        return closed

    def mistyped_values(self, sentence: Sentence) -> Iterator[tuple[str, str]]:
        """The values that the input gave a closed factor although it does not have them, each with its layer."""
        for name, spans in sentence.layers.items():
            if known := self.closed_factors.get(name):
                yield from (
                    (name, s.value) for s in spans if s.value not in known and s.value not in RESERVED_VALUES
                )

    def check_label(self, place: str, name: str, value: str) -> None:
        """A label of many values, such as speakers' names, may have one that training had not. It is left out."""
        if name not in self.vocabulary.labels:
            flag = "--formality" if name == "formality" else f"--labels {name}"
            raise OptionError(f"{place}: the model has not learnt {name}; leave it out, or train with {flag}")
        if value not in self.closed_factors.get(name, [value]) and value not in RESERVED_VALUES:
            raise self.unknown_value(place, name, value)

    def unknown_value(self, place: str, name: str, value: str) -> InputError:
        return InputError(
            f"{place}: the model knows no {name} value {value!r}; "
            f"write one of {', '.join(self.closed_factors[name])}, or - for none"
        )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two preprocessors if a model trained with one can read the other's output."""
        description = self._description()
        description["annotation"] = [self.pipeline.options.coref, self.pipeline.options.synsets]
        meanings = [annotator.value_meaning() for annotator in self.pipeline.annotators.values()]
        return digest(
            *identity(self.vocabulary.source, self.vocabulary.target), json.dumps(description), *meanings
        )

    @property
    def factor_columns(self) -> tuple[str, ...]:
        """The factors that `word|factor` text has."""
        return self.pipeline.rendered_as(Rendering.FACTOR)

    def encode(self, lines: Sequence[str], starts: Sequence[int], layers: Mapping[str, Layer]) -> Sources:
        return render(lines, starts, layers, self.pipeline.renderings, self.vocabulary)

    def encode_alone(self, sentence: Sentence) -> tuple[Ids, Ids]:
        """An annotated sentence's rows without tags and context, and where in its text each of them begins."""
        layers = self.layers_of([sentence])
        body, anchors = render_sentences([sentence.text], layers, self.pipeline.renderings, self.vocabulary)
        return body.rows, anchors

    def genders_as_translated(
        self, layers: Mapping[str, Sequence[Span]], earlier: Sequence[str], source: str, target: str
    ) -> list[Span]:
        """The `coref` layer of a sentence with a known antecedent, given the translations before it."""
        annotator: Any = self.pipeline.annotators["coref"]
        found = annotator.as_translated(layers["coref"], layers["antecedent"], earlier, source, target)
        is_known = not self.vocabulary.unknown("coref", [span.value for span in found])
        return found if is_known else list(layers["coref"])

    def layers_of(self, sentences: Sequence[Sentence]) -> dict[str, Layer]:
        """The layers of annotated sentences, and the labels that they have."""
        names = (*self.pipeline.annotators, *self.vocabulary.labels)
        return {name: Layer.from_spans([each.layers.get(name, ()) for each in sentences]) for name in names}

    def direction(self, source: str | None, target: str | None) -> tuple[str, str]:
        """Check the languages that a user asked for. One may be left out where there is no choice."""
        source = closest(_choose(source, self.source_languages, "source", "-s"), self.source_languages)
        target = _choose(target, self.vocabulary.target_languages, "target", "-t")
        target = as_spelt_in(target, self.vocabulary.target_languages)
        if self.vocabulary.prompts:
            self.vocabulary.prompt(source, target)  # A direction that was not imported is refused.
        if target not in self.vocabulary.target_languages:
            known = ", ".join(self.vocabulary.target_languages)
            raise OptionError(
                f"unknown target language {target!r}: the model translates into {known}; change -t"
            )
        if source not in self.source_languages:
            if base_language(source) not in ANALYSED_LANGUAGES:
                raise OptionError(
                    f"unknown source language {source!r}: the model knows {', '.join(self.source_languages)}; "
                    "change -s, or add the language with docctx-prepare --like"
                )
            logger.warning("the source language %s was not seen in training", source)
        if lacking := [name for name in self.pipeline.annotators if not self.pipeline.supports(name, source)]:
            if set(lacking) & set(self.pipeline.rendered_as(Rendering.REPLACE)):
                raise OptionError(
                    f"the model reads only synsets, and its lexicon has none for {source}; change -s"
                )
            logger.warning(
                "%s text goes without %s unless the input supplies it", source, " and ".join(lacking)
            )
        return source, target

    def _description(self) -> dict[str, object]:
        options = asdict(as_stored(self.pipeline.options))
        description: dict[str, object] = {
            "annotation": {
                name: value for name, value in options.items() if value or name not in LATER_OPTIONS
            },
            "target_languages": self.vocabulary.target_languages,
            "tags": self.vocabulary.tag_values,
            "factors": self.vocabulary.factor_values,
        }
        if not self.vocabulary.source.is_lossless:
            description["prompts"] = {pair: asdict(each) for pair, each in self.vocabulary.prompts.items()}
        if self.vocabulary.context_layout is not ContextLayout.BEFORE:
            description["context_layout"] = self.vocabulary.context_layout.value
        return description


def reads_documents(documents: Mapping[str, bool], source: str, target: str) -> bool:
    """A direction that was not trained follows those from its source language, or else all that were."""
    source = closest(source, {pair.partition("-")[0] for pair in documents})
    from_source = [had for pair, had in documents.items() if pair.partition("-")[0] == source]
    return documents.get(f"{source}-{target}", not documents or any(from_source or documents.values()))


def as_stored(options: AnnotationOptions) -> AnnotationOptions:
    """A lexicon file is compiled into the folder, so a digest of it is stored instead of its path."""
    lexicon = options.lexicon
    if options.synsets and _is_a_path(lexicon):
        text = normalize("NFC", "\n".join(read_lines(Path(lexicon).expanduser())))
        lexicon = STORED_LEXICON + digest(*text.rstrip().split("\n"))
    model_dir = model_dirs.to_stored(options.model_dir)
    return replace(
        options, wordnet_dir=None, lexicon=lexicon if options.synsets else "wordnet", model_dir=model_dir
    )


def _is_a_path(lexicon: str) -> bool:
    return lexicon not in ("wordnet", "babelnet") and not lexicon.startswith(STORED_LEXICON)


def _choose(typed: str | None, known: Sequence[str], role: str, flag: str) -> str:
    if typed:
        return language_code(typed)
    if len(known) > 1:
        raise OptionError(f"there are several {role} languages ({', '.join(known)}); choose one with {flag}")
    return known[0]


def described_folder(given: Path) -> Path:
    """The folder that has the preprocessor's files. For a --save-dir, that is the data-bin that it keeps."""
    return (
        given / KEPT
        if not (given / DESCRIPTION).exists() and (given / KEPT / DESCRIPTION).exists()
        else given
    )


def _read_description(parent: Path) -> tuple[AnnotationOptions, dict[str, Any]]:
    """The files may be someone else's, so nothing in them may lead out of their folder."""
    stored = read_json(parent / DESCRIPTION, KIND, VERSION, SHAPE)
    Inventory(parent).check(DESCRIPTION, FOLDER)
    damaged = InputError(f"{parent / DESCRIPTION} is damaged; copy or make {parent} again")
    try:
        options = AnnotationOptions(**stored["annotation"])
        stored["context_layout"] = ContextLayout(stored.get("context_layout", "before"))
    except (OptionError, ValueError):
        raise damaged from None
    sources, targets = stored["source_languages"], stored["target_languages"]
    file_names = [*sources, *targets, *options.factors, *stored["factors"]]
    if _is_a_path(options.lexicon) or options.wordnet_dir or not (sources and targets):
        raise damaged
    if not all(re.fullmatch(r"\w+", name) for name in file_names) or set(options.label_names) - set(
        stored["factors"]
    ):
        raise damaged
    documents = stored.setdefault("documents", {})  # Release 0.2.0 did not record it.
    if not isinstance(documents, dict) or not all(isinstance(each, bool) for each in documents.values()):
        raise damaged
    # Without its lexicon, the annotator would set out to download or compile one.
    if options.synsets and not (lexicon := parent / FOLDER / "synset/lexicon.json").is_file():
        raise InputError(f"{lexicon} is missing; copy or make {parent} again")
    return replace(options, model_dir=model_dirs.from_stored(options.model_dir)), stored


def _read_prompts(parent: Path, source_size: int, target_size: int) -> dict[str, Prompt]:
    stored = read_json(parent / DESCRIPTION, KIND, VERSION, {"prompts": dict[str, Prompt]})["prompts"]
    prompts = {pair: Prompt(**ids) for pair, ids in stored.items()}
    for prompt in prompts.values():
        for ids, size in ((prompt.source, source_size), (prompt.target, target_size)):
            if not all(0 <= index < size for index in ids):
                raise InputError(f"{parent / DESCRIPTION} is damaged; copy or make {parent} again")
    return prompts


def _read_characters(parent: Path) -> CharacterCounts | None:
    """None for a preprocessor from release 0.2.0, which did not count them."""
    path = parent / FOLDER / CHARACTERS
    if not path.exists():
        return None
    shape = {"counts": dict[str, dict[str, int]]}
    return read_json(path, CHARACTERS_KIND, CHARACTERS_VERSION, shape)["counts"]
