"""The server when clients act at once, when work fails, and at the limits that it states."""

import asyncio
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import httpx
import pytest
from conftest import clip, spoken
from serving import pcm, serving, trained, until
from test_server import filled, heard
from test_server_guards import TAKE, head, raw, upgrade
from test_wyoming import audio, exchange
from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStop

import asr
from asr.model import file as model_file
from asr.recording.word_folders import WordFolders
from asr.server.limits import Limits
from asr.server.worker import run_apart
from asr.util import output
from asr.util.container import pack, unpack
from asr.util.errors import MissingError


@pytest.fixture(scope="module")
def client():
    with serving() as client:
        yield client


def test_training_keeps_a_model_that_it_cannot_read(tmp_path):
    folders, path = filled(tmp_path), tmp_path / "model.asr"
    leaves = unpack(model_file.to_bytes(asr.load().model))
    newer = pack(leaves | {"version": model_file.VERSION + 1})
    with serving(tmp_path) as client:
        output.write_atomically(path, newer)
        (note,) = (note for note in trained(client)["notes"] if "is kept as" in note)
        assert trained(client)["saved"]  # its own needs no copy
    (kept,) = folders.trash.glob("*/*")
    assert (kept.read_bytes(), str(kept) in note) == (newer, True)
    assert asr.load(path).words == ("1", "2")


def fail(report, how):
    if isinstance(how, Exception):
        raise how
    os._exit(how) if how > 0 else os.kill(os.getpid(), -how)


@pytest.mark.skipif(os.name == "nt", reason="sends signals")
@pytest.mark.parametrize(
    ("how", "message"),
    [
        (ValueError("no frames"), "the work failed with ValueError: no frames"),
        (OSError(28, "No space left"), "[Errno 28] No space left"),
        (MemoryError(), "the computer ran out of memory"),
        (3, "the work stopped unexpectedly, with status 3"),
        (-signal.SIGTERM, "the work was stopped by a signal: Terminated"),
        (-9, "the work was killed, as the system does when it runs out of memory"),
    ],
)
def test_failed_work_is_called_what_it_is(how, message):
    async def run():
        return [one async for one in run_apart(fail, how)]

    with pytest.raises(asr.AsrError) as raised:
        asyncio.run(run())
    assert str(raised.value).startswith(message)


def test_heavy_requests_hold_up_no_stream(client, monkeypatch):
    recognize, release, busy = asr.Recognizer.recognize, threading.Event(), []

    def slow_with_a_count(self, *arguments, **options):
        if options.get("count"):
            busy.append(options)
            assert release.wait(60)
        return recognize(self, *arguments, **options)

    monkeypatch.setattr(asr.Recognizer, "recognize", slow_with_a_count)
    with ThreadPoolExecutor(6) as pool:
        waiting = [pool.submit(client.post, "/recognize?count=1", content=TAKE) for _ in range(6)]
        try:
            until(lambda: len(busy) >= Limits.clips)
            assert [one["text"] for one in heard(client, pcm(spoken("42")), count=2)] == ["4 2"]
            (answer,) = exchange(client, *audio(spoken("7")), AudioStop())
            assert (Transcript.from_event(answer).text, len(busy)) == ("7", Limits.clips)
        finally:
            release.set()
    assert [one.result().json()["text"] for one in waiting] == ["1"] * 6


def test_a_grammar_may_fill_the_stated_head(client):
    fits, too_long = (f"public <s> = 7; //{'x' * (Limits.head_bytes + n)}" for n in (-1000, 0))
    assert [one["text"] for one in heard(client, pcm(spoken("7")), grammar=fits)] == ["7"]
    for grammar, status in ((fits, b"200"), (too_long, b"400")):
        target = f"/recognize?{httpx.QueryParams(grammar=grammar)}"
        request = head(target, f"Content-Length: {len(TAKE)}", "Connection: close") + TAKE
        assert raw(client, request[:40_000], request[40_000:], pause=0.1)[9:12] == status
    assert upgrade(client, query=f"?{httpx.QueryParams(grammar=too_long)}") in (400, 414)


def test_a_request_never_opens_a_grammar_file(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.gram").write_text("public <s> = 1;")
    for grammar, cause in (("mine.gram", "unexpected"), ("public <t> = <mine.s>;", "only a file")):
        answer = client.post("/recognize", content=TAKE, params={"grammar": grammar})
        assert cause in answer.json()["error"]


def test_wyoming_takes_a_minute_at_its_highest_rate(client):
    second = AudioChunk(Limits.stream_rate, 1, 1, b"\x80" * Limits.stream_rate)
    assert Transcript.is_type(exchange(client, *[second] * 60, AudioStop())[0].type)
    assert Transcript.from_event(*exchange(client, *[second] * 61)).text == ""


def interrupted(monkeypatch, first, second):
    """Starts `second` just as `first` is about to put a take in its place. Gives its future."""
    link, started = os.link, []

    def link_after_a_chance(*paths):
        if not started:
            started.append(None)
            started[0] = pool.submit(second)
            wait(started, timeout=0.3)
        link(*paths)

    monkeypatch.setattr(os, "link", link_after_a_chance)
    with ThreadPoolExecutor(1) as pool:
        first()
    return started[0]


def test_of_two_restores_at_once_the_second_finds_nothing(tmp_path, monkeypatch):
    folders = filled(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.glob("1/*")}
    restore = partial(folders.restore, folders.remove("1", ["take01.wav", "take02.wav"]))
    assert isinstance(interrupted(monkeypatch, restore, restore).exception(), MissingError)
    assert {path: path.read_bytes() for path in tmp_path.glob("1/*")} == before


def test_a_word_renamed_during_an_upload_has_the_take(tmp_path, monkeypatch):
    add = partial(WordFolders(tmp_path).add, "old", clip(1))
    interrupted(monkeypatch, add, partial(WordFolders(tmp_path).rename, "old", "new")).result()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "new", tmp_path / "new" / "take01.wav"]


def test_a_take_that_has_gone_leaves_no_empty_one(tmp_path):
    with pytest.raises(FileNotFoundError):
        output.move_to_new(tmp_path / "gone.wav", tmp_path / "take01.wav")
    assert list(tmp_path.iterdir()) == []
