import functools
import http.server
import json
import shutil
import socket
import subprocess
import sys
import threading

import fsdd
import pytest
from conftest import DIGITS, ROOT

from asr.corpus import read_corpus


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A small stand-in for the dataset on a loopback server: its address and its digest."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    recordings = tmp_path / "site" / "dataset" / "recordings"
    recordings.mkdir(parents=True)
    for take in (0, 4, 5, 49):
        shutil.copy(DIGITS / "test" / "1_m3_0.wav", recordings / f"1_m3_{take}.wav")
    shutil.make_archive(tmp_path / "site" / "data", "zip", tmp_path / "site", "dataset")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        digest = fsdd.digest_of(fsdd.recordings_in(recordings))
        yield f"http://127.0.0.1:{server.server_port}/data.zip", digest
        server.shutdown()


def test_fsdd_is_downloaded_and_split(served, tmp_path):
    fsdd.prepare(tmp_path / "work", None, *served)
    for part, takes in (("test", ["0", "4"]), ("train", ["49", "5"])):
        found = read_corpus(tmp_path / "work" / f"{part}.csv").utterances
        assert [u.source.rpartition("_")[2] for u in found] == [f"{take}.wav" for take in takes]


def test_other_recordings_are_refused(served, tmp_path):
    with pytest.raises(SystemExit, match="not FSDD"):
        fsdd.prepare(tmp_path / "work", None, served[0])


def test_offline_it_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(SystemExit, match="FSDD=that/folder"):
            fsdd.prepare(tmp_path, None, f"http://127.0.0.1:{deaf.getsockname()[1]}/data.zip")


def test_the_digest_is_that_of_the_real_dataset(corpora, tmp_path):
    fsdd.prepare(tmp_path, corpora / "fsdd")
    assert len(read_corpus(tmp_path / "test.csv").utterances) == 300


def test_mutated_files_give_an_answer_or_a_message():
    done = subprocess.run([sys.executable, ROOT / "scripts/fuzz.py", "60"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    outcomes = json.loads(done.stdout)
    assert sum(outcomes.values()) == 13 * 60
    assert {"model answered", "model refused", "gram refused", "lab answered"} <= set(outcomes)
