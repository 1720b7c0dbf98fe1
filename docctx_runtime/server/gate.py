"""What every request passes first: where it comes from, its size, and a place in the queue."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from time import perf_counter

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from docctx_runtime.server.errors import response_to
from docctx_runtime.server.limits import LARGE_BYTES, UPLOAD_SECONDS, Limits
from docctx_runtime.server.metrics import Metrics

BODY = "docctx.body"
"""The key in the scope under which a route finds the whole body."""
LOOPBACK = r"(?:(?:[a-z0-9-]+\.)*localhost\.?|127(?:\.\d+){3}|\[::1\])(?::\d+)?"
LOCAL_HOST = re.compile(LOOPBACK, re.IGNORECASE)
LOCAL_ORIGIN = re.compile(rf"https?://{LOOPBACK}|(?!https?:)[a-z-]+://.*", re.IGNORECASE)
"""A page on this machine, or a browser's extension or an application, which have schemes of their own."""
DISCARDING_SECONDS = 2
RETRY = {"Retry-After": "1"}


class Queue:
    """Counts the requests that were accepted and are not yet answered. Only the event loop uses it."""

    def __init__(self, limits: Limits) -> None:
        self._most = {"requests": limits.max_requests, "large requests": limits.max_large_requests}
        self._taken = dict.fromkeys(self._most, 0)
        self.is_closed = False

    def __len__(self) -> int:
        return self._taken["requests"]

    @contextmanager
    def place(self, kind: str) -> Iterator[None]:
        if self._taken[kind] >= self._most[kind]:
            raise HTTPException(
                429, f"the queue for {kind} is full ({self._most[kind]}); try again soon", RETRY
            )
        self._taken[kind] += 1
        try:
            yield
        finally:
            self._taken[kind] -= 1

    def check_open(self) -> None:
        if self.is_closed:
            raise HTTPException(503, "the server is stopping; try again soon", RETRY)


class Gate:
    def __init__(self, app: ASGIApp, limits: Limits, queue: Queue, metrics: Metrics, is_local: bool) -> None:
        """A server without an API key `is_local`."""
        self._app, self._limits, self._queue = app, limits, queue
        self._metrics, self._is_local = metrics, is_local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = perf_counter(), 0

        async def sending(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        request = Request(scope, receive)
        try:
            with ExitStack() as places:
                if self._is_local:
                    _check_local(request.headers)
                if request.method == "POST":
                    scope[BODY] = await self._admitted_body(request, places)
                await self._app(scope, receive, sending)
        except Exception as error:
            response = response_to(error)
            if not status:
                await response(scope, receive, sending)
        path = getattr(scope.get("route"), "path", "other")
        self._metrics.requests.labels(path, status).inc()
        self._metrics.seconds.labels(path).observe(perf_counter() - started)

    async def _admitted_body(self, request: Request, places: ExitStack) -> bytes:
        """A large body takes its place before it is held in memory. A small one takes none until it has arrived."""
        declared, stream = int(request.headers.get("content-length", 0)), request.stream()
        body, is_large = bytearray(), False

        def admit(size: int) -> None:
            nonlocal is_large
            if size > self._limits.max_bytes:
                raise HTTPException(413, f"the body has over {self._limits.max_megabytes} MB; split the text")
            if size > LARGE_BYTES and not is_large:
                places.enter_context(self._queue.place("large requests"))
                is_large = True

        try:
            self._queue.check_open()
            admit(declared)
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for chunk in stream:
                    admit(len(body) + len(chunk))
                    body += chunk
        except TimeoutError:
            raise HTTPException(
                408, f"the body did not arrive within {UPLOAD_SECONDS} s; send less"
            ) from None
        except HTTPException:
            # A client that is still sending would get a broken pipe in place of the answer.
            if "expect" not in request.headers:
                with suppress(TimeoutError):
                    async with asyncio.timeout(DISCARDING_SECONDS):
                        async for _ in stream:
                            pass
            raise
        places.enter_context(self._queue.place("requests"))
        return bytes(body)


def _check_local(headers: Headers) -> None:
    """Listening on loopback is not enough, since any site that the user visits can make the browser call it."""
    for name, allowed in (("host", LOCAL_HOST), ("origin", LOCAL_ORIGIN)):
        if name in headers and not allowed.fullmatch(headers[name]):
            raise HTTPException(
                403,
                f"the request's {name} is not this machine; call localhost, or start the server with an API key",
            )
