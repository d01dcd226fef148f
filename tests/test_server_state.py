"""What the server says of its folder is so, and a request acts on the thing that it names."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from conftest import clip, few, spoken
from serving import pcm, serving, trained
from test_server import SEVEN, filled
from websockets.sync.client import connect

import asr
from asr.audio import Clip, load
from asr.corpus.utterance import label
from asr.recording.word_folders import WordFolders
from asr.server import jobs
from asr.server.catalog import Catalog


def words_of(client):
    return {one["word"]: one for one in client.get("/status").json()["folder"]["words"]}


def test_a_take_is_served_in_ranges_and_keeps_its_title(tmp_path):
    with serving(tmp_path) as client:
        added = client.post("/words/7/takes?title=Sieben.m4a", content=SEVEN.read_bytes()).json()
        address = f"/words/7/takes/{added['id']}"
        whole, part = client.get(address), client.get(address, headers={"range": "bytes=10-99"})
        assert (part.status_code, part.content) == (206, whole.content[10:100])
        assert part.headers["etag"] == whole.headers["etag"]
        assert words_of(client)["7"]["takes"][0]["title"] == "Sieben.m4a"


def test_an_id_follows_its_thing_and_never_finds_another(tmp_path):
    folders, other = filled(tmp_path / "first"), filled(tmp_path / "second")
    with serving(folders.root) as client:
        word = words_of(client)["1"]
        first, second = (f"/words/{word['id']}/takes/{one['id']}" for one in word["takes"][:2])
        folders.rename("1", "uno")
        assert client.delete(first).status_code == 200
        assert folders.add("uno", clip(1, "m2")).name == "take01.wav"
        assert client.delete(first).status_code == 404
        assert (list(folders.words()), len(folders.takes("uno"))) == (["2", "uno"], 3)
    with serving(other.root) as client:
        assert client.delete(second).status_code == 404
    assert len(other.takes("1")) == 3


def test_a_take_is_not_restored_into_another_word(tmp_path):
    folders = filled(tmp_path)
    removals = [folders.remove("1", ["take01.wav"]), folders.remove("1")]
    folders.rename("2", "1")
    for removal in removals:
        with pytest.raises(asr.AsrError, match="another word is now called '1'"):
            folders.restore(removal)
    folders.rename("1", "2")
    for removal in removals[::-1]:
        folders.restore(removal)
    assert [len(folders.takes(word)) for word in "12"] == [3, 3]


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_restored_synthesized_takes_change_places_with_their_replacements(tmp_path):
    english = {path.read_bytes() for path in asr.synthesize(tmp_path, ["1"], "en", 2)}
    asr.synthesize(tmp_path, ["1"], "fr", 3)
    (folders := WordFolders(tmp_path)).restore(folders.removals()[0].name)
    assert {path.read_bytes() for path in folders.takes("1").values()} == english
    assert [len(one.takes) for one in folders.removals()] == [3]


def test_the_test_after_training_is_crossval_and_its_bar_fills_once(tmp_path):
    for number, (take, word, voice) in enumerate(few("12", ("m1", "m2", "f1"), takes=2)):
        (tmp_path / word).mkdir(exist_ok=True)
        soundfile.write(tmp_path / word / f"{word}_{voice}_{number}.wav", *take)
    soundfile.write(tmp_path / "1/1_m1_99.wav", np.zeros(8000), 8000)
    states = []
    jobs.train(lambda *one: states.append(one), tmp_path, Catalog(WordFolders(tmp_path)).listing())
    states = [content for kind, content in states if kind == "state"]
    (found,) = (one["evaluation"] for one in states if "evaluation" in one)
    expected = asr.crossval(tmp_path).as_dict()
    assert (found["by"], found["total"]) == (expected["by"], expected["total"]) == ("speaker", 12)
    assert found["confusion"] == expected["confusion"]
    assert all(a <= b for a, b in pairwise(one["done"] for one in states if "done" in one))
    assert "Learning the words" in {one.get("stage") for one in states}


def test_a_word_that_comes_during_training_is_missed_after_a_restart_too(tmp_path):
    folders = filled(tmp_path)
    with serving(tmp_path) as client:
        assert trained(client)["saved"]
        folders.add("3", clip(3))
    with serving(tmp_path) as client:
        status = client.get("/status").json()
    assert status["model"]["up_to_date"] is False
    assert status["training"]["evaluation"]["total"] == 6


@pytest.mark.parametrize("text", ["lights  on", " lights\xa0on\u200b", "\ufefflig\xadhts\ton"])
def test_labels_that_look_alike_are_one_word(tmp_path, text):
    folders = WordFolders(tmp_path)
    assert folders.create("lights on") == folders.create(text)
    assert asr.train([(clip(1), "lights on"), (clip(1, "m1"), text)]).words == ("lights on",)
    assert label("می\u200cروم") != label("میروم")  # in Persian, that character is spelling


def test_a_rejection_is_sent_without_waiting_for_the_next_word(model_path):
    query = "rate=8000&rejected=true"
    with serving(model=model_path) as client, connect(f"{client.ws}/listen?{query}") as stream:
        stream.send(pcm(spoken("5", 1.2)[::-1]))
        assert json.loads(stream.recv(20))["word"] is None


def test_real_clatter_among_takes_is_flagged(corpora, tmp_path):
    folders, (dishes, rate) = filled(tmp_path), load(next(corpora.glob("noise/*dish*")))
    loudest = int(abs(dishes[rate:-rate]).argmax()) + rate
    path = folders.add("2", Clip(dishes[loudest - rate // 4 :][: rate * 3 // 4], rate))
    assert [(one.path, one.kind) for one in asr.check(tmp_path).problems] == [(str(path), "noise")]
