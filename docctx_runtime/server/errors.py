"""Every failure is answered with `{"error": "one line"}`, as LibreTranslate's are."""

import logging
import traceback
from collections.abc import Mapping

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from docctx.errors import InputError, OptionError

logger = logging.getLogger(__name__)

CLIENT_LEFT = 499
"""nginx's status for it. Only the metrics see it."""
MEANINGS = {
    400: "The request cannot be used.",
    401: "The API key is missing or wrong.",
    403: "The API key is wrong, or a server without one was called from another site.",
    404: "There is no such file, or it has expired.",
    408: "The body took too long to arrive.",
    413: "The request is too large.",
    429: "The queue is full.",
    503: "The server is stopping.",
}


class Error(BaseModel):
    error: str


def documented(*statuses: int) -> dict[int | str, dict[str, object]]:
    """For the `responses` of a route."""
    return {status: {"model": Error, "description": MEANINGS[status]} for status in statuses}


def response_to(error: Exception) -> JSONResponse:
    headers: Mapping[str, str] | None = None
    match error:
        case HTTPException():
            status, message, headers = error.status_code, error.detail, error.headers
        case InputError() | OptionError():
            status, message = 400, str(error)
        case ClientDisconnect():
            status, message = CLIENT_LEFT, "the client has left"
        case _:
            # An exception's message may quote the user's text, so only its place is logged.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("a request failed with %s in:\n%s", type(error).__name__, frames.rstrip())
            status, message = 500, f"the server failed with {type(error).__name__}; its log says where"
    return JSONResponse({"error": message}, status, headers)
