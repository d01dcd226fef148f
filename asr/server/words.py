"""The routes that list and change the word folders."""

import asyncio
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from anyio import from_thread, to_thread
from fastapi import APIRouter, Body, Depends, Query, Response, WebSocket
from fastapi.responses import FileResponse

from asr.audio import MAX_SECONDS, Stream, load
from asr.audio.pcm import USUAL_RATE
from asr.audio.samples import check_format
from asr.corpus import NEGATIVES, NOISE
from asr.model.settings import RECORDED_TAKES
from asr.recording import espeak
from asr.recording.recorder import Prompt, Recorder
from asr.recording.synthesis import synthesize
from asr.recording.take_files import take_identity, wav_bytes, word_identity
from asr.recording.word_folders import WordFolders, word_in
from asr.server import schemas
from asr.server.limits import Budget, Limits
from asr.server.recognition import Upload
from asr.server.streams import pcm_socket, send
from asr.util.arrays import Array
from asr.util.errors import SettingsError
from asr.util.text import printable

RECORD = """The WebSocket `/record?word=A&word=B&takes=5&rate=16000` takes the same PCM, and records
as `asr record` does; with `more=true`, that many takes are added to those that there are. It sends
each prompt as `{kind, word, take, takes}`, and closes when done."""

_Text = Annotated[str, Body(embed=True)]
_Title = Annotated[str, Query(max_length=255, description="The file's own name, to show.")]


def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "take.wav")


def word_routes(
    folders: WordFolders, streams: Budget, clips: asyncio.Semaphore, limits: Limits
) -> APIRouter:
    router, recorders = APIRouter(tags=["Words"]), Budget(limits.recorders, "recordings")

    @router.put("/words/{word}", status_code=204)
    def add_word(word: str, response: Response) -> None:
        """`_unknown_` and `_background_noise_` hold what is not a word.

        The answer's `Content-Location` has the word's id, whether it is new or not.
        """
        response.headers["content-location"] = f"/words/{word_identity(folders.create(word))}"

    @router.patch("/words/{word}", status_code=204)
    def rename_word(word: str, name: _Text) -> None:
        folders.rename(word, name)

    @router.delete("/words/{word}")
    def remove_word(word: str) -> dict[str, str]:
        """Move it to the trash. The answer's `removal` names it there."""
        return {"removal": folders.remove(word)}

    @router.post("/words/{word}/takes", status_code=201, openapi_extra=schemas.AUDIO_BODY)
    async def add_take(word: str, audio: Upload, title: _Title = "") -> dict[str, str]:
        """It is on disk, as a WAV file, before the answer is sent. Noise keeps its first minute."""

        def add() -> dict[str, str]:
            seconds = MAX_SECONDS if word_in(folders.root, word) in NOISE else None
            path = folders.add(word, load(audio, first_seconds=seconds), printable(title))
            return {"take": path.name, "id": take_identity(path)}

        async with clips:
            return await asyncio.to_thread(add)

    @router.get("/languages")
    def languages() -> dict[str, str]:
        """Those that takes can be synthesized in: each code, with its English name."""
        return espeak.languages()

    @router.post("/words/{word}/synthesized")
    def synthesize_takes(word: str, language: _Text = "en", text: _Text = "") -> dict[str, int]:
        """Make takes with espeak-ng; those of another `text` or language go to the trash."""
        if (word := word_in(folders.root, word)) in NEGATIVES:
            raise SettingsError(f"{word} is no word to synthesize")
        return {"added": len(synthesize(folders.root, {word: text or word}, language))}

    @router.get("/words/{word}/takes/{take:path}", response_class=Response)
    async def play_take(word: str, take: str, wav: Annotated[Path, Depends(_scratch)]) -> Response:
        """As WAV, whatever its format, up to a minute. It serves a `Range`, which Safari needs."""

        def convert() -> Response:
            path = folders.take(word, take)
            wav.write_bytes(wav_bytes(load(path, first_seconds=MAX_SECONDS)))
            same = {"etag": f'"{take_identity(path)}"'}  # for each range, unlike the copy's time
            return FileResponse(wav, headers=same, media_type="audio/wav")

        async with clips:
            return await asyncio.to_thread(convert)

    @router.delete("/words/{word}/takes/{take:path}")
    def remove_take(word: str, take: str) -> dict[str, str]:
        """Move it to the trash. The answer's `removal` names it there."""
        return {"removal": folders.remove(word, [take])}

    @router.get("/trash")
    def trash() -> list[schemas.Removal]:
        """The latest first."""
        return [schemas.Removal(**one._asdict()) for one in folders.removals()]

    @router.post("/trash/{removal}/restore", status_code=204)
    def restore(removal: str) -> None:
        folders.restore(removal)

    @router.websocket("/record")
    async def record(
        socket: WebSocket,
        word: Annotated[list[str], Query(max_length=1000)],
        takes: Annotated[int, Query(ge=1, le=1000)] = RECORDED_TAKES,
        more: bool = False,
        rate: int = USUAL_RATE,
        encoding: str = "s16le",
    ) -> None:
        async with pcm_socket(socket, rate, encoding, streams, limits) as blocks:

            async def next_block() -> Array | None:
                return await anext(blocks, None)

            def sound() -> Iterator[Array]:
                while (block := from_thread.run(next_block)) is not None:
                    yield block

            def say(prompt: Prompt) -> None:
                from_thread.run(send, socket, prompt._asdict())

            def work() -> None:
                check_format("stream", rate)
                Recorder(folders.root, word, takes, more).record(Stream(rate, sound()), say)

            with recorders.one():
                await to_thread.run_sync(work)

    return router
