"""What a phone fetches: the encoder, channel files, thumbnails, coverage, and the pages."""

import gzip
import hashlib
import mimetypes
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi import Path as PathPart
from pydantic import BaseModel

from lookabout.errors import LookaboutError, StalePacketError
from lookabout.index import Index
from lookabout.server.replies import binary, problems
from lookabout.server.settings import Demo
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


class About(BaseModel):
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
                data = snapshot.downlink_file(name)
            except LookupError:
                raise HTTPException(404, "there is no such file") from None
            is_fixed = name in snapshot.model.files or revision == snapshot.revision.name
        # Channel files are compressed already.
        lasts = is_fixed and fingerprint != "current"
        return _file(request, data, _BYTES, lasts, compress=name.startswith("engine/"))

    @router.get(
        "/api/thumbnails/{view_id}", response_class=Response, responses={200: binary("image/jpeg")}
    )
    def thumbnail(request: Request, view_id: ViewId) -> Response:
        try:
            return _file(request, index.thumbnail(view_id), "image/jpeg")
        except LookaboutError as error:
            raise HTTPException(404, "there is no such view") from error

    @router.get("/api/coverage")
    def coverage() -> list[list[float]]:
        """Latitude and longitude of the tiles that hold photos, thinned to a few thousand."""
        return _points(index.coverage())

    @router.get("/api/coverage/{view_id}")
    def coverage_around(view_id: ViewId) -> list[list[float]]:
        """Latitude and longitude of the photos nearest a view."""
        return _points(index.coverage(view_id))

    @router.get("/api/about")
    def about() -> About:
        """What the visitor's page needs to start. `encoder_bytes` is before compression."""
        with index.reading() as snapshot:
            size = sum(map(len, snapshot.model.engine.files().values()))
        size += (_WEB / _RUNTIME).stat().st_size
        return About(encoder_bytes=size, demo_start_deg=demo.start_deg if demo else None)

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
        headers["ETag"] = f'W/"{hashlib.sha256(data).hexdigest()[:16]}"'
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(None, 304, headers)
    if compress and "gzip" in request.headers.get("accept-encoding", ""):
        data, headers["Content-Encoding"] = _gzipped(data), "gzip"
    return Response(data, 200, headers, media_type)


@lru_cache(maxsize=32)
def _gzipped(data: bytes) -> bytes:
    return gzip.compress(data, 5, mtime=0)


@cache
def _read(path: Path) -> bytes:
    return path.read_bytes()


def _points(lat_lon: Floats) -> list[list[float]]:
    return list(np.round(lat_lon, 5).tolist())
