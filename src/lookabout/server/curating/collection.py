"""What holds for the whole collection: its name, its public facts, its floors and its model."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from lookabout.building.recipe import NO_NETWORK
from lookabout.index import Index
from lookabout.photos.columns import is_public
from lookabout.photos.sources.column_names import COLUMN_NAMES
from lookabout.server import settings
from lookabout.server.bodies import photo_chunks
from lookabout.server.curating.jobs import AS_JOB, Jobs
from lookabout.server.curating.records import Given
from lookabout.server.monitoring import Health
from lookabout.server.replies import RAW_BODY
from lookabout.store.settings import Appearance, Columns
from lookabout.types import Progress

ForgetGps = Annotated[bool, Query(description="Make a plan of photos that have GPS tags")]


class Column(BaseModel):
    name: str
    is_public: bool
    is_always_public: bool


class Collection(BaseModel):
    name: str
    colour: str
    photos: int
    items: int  # A photo of a place with no name is not among them.
    in_bin: int
    refit_due: bool
    lacks_network: bool  # The engine that suits the photos could not be downloaded.
    floor_names: list[str | None]  # those that have photos
    columns: list[Column]
    table_columns: Mapping[str, Sequence[str]] = COLUMN_NAMES
    most_upload_files: int = settings.MAX_UPLOAD_FILES
    most_upload_bytes: int = settings.MAX_UPLOAD_BYTES


class Choices(Given):
    name: str | None = None
    colour: str | None = None
    public: list[str] = Field(default_factory=list)
    private: list[str] = Field(default_factory=list)


def routes(index: Index, jobs: Jobs) -> APIRouter:
    router = APIRouter()

    @router.get("/collection")
    def collection() -> Collection:
        """`table_columns` gives the names under which a table's columns are understood."""
        info = index.info()
        with index.reading() as snapshot:
            tables = snapshot.tables
            # A fact that no photo has just now is still public if it was ticked.
            in_use = set(map(str.casefold, info.public_columns))
            public = (*info.public_columns, *sorted(set(tables.setting(Columns).public) - in_use))
            return Collection(
                **vars(tables.setting(Appearance)),
                photos=info.photos,
                items=tables.photos.count_items(),
                in_bin=tables.bin.count(),
                refit_due=info.refit_due,
                lacks_network=info.engine_reason == NO_NETWORK,
                floor_names=tables.photos.floors() if info.frame == "plan" else [],
                columns=[
                    Column(name=name, is_public=is_shown, is_always_public=is_public(name, ()))
                    for is_shown, names in ((True, public), (False, info.private_columns))
                    for name in names
                ],
            )

    @router.patch("/collection", status_code=204)
    async def choose(chosen: Choices) -> None:
        """Name the visitor's page, and show facts to visitors or keep them back."""

        def work() -> None:
            index.set_appearance(chosen.name, chosen.colour)
            index.set_public(chosen.public, private=chosen.private)

        await jobs.in_turn(work)

    @router.put("/floors", status_code=204, openapi_extra=RAW_BODY)
    async def put_floor(
        request: Request,
        width_m: float,
        floor: str = "",
        left_m: float = 0,
        bottom_m: float = 0,
        forget_gps: ForgetGps = False,
    ) -> None:
        """The body is the floor's picture. It spans `width_m`, from that lower left corner."""
        picture = b"".join([chunk async for chunk in photo_chunks(request)])

        def work() -> None:
            is_new = forget_gps or index.info().frame != "earth"
            index.set_floor_picture(floor, picture, width_m, (left_m, bottom_m), new=is_new)

        await jobs.in_turn(work)

    @router.delete("/floors", status_code=204)
    async def remove_floor(floor: str = "") -> None:
        """Only its picture goes."""
        await jobs.in_turn(lambda: index.set_floor_picture(floor, None))

    @router.post("/retune", response_model=Health, responses=AS_JOB)
    async def retune(request: Request) -> Response:
        """Fit a new model, choosing the engine again unless one was asked for."""

        def work(progress: Progress) -> Health:
            index.retune(progress=progress)
            return Health.model_validate(index.info(), from_attributes=True)

        with jobs.new_folder() as folder:
            return await jobs.respond(request, "retune", folder, work)

    return router
