"""Training, cross-validating and checking the word folders, in the background."""

import asyncio
import shutil
from contextlib import suppress

from fastapi import APIRouter
from pydantic import ValidationError

from asr.model.file import check_model_path, to_bytes
from asr.recognizer import Recognizer
from asr.server import jobs, schemas
from asr.server.catalog import Catalog, Listing
from asr.server.limits import Refusal
from asr.server.model import ServedModel, file_digest
from asr.server.worker import explained, run_apart
from asr.util.output import write_atomically
from asr.util.text import printable


class _Record(schemas.Schema):
    """The latest training that saved a model. It is kept in the folder, and outlives a restart."""

    model: str = ""  # the digest of that file
    training: schemas.Training = schemas.Training()


class Trainer:
    """One training at a time. It saves to the served model's file."""

    def __init__(self, catalog: Catalog, model: ServedModel) -> None:
        self._catalog, self._model, self._root = catalog, model, catalog.folders.root
        self._path, self._record = self._root / ".training.json", _Record()
        with suppress(OSError, ValidationError):
            self._record = _Record.model_validate_json(self._path.read_bytes())
        self._latest = schemas.Training()
        self._trained_on: Listing = []
        self._task: asyncio.Task[None] | None = None

    def state(self, listing: Listing) -> schemas.Training:
        """A training under way; one that failed on these takes; or the served model's own."""
        latest = self._latest
        if latest.running or (latest.error and _with_takes(listing) == self._trained_on):
            return latest.model_copy()
        ours = self._record.model == self._model.loaded.digest
        return self._record.training if ours else schemas.Training()

    def start(self) -> schemas.Training:
        if self._latest.running:
            raise Refusal(409, "a training is under way")
        self._latest = schemas.Training(running=True, stage="Starting")
        self._task = asyncio.create_task(self._run(self._latest))
        return self._latest

    async def _run(self, state: schemas.Training) -> None:
        try:
            self._trained_on = _with_takes(await asyncio.to_thread(self._catalog.listing))
            async for kind, content in run_apart(jobs.train, self._root, self._trained_on):
                if kind == "state":
                    vars(state).update(content, done=max(state.done, content.get("done", 0)))
                elif kind == "note" and jobs.within(self._root, content) not in state.notes:
                    state.notes.append(jobs.within(self._root, content))
                elif kind == "model":
                    await asyncio.to_thread(self._save, content, state)
                    await self._model.refresh()
                    state.saved = True
            await asyncio.to_thread(self._keep, self._record.model, state)
        except Exception as error:
            state.error = jobs.within(self._root, explained(error))
        finally:
            state.running = False

    def _save(self, recognizer: Recognizer, state: schemas.Training) -> None:
        """Any other model, readable or not, may hold what these folders cannot give again."""
        path, content = self._model.path, to_bytes(recognizer.model)
        assert path
        check_model_path(path)
        if path.exists() and file_digest(path.read_bytes()) != self._record.model:
            kept = shutil.copy2(path, self._catalog.folders.new_place_in_trash())
            state.notes.append(f"the model that this one replaces is kept as {printable(kept)}")
        write_atomically(path, content)
        self._keep(file_digest(content), state)

    def _keep(self, model: str, state: schemas.Training) -> None:
        ended = state.model_copy(update={"running": False, "saved": True})
        self._record = _Record(model=model, training=ended)
        write_atomically(self._path, self._record.model_dump_json().encode())


class Checker:
    """Finds the suspect takes, and remembers them until a take changes."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._lock = catalog, asyncio.Lock()
        self._checked: Listing = []
        self._problems: list[schemas.Problem] = []

    async def problems(self) -> list[schemas.Problem]:
        async with self._lock:
            listing = _with_takes(await asyncio.to_thread(self._catalog.listing))
            if listing != self._checked:
                work = run_apart(jobs.check, self._catalog.folders.root, listing)
                found = [one async for kind, one in work if kind == "problem"] if listing else []
                self._problems = list({str(one): one for one in found}.values())
                self._checked = listing
            return self._problems


def training_routes(trainer: Trainer, checker: Checker) -> APIRouter:
    router = APIRouter(tags=["Training"])

    @router.post("/train", status_code=202)
    async def train() -> schemas.Training:
        """Start training, and then cross-validating. `/status` shows how it goes."""
        return trainer.start()

    @router.get("/problems")
    async def problems() -> list[schemas.Problem]:
        """What `asr check` finds. After a change, it takes about as long as training."""
        return await checker.problems()

    return router


def _with_takes(listing: Listing) -> Listing:
    return [word for word in listing if word.takes]
