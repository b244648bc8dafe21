"""An error as a status and a reason that holds no path on the server."""

import asyncio
import logging
import sqlite3

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from lookabout.errors import (
    LookaboutError,
    StalePacketError,
    StoreError,
    TooLargeError,
    UnknownPhotoError,
)

_STATUSES = {StalePacketError: 409, TooLargeError: 413}
_log = logging.getLogger("lookabout")


def refusal_of(error: BaseException) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        return 422, _first_mistake(error)
    if isinstance(error, UnknownPhotoError):
        return 404, "there is no such photo; it may have been removed or put back elsewhere"
    if isinstance(error, StoreError):
        _log.error("%s", error)
        return 503, f"the index cannot be used{_cause_of(error)}; the server's log says why"
    if isinstance(error, LookaboutError):
        return _STATUSES.get(type(error), 400), str(error)
    _log.error("a job failed", exc_info=error)
    return 500, "something went wrong; the server's log says what"


async def reply_to(request: Request, error: Exception) -> Response:
    status, detail = refusal_of(error)
    return JSONResponse({"detail": detail}, status)


def is_worth_logging(record: logging.LogRecord) -> bool:
    """A stop cuts off unfinished requests. Uvicorn says how many, and each is no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _first_mistake(error: RequestValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return f"the body is not valid JSON, from character {first['loc'][-1]}"
    if isinstance(error.body, bytes):  # FastAPI parses only what is said to be JSON.
        return "send the body as JSON, with the header Content-Type: application/json"
    return f"{first['loc'][-1]}: {first['msg']}"


def _cause_of(error: StoreError) -> str:
    """Such as a full disk, which a curator who has no log can still act on."""
    cause = error.__cause__
    if isinstance(cause, OSError) and cause.strerror:
        return f" ({cause.strerror})"
    is_full = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    return " (the disk is full)" if is_full else ""
