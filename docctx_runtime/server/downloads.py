"""Translated files that wait in memory to be fetched. Only the event loop uses them."""

import asyncio
import secrets
from time import monotonic

from starlette.exceptions import HTTPException

from docctx_runtime.server.bodies import Upload
from docctx_runtime.server.gate import RETRY
from docctx_runtime.server.limits import DOWNLOAD_FILES, DOWNLOAD_MEGABYTES, DOWNLOAD_SECONDS, MEGABYTE

FETCHING_SECONDS = 5
"""A server that is stopping waits so long for a client to fetch its file."""


class Downloads:
    def __init__(self) -> None:
        self._files: dict[str, Upload] = {}
        self._unfetched: dict[str, float] = {}
        """When each was added."""

    @property
    def are_awaited(self) -> bool:
        return any(monotonic() < added + FETCHING_SECONDS for added in self._unfetched.values())

    def add(self, file: Upload) -> str:
        """A token that cannot be guessed. Files that were fetched make room for it, the oldest first."""
        fetched = (token for token in list(self._files) if token not in self._unfetched)
        while self._files and not self._has_room(len(file.data)):
            if (oldest := next(fetched, None)) is None:
                raise HTTPException(
                    429, "too many translated files wait to be fetched; try again soon", RETRY
                )
            self._forget(oldest)
        token = secrets.token_hex(16)
        self._files[token], self._unfetched[token] = file, monotonic()
        asyncio.get_running_loop().call_later(DOWNLOAD_SECONDS, self._forget, token)
        return token

    def fetch(self, token: str) -> Upload:
        if token not in self._files:
            raise HTTPException(404, "there is no such file, or it has expired; translate it again")
        self._unfetched.pop(token, None)
        return self._files[token]

    def _has_room(self, size: int) -> bool:
        held = sum(len(file.data) for file in self._files.values())
        return len(self._files) < DOWNLOAD_FILES and held + size <= DOWNLOAD_MEGABYTES * MEGABYTE

    def _forget(self, token: str) -> None:
        self._files.pop(token, None)
        self._unfetched.pop(token, None)
