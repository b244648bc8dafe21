"""A visitor's looks. The phone keeps the visit, so any worker or replica can take the next one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from PIL import Image

from lookabout.compute.parallel import cores
from lookabout.errors import TooLargeError
from lookabout.index import Index
from lookabout.photos import decoding
from lookabout.search.guide import ADVISORS
from lookabout.search.inputs import naming_the_photo, parsed_fix
from lookabout.search.retrieval import SMALL_INDEX_VIEWS
from lookabout.server import settings
from lookabout.server.admission import Lane, Room
from lookabout.server.bodies import chunks, photo_chunks
from lookabout.server.guards import is_operator
from lookabout.server.memory import return_free_pages
from lookabout.server.replies import RAW_BODY, AdviceReply, AnswerReply, private, problems
from lookabout.server.tally import Tally
from lookabout.session import Session
from lookabout.types import Advice, Answer

_VISIT = "Lookabout-Visit"
# Positions travel in headers, since proxies write addresses to their logs.
Visit = Annotated[str | None, Header(alias=_VISIT, description="From the last reply")]
Near = Annotated[str | None, Header(alias="Lookabout-Near", description="LAT,LON[,ACCURACY_M]")]
Category = Annotated[str | None, Query(description="A category that the visitor is in")]
Advisor = Annotated[str | None, Query(description=f"One of: {', '.join(ADVISORS)}")]
Count = Annotated[int, Query(ge=1, le=100)]
Result = TypeVar("Result")

_SEARCH_THREADS = 2
_ENGINES_FOR_THINGS = ("words", "both")


def routes(index: Index, tally: Tally, usual_advisor: str) -> APIRouter:
    """Whatever reads the index runs in a thread, since it may have to wait for a commit."""
    router = APIRouter(prefix="/api", tags=["visitor"], responses=problems(400, 409, 413))
    searches, room = ThreadPoolExecutor(_SEARCH_THREADS), Room(settings.MAX_HELD_BYTES)
    quick = Lane(cores(), settings.MAX_WAITING_PHOTOS)
    slow = Lane(1, settings.MAX_WAITING_LARGE_PHOTOS)

    def session(
        request: Request, visit: str | None, near: str | None, context: str | None, count: int = 1
    ) -> Session:
        fix, public = parsed_fix(near) if near else (None, None), not is_operator(request)
        return index.session(
            *fix, context=context, candidates=count, resume=visit or None, public=public
        )

    async def in_thread(work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(searches.submit(work))

    def reply(request: Request, answer: Answer, search: Session) -> Response:
        if not (is_operator(request) or answer.more_bits):  # The larger packet will be counted.
            tally.count_answer(answer)
        return private(AnswerReply.of(answer, search.save()))

    @router.post("/look/packet", response_model=AnswerReply, openapi_extra=RAW_BODY)
    async def look_by_packet(
        request: Request, visit: Visit = None, context: Category = None, candidates: Count = 1
    ) -> Response:
        """The body is a packet. 409 means that it was made for another model."""
        data = b"".join([chunk async for chunk in chunks(request)])
        search = session(request, visit, None, context, candidates)
        return reply(request, await in_thread(partial(search.receive, data)), search)

    @router.post(
        "/look/photo", response_model=AnswerReply, responses=problems(429), openapi_extra=RAW_BODY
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
        """The body is a photo, or a form with one. It is never written to the disk."""
        search = session(request, visit, near, context, candidates)
        look = partial(search.look, heading=heading, turned_deg=turned_deg)

        def look_if_small(photo: bytes) -> Answer | None:
            return look(photo) if _decoding_bytes(photo) <= settings.SMALL_PHOTO_BYTES else None

        async with room.admit() as guest:
            async for chunk in photo_chunks(request):
                room.take(guest, chunk)
            is_short = guest.size_bytes <= settings.SMALL_PHOTO_BYTES
            if not (answer := await quick.run(guest, look_if_small) if is_short else None):
                making_way = room.decoding(guest, settings.HELD_BESIDE_LARGE_PHOTO_BYTES)
                small = await slow.run(guest, partial(_decoded_within_limit, index), making_way)
                answer = await quick.run(guest, lambda _: look(small))
        return reply(request, answer, search)

    def advised(request: Request, search: Session, advisor: str | None, rejects: bool) -> Advice:
        if not request.headers.get(_VISIT):
            raise HTTPException(400, f"look first, then send its `visit` as the header {_VISIT}")
        # The paper's advisors read the whole index, which no visitor may make a large one do.
        is_cheap = advisor in (None, "expected", usual_advisor)
        if not (is_cheap or is_operator(request) or index.info().views <= SMALL_INDEX_VIEWS):
            raise HTTPException(403, "in so large an index, that advisor needs the token")
        return (search.reject if rejects else search.advice)(advisor or usual_advisor)

    @router.post("/reject", response_model=AdviceReply)
    async def reject(
        request: Request,
        visit: Visit = None,
        near: Near = None,
        context: Category = None,
        advisor: Advisor = None,
    ) -> Response:
        """Rule out the last answer, and say which way to turn."""
        search = session(request, visit, near, context)
        advice = await in_thread(partial(advised, request, search, advisor, rejects=True))
        if visit and not is_operator(request):
            await in_thread(partial(tally.count_rejection, visit))
        return private(AdviceReply.of(advice, search.save()))

    @router.post("/advice", response_model=AdviceReply)
    async def advice(
        request: Request,
        visit: Visit = None,
        near: Near = None,
        context: Category = None,
        advisor: Advisor = None,
    ) -> Response:
        """Say which way to turn, ruling nothing out."""
        search = session(request, visit, near, context)
        advice = await in_thread(partial(advised, request, search, advisor, rejects=False))
        return private(AdviceReply.of(advice, search.save()))

    return router


def _decoding_bytes(photo: bytes, side_px: int = decoding.WORKING_SIDE_PX) -> int:
    with naming_the_photo(photo):
        return decoding.decoding_bytes(photo, settings.MAX_DECODING_BYTES, side_px)


def _decoded_within_limit(index: Index, photo: bytes) -> Image.Image:
    """With detail for closer looks, if the index takes them and that is within the limit too."""
    side_px = decoding.WORKING_SIDE_PX
    _decoding_bytes(photo, side_px)
    if index.info().engine in _ENGINES_FOR_THINGS:
        with suppress(TooLargeError):
            _decoding_bytes(photo, decoding.DETAIL_SIDE_PX)
            side_px = decoding.DETAIL_SIDE_PX
    return_free_pages()
    with naming_the_photo(photo):
        return decoding.read_image(photo, side_px)
