"""The requests and answers of the versioned API. Offsets count Unicode characters."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic_core import from_json

from docctx_runtime.files.formats import NAMES
from docctx_runtime.server.bodies import FileField, LanguageCode
from docctx_runtime.server.limits import GLOSSARY_TERMS

Labels = Annotated[
    dict[str, str], Field(description='Such as `{"speaker": "f"}`, if the model has learnt them.')
]
Glossary = Annotated[dict[str, str], Field(max_length=GLOSSARY_TERMS, description="Translations by term.")]
Formality = Literal["formal", "informal"]
Offsets = Annotated[list[int], Field(min_length=2, max_length=2, description="The start and the end.")]


class Given(BaseModel):
    """A mistyped name is refused, since it would otherwise be ignored."""

    model_config = ConfigDict(extra="forbid", strict=True)


class InlineTag(Given):
    start: int = Field(ge=0)
    end: int = Field(ge=0)
    id: str
    is_opaque: bool = Field(False, description="Its text is copied, not translated.")


class Line(Given):
    """A sentence or a paragraph."""

    text: str
    translation: str | None = Field(None, description="If it has one, it is only context for the others.")
    formality: Formality | None = None
    labels: Labels = {}
    tags: list[InlineTag] = Field([], description="In the order in which they open.")


class Earlier(Given):
    """A sentence before the document's lines."""

    source: str
    target: str | None = Field(None, description="Without it, the model's own translation is the context.")
    labels: Labels = {}


class Document(Given):
    lines: list[str | Line]
    context: list[Earlier] = Field([], description="The oldest first.")


class Options(Given):
    source: LanguageCode | None = Field(None, description="It may be left out where there is no choice.")
    target: LanguageCode | None = Field(None, description="It may be left out where there is no choice.")
    model: str | None = Field(None, description="By default, the first that has the direction.")
    formality: Formality | None = None
    labels: Labels = {}
    glossary: Glossary = {}
    consistency: bool = Field(False, description="Translate repeated terms alike. A glossary implies it.")


class TranslationRequest(Options):
    documents: list[Document]
    word_alignment: bool = False
    nbest: int = Field(0, ge=0, description="Up to so many translations of each line; at most the beam.")
    explain: bool = Field(False, description="Add the annotations, and the words that context changed.")


def _decoded(value: Any) -> Any:
    return from_json(value) if isinstance(value, str) else value


JsonText = BeforeValidator(_decoded), WithJsonSchema({"type": "string", "description": "A JSON object."})


class FileRequest(Options):
    model_config = ConfigDict(strict=False)  # Every value of a form is a string.

    file: FileField
    format: Literal[NAMES] | None = Field(None, description="By default, its ending decides.")  # type: ignore[valid-type]
    labels: Annotated[Labels, *JsonText] = {}
    glossary: Annotated[Glossary, *JsonText] = {}


class Aligned(BaseModel):
    source: Offsets
    target: Offsets


class Alternative(BaseModel):
    text: str
    score: float = Field(description="The mean natural log-probability of its subwords.")
    alignment: list[Aligned] = Field(description="Of its sentences.")
    word_alignment: list[Aligned]
    warnings: list[str]


class Annotation(BaseModel):
    layer: str
    start: int
    end: int
    value: str


class AnnotatedSentence(BaseModel):
    text: str = Field(description="As the model read it.")
    annotations: list[Annotation]


class ChangedWords(BaseModel):
    target: Offsets
    alone: str = Field(description="What stands there when the sentence is translated by itself.")


class TermChange(BaseModel):
    kind: Literal["hypothesis", "redecoded", "unplaced"]
    term: str
    before: str
    after: str


class Result(Alternative):
    tags: list[InlineTag] | None = Field(None, description="If the line has tags.")
    nbest: list[Alternative] | None = None
    terms: list[TermChange] | None = Field(None, description="With a glossary or `consistency`.")
    sentences: list[AnnotatedSentence] | None = Field(None, description="With `explain`.")
    changed: list[ChangedWords] | None = Field(None, description="With `explain`.")


class TranslatedDocument(BaseModel):
    lines: list[Result]


class TranslationResponse(BaseModel):
    model: str
    source: str
    target: str
    documents: list[TranslatedDocument]


class Direction(BaseModel):
    source: str
    target: str
    glossary: bool = Field(description="Whether it takes a glossary and `consistency`.")


class ModelDescription(BaseModel):
    name: str
    directions: list[Direction]
    annotations: list[str]
    target_context: int = Field(description="How many earlier translations the model reads.")
    labels: dict[str, list[str]] = Field(description="With their values. An empty list allows any value.")


class Models(BaseModel):
    models: list[ModelDescription]
    limits: dict[str, int]
