"""The versioned API, under /v1."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from threading import Event
from typing import Any

from fastapi import APIRouter, Request
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from docctx.errors import OptionError
from docctx_runtime.consistency.settings import Change, Consistency
from docctx_runtime.server import content, explaining, schemas
from docctx_runtime.server.bodies import JSON, MULTIPART, fields_of, json_fields, request_body, validated
from docctx_runtime.server.errors import documented
from docctx_runtime.server.limits import EXPLAINED_CHARACTERS
from docctx_runtime.server.models import Catalogue, ServedModel, ServedTranslator
from docctx_runtime.server.service import BEARER, Service
from docctx_runtime.stages.segment import Tag, Translation, Unit
from docctx_runtime.translator import with_formality

BODIES = (schemas.TranslationRequest, schemas.FileRequest)
REFUSALS = documented(400, 401, 403, 408, 413, 429, 503)


def routes(service: Service) -> APIRouter:
    router, catalogue = APIRouter(prefix="/v1", tags=["Version 1"]), service.catalogue
    security = BEARER if service.needs_key else {}

    @router.get("/models", responses=documented(401, 403), openapi_extra=security)
    async def models(request: Request) -> schemas.Models:
        """The directions that are served, what each model can be asked for, and the limits."""
        service.check_bearer(request)
        described = [_described(model, catalogue) for model in catalogue.models]
        return schemas.Models(models=described, limits=asdict(service.limits))

    @router.post(
        "/translate",
        response_model=schemas.TranslationResponse,
        responses=REFUSALS,
        openapi_extra=request_body(schemas.TranslationRequest, JSON) | security,
    )
    async def translate_documents(request: Request) -> Response:
        """Translate documents, each after its own context."""
        service.check_bearer(request)
        return await service.in_thread(request, partial(_translated, catalogue, request))

    @router.post(
        "/files",
        response_class=Response,
        responses={200: {"content": {content.BINARY: {}}, "description": "The translated file."}} | REFUSALS,
        openapi_extra=request_body(schemas.FileRequest, MULTIPART) | security,
    )
    async def translate_upload(request: Request) -> Response:
        """Translate a file into one of the same format."""
        service.check_bearer(request)
        asked = validated(schemas.FileRequest, await fields_of(request))
        return await service.in_thread(request, partial(_translated_file, service, asked))

    return router


def _translated(catalogue: Catalogue, request: Request, abandoned: Event) -> Response:
    asked = validated(schemas.TranslationRequest, json_fields(request))
    changes: defaultdict[int, list[Change]] = defaultdict(list)
    translator = _translator(catalogue, asked, abandoned, lambda change: changes[change.line].append(change))
    if asked.nbest > translator.beam:
        raise OptionError(f"nbest: {asked.nbest} is more than the beam; ask for at most {translator.beam}")
    documents = [_units(translator, each, f"documents.{n}") for n, each in enumerate(asked.documents)]
    if asked.explain and sum(len(unit.text) for each in documents for unit in each) > EXPLAINED_CHARACTERS:
        raise HTTPException(413, f"explain: the text has over {EXPLAINED_CHARACTERS:,} characters; split it")
    translated = content.translate_documents(translator, documents, asked.word_alignment, asked.nbest)

    # The lines that were asked for, by their numbers in the stream that also has the context.
    lines: dict[int, tuple[Unit, Translation]] = {}
    numbers, first = [], 1
    for document, units, results in zip(asked.documents, documents, translated, strict=True):
        lines |= list(enumerate(zip(units, results, strict=True), first))[len(document.context) :]
        numbers.append(range(first + len(document.context), first + len(units)))
        first += len(units) + 1
    records = {
        number: _record(result, changes[number] if translator.reviser else None)
        for number, (_, result) in lines.items()
    }
    if asked.explain:
        sentences = explaining.annotated_sentences(translator, content.joined(documents))
        for number, changed in zip(
            lines, explaining.changed_words(translator, [*lines.values()]), strict=True
        ):
            records[number] |= {"sentences": sentences[number], "changed": changed}
    return JSONResponse(
        {
            "model": translator.model.name,
            "source": translator.source,
            "target": translator.target,
            "documents": [{"lines": [records[number] for number in each]} for each in numbers],
        }
    )


def _translated_file(service: Service, asked: schemas.FileRequest, abandoned: Event) -> Response:
    upload, format = content.checked_upload(asked.file, asked.format, service.limits)
    translator = _translator(service.catalogue, asked, abandoned)
    return content.attachment(content.translate_upload(translator, upload, format))


def _translator(
    catalogue: Catalogue,
    asked: schemas.Options,
    abandoned: Event,
    report: Callable[[Change], object] | None = None,
) -> ServedTranslator:
    """The request's own, which no other request ever sees."""
    shared = catalogue.find(asked.source, asked.target, asked.model)
    translator = shared.for_request(abandoned, _labels(shared, asked.labels, asked.formality, "the request"))
    if not (asked.glossary or asked.consistency):
        return translator
    if not translator.has_consistency:
        raise OptionError(
            f"glossary: {translator.model.name} has no consistency model for {shared.source}-{shared.target}; "
            "serve one from docctx-export --consistency"
        )
    return translator.with_consistency(Consistency(glossary=asked.glossary, report=report))


def _labels(
    translator: ServedTranslator, labels: Mapping[str, str], formality: str | None, place: str
) -> dict[str, str]:
    labels = with_formality(labels, formality)
    for name, value in labels.items():
        translator.preprocessor.check_label(place, name, value)
    return labels


def _units(translator: ServedTranslator, document: schemas.Document, place: str) -> list[Unit]:
    """The context, and then the lines."""
    units = [
        Unit(
            each.source,
            (),
            each.target,
            labels=_labels(translator, each.labels, None, f"{place}.context.{n}"),
        )
        for n, each in enumerate(document.context)
    ]
    for n, line in enumerate(document.lines):
        if isinstance(line, str):
            units.append(Unit(line))
        else:
            labels = _labels(translator, line.labels, line.formality, f"{place}.lines.{n}")
            tags = [Tag(**tag.model_dump()) for tag in line.tags]
            units.append(Unit(line.text, tags, line.translation, labels=labels))
    return units


def _record(result: Translation, changes: list[Change] | None) -> dict[str, Any]:
    record = result.as_json()
    if result.tags:
        record["tags"] = [tag._asdict() for tag in result.tags]
    if changes is not None:
        names = schemas.TermChange.model_fields
        record["terms"] = [{name: getattr(change, name) for name in names} for change in changes]
    return record


def _described(model: ServedModel, catalogue: Catalogue) -> schemas.ModelDescription:
    translators = [each for each in catalogue.translators if each.model is model]
    labels = model.preprocessor.vocabulary.labels
    return schemas.ModelDescription(
        name=model.name,
        directions=[
            schemas.Direction(source=each.source, target=each.target, glossary=each.has_consistency)
            for each in translators
        ],
        annotations=[name for name in explaining.shown_layers(translators[0]) if name not in labels],
        target_context=model.preprocessor.pipeline.options.target_context,
        labels={name: model.preprocessor.closed_factors.get(name, []) for name in labels},
    )
