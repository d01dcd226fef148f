"""The HTTP application: the page, the status, and every group of routes, behind the guards."""

import asyncio
from pathlib import Path

from fastapi import FastAPI, Response
from starlette.types import ASGIApp

from asr import __version__
from asr.model.file import to_bytes
from asr.recording.word_folders import WordFolders
from asr.server import errors, schemas
from asr.server.access import Access
from asr.server.catalog import Catalog
from asr.server.connections import LimitedBodies, LimitedHeads
from asr.server.defaults import Defaults
from asr.server.limits import Budget, Limits
from asr.server.model import ServedModel
from asr.server.recognition import LISTEN, recognition_routes
from asr.server.training import Checker, Trainer, training_routes
from asr.server.words import RECORD, word_routes
from asr.util.errors import MissingError
from asr.util.text import printable

# Stated here, because the system's own table is wrong about scripts on some Windows computers.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGE = {path.name: path for path in (Path(__file__).parent / "page").iterdir()}


def create_app(
    folders: WordFolders | None,
    model: ServedModel,
    defaults: Defaults,
    streams: Budget,
    limits: Limits,
    token: str | None,
    port: int,
) -> ASGIApp:
    app = FastAPI(
        title="asr",
        version=__version__,
        description=LISTEN + f"\n\n{RECORD}" * bool(folders),
        docs_url=None,  # both load their scripts from the internet
        redoc_url=None,
        responses={"default": {"model": schemas.Error, "description": "Refused, or bad input"}},
        exception_handlers=dict.fromkeys(errors.HANDLED, errors.handle),
    )
    clips = asyncio.Semaphore(limits.clips)
    app.include_router(recognition_routes(model, defaults, streams, clips, limits))
    catalog = folders and Catalog(folders)
    trainer = catalog and Trainer(catalog, model)
    if catalog and trainer:
        app.include_router(word_routes(catalog.folders, streams, clips, limits))
        app.include_router(training_routes(trainer, Checker(catalog)))

    @app.get("/status")
    def status() -> schemas.Status:
        """The model, the words and their takes, and the latest training."""
        listing = catalog.listing() if catalog else []
        training = trainer.state(listing) if trainer else schemas.Training()
        loaded = model.loaded  # after the training, which may just have saved it
        served = schemas.Model(
            words=list(map(printable, loaded.recognizer.words)),
            threshold=loaded.recognizer.threshold(defaults.threshold),
            path=printable(model.path) if model.path else None,
            saved_at=loaded.saved_at,
            bytes=loaded.size,
            fault=model.fault,
            up_to_date=catalog.trained(loaded.recognizer, listing) if catalog else None,
        )
        folder = catalog.described(listing) if catalog else None
        grammar = printable(defaults.grammar) if defaults.grammar else None
        options = schemas.Defaults(grammar=grammar, wake=list(map(printable, defaults.wake)))
        return schemas.Status(model=served, defaults=options, folder=folder, training=training)

    @app.get("/model", response_class=Response)
    def download_model() -> Response:
        """The file of the model being served."""
        name = {"content-disposition": 'attachment; filename="model.asr"'}
        return Response(to_bytes(model.recognizer.model), 200, name, "application/octet-stream")

    @app.get("/", include_in_schema=False)
    @app.get("/page/{name}", include_in_schema=False)
    def page(name: str = "index.html") -> Response:
        if (path := _PAGE.get(name)) is None:
            raise MissingError(f"the page has no file '{name}'")
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    return Access(LimitedHeads(LimitedBodies(app, limits), limits), token, port)
