"""Each guard and limit of the server. Limits are made small, so that the tests are quick."""

import contextlib
import json
import socket
import time
from urllib.parse import unquote

import pytest
from conftest import ROOT, clip
from serving import serving, until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from asr.recording.take_files import wav_bytes
from asr.recording.word_folders import WordFolders
from asr.server import Server
from asr.server.access import Access
from asr.server.limits import Limits

TAKE = wav_bytes(clip("1"))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("home")
    (root / "private.wav").write_bytes(TAKE)
    WordFolders(root / "words").add("yes", clip("1"))
    return root


@pytest.fixture(scope="module")
def client(root):
    with serving(root / "words") as client:
        yield client


def raw(client, *parts, pause=0.0):
    """All that comes back for these bytes, until the server closes."""
    with socket.create_connection(client.address, timeout=20) as connection:
        for part in parts:
            connection.sendall(part)
            time.sleep(pause)
        return connection.recv(1 << 16) + connection.recv(1 << 16)


def head(target, *lines, method="POST"):
    return "\r\n".join([f"{method} {target} HTTP/1.1", "Host: localhost", *lines, "", ""]).encode()


def upgrade(client, headers=(), host=None, query=""):
    """The status of a WebSocket's handshake."""
    with socket.create_connection(client.address) as connection:
        address = f"ws://{host}" if host else client.ws
        try:
            with connect(f"{address}/listen{query}", sock=connection, additional_headers=headers):
                return 101
        except InvalidStatus as refusal:
            return refusal.response.status_code


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "127.0.0.1.other.test:80"])
def test_another_host_name_is_refused(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client.get("/status", headers=headers).status_code == 403
    assert upgrade(client, {"Origin": headers["Origin"]}, host) == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_is_refused(client, headers):
    for method, path in (("GET", "/words/yes/takes/take01.wav"), ("DELETE", "/words/yes")):
        assert client.request(method, path, headers=headers).status_code == 403
    assert upgrade(client, headers) == 403


def test_its_own_page_and_a_link_to_it_are_let_in(client):
    for host in ("localhost:9000", "[::1]:9000"):  # as through a tunnel
        headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert client.get("/status", headers=headers).status_code == 200
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_the_token_guards_every_way_in():
    with serving(token="secret") as client:
        for path in ("/", "/status", "/model", "/openapi.json", "/page/main.js", "/?token=wröng"):
            assert client.get(path, headers={"Authorization": "Bearer no"}).status_code == 401
        assert client.post("/recognize", content=TAKE).status_code == 401
        assert upgrade(client) == 401

        bearer = {"Authorization": "Bearer secret"}
        assert upgrade(client, bearer) == upgrade(client, query="?token=secret") == 101
        assert client.get("/status", headers=bearer | {"Host": "kitchen.test"}).status_code == 200
        assert (
            client.get("/status", headers=bearer | {"Origin": "http://a.test"}).status_code == 403
        )
        cookie = client.get("/?token=secret").headers["set-cookie"]
        assert cookie.endswith("HttpOnly; SameSite=Strict")
        assert "secret" not in cookie
        assert client.get("/status").status_code == 200


def test_a_browser_stays_signed_in_for_as_long_as_the_token_stays():
    def cookie(token):
        return Access(None, token, 8000)._session

    assert cookie("secret") == cookie("secret") != cookie("another")


def test_only_loopback_goes_without_a_token_and_wyoming_only_when_asked():
    local, everywhere = (Server(None, None, host, 0) for host in ("localhost", "0.0.0.0"))
    assert "token" not in local.url
    assert len(everywhere.url.partition("?token=")[2]) >= 24
    assert local.wyoming_url is everywhere.wyoming_url is None


@pytest.mark.parametrize(
    "name",
    ["..", "%2e%2e", "..%2F..", "..%5Cup", "%2Ftmp", ".trash", "a%00b", "nul", "C:", "x" * 300],
)
def test_no_name_leads_out_of_the_folder(client, root, name):
    before = sorted(root.rglob("*"))
    for method, target in (
        ("PUT", f"/words/{name}"),
        ("DELETE", f"/words/{name}"),
        ("POST", f"/words/{name}/takes"),
        ("GET", f"/words/{name}/takes/private.wav"),
        ("GET", f"/words/yes/takes/{name}/../private.wav"),
        ("DELETE", f"/words/yes/takes/{name}/../private.wav"),
        ("POST", f"/trash/{name}/restore"),
        ("GET", f"/page/{name}"),
    ):
        request = head(target, f"Content-Length: {len(TAKE)}", "Connection: close", method=method)
        assert raw(client, request + TAKE)[9:12] in (b"400", b"404", b"405")
    assert client.patch("/words/yes", json={"name": unquote(name)}).status_code == 400
    with connect(f"{client.ws}/record?word={name}") as stream:
        assert "cannot name a folder" in json.loads(stream.recv())["error"]
    assert sorted(root.rglob("*")) == before


def test_uploads_are_limited_in_size_time_and_sum():
    limits = {"upload_bytes": 1000, "held_bytes": 1500, "idle_seconds": 1, "upload_seconds": 1.5}
    with serving(**limits) as client:
        assert b" 413 " in raw(client, head("/recognize", "Content-Length: 1001"))  # with no body
        assert client.post("/recognize", content=iter([bytes(600)] * 2)).status_code == 413
        assert b" 400 " in raw(client, b"GET /?" + b"a" * 66_000)
        begun = head("/recognize", "Content-Length: 1000") + bytes(900)
        assert b" 408 " in raw(client, begun)
        assert b" 408 " in raw(client, begun, b"0", b"0", b"0", pause=0.45)
        with socket.create_connection(client.address) as other:
            other.sendall(begun)
            until(lambda: client.post("/recognize", content=bytes(900)).status_code == 503)
        until(lambda: client.post("/recognize", content=bytes(900)).status_code == 400)


def test_idle_and_surplus_connections_are_closed():
    with serving(idle_seconds=0.5, connections=2) as client:
        assert b"no request came within 0.5 s" in raw(client)
        assert b" 408 " in raw(client, b"GET / HTTP/1.1\r\nHost: loc")
        with connect(f"{client.ws}/listen"), connect(f"{client.ws}/listen"):
            assert b"limit of 2 connections" in raw(client)
        with socket.create_connection(client.address, timeout=20) as connection:
            connection.sendall(head("/page/icon.svg", method="GET") + b"GET /")
            with contextlib.suppress(ConnectionResetError):
                assert connection.makefile("rb").read().count(b"HTTP/1.1") == 1


def last_words(stream):
    messages = []
    with pytest.raises(ConnectionClosed) as closed:
        messages.extend(json.loads(stream.recv(20)) for _ in range(10))
    return closed.value.rcvd.code, messages[-1]["error"] if messages else None


def test_streams_are_limited_in_number_size_and_silence(root):
    limits = {"streams": 2, "recorders": 1, "stream_idle_seconds": 2, "message_bytes": 1000}
    with serving(root / "words", **limits) as client:
        with connect(f"{client.ws}/record?word=yes") as first:
            first.recv()
            with connect(f"{client.ws}/record?word=yes") as second:
                assert last_words(second) == (
                    1013,
                    "the server is busy, at its limit of 1 recordings",
                )
            with connect(f"{client.ws}/listen") as second, connect(f"{client.ws}/listen") as third:
                assert last_words(third) == (1013, "the server is busy, at its limit of 2 streams")
                second.send(bytes(1001))
                assert last_words(second) == (1009, None)
            assert last_words(first) == (1008, "no audio came for 2 s")
        with connect(f"{client.ws}/listen") as again:
            again.send("end")
            assert list(again) == []


def test_the_docs_state_the_limits():
    limits, text = Limits(), (ROOT / "docs" / "server.md").read_text()
    for stated in (
        f"{limits.upload_bytes >> 20} MiB",
        f"{limits.held_bytes >> 20} MiB",
        f"{limits.message_bytes >> 10} KiB",
        f"{limits.head_bytes >> 10} KiB",
        f"{limits.stream_rate // 1000} kHz",
        *(f"| {n}" for n in (limits.streams, limits.connections, limits.clips)),
        *(
            f"{s:g} s"
            for s in (limits.upload_seconds, limits.idle_seconds, limits.stream_idle_seconds)
        ),
    ):
        assert stated in text
