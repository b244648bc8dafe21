"""A visitor's looks. The phone keeps the visit, so any worker or replica can take the next one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from starlette.requests import ClientDisconnect

from lookabout.compute.parallel import cores
from lookabout.index import Index
from lookabout.search.inputs import parsed_fix
from lookabout.server import settings
from lookabout.server.guards import Gate
from lookabout.server.replies import AdviceReply, AnswerReply, binary, private, problems
from lookabout.session import Session

# Positions travel in headers, since proxies write addresses to their logs.
Visit = Annotated[str | None, Header(alias="Lookabout-Visit", description="From the last reply")]
Near = Annotated[str | None, Header(alias="Lookabout-Near", description="LAT,LON[,ACCURACY_M]")]
Category = Annotated[str | None, Query(description="A category that the visitor is in")]
Count = Annotated[int, Query(ge=1, le=100)]

_RAW_BODY = {"requestBody": {"required": True, **binary("application/octet-stream")}}


def routes(index: Index) -> APIRouter:
    """Only photos go to a thread. The rest takes less time than the hand-over would."""
    router = APIRouter(prefix="/api", tags=["visitor"], responses=problems(400, 409, 413))
    pool = ThreadPoolExecutor(cores())
    held_bytes, waiting = Gate(settings.MAX_HELD_BYTES), Gate(settings.MAX_WAITING_PHOTOS)

    def session(visit: str | None, near: str | None, context: str | None, count: int) -> Session:
        fix = parsed_fix(near) if near else (None, None)
        return index.session(*fix, context=context, candidates=count, resume=visit or None)

    @router.post("/look/packet", response_model=AnswerReply, openapi_extra=_RAW_BODY)
    async def look_by_packet(
        request: Request, visit: Visit = None, context: Category = None, candidates: Count = 1
    ) -> Response:
        """The body is a packet. 409 means that it was made for another model."""
        data = await _body(request)
        search = session(visit, None, context, candidates)
        return private(AnswerReply.of(search.receive(data), search.save()))

    @router.post(
        "/look/photo", response_model=AnswerReply, responses=problems(429), openapi_extra=_RAW_BODY
    )
    async def look_by_photo(
        request: Request,
        visit: Visit = None,
        near: Near = None,
        heading: float | None = None,
        turned_deg: float | None = None,
        context: Category = None,
        candidates: Count = 1,
    ) -> Response:
        """The body is a photo. It is never written to the disk."""
        search = session(visit, near, context, candidates)
        with held_bytes.holding(
            int(request.headers.get("content-length", settings.MAX_PHOTO_BYTES))
        ):
            photo = await _body(request)
            with waiting.holding():
                answer = await asyncio.wrap_future(
                    pool.submit(search.look, photo, heading=heading, turned_deg=turned_deg)
                )
        return private(AnswerReply.of(answer, search.save()))

    @router.post("/reject", response_model=AdviceReply)
    async def reject(visit: Visit = None, near: Near = None, context: Category = None) -> Response:
        """Rule out the last answer, and say which way to turn."""
        search = session(visit, near, context, 1)
        return private(AdviceReply.of(search.reject(), search.save()))

    @router.post("/advice", response_model=AdviceReply)
    async def advice(visit: Visit = None, near: Near = None, context: Category = None) -> Response:
        """Say which way to turn, ruling nothing out."""
        search = session(visit, near, context, 1)
        return private(AdviceReply.of(search.advice(), search.save()))

    return router


async def _body(request: Request) -> bytes:
    try:
        async with asyncio.timeout(settings.BODY_TIMEOUT_S):
            return await request.body()
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(400, "the body did not arrive in full") from error
