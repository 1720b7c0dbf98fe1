"""The whole application: both APIs, the page, health and metrics."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from docctx.errors import DocctxError
from docctx_runtime.server import api, libretranslate
from docctx_runtime.server.bodies import REFERENCE
from docctx_runtime.server.errors import documented, response_to
from docctx_runtime.server.gate import Gate
from docctx_runtime.server.limits import Limits
from docctx_runtime.server.metrics import Metrics
from docctx_runtime.server.models import Catalogue, ServedModel
from docctx_runtime.server.service import BEARER, Service


def load_service(
    folders: Sequence[Path],
    limits: Limits,
    keys: Sequence[str] = (),
    beam: int = 5,
    device: str = "auto",
    workers: int | None = None,
) -> Service:
    """A model is named after its folder, or by the path that was given if two folders have one name."""
    distinct = {folder.resolve(): folder for folder in folders}
    uses, metrics, models = Counter(folder.name for folder in distinct), Metrics(), []
    for resolved, folder in distinct.items():
        name = resolved.name if uses[resolved.name] == 1 else str(folder)
        models.append(ServedModel(folder, name, device, workers, metrics.batches.labels(name).observe))
    return Service(Catalogue(models, beam, limits.max_characters), limits, keys, metrics)


def build_app(service: Service) -> FastAPI:
    async def refuse(request: Request, error: Exception) -> Response:
        return response_to(error)

    app = FastAPI(
        title="docctx-serve",
        summary="Translation in context, with LibreTranslate's API and a versioned one.",
        version="1",
        docs_url=None,  # These two pages load scripts from other sites.
        redoc_url=None,
        # Telemetry would hand the fields of a failed request to any exporter in the process.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={HTTPException: refuse, DocctxError: refuse},
    )
    for router in (libretranslate.routes(service), api.routes(service), _operations(service)):
        app.include_router(router)
    app.add_middleware(Gate, service.limits, service.queue, service.metrics, not service.needs_key)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=["*"],
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        expose_headers=["Content-Disposition"],
    )
    _complete(app.openapi())
    return app


def _complete(description: dict[str, Any]) -> None:
    """FastAPI does not know the bodies that the routes read themselves. It serves this very dictionary."""
    bodies = [(model, "validation") for model in (*libretranslate.BODIES, *api.BODIES)]
    _, schemas = models_json_schema(bodies, ref_template=REFERENCE)  # type: ignore[arg-type]
    description["components"]["schemas"] |= schemas["$defs"]
    description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}


def _operations(service: Service) -> APIRouter:
    router = APIRouter(tags=["Operation"])
    page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    headers = {"Content-Security-Policy": _policy(page)}

    @router.get("/", include_in_schema=False)
    async def show_page() -> Response:
        return HTMLResponse(page, headers=headers)

    @router.get("/health", responses=documented(403, 503))
    async def health() -> dict[str, str]:
        """The models are loaded, and the server accepts requests."""
        service.queue.check_open()
        return {"status": "ok"}

    @router.get(
        "/metrics",
        response_class=Response,
        responses={200: {"content": {PlainTextResponse.media_type: {}}}} | documented(401, 403),
        openapi_extra=BEARER if service.needs_key else None,
    )
    async def metrics(request: Request) -> Response:
        """For Prometheus."""
        service.check_bearer(request)
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


def _policy(page: str) -> str:
    """The browser may run the page's own script and style, call this server, and nothing else."""
    own = (
        f"{tag}-src 'sha256-{b64encode(sha256(code.encode()).digest()).decode()}'"
        for tag, code in re.findall(r"<(script|style)>(.*?)</\1>", page, re.DOTALL)
    )
    return "; ".join(
        ["default-src 'none'", "connect-src 'self'", "img-src data:", "frame-ancestors 'none'", *own]
    )
