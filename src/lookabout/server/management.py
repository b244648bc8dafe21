"""Browsing and changing the index. `guards.Guard` has checked the token for all of these."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Query, UploadFile
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from lookabout.errors import UnknownPhotoError
from lookabout.index import Index
from lookabout.server import settings
from lookabout.server.guards import Gate
from lookabout.server.replies import problems

_PAGE_PHOTOS = 60
_SURVEYED_PLACES = 5000


class PhotoReply(BaseModel):
    id: int
    name: str
    label: str | None
    lat: float | None
    lon: float | None
    view_ids: list[int]


class Skipped(BaseModel):
    name: str
    reason: str


class UploadReply(BaseModel):
    added: int
    skipped: list[Skipped]


def routes(index: Index) -> APIRouter:
    router = APIRouter(
        prefix="/api",
        tags=["operator"],
        dependencies=[Depends(HTTPBearer())],
        responses=problems(400, 401, 403, 404, 413, 429),
    )
    # One thread, since writers take turns anyway, and each thread keeps memory of its own.
    writer, waiting = ThreadPoolExecutor(1), Gate(settings.MAX_WAITING_CHANGES)

    @router.get("/photos")
    def browse(
        text: str = "", after_id: Annotated[int, Query(ge=0, lt=2**31)] = 0
    ) -> list[PhotoReply]:
        """One page, by rising id, of the photos whose name or label holds `text`."""
        return [
            PhotoReply(
                id=number,
                name=os.path.basename(photo.path),
                label=photo.label,
                lat=photo.lat,
                lon=photo.lon,
                view_ids=index.view_ids(number),
            )
            for number, photo in index.photos(text, after_id, _PAGE_PHOTOS).items()
        ]

    @router.post("/photos")
    async def add(files: list[UploadFile]) -> UploadReply:
        """Add photos, with a table or a GPX track that describes them if there is one."""
        named = [(file.filename or "", file.file) for file in files]
        with waiting.holding():
            report = await asyncio.wrap_future(writer.submit(index.upload, named))
        skipped = [
            # What follows a colon may be a path.
            Skipped(name=os.path.basename(photo.path), reason=str(photo.skipped).partition(":")[0])
            for photo in report.skipped
        ]
        return UploadReply(added=report.added, skipped=skipped)

    @router.delete("/photos/{photo_id}", status_code=204)
    async def remove(photo_id: Annotated[int, Path(ge=1, lt=2**31)]) -> None:
        try:
            with waiting.holding():
                await asyncio.wrap_future(writer.submit(index.remove, [photo_id]))
        except UnknownPhotoError as error:
            raise HTTPException(404, "there is no such photo") from error

    @router.get("/survey")
    def survey() -> dict[str, Any]:
        """GeoJSON, as `lookabout survey` writes it, of up to 5,000 places."""
        features = [place.feature(os.path.basename) for place in index.survey(_SURVEYED_PLACES)]
        return {"type": "FeatureCollection", "features": features}

    return router
