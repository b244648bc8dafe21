"""What a phone fetches: the encoder, channel files, thumbnails, coverage, and the pages."""

import gzip
import hashlib
import io
import mimetypes
import threading
from collections.abc import AsyncIterator
from functools import cache, lru_cache
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated
from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi import Path as PathPart
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from lookabout.errors import StalePacketError, UnknownPhotoError
from lookabout.index import Index
from lookabout.search.downlink import file as downlink_file
from lookabout.server.replies import binary, problems
from lookabout.server.settings import Demo
from lookabout.space.frames import Frame
from lookabout.types import Floats

ViewId = Annotated[int, PathPart(ge=1, lt=2**31)]

_WEB = Path(__file__).parents[1] / "web"
_RUNTIME = "vendor/ort-wasm-simd-threaded.wasm"
_BYTES = "application/octet-stream"
_FOR_GOOD = "public, max-age=31536000, immutable"
_MEDIA_TYPES = {
    **dict.fromkeys((".js", ".mjs"), "text/javascript"),
    ".wasm": "application/wasm",
    ".webmanifest": "application/manifest+json",
}
_PAGE_POLICY = (
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; "
    "img-src 'self' blob: data: https://tile.openstreetmap.org; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_CHUNK_BYTES = 1 << 18

_compressing = threading.Lock()


class Floor(BaseModel):
    """A floor's picture, and where it lies on the plan."""

    floor: str | None
    left_m: float
    bottom_m: float
    right_m: float
    top_m: float
    url: str


class About(BaseModel):
    frame: Frame | None
    floors: list[Floor]
    encoder_bytes: int
    demo_start_deg: float | None


def routes(index: Index, demo: Demo | None) -> APIRouter:
    router = APIRouter(tags=["downloads"], responses=problems(400, 404))

    @router.get(
        "/downlink/{fingerprint}/{name:path}",
        response_class=Response,
        responses={200: binary(_BYTES), **problems(409)},
    )
    def downlink(request: Request, fingerprint: str, name: str, revision: str = "") -> Response:
        """Start from `/downlink/current/model.json`, which gives the fingerprint and revision.

        A file asked for with both may be cached for good. 409 means that the model has changed.
        """
        with index.reading() as snapshot:
            if fingerprint not in ("current", snapshot.model.card.fingerprint):
                raise StalePacketError("that model is no longer served; fetch model.json again")
            try:
                data = downlink_file(snapshot, name)
            except LookupError:
                raise HTTPException(404, "there is no such file") from None
            is_frozen = name in snapshot.model.files or name.startswith("details/")
            is_fixed = is_frozen or revision == snapshot.revision.name
        # Channel files are compressed already.
        lasts = is_fixed and fingerprint != "current"
        return _file(request, data, _BYTES, lasts, compress=name.startswith(("engine/", "check")))

    @router.get(
        "/api/thumbnails/{view_id}", response_class=Response, responses={200: binary("image/jpeg")}
    )
    def thumbnail(request: Request, view_id: ViewId) -> Response:
        try:
            return _file(request, index.thumbnail(view_id), "image/jpeg")
        except UnknownPhotoError as error:
            raise HTTPException(404, "there is no such view") from error

    @router.get(
        "/api/floor-picture", response_class=Response, responses={200: binary("image/jpeg")}
    )
    def floor_picture(request: Request, floor: str = "") -> Response:
        if (jpeg := index.floor_jpeg(floor)) is None:
            raise HTTPException(404, "that floor has no picture")
        return _file(request, jpeg, "image/jpeg")

    @router.get("/api/coverage")
    def coverage() -> list[list[float]]:
        """Where there are photos, in a few thousand points: latitude and longitude, or x and y."""
        return _points(index.coverage())

    @router.get("/api/coverage/{view_id}")
    def coverage_around(view_id: ViewId) -> list[list[float]]:
        """The positions of the photos nearest a view, on its floor."""
        return _points(index.coverage(view_id))

    @router.get("/api/about")
    def about() -> About:
        """What the visitor's page needs to start. `encoder_bytes` is before compression."""
        with index.reading() as snapshot:
            size = sum(map(len, snapshot.model.engine.files().values()))
            frame, pictures = snapshot.revision.space.frame, snapshot.tables.floors.all()
        size += (_WEB / _RUNTIME).stat().st_size
        floors = [
            Floor(**vars(one), url=f"api/floor-picture?{urlencode({'floor': one.floor or ''})}")
            for one in pictures
        ]
        return About(
            frame=frame,
            floors=floors,
            encoder_bytes=size,
            demo_start_deg=demo.start_deg if demo else None,
        )

    return router


def pages(demo: Demo | None) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {path.relative_to(_WEB).as_posix(): path for path in _WEB.rglob("*.*")}
    files |= {"": files["visitor.html"], "operator": files["operator.html"]}
    if demo:
        files["demo-panorama.png"] = Path(demo.path)

    def serve(request: Request) -> Response:
        path = files[request.url.path.removeprefix("/")]
        media_type = _MEDIA_TYPES.get(path.suffix) or mimetypes.types_map[path.suffix]
        response = _file(request, _read(path), media_type, compress=path.suffix != ".png")
        response.headers["Content-Security-Policy"] = _PAGE_POLICY
        return response

    for name in files:
        router.add_route(f"/{name}", serve)
    return router


def _file(
    request: Request, data: bytes, media_type: str, lasts: bool = False, compress: bool = False
) -> Response:
    headers = {"Cache-Control": _FOR_GOOD if lasts else "no-cache"}
    if compress:
        headers["Vary"] = "Accept-Encoding"
    if not lasts:
        headers["ETag"] = (_kept_tag if compress else _tag)(data)
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(None, 304, headers)
    if compress and "gzip" in request.headers.get("accept-encoding", ""):
        with _compressing:  # Or every phone in a crowd would compress the encoder for itself.
            (file, size), headers["Content-Encoding"] = _gzipped(data), "gzip"
    elif len(data) > _CHUNK_BYTES:
        file, size = io.BytesIO(data), len(data)
    else:
        return Response(data, 200, headers, media_type)
    headers["Content-Length"] = str(size)
    return StreamingResponse(_in_chunks(file, size), 200, headers, media_type)


async def _in_chunks(file: IO[bytes], size: int) -> AsyncIterator[bytes]:
    """A slow reader then holds one chunk, and not a copy. On the event loop, readers take turns."""
    for start in range(0, size, _CHUNK_BYTES):
        file.seek(start)
        yield file.read(_CHUNK_BYTES)


def _tag(data: bytes) -> str:
    return f'W/"{hashlib.sha256(data).hexdigest()[:16]}"'


_kept_tag = lru_cache(maxsize=32)(_tag)


@lru_cache(maxsize=32)
def _gzipped(data: bytes) -> tuple[IO[bytes], int]:
    """On the disk if it is large, as an encoder's graphs are."""
    file = SpooledTemporaryFile(_CHUNK_BYTES)  # noqa: SIM115
    return file, file.write(gzip.compress(data, 5, mtime=0))


@cache
def _read(path: Path) -> bytes:
    return path.read_bytes()


def _points(positions: Floats) -> list[list[float]]:
    return list(np.round(positions, 5).tolist())
