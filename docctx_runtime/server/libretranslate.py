"""LibreTranslate's API, so that its clients and plugins work unchanged."""

from collections.abc import Callable
from functools import partial
from threading import Event
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from langcodes import Language, standardize_tag, tag_is_valid
from pydantic import BaseModel, BeforeValidator, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from docctx.core.languages import base_language, varieties_of
from docctx.errors import InputError, OptionError
from docctx_runtime.server import content
from docctx_runtime.server.bodies import (
    FORM,
    JSON,
    MULTIPART,
    Fields,
    FileField,
    LanguageCode,
    Upload,
    fields_of,
    request_body,
    validated,
)
from docctx_runtime.server.detection import Detection, detect
from docctx_runtime.server.errors import documented
from docctx_runtime.server.models import Catalogue, ServedTranslator, served_code, spelt
from docctx_runtime.server.service import Service, bearer_key

AUTO = "auto"
SURELY_TRANSLATED = 80
"""The confidence at which a text is taken to be in the target language already. A word or two could be in either."""
REFUSALS = documented(400, 403, 408, 413, 429, 503)

Texts = Annotated[str, Field(min_length=1)] | Annotated[list[str], Field(min_length=1)]
Count = Annotated[int, BeforeValidator(str)]
"""A form gives it as a string. By way of one, `true` is no number."""


class DetectFields(BaseModel):
    q: Texts = Field(description="A text, or a list of texts.")
    api_key: str | None = None


class TranslateFields(DetectFields):
    source: LanguageCode = Field(description="A language code, or `auto`.")
    target: LanguageCode
    format: Literal["text", "html", ""] | None = "text"
    alternatives: Count = Field(0, description="Up to so many other translations of each plain text.")


class TranslateFileFields(BaseModel):
    file: FileField
    source: LanguageCode = Field(description="A language code, or `auto`.")
    target: LanguageCode
    api_key: str | None = None


class Detected(BaseModel):
    language: str
    confidence: float = Field(ge=0, le=100)


class Translated(BaseModel):
    """Each field is a list if `q` was one."""

    translatedText: str | list[str]
    detectedLanguage: Detected | list[Detected] | None = None
    alternatives: list[str] | list[list[str]] | None = None


class TranslatedFile(BaseModel):
    translatedFileUrl: str


class ServedLanguage(BaseModel):
    code: str
    name: str
    targets: list[str]


BODIES = (DetectFields, TranslateFields, TranslateFileFields)


def routes(service: Service) -> APIRouter:
    router, catalogue = APIRouter(tags=["LibreTranslate"]), service.catalogue
    languages = {code: _described(code, catalogue) for code in catalogue.languages}

    async def checked(request: Request, model: type[Fields]) -> Fields:
        fields = await fields_of(request)
        if not service.accepts(key := fields.get("api_key") or bearer_key(request)):
            if key:
                raise HTTPException(403, "Invalid API key")
            raise HTTPException(400, "the server needs an API key; send it in the field api_key")
        return validated(model, fields)

    @router.post(
        "/translate",
        response_model=Translated,
        responses=REFUSALS,
        openapi_extra=request_body(TranslateFields, JSON, FORM, MULTIPART),
    )
    async def translate(request: Request) -> Response:
        """Translate text or HTML. Each text is one document."""
        fields = await checked(request, TranslateFields)
        return await service.in_thread(request, partial(_translated, catalogue, fields))

    @router.post(
        "/detect", responses=REFUSALS, openapi_extra=request_body(DetectFields, JSON, FORM, MULTIPART)
    )
    async def detect_language(request: Request) -> list[Detected]:
        """The likely languages of a text, best first."""
        text = " ".join(_listed((await checked(request, DetectFields)).q))
        expected = list(dict.fromkeys(catalogue.sources + catalogue.targets))
        return list(map(_shown, await service.in_thread(request, lambda _: detect(text, expected))))

    @router.post(
        "/translate_file", responses=REFUSALS, openapi_extra=request_body(TranslateFileFields, MULTIPART)
    )
    async def translate_file(request: Request) -> TranslatedFile:
        """Translate a file, and tell where to fetch the result."""
        fields = await checked(request, TranslateFileFields)
        token = service.downloads.add(
            await service.in_thread(request, partial(_translated_file, service, fields))
        )
        return TranslatedFile(translatedFileUrl=str(request.url_for("download_file", token=token)))

    @router.get(
        "/download_file/{token}",
        response_class=Response,
        responses={200: {"content": {content.BINARY: {}}}}
        | {
            status: {"content": {JSON: {}}, "description": "There is no such file."}
            for status in (404, "4XX")
        },
    )
    async def download_file(token: str) -> Response:
        return content.attachment(service.downloads.fetch(token))

    @router.get("/languages")
    async def list_languages() -> list[ServedLanguage]:
        return list(languages.values())

    @router.get("/frontend/settings")
    async def frontend_settings() -> dict[str, Any]:
        """Some plugins read the limits and the file formats here."""
        first = catalogue.translators[0]
        return {
            "charLimit": service.limits.max_characters,
            "frontendTimeout": 500,
            "apiKeys": service.needs_key,
            "keyRequired": service.needs_key,
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": list(content.ENDINGS),
            "language": {
                role: languages[code].model_dump(exclude={"targets"})
                for role, code in (("source", first.source), ("target", first.target))
            },
        }

    return router


def _translated(catalogue: Catalogue, fields: TranslateFields, abandoned: Event) -> Response:
    texts, is_html = _listed(fields.q), fields.format == "html"

    def plain_text(translator: ServedTranslator) -> str:
        return " ".join(content.text_of(content.read_html(translator, q)) if is_html else q for q in texts)

    translator, detected = _chosen(catalogue, fields.source, fields.target, plain_text)
    if translator is None:
        found = [[text] for text in texts]
    elif is_html:
        found = [[text] for text in content.translate_html(translator.for_request(abandoned), texts)]
    else:
        others = max(0, min(fields.alternatives, translator.beam - 1))
        found = content.translate_texts(translator.for_request(abandoned), texts, others)
    answer: dict[str, list[Any]] = {"translatedText": [each[0] for each in found]}
    if detected:
        answer["detectedLanguage"] = [_shown(detected).model_dump()] * len(texts)
    if fields.alternatives > 0:
        answer["alternatives"] = [each[1:] for each in found]
    return JSONResponse(
        answer if isinstance(fields.q, list) else {name: each[0] for name, each in answer.items()}
    )


def _translated_file(service: Service, fields: TranslateFileFields, abandoned: Event) -> Upload:
    upload, format = content.checked_upload(fields.file, None, service.limits)
    plain_text = partial(content.upload_text, upload=upload, format=format)
    translator, _ = _chosen(service.catalogue, fields.source, fields.target, plain_text)
    return (
        content.translate_upload(translator.for_request(abandoned), upload, format) if translator else upload
    )


def _chosen(
    catalogue: Catalogue, source: str, target: str, plain_text: Callable[[ServedTranslator], str]
) -> tuple[ServedTranslator | None, Detection | None]:
    """There is no translator if the text is in the target language already, and it then comes back as it is."""
    detected = None
    if spelt(source) == AUTO:
        own = served_code("target", target, catalogue.targets)
        candidates = catalogue.into(target)
        expected = list(dict.fromkeys([*(each.source for each in candidates), own]))
        detected, *others = detect(_first_reading(candidates, plain_text), expected)
        if others and detected.language == own and detected.confidence < SURELY_TRANSLATED:
            detected = others[0]
        source = detected.language
        if source not in expected:
            raise InputError(
                f"source: the text seems to be in {source}, which is not supported for {target}; "
                "name its language if that is wrong"
            )
    try:
        return catalogue.find(source, target), detected
    except OptionError:
        ours, theirs = (varieties_of(spelt(code), catalogue.languages)[:1] for code in (source, target))
        if ours and ours == theirs:
            return None, detected
        raise


def _first_reading(translators: list[ServedTranslator], plain_text: Callable[[ServedTranslator], str]) -> str:
    """An XLIFF file names its source language, and is refused for any other."""
    try:
        return plain_text(translators[0])
    except InputError:
        if len(translators) == 1:
            raise
    return _first_reading(translators[1:], plain_text)


def _listed(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _tag(code: str) -> str:
    """As LibreTranslate spells a language: `pt-BR`. A model's own code, such as `src`, stays as it is."""
    is_standard = tag_is_valid(code) and code != "src"
    return standardize_tag(code, macro=True) if is_standard and base_language(code) != code else code


def _shown(detection: Detection) -> Detected:
    return Detected(language=_tag(detection.language), confidence=detection.confidence)


def _described(code: str, catalogue: Catalogue) -> ServedLanguage:
    targets = {each.target for each in catalogue.translators if each.source == code}
    name = Language.get(code).display_name() if tag_is_valid(code) and code != "src" else code
    return ServedLanguage(code=_tag(code), name=name, targets=sorted(map(_tag, targets)))
