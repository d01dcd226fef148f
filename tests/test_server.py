"""The server's API, over real sockets."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import httpx
import jsonschema
import pytest
from conftest import DIGITS, ROOT, clip, few, spoken
from serving import client_of, command, pcm, serving, trained, until
from test_docs import blocks
from websockets.sync.client import connect

import asr
from asr.audio import Clip, load
from asr.recording.take_files import wav_bytes
from asr.recording.word_folders import WordFolders

SEVEN = DIGITS / "test" / "7_f3_0.wav"
GRAMMAR = "#JSGF V1.0; grammar g; public <a> = 4 2 {answer} | 2 4;"


@pytest.fixture(scope="module")
def client(model_path):
    with serving(model=model_path) as client:
        yield client


def filled(root, digits="12"):
    folders = WordFolders(root)
    for take, word, _ in few(digits):
        folders.add(word, take)
    return folders


def heard(client, samples, piece=641, **query):
    """Sent in pieces that split samples in two."""
    with connect(f"{client.ws}/listen?{httpx.QueryParams(rate=8000, **query)}") as stream:
        for at in range(0, len(samples), piece):
            stream.send(samples[at : at + piece])
        stream.send("end")
        return [json.loads(message) for message in stream]


@pytest.mark.parametrize(
    ("digits", "options"),
    [
        ("7", {}),
        ("7", {"threshold": 1}),
        ("42", {}),
        ("42", {"count": "2-3"}),
        ("42", {"grammar": GRAMMAR}),
    ],
)
def test_answers_are_the_command_lines_and_fit_openapi(
    client, cli, model_path, tmp_path, digits, options
):
    samples = pcm(spoken(digits, 0.4))
    (tmp_path / "raw").write_bytes(samples)
    (tmp_path / "grammar").write_text(GRAMMAR)
    given = options | ({"grammar": tmp_path / "grammar"} if "grammar" in options else {})
    flags = [f"--{name}={value}" for name, value in given.items()]
    flags += [tmp_path / "raw", "--rate=8000", "-m", model_path, "--json"]

    answer = client.post("/recognize", content=samples, params=options | {"rate": 8000}).json()
    printed = json.loads(cli("recognize", *flags)[1])
    for found in (answer, printed):  # two that score alike may come in either order
        ranked = found.get("alternatives", [])
        assert ranked == sorted(ranked, key=lambda one: -one["score"])
        ranked.sort(key=lambda one: one["word"])
    for one in printed.get("alternatives", ()):  # for one file, it interprets the kernels
        one["score"] = pytest.approx(one["score"], abs=1.5)
    printed["confidence"] = pytest.approx(printed["confidence"], abs=0.02)
    assert {"path": str(tmp_path / "raw")} | answer == printed
    api = client.get("/openapi.json").json()
    content = api["paths"]["/recognize"]["post"]["responses"]["200"]["content"]
    jsonschema.validate(answer, api | content["application/json"]["schema"])

    lines = cli("listen", *flags, "--rejected")[1].splitlines()
    assert lines
    assert heard(client, samples, rejected=True, **options) == list(map(json.loads, lines))


def test_any_format_is_a_body(corpora):
    with serving() as client:
        for path in sorted((corpora / "as-saved").iterdir()):
            if path.suffix != ".md":
                assert client.post("/recognize", content=path.read_bytes()).json()["word"] == "7"


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"content": b""}, "empty"),
        ({"content": b"not audio at all"}, "not audio"),
        ({"files": {"file": b"RIFF"}}, "not a form"),
        ({"params": {"threshold": "nan"}}, "threshold must be"),
        ({"params": {"threshold": "high"}}, "threshold: "),
        ({"params": {"count": "many"}}, "count must be"),
        ({"params": {"rate": 1}, "content": bytes(100)}, "sample rate"),
        ({"params": {"grammar": GRAMMAR.replace("4", "eleven")}}, "eleven"),
        ({"params": {"grammar": __file__}}, "grammar, line 1"),  # text, and never a file's name
    ],
)
def test_bad_requests_say_why(client, request_, cause):
    body = {} if {"content", "files"} & {*request_} else {"content": SEVEN.read_bytes()}
    answer = client.post("/recognize", **body, **request_)
    assert answer.status_code == 400
    assert cause in answer.json()["error"]


@pytest.mark.parametrize(
    "query", ["rate=7", "rate=700000", "encoding=mp3", "wake=nobody", "count=0"]
)
def test_a_bad_stream_is_told_why(client, query):
    with connect(f"{client.ws}/listen?{query}") as stream:
        assert query.split("=")[0] in json.loads(stream.recv())["error"]


def test_without_a_folder_nothing_can_be_changed(client):
    assert client.put("/words/new").status_code == client.post("/train").status_code == 404


def test_a_new_model_takes_over_in_the_middle_of_a_word(tmp_path):
    path, sound = tmp_path / "my.asr", spoken("1212")
    asr.train(few("12")).save(path)
    renamed = asr.train([(take, f"new {word}") for take, word, _ in few("12")])
    expected = list(asr.Listener(renamed).listen([sound]))
    middle = round(8000 * (expected[2].start + expected[2].end) / 2)
    with serving(model=path) as client, connect(f"{client.ws}/listen?rate=8000") as stream:
        stream.send(pcm(sound[:middle]))
        events = [json.loads(stream.recv()) for _ in range(2)]
        path.write_bytes(b"half a copy")
        assert client.post("/recognize", content=wav_bytes(clip("1"))).json()["word"] == "1"
        path.unlink()
        renamed.save(path)
        until(lambda: client.get("/status").json()["model"]["words"] == ["new 1", "new 2"])
        stream.send(pcm(sound[middle:]))
        stream.send("")
        events += map(json.loads, stream)
    assert [event["word"] for event in events] == ["1", "2", "new 1", "new 2"]
    assert [event["end"] for event in events] == pytest.approx([e.end for e in expected], abs=0.05)


def test_training_serves_its_model_and_keeps_one_made_elsewhere(tmp_path, model_path):
    folders, path = filled(tmp_path / "words"), shutil.copy(model_path, tmp_path / "my.asr")
    with serving(folders.root, path) as client:
        client.post("/train")
        assert client.post("/train").status_code == 409
        until(lambda: not client.get("/status").json()["training"]["running"])
        training = client.get("/status").json()["training"]
        assert training["evaluation"]["confusion"] == [[3, 0], [0, 3]]
        assert training["advice"] == dict.fromkeys("12", "3 recorded takes; aim for 5")
        assert client.get("/model").content == path.read_bytes()
        asr.train(folders.root).save(tmp_path / "same.asr")
        assert (tmp_path / "same.asr").read_bytes() == path.read_bytes()
        assert [kept.read_bytes() for kept in folders.trash.glob("*/*.asr")] == [
            model_path.read_bytes()
        ]

        shutil.copy(model_path, path)
        until(lambda: client.get("/status").json()["training"]["evaluation"] is None)

        for take in folders.root.glob("[12]/*"):
            take.write_text("text")
        assert "take01.wav" in trained(client)["error"]
        assert client.get("/model").content == path.read_bytes()


def test_deleting_is_undone_without_overwriting(tmp_path):
    folders = filled(tmp_path)
    before = sorted(path.read_bytes() for path in tmp_path.glob("1/*"))
    with serving(tmp_path) as client:
        removals = [client.delete(f"/words/1{take}").json() for take in ("/takes/take02.wav", "")]
        assert list(folders.words()) == ["2"]
        added = client.post("/words/1/takes", content=SEVEN.read_bytes()).json()
        assert added["take"] == "take01.wav"
        trash = client.get("/trash").json()
        assert [(one["whole"], len(one["takes"])) for one in trash] == [(True, 2), (False, 1)]
        for removal in removals:
            assert client.post(f"/trash/{removal['removal']}/restore").status_code == 204
        assert client.post(f"/trash/{removals[0]['removal']}/restore").status_code == 404
        played = load(client.get("/words/1/takes/take01.wav").content)
    assert played.samples == pytest.approx(load(SEVEN).samples, abs=1e-4)
    assert sorted(path.read_bytes() for path in tmp_path.glob("1/take0[2-9].wav")) == before
    assert list(folders.trash.iterdir()) == []


def test_deleted_takes_follow_their_word_to_its_new_name(tmp_path):
    folders = filled(tmp_path)
    removal = folders.remove("1", ["take02.wav"])
    folders.rename("1", "uno")
    folders.restore(removal)
    assert {word: len(folders.takes(word)) for word in folders.words()} == {"2": 3, "uno": 3}
    with pytest.raises(asr.AsrError, match="not a word"):
        folders.rename("2", "_silence_")


@pytest.mark.skipif(sys.platform != "linux", reason="makes names that other systems do not allow")
def test_folders_made_elsewhere_are_all_used(tmp_path):
    filled(tmp_path, "123")
    for old, new in zip("123", ("caf\xe9", "cafe\u0301", "what?"), strict=True):
        (tmp_path / old).rename(tmp_path / new)
    shutil.copy(SEVEN, tmp_path)
    with serving(tmp_path) as client:
        folder = client.get("/status").json()["folder"]
        assert ([len(word["takes"]) for word in folder["words"]], folder["loose"]) == ([3] * 3, 1)
        with connect(f"{client.ws}/record?word=what%3F") as stream:
            assert json.loads(stream.recv())["kind"] == "room"
        noise = wav_bytes(Clip(spoken("", 90), 8000))
        assert client.post("/words/_background_noise_/takes", content=noise).status_code == 201


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_synthesizing_again_replaces_only_the_synthesized_takes(tmp_path):
    folders = filled(tmp_path)
    with serving(tmp_path) as client:
        statuses = [
            client.post("/words/1/synthesized", json={"language": language}).status_code
            for language in ("en", "fr", "nowhere")
        ]
    assert statuses == [200, 200, 400]
    assert (len(folders.takes("1")), [len(one.takes) for one in folders.removals()]) == (19, [16])
    third = (tmp_path / "1" / "synthesized03.wav").read_bytes()
    folders.remove("1", ["synthesized03.wav"])
    assert [path.read_bytes() for path in asr.synthesize(tmp_path, ["1"], "fr")] == [third]


def test_killing_the_server_loses_no_take_and_no_model(tmp_path):
    folders, answered = filled(tmp_path), []
    asr.train(tmp_path).save(tmp_path / "model.asr")

    def upload(client):
        with contextlib.suppress(httpx.TransportError):
            while True:
                answered.append(client.post("/words/7/takes", content=SEVEN.read_bytes()).json())

    with command(tmp_path) as (server, url), client_of(url) as client:
        client.post("/train")
        until(lambda: client.get("/status").json()["training"]["stage"] != "Starting")
        uploads = [threading.Thread(target=upload, args=(client,)) for _ in range(3)]
        for thread in uploads:
            thread.start()
        until(lambda: len(answered) > 20)
        server.kill()
        for thread in uploads:
            thread.join()
        server.stdout.read()  # ends when the training process has gone too
    takes = folders.takes("7")
    assert {answer["take"] for answer in answered} <= {*takes}
    assert len({answer["take"] for answer in answered}) == len(answered)
    assert {len(load(path).samples) for path in takes.values()} == {len(load(SEVEN).samples)}
    assert asr.load(tmp_path / "model.asr").words == ("1", "2")


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_ctrl_c_stops_it_quietly_whatever_is_under_way(tmp_path):
    filled(tmp_path)
    options = {"stderr": subprocess.PIPE, "start_new_session": True}
    with contextlib.ExitStack() as held:
        server, url = held.enter_context(command(tmp_path, "--wyoming", 0, **options))
        client, wyoming = (
            held.enter_context(client_of(url)),
            server.stdout.readline().split(":")[-1],
        )
        for address, data in (
            (("127.0.0.1", int(wyoming)), b'{"type": "detect"}\n'),
            (
                client.address,
                b"POST /recognize HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n",
            ),
        ):
            held.enter_context(socket.create_connection(address)).sendall(data)
        held.enter_context(connect(f"{client.ws}/listen")).send(bytes(3200))
        held.enter_context(connect(f"{client.ws}/record?word=1")).recv()
        client.post("/train")
        time.sleep(0.15)  # its process is starting
        os.killpg(server.pid, signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=30)[1]


def test_what_stops_it_starting_is_one_line(cli, tmp_path):
    (tmp_path / "model.asr").write_text("my notes")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in (
            (["--port", taken.getsockname()[1]], "in use; choose another"),
            (["--port", 0, "-m", tmp_path / "missing.asr"], "missing.asr: No such file"),
            (["--port", 0, tmp_path], "not a model"),
        ):
            status, _, errors = cli("serve", *arguments)
            assert (status, errors.count("\n")) == (1, 1)
            assert cause in errors


def test_the_manuals_stream_example(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    with serving() as client:
        exec(blocks("docs/server.md", "python")[0].replace("ws://127.0.0.1:8000", client.ws))
    assert json.loads(capsys.readouterr().out)["word"] == "7"
