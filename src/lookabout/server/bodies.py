"""Reading a request's body as it arrives."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import BinaryIO

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import File, FormParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from lookabout.server import settings


async def chunks(
    request: Request, within_s: float | None = settings.BODY_TIMEOUT_S
) -> AsyncIterator[bytes]:
    """A body that stalls, or is not all there `within_s`, ends the request."""
    stream, now = request.stream(), asyncio.get_running_loop().time
    end = now() + (within_s or float("inf"))
    while True:
        try:
            async with asyncio.timeout_at(min(end, now() + settings.STALL_TIMEOUT_S)):
                chunk = await anext(stream, None)
        except (TimeoutError, ClientDisconnect) as error:
            raise HTTPException(400, "the body did not arrive in full") from error
        if chunk is None:
            return
        yield chunk


class Upload:
    """The files of a form, kept in `folder`. Only one is ever open, however many there are."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._saved: list[tuple[str, Path]] = []
        self._is_whole = False

    async def receive(self, request: Request) -> None:
        kind, options = parse_options_header(request.headers.get("content-type"))
        if kind != b"multipart/form-data":
            raise HTTPException(422, "files: send them as multipart/form-data")
        config = {"UPLOAD_DIR": str(self._folder), "UPLOAD_DELETE_TMP": False}
        try:
            form = FormParser(
                kind.decode(), None, self._keep, self._end, options.get(b"boundary"), config=config
            )
            async for chunk in chunks(request, within_s=None):
                await run_in_threadpool(form.write, chunk)
        except FormParserError as error:
            raise HTTPException(400, "the form is garbled") from error
        if not (self._is_whole and self._saved):
            raise HTTPException(422, "files: the form has none, or is cut short")

    def files(self) -> Iterator[tuple[str, BinaryIO]]:
        for name, path in self._saved:
            with path.open("rb") as file:
                yield name, file

    def _keep(self, file: File) -> None:
        if len(self._saved) >= settings.MAX_UPLOAD_FILES:
            raise HTTPException(413, f"more than the limit of {settings.MAX_UPLOAD_FILES:,} files")
        if file.in_memory:
            file.flush_to_disk()
        file.file_object.flush()
        file.close()
        name = (file.file_name or b"").decode(errors="replace")
        self._saved.append((name, Path(os.fsdecode(file.actual_file_name or b""))))

    def _end(self) -> None:
        self._is_whole = True
