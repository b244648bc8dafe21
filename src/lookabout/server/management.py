"""Browsing and changing the index. `guards.Guard` has checked the token for all of these."""

import asyncio
import os
import pathlib
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from lookabout.errors import UnknownPhotoError
from lookabout.index import Index
from lookabout.server import settings
from lookabout.server.admission import busy
from lookabout.server.bodies import Upload
from lookabout.server.replies import problems
from lookabout.survey.places import MOST_DRAWN

_PAGE_PHOTOS = 60
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM_SCHEMA = {"type": "object", "properties": {"files": _FILES}, "required": ["files"]}
_FORM = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM_SCHEMA}}}
}

Result = TypeVar("Result")


class PhotoReply(BaseModel):
    id: int
    name: str
    label: str | None
    lat: float | None
    lon: float | None
    x: float | None
    y: float | None
    floor: str | None
    extra: Mapping[str, str]
    view_ids: list[int]


class Skipped(BaseModel):
    name: str
    reason: str


class UploadReply(BaseModel):
    added: int
    changed: int
    skipped: list[Skipped]


def routes(index: Index) -> APIRouter:
    router = APIRouter(
        prefix="/api",
        tags=["operator"],
        dependencies=[Depends(HTTPBearer())],
        responses=problems(400, 401, 403, 404, 413, 429),
    )
    # One thread, since writers take turns anyway, and each thread keeps memory of its own.
    writer, waiting = ThreadPoolExecutor(1), asyncio.Semaphore(settings.MAX_WAITING_CHANGES)

    async def change(work: Callable[[], Result]) -> Result:
        if waiting.locked():
            raise busy()
        async with waiting:
            return await asyncio.wrap_future(writer.submit(work))

    @router.get("/photos")
    def browse(
        text: str = "", after_id: Annotated[int, Query(ge=0, lt=2**31)] = 0
    ) -> list[PhotoReply]:
        """One page, by rising id, of the photos whose name or label holds `text`."""
        return [
            PhotoReply(
                id=number,
                name=os.path.basename(photo.path),
                label=photo.item,
                lat=photo.lat,
                lon=photo.lon,
                x=photo.x,
                y=photo.y,
                floor=photo.floor,
                extra=photo.extra,
                view_ids=index.view_ids(number),
            )
            for number, photo in index.photos(text, after_id, _PAGE_PHOTOS).items()
        ]

    @router.post("/photos", openapi_extra=_FORM)
    async def add(request: Request) -> UploadReply:
        """Add photos, with a table or a GPX track that describes them if there is one."""
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            upload = Upload(pathlib.Path(folder))
            await upload.receive(request)
            report = await change(lambda: index.upload(upload.files()))
        skipped = [
            # What follows a colon may be a path.
            Skipped(name=os.path.basename(photo.path), reason=str(photo.skipped).partition(":")[0])
            for photo in report.skipped
        ]
        return UploadReply(added=report.added, changed=report.changed, skipped=skipped)

    @router.delete("/photos/{photo_id}", status_code=204)
    async def remove(photo_id: Annotated[int, Path(ge=1, lt=2**31)]) -> None:
        """An uploaded photo goes to the index's bin."""
        try:
            await change(lambda: index.remove(photo_id))
        except UnknownPhotoError as error:
            raise HTTPException(404, "there is no such photo") from error

    @router.get("/survey")
    def survey() -> dict[str, Any]:
        """GeoJSON, as `lookabout survey` writes it, of up to 5,000 places."""
        features = [place.feature(os.path.basename) for place in index.survey(MOST_DRAWN)]
        return {"type": "FeatureCollection", "features": features}

    return router
