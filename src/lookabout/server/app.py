"""The ASGI application."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware

from lookabout.errors import LookaboutError
from lookabout.index import Index
from lookabout.server import curating, downloads, looks, monitoring, pages, refusals
from lookabout.server.curating.exports import link_routes
from lookabout.server.curating.jobs import Jobs
from lookabout.server.guards import Guard
from lookabout.server.memory import return_large_blocks
from lookabout.server.metrics import Metrics, Timer
from lookabout.server.replies import problems
from lookabout.server.settings import Settings
from lookabout.server.tally import Tally


def create_app(settings: Settings) -> FastAPI:
    return_large_blocks()
    logging.getLogger("uvicorn.error").addFilter(refusals.is_worth_logging)
    # Requests run side by side, so each keeps to one core.
    index, metrics, scratch = Index(settings.index, threads=1), Metrics(), Path(settings.scratch)
    jobs = Jobs(scratch / "jobs")
    tally = Tally(index, index.folder if settings.token else scratch, metrics)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        tally.save()
        jobs.finish()

    # FastAPI's own documentation pages would load scripts from another site.
    app = FastAPI(
        title="Lookabout",
        version=version("lookabout"),
        servers=[{"url": "."}],  # Beside this description, also under a proxy's sub-path.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=problems(403, 422),
        lifespan=lifespan,
    )
    app.include_router(looks.routes(index, tally, settings.advisor))
    app.include_router(downloads.routes(index))
    app.include_router(curating.routes(index, settings, jobs, tally))
    app.include_router(link_routes(settings, jobs))
    app.include_router(monitoring.routes(index, metrics, tally))
    app.include_router(pages.routes(index, settings))
    app.add_exception_handler(LookaboutError, refusals.reply_to)
    app.add_exception_handler(RequestValidationError, refusals.reply_to)
    app.add_middleware(Guard, chosen=settings)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Lookabout-Visit", "Lookabout-Near"],
            expose_headers=["Retry-After"],
        )
    app.add_middleware(Timer, metrics=metrics)
    return app
