"""Running the application until it is told to stop."""

import asyncio
import gc
import logging
import signal
import socket
import sys

import uvicorn
from threadpoolctl import threadpool_limits

from docctx_runtime.server.app import build_app
from docctx_runtime.server.service import Service

logger = logging.getLogger(__name__)

SWITCH_SECONDS = 0.001
"""A short request changes threads many times, and each time waits this long for one that prepares a long document."""


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        # An access log would have the query strings, which may hold text and keys.
        settings = uvicorn.Config(
            build_app(service), lifespan="off", ws="none", access_log=False, log_config=None
        )
        super().__init__(settings)
        self._service = service

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        directions = dict.fromkeys(
            f"{each.source}-{each.target}" for each in self._service.catalogue.translators
        )
        for listener in sockets or ():
            host, port = listener.getsockname()[:2]
            logger.info(
                "serving %s on http://%s:%s",
                ", ".join(directions),
                f"[{host}]" if ":" in host else host,
                port,
            )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """It goes on listening while it finishes, since a translated file has yet to be fetched."""
        queue, downloads = self._service.queue, self._service.downloads
        queue.is_closed = True
        logger.info("stopping; requests to finish: %s", len(queue))
        while (len(queue) or downloads.are_awaited) and not self.force_exit:
            await asyncio.sleep(0.05)
        await super().shutdown(sockets)


def serve(service: Service, listener: socket.socket) -> None:
    server = Server(service)
    for handler in logging.getLogger().handlers:
        handler.addFilter(_has_no_text)
    # uvicorn puts back the handlers that it found, and raises the signal again. An orderly stop is a success.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # A full collection would go through the vocabularies, and hold up every request.
    with threadpool_limits(1, "blas"):  # Annotators set this too, and threads would undo it for each other.
        server.run([listener])


def _has_no_text(record: logging.LogRecord) -> bool:
    """The stages' warnings quote the text, and so may any library's. Clients get the warnings in their results."""
    return record.name.startswith(f"{__package__}.") or (
        record.name == "uvicorn.error" and not record.exc_info
    )
