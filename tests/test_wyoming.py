"""Wyoming, through the package's own client, with events in Home Assistant's order."""

import asyncio
import json
import socket
import time
from itertools import pairwise

import numpy as np
import pytest
import soxr
from conftest import clip, spoken
from serving import pcm, serving
from websockets.sync.client import connect
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.error import Error
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.wake import Detect, Detection, NotDetected

import asr
from asr.audio import load
from asr.server import Defaults, Server, server, wyoming
from asr.server.wyoming.handover import carries_on

FORMAT = {"rate": 16000, "width": 2, "channels": 1}


@pytest.fixture(scope="module")
def client(model_path):
    with serving(model=model_path) as client:
        yield client


@pytest.fixture(scope="module")
def house(model_path, tmp_path_factory):
    """7 wakes it, and a command is two or three small digits."""
    grammar = tmp_path_factory.mktemp("house") / "house.gram"
    grammar.write_text("public <command> = <d> <d> [<d>]; <d> = 1 | 2 | 3 | 4;")
    with serving(model=model_path, defaults=Defaults(grammar=grammar, wake=["7"])) as client:
        yield client


def audio(samples, origin=0, rate=8000):
    data = pcm(soxr.resample(samples, rate, 16000)) if len(samples) else b""
    chunks = (
        AudioChunk(audio=data[at : at + 320], timestamp=origin + at // 32, **FORMAT)
        for at in range(0, len(data), 320)
    )
    return [AudioStart(**FORMAT), *chunks]


def exchange(client, *events, answers=1):
    async def talk():
        async with AsyncClient.from_uri(client.wyoming) as peer:
            for event in events:
                await peer.write_event(event.event())
            return [await asyncio.wait_for(peer.read_event(), 60) for _ in range(answers)]

    return asyncio.run(talk())


def test_it_describes_itself_on_every_connection(client):
    for _ in range(2):
        found = Info.from_event(*exchange(client, Describe()))
        assert {"en", "zh", "ar"} <= {*found.asr[0].models[0].languages}
        assert [model.name for model in found.wake[0].models] == list("0123456789")
        assert all(one.installed and one.attribution for one in (*found.asr, *found.wake))


@pytest.mark.parametrize(
    ("samples", "text"),
    [
        (spoken("7"), "7"),
        (spoken("429", 0.3), "4"),
        (spoken("", 2), ""),
        (np.zeros(8000), ""),
        ([], ""),
    ],
)
def test_a_transcript_is_empty_for_no_match(client, samples, text):
    events = Transcribe(language="en"), *audio(samples), AudioStop()
    answers = exchange(client, *events, *events, answers=2)
    assert [Transcript.from_event(answer).text for answer in answers] == [text, text]


def test_a_detection_needs_no_audio_stop(client):
    before, after = len(spoken("42")) / 8, len(spoken("427")) / 8  # ms
    (answer,) = exchange(client, Detect(names=["7"]), *audio(spoken("4274"), origin=50_000))
    detection = Detection.from_event(answer)
    assert (answer.type, detection.name) == ("detection", "7")
    assert before < detection.timestamp - 50_000 < after
    for detect in (Detect(names=["7"]), Detect()):
        (answer,) = exchange(client, detect, *audio(spoken("4")), AudioStop())
        assert NotDetected.is_type(answer.type)


def test_only_the_chosen_wake_words_are_offered_and_detected(house):
    found = Info.from_event(*exchange(house, Describe()))
    assert [model.name for model in found.wake[0].models] == ["7"]
    assert not found.asr[0].requires_external_vad
    assert Detection.from_event(*exchange(house, Detect(), *audio(spoken("47")))).name == "7"
    (answer,) = exchange(house, Detect(names=["4"]), *audio(spoken("47")), AudioStop())
    assert NotDetected.is_type(answer.type)


def text_of(client, samples, rate=8000):
    """With no end to the audio."""
    return Transcript.from_event(*exchange(client, Transcribe(), *audio(samples, rate=rate))).text


def then_quiet(samples, seconds):
    return np.append(samples, spoken("", seconds))


@pytest.mark.parametrize(("said", "text"), [("12", "1 2"), ("7 314", "3 1 4")])
def test_a_sentence_is_answered_within_a_second_without_its_wake_word(house, said, text):
    samples = np.concatenate([spoken(part, 0.05) for part in said.split()])
    assert text_of(house, then_quiet(samples, 0.9)) == text


def test_silence_is_given_up_on_and_a_command_is_answered_once(client):
    assert text_of(client, spoken("", 5.5)) == ""
    events = Transcribe(), *audio(spoken("35")), AudioStop(), Describe()
    first, second = exchange(client, *events, answers=2)
    assert (Transcript.from_event(first).text, second.type) == ("3", "info")


@pytest.mark.parametrize(
    ("name", "text"),
    [("tv-10db.opus", "shuzi"), ("tv-20db.opus", "zhongguo"), ("uh.flac", "shuzi")],
)
def test_one_command_despite_a_television_or_a_hesitation(corpora, tmp_path, name, text):
    asr.train(corpora / "misheard/mandarin-takes").save(tmp_path / "model.asr")
    samples, rate = load(corpora / "misheard" / name)
    with serving(model=tmp_path / "model.asr", stream_idle_seconds=2) as client:
        assert text_of(client, np.pad(samples, (0, rate))[: 5 * rate], rate) == text


async def woken(client, chunks):
    """As Home Assistant does it. Returns the chunks that follow the detection."""
    async with AsyncClient.from_uri(client.wyoming) as peer:
        await peer.write_event(Detect().event())
        for at, chunk in enumerate(chunks):
            await peer.write_event(chunk.event())
            await peer.write_event(Ping().event())
            if Detection.is_type((await peer.read_event()).type):
                return chunks[at + 1 :]
    pytest.fail("no detection")


def test_a_command_straight_after_the_wake_word_goes_to_its_own_stream(house):
    def said(digits, noise):
        samples = np.pad(np.concatenate([clip(d).samples for d in digits]), (4000, 9000))
        return audio(samples + np.random.default_rng(1).normal(0, noise, len(samples)))

    def transcript(chunks):
        return Transcript.from_event(*exchange(house, Transcribe(), *chunks, AudioStop())).text

    async def both():
        return await asyncio.gather(
            woken(house, said("7123", 3e-4)), woken(house, said("7432", 3e-3))
        )

    first, second = asyncio.run(both())
    assert transcript(audio(spoken("", 0.2))) == ""
    assert [transcript(second), transcript(first)] == ["4 3 2", "1 2 3"]
    assert transcript(first) != "1 2 3"  # it is handed over once
    late = asyncio.run(woken(house, said("7123", 3e-4)))
    time.sleep(0.8)
    assert transcript(late) != "1 2 3"


def test_a_waveform_is_known_to_carry_on(rng):
    sounds = [
        soxr.resample(clip(d, voice).samples, 8000, 16000)
        for d in range(10)
        for voice in ("m1", "f3")
    ]
    halves = [np.split(x, [rng.integers(200, len(x) // 2)]) for x in sounds * 10]
    assert np.mean([carries_on(*pair) for pair in halves]) > 0.85
    assert np.mean([carries_on(a[0], b[1]) for a, b in pairwise(halves)]) < 0.15
    assert not carries_on(halves[0][0][-100:], halves[0][1])


def test_a_wake_stream_may_pause_and_holds_no_stream_meanwhile(model_path):
    async def talk(client):
        async with AsyncClient.from_uri(client.wyoming) as peer:
            for event in (Detect(names=["7"]), *audio(spoken("", 0.1))):
                await peer.write_event(event.event())
            await asyncio.sleep(1.5)
            assert await asyncio.to_thread(text_of, client, spoken("2")) == "2"
            await asyncio.sleep(0.2)
            for event in audio(spoken("7"))[1:]:
                await peer.write_event(event.event())
            return await asyncio.wait_for(peer.read_event(), 60)

    with serving(model=model_path, stream_idle_seconds=1, streams=1) as client:
        assert Detection.from_event(asyncio.run(talk(client))).name == "7"


def test_the_options_are_the_apis_defaults(house):
    def post(digits, **options):
        body = pcm(spoken(digits, 0.1))
        return house.post("/recognize", content=body, params={"rate": 8000} | options).json()

    def heard(digits, query=""):
        with connect(f"{house.ws}/listen?rate=8000{query}") as stream:
            stream.send(pcm(spoken(digits, 0.1)))
            stream.send("end")
            return [json.loads(one)["text"] for one in stream]

    assert (post("12")["text"], post("9")["text"]) == ("1 2", None)
    assert (post("9", count=1)["text"], post("9", grammar="")["word"]) == ("9", "9")
    assert [heard("12"), heard("712"), heard("12", "&wake=")] == [[], ["1 2"], ["1 2"]]
    assert house.get("/status").json()["defaults"]["wake"] == ["7"]


def test_the_threshold_applies_to_wyoming_and_the_api(model_path):
    with serving(model=model_path, defaults=Defaults(threshold=0)) as client:
        noise = np.pad(np.random.default_rng(0).normal(0, 0.1, 3000), 3000)
        assert client.post("/recognize?rate=8000", content=pcm(noise)).json()["word"]
        assert not client.post("/recognize?rate=8000&threshold=.5", content=pcm(noise)).json()[
            "word"
        ]
    with serving(model=model_path, defaults=Defaults(threshold=1)) as client:
        muffled = spoken("7", noise=0.03)
        (answer,) = exchange(client, Transcribe(), *audio(muffled), AudioStop())
        assert Transcript.from_event(answer).text == ""


def test_options_that_do_not_fit_stop_the_start(model_path, tmp_path):
    (grammar := tmp_path / "a.gram").write_text("public <s> = 1 kiwi | plum;")
    for defaults, message in [
        (Defaults(grammar=grammar), "no words 'kiwi', 'plum'"),
        (Defaults(wake=["kiwi"]), "the wake word 'kiwi' is not in the model"),
        (Defaults(threshold=2), "threshold"),
    ]:
        with pytest.raises(asr.AsrError, match=message):
            Server(None, model_path, "127.0.0.1", 0, defaults=defaults)
    assert Server(tmp_path / "untrained", None, "127.0.0.1", 0, defaults=Defaults(grammar=grammar))


def test_every_address_includes_the_one_that_is_announced(monkeypatch):
    asked, create = [], socket.create_server

    def on_loopback(address, **options):
        asked.append(options["dualstack_ipv6"])
        return create(("127.0.0.1", 0))

    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: True)
    monkeypatch.setattr(socket, "create_server", on_loopback)
    for host in ("::", "::1"):
        server._listen(host, 0, "--wyoming").close()
    assert asked == [True, False]


def error_for(client, data):
    host, port = client.wyoming.removeprefix("tcp://").split(":")
    with socket.create_connection((host, int(port)), timeout=20) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read().decode()


def line(kind, **fields):
    return json.dumps({"type": kind, **fields}).encode() + b"\n"


def test_limits_and_nonsense_end_one_connection(model_path):
    with serving(model=model_path, stream_idle_seconds=1, streams=1, connections=2) as client:
        assert "over the limit" in error_for(client, line("audio-chunk", payload_length=1 << 40))
        assert "nothing came for 1 s" in error_for(client, line("train") + b"{")
        assert error_for(client, b"POST /train HTTP/1.1\r\n") == ""
        for nonsense in (
            b"[]\n",
            line("audio-chunk"),
            line("audio-chunk", data=FORMAT | {"width": 9}),
        ):
            assert "not a Wyoming event" in error_for(client, nonsense)

        async def crowd():
            peers, chunk = (
                [AsyncClient.from_uri(client.wyoming) for _ in range(3)],
                audio(spoken("1"))[1],
            )
            async with peers[0], peers[1], peers[2]:
                refusals = [await peers[2].read_event()]
                for event in (chunk, Describe()):
                    await peers[0].write_event(event.event())
                await peers[0].read_event()
                await peers[1].write_event(chunk.event())
                return [*refusals, await peers[1].read_event()]

        texts = [Error.from_event(event).text for event in asyncio.run(crowd())]
        assert [text.partition("limit of ")[2] for text in texts] == ["2 connections", "1 streams"]
        assert Info.is_type(exchange(client, Describe())[0].type)


def test_it_is_announced_under_home_assistants_service_type(monkeypatch):
    announced = []

    class Zeroconf:
        async def async_register_service(self, service):
            announced.append((service.type, service.parsed_addresses(), service.port))

    monkeypatch.setattr("wyoming.zeroconf.AsyncZeroconf", Zeroconf)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        asyncio.run(wyoming.announce(listening))
        assert announced == [("_wyoming._tcp.local.", ["127.0.0.1"], listening.getsockname()[1])]
