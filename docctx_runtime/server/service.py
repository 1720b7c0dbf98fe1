"""What the routes share."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from hmac import compare_digest
from threading import Event
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from docctx_runtime.server.downloads import Downloads
from docctx_runtime.server.gate import Queue
from docctx_runtime.server.limits import Limits
from docctx_runtime.server.metrics import Metrics
from docctx_runtime.server.models import Catalogue

Result = TypeVar("Result")
WATCHING_SECONDS = 0.5
BEARER: dict[str, Any] = {"security": [{"key": []}]}
"""For the `openapi_extra` of a route that needs the key."""


class Service:
    def __init__(self, catalogue: Catalogue, limits: Limits, keys: Sequence[str], metrics: Metrics) -> None:
        self.catalogue, self.limits, self.metrics = catalogue, limits, metrics
        self.queue, self.downloads, self.needs_key = Queue(limits), Downloads(), bool(keys)
        self._keys = [key.encode() for key in keys]
        self._threads = ThreadPoolExecutor(limits.max_requests, "request")
        metrics.in_progress.set_function(self.queue.__len__)

    def accepts(self, key: object) -> bool:
        if not self._keys:
            return True
        return isinstance(key, str) and any(compare_digest(key.encode(), each) for each in self._keys)

    def check_bearer(self, request: Request) -> None:
        if not self.accepts(bearer_key(request)):
            cure = "send it in the header Authorization: Bearer KEY"
            raise HTTPException(
                401, f"the API key is missing or wrong; {cure}", {"WWW-Authenticate": "Bearer"}
            )

    async def in_thread(self, request: Request, work: Callable[[Event], Result]) -> Result:
        """The event is set if the client leaves, so that nothing is translated for nobody."""
        abandoned = Event()
        future = asyncio.get_running_loop().run_in_executor(self._threads, work, abandoned)
        try:
            while not (await asyncio.wait([future], timeout=WATCHING_SECONDS))[0]:
                if await request.is_disconnected():
                    abandoned.set()
        finally:
            abandoned.set()
        return future.result()


def bearer_key(request: Request) -> str | None:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else None
