"""The fields of a request, from JSON or a form, and their description for OpenAPI.

FastAPI's own parsing takes one media type for a route, and writes large uploads to disk.
"""

import re
from collections.abc import AsyncGenerator, Iterable
from typing import Annotated, Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, InstanceOf, StringConstraints, ValidationError, WithJsonSchema
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from docctx.errors import InputError
from docctx_runtime.server.gate import BODY
from docctx_runtime.server.limits import MOST_JSON_VALUES

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
MOST_FIELDS = 10_000
REFERENCE = "#/components/schemas/{model}"
UNION_MEMBER = re.compile(r"(?:constrained-)?str|Line|list\[.*")
"""pydantic puts these in the place of an error."""

Fields = TypeVar("Fields", bound=BaseModel)


class Upload(NamedTuple):
    name: str
    data: bytes


FileField = Annotated[InstanceOf[Upload], WithJsonSchema({"type": "string", "format": "binary"})]
LanguageCode = Annotated[str, StringConstraints(min_length=1, max_length=35)]


class _InMemoryParser(MultiPartParser):
    spool_max_size = 0  # For `SpooledTemporaryFile`, this means that there is no limit.


def json_fields(request: Request) -> dict[str, Any]:
    try:
        fields = from_json(request.scope[BODY].removeprefix(b"\xef\xbb\xbf"), cache_strings=False)
    except ValueError as error:
        raise InputError(f"the body is not JSON in UTF-8: {error}") from None
    if not isinstance(fields, dict):
        raise InputError('the body is not a JSON object; write {"name": value, ...}')
    _check_count(fields)
    return fields


def _check_count(fields: dict[str, Any]) -> None:
    values: list[Any] = [fields]
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
            if len(values) > MOST_JSON_VALUES:
                raise HTTPException(413, f"the body has over {MOST_JSON_VALUES:,} JSON values; split it")


async def fields_of(request: Request) -> dict[str, Any]:
    """From JSON, or from a form and the query string. A field of a form that repeats becomes a list."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == JSON or media_type.endswith("+json"):
        return json_fields(request)
    body = request.scope[BODY]
    if media_type != MULTIPART and body.lstrip().startswith(b'{"'):
        raise InputError(f"the body looks like JSON; send the header Content-Type: {JSON}")
    form = await _multipart(request) if media_type == MULTIPART else _url_encoded(body)
    return _by_name(_url_encoded(request.scope["query_string"])) | _by_name(form)


def validated(model: type[Fields], fields: dict[str, Any]) -> Fields:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        # Of the ways in which a value fails to be a string or an object, the deepest says the most.
        errors = error.errors(include_url=False, include_input=False)
        first = max((e for e in errors if e["loc"][:1] == errors[0]["loc"][:1]), key=lambda e: len(e["loc"]))
        parts = [str(part) for part in first["loc"] if not UNION_MEMBER.fullmatch(str(part))]
        raise InputError(f"{'.'.join(parts)[:200]}: {first['msg'][:1].lower()}{first['msg'][1:]}") from None


def request_body(model: type[BaseModel], *media_types: str) -> dict[str, Any]:
    """For the `openapi_extra` of a route. The model must be among the description's components."""
    schema = {"$ref": REFERENCE.format(model=model.__name__)}
    return {"requestBody": {"required": True, "content": {each: {"schema": schema} for each in media_types}}}


def _by_name(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def _url_encoded(data: bytes) -> list[tuple[str, Any]]:
    try:
        return parse_qsl(data.decode(), keep_blank_values=True, errors="strict", max_num_fields=MOST_FIELDS)
    except UnicodeDecodeError:
        raise InputError("the form is not UTF-8 text; convert it") from None
    except ValueError:
        raise InputError(f"the form has over {MOST_FIELDS:,} fields; send JSON") from None


async def _multipart(request: Request) -> list[tuple[str, Any]]:
    async def chunks() -> AsyncGenerator[bytes, None]:
        yield body

    body = request.scope[BODY]
    try:
        parser = _InMemoryParser(request.headers, chunks(), max_fields=MOST_FIELDS, max_part_size=len(body))
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise InputError(f"the multipart form cannot be read: {error}") from None
    pairs = [
        (name, value if isinstance(value, str) else Upload(value.filename or "", await value.read()))
        for name, value in form.multi_items()
    ]
    await form.close()
    return pairs
