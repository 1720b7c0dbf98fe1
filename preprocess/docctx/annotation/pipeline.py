"""The one annotation pipeline that training, validation and translation all run."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from sys import intern
from typing import cast

from docctx.analysis import Analyser, load_analyser
from docctx.annotation.cache import LayerCache
from docctx.annotation.factors import WORD_FACTORS, GivenFactor, WordFactor
from docctx.annotation.registry import build_annotators
from docctx.annotator import Annotator, DocumentReader, Rendering, TrainingText
from docctx.core.passage import Layer, Passage, digest
from docctx.corpus.text_files import TextFile
from docctx.document import Document, Sentence, Word
from docctx.errors import OptionError
from docctx.options import AnnotationOptions

logger = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, options: AnnotationOptions, folder: Path) -> None:
        """`folder` holds what the annotators have learnt, or will."""
        self.options = options
        self.annotators = {annotator.name: annotator for annotator in build_annotators(options, folder)}
        self.renderings = {name: annotator.rendering for name, annotator in self.annotators.items()}
        self._supported: dict[tuple[str, str], bool] = {}

    @cached_property
    def analyser(self) -> Analyser:
        return load_analyser(self.options)

    @property
    def looks_ahead(self) -> bool:
        """Whether later sentences can change a sentence's annotation."""
        return any(annotator.looks_ahead for annotator in self.annotators.values())

    @property
    def needs_documents(self) -> bool:
        by_line = (WordFactor, GivenFactor)
        return bool(self.options.source_context) or not all(
            isinstance(a, by_line) for a in self.annotators.values()
        )

    @property
    def is_thread_safe(self) -> bool:
        """spaCy and Stanza cannot be used by two threads at once."""
        return (self.options.analyser, self.options.resolver) == ("lite", "builtin")

    @property
    def reads_words(self) -> bool:
        return not all(isinstance(annotator, GivenFactor) for annotator in self.annotators.values())

    def rendered_as(self, *renderings: Rendering) -> tuple[str, ...]:
        return tuple(name for name, rendering in self.renderings.items() if rendering in renderings)

    def supports(self, name: str, language: str) -> bool:
        annotator = self.annotators[name]
        if isinstance(annotator, WordFactor):
            return self.analyser.supports(language)
        return annotator.supports(language) and all(self.supports(n, language) for n in annotator.requires)

    def check_languages(self, languages: Sequence[str], given: Iterable[tuple[str, str]] = ()) -> None:
        """Refuse an annotation that no source language can have. `given` is (layer, language) from files."""
        supplied = set(given)
        for name, annotator in self.annotators.items():
            if annotator.requires:  # A missing language is reported for the layer that it requires.
                continue
            lacking = [
                code for code in languages if not self.supports(name, code) and (name, code) not in supplied
            ]
            if not lacking:
                continue
            problem, cure = self._unavailable(name, ", ".join(lacking))
            if len(lacking) == len(languages) or annotator.rendering is Rendering.REPLACE:
                raise OptionError(f"{problem}; {cure}")
            logger.warning("%s: that text goes without", problem)

    def _unavailable(self, name: str, languages: str) -> tuple[str, str]:
        """The problem and its cure, for an annotation that some languages cannot have."""
        if name != "chains":
            cure = "leave it out, choose another backend, or supply it in CoNLL-U"
            return f"{name} is not available for {languages}", cure
        resolver = self.options.resolver
        other = "another resolver" if resolver == "stanza" else "--resolver stanza if it has that language"
        return (
            f"coreference (--resolver {resolver}) is not available for {languages}",
            f"use {other}, supply chains in CoNLL-U, or replace --coref with --context N, which needs no resolver",
        )

    def check_source(self, source: TextFile) -> None:
        if source.format == "factored" and self.rendered_as(Rendering.REPLACE):
            raise OptionError(
                f"{source.name}: word|factor text cannot be read where an annotation replaces the words, "
                "as --synsets replace does; give plain text or CoNLL-U"
            )

    def learn(self, text: TrainingText) -> None:
        for annotator in self.annotators.values():
            annotator.folder.mkdir(parents=True, exist_ok=True)
            annotator.learn(text)
        self._supported.clear()

    def topic_words(self, language: str) -> list[list[str]]:
        """The top words of each topic; none if there are no topics."""
        if not self.options.topics:
            return []
        from docctx.annotation.topics.annotator import TopicAnnotator

        return cast(TopicAnnotator, self.annotators["topic"]).top_words(language)

    def annotate(self, document: Document) -> Document:
        """Add words and layers to `document`, keeping those that it has."""
        self.analyse(document.language, document.sentences)
        self.start(document.language)(document.sentences)
        return document

    def analyse(self, language: str, sentences: Sequence[Sentence]) -> None:
        bare = [sentence for sentence in sentences if sentence.text and not sentence.words]
        for sentence, words in zip(
            bare, self.analyser.analyse(language, [s.text for s in bare]), strict=True
        ):
            sentence.words = words

    def start(self, language: str) -> Callable[[Sequence[Sentence]], None]:
        """Begin a document. The result adds layers to its analysed sentences, as many at a time as you like."""
        readers = {name: self._reader(name, language) for name in self.annotators}

        def read(sentences: Sequence[Sentence]) -> None:
            for name, reader in readers.items():
                _add_layer(self.annotators[name], reader, sentences)

        return read

    def layers(self, passage: Passage, cache: LayerCache) -> dict[str, Layer]:
        """Every layer of a passage. Only those that the cache lacks are computed."""
        if not self.annotators:
            return {}
        keys = self._keys(passage, self.annotators.values())
        layers = {name: layer for name in self.annotators if (layer := cache.get(keys[name]))}
        if len(layers) == len(self.annotators):
            return layers
        sentences = self.analysed(passage, cache) if self.reads_words else passage.sentences()
        documents = list(passage.documents(sentences))
        for name, annotator in self.annotators.items():
            if name in layers:
                continue
            for needed in annotator.requires:
                for sentence, spans in zip(sentences, layers[needed].spans(), strict=True):
                    sentence.layers[needed] = spans
            for document in documents:
                _add_layer(annotator, self._reader(name, passage.language), document.sentences)
            layers[name] = Layer.from_spans([sentence.layers.pop(name) for sentence in sentences])
            cache.put(keys[name], layers[name])
        return {name: layers[name] for name in self.annotators}

    def analysed(self, passage: Passage, cache: LayerCache) -> list[Sentence]:
        """The passage's lines with their words."""
        sentences = passage.sentences()
        key = self._keys(passage, ())["words"]
        lemmas, tags = (cache.get(digest(key, name)) for name in WORD_FACTORS)
        if lemmas and tags:
            _restore_words(sentences, lemmas, tags)
            return sentences
        self.analyse(passage.language, sentences)
        if any(sentence.words for sentence in sentences):
            for name in WORD_FACTORS:
                column = Word._fields.index(name)
                spans = [[(word[0], word[1], word[column]) for word in s.words] for s in sentences]
                cache.put(digest(key, name), Layer.from_spans(spans))  # type: ignore[arg-type]
        return sentences

    def cache_words(self, passage: Passage, cache: LayerCache) -> None:
        if digest(self._keys(passage, ())["words"], WORD_FACTORS[-1]) not in cache:
            self.analysed(passage, cache)

    def _reader(self, name: str, language: str) -> DocumentReader:
        annotator = self.annotators[name]
        if (name, language) not in self._supported:  # It may look at the disk, and documents may be millions.
            self._supported[name, language] = annotator.supports(language)
        if self._supported[name, language]:
            return annotator.start(language)
        return lambda sentences: [[] for _ in sentences]

    def _keys(self, passage: Passage, annotators: Iterable[Annotator]) -> dict[str, str]:
        language = passage.language
        keys = {"words": digest(passage.digest(), self.analyser.identity(language))}
        for annotator in annotators:
            identity = annotator.identity(language) if annotator.supports(language) else "unsupported"
            needed = [keys[name] for name in annotator.requires]
            keys[annotator.name] = digest(keys["words"], annotator.name, identity, *needed)
        return keys


def _add_layer(annotator: Annotator, reader: DocumentReader, sentences: Sequence[Sentence]) -> None:
    """A sentence keeps a layer that came with the input."""
    name = annotator.name
    # An annotator that reads other layers must see every line, since a later line may lack the given layer.
    complete = not annotator.requires and all(name in s.layers or not s.text for s in sentences)
    for sentence, spans in zip(
        sentences, [[] for _ in sentences] if complete else reader(sentences), strict=True
    ):
        sentence.layers.setdefault(name, spans)


def _restore_words(sentences: Sequence[Sentence], lemmas: Layer, tags: Layer) -> None:
    columns = lemmas.starts.tolist(), lemmas.ends.tolist(), lemmas.span_values(), tags.span_values()
    fields = zip(*columns, strict=True)
    for sentence, count in zip(sentences, lemmas.counts.tolist(), strict=True):
        text = sentence.text
        sentence.words = [
            Word(a, b, intern(text[a:b]), lemma, upos) for a, b, lemma, upos in islice(fields, count)
        ]
