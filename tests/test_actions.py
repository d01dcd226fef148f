"""`asr listen --run` and `--save`."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import few, run_asr, spoken
from serving import pcm

import asr
from asr.live import actions
from asr.recognizer import Event
from asr.recording.word_folders import WordFolders

posix = pytest.mark.skipif(os.name == "nt", reason="uses a POSIX shell")


@posix
def test_a_word_reaches_the_command_as_text(recognizer, tmp_path):
    words = ("$(touch planted); `touch planted` 'é\"", *recognizer.words[1:])
    asr.Recognizer(replace(recognizer.model, words=words)).save(tmp_path / "odd.asr")
    done = run_asr(
        *("listen", "-", "--rate=8000", "-m", "odd.asr", "--json"),
        *("--run", 'cat; printf "%s|%s\\n" "$ASR_WORD" "$ASR_JSON" | tee -a log; exit 3'),
        input=pcm(spoken("4072")),
        cwd=tmp_path,
    )
    events = list(map(json.loads, done.stdout.splitlines()))
    assert [event["word"] for event in events] == ["4", words[0], "7", "2"]
    logged = (line.split("|") for line in (tmp_path / "log").read_text().splitlines())
    assert [(word, json.loads(text)) for word, text in logged] == [(e["word"], e) for e in events]
    assert not (tmp_path / "planted").exists()
    assert done.stderr.count(b"ended with status 3") == 4


@posix
def test_tags_with_spaces_stay_apart(model_path, tmp_path):
    (tmp_path / "g.gram").write_text("public <s> = 4 {size=very large} 2 {a b};")
    options = "--grammar=g.gram", "--json", "--run", 'printf %s "$ASR_JSON" > event'
    sound = pcm(spoken("42", 0.1))
    done = run_asr(
        "listen", "-", "--rate=8000", "-m", model_path, *options, input=sound, cwd=tmp_path
    )
    event = json.loads((tmp_path / "event").read_text())
    assert (event, event["tags"]) == (json.loads(done.stdout), ["size=very large", "a b"])


@posix
def test_a_slow_command_holds_up_neither_listening_nor_the_next(model_path, tmp_path):
    wait = 'echo "began $ASR_WORD"; until [ -e go ]; do sleep 0.05; done; touch "ended $ASR_WORD"'
    line = [
        sys.executable,
        "-m",
        "asr",
        "listen",
        "-",
        "--rate=8000",
        "-m",
        model_path,
        "--run",
        wait,
    ]
    with subprocess.Popen(
        line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path
    ) as asr_:
        asr_.stdin.write(pcm(spoken("42")))
        asr_.stdin.close()
        lines = [asr_.stdout.readline() for _ in range(4)]
        (tmp_path / "go").touch()
    assert [one for one in lines if b"began" in one] == [b"began 4\n", b"began 2\n"]
    assert len(list(tmp_path.glob("ended*"))) == 2


@posix
def test_commands_that_never_end_do_not_pile_up(monkeypatch, tmp_path):
    monkeypatch.setattr(actions, "MOST_COMMANDS", 1)
    monkeypatch.chdir(tmp_path)
    with actions.Runner('touch "$ASR_WORD"; sleep 1') as runner:
        for word in "ab":
            runner.run(Event(word, 0, 1, 1))
    assert os.listdir() == ["a"]


@pytest.mark.parametrize("options", [[], ["--count", "2"]])
def test_saved_words_are_whole_and_adapt_a_model(cli, model_path, recognizer, tmp_path, options):
    (tmp_path / "long.raw").write_bytes(
        pcm(np.r_[spoken("42", 0.3), spoken("", 70), spoken("47", 0.3)])
    )
    flags = tmp_path / "long.raw", "--rate=8000", "-m", model_path, "--save", tmp_path / "heard"
    assert cli("listen", *flags, *options)[0] == 0
    assert cli("listen", *flags, *options, "--threshold=1.0", "--rejected", "--wake=9")[0] == 0

    folders = WordFolders(tmp_path / "heard")
    saved = {word: list(folders.takes(word).values()) for word in folders.words()}
    assert {word: len(takes) for word, takes in saved.items()} == {"2": 1, "4": 2, "7": 1}
    assert all(recognizer.recognize(take).word == word for word in saved for take in saved[word])
    assert list(folders.root.glob(".rejected/*/*.wav"))
    assert asr.adapt(recognizer, folders.root).words == recognizer.words


def test_a_word_that_cannot_name_a_folder_stops_saving_at_once(cli, recognizer, tmp_path):
    words = ("../up", *recognizer.words[1:])
    asr.Recognizer(replace(recognizer.model, words=words)).save(tmp_path / "odd.asr")
    status, _, errors = cli("listen", "-", "-m", tmp_path / "odd.asr", "--save", tmp_path / "heard")
    assert status == 1
    assert "'../up' cannot name a folder" in errors


def test_speech_like_none_of_the_words_is_reported_as_rejected():
    rejected, sound = [], spoken("1628", 1)
    listener = asr.Listener(asr.train(few("12")), on_rejected=rejected.append)
    events = list(listener.listen(np.array_split(sound, 100)))
    assert [event.word for event in events] == ["1", "2"]
    assert len(rejected) == 2
    assert events[0].end < rejected[0].start < events[1].start < rejected[1].start


def test_reports_are_in_order_and_a_take_that_cannot_be_saved_stops_nothing(cli, tmp_path):
    asr.train(few("12")).save(tmp_path / "two.asr")
    (tmp_path / "long.raw").write_bytes(pcm(spoken("162")))
    (tmp_path / "1").touch()
    flags = "--rate=8000", "-m", tmp_path / "two.asr", "--rejected", "--save", tmp_path
    status, output, errors = cli("listen", tmp_path / "long.raw", *flags)
    assert (status, [line.split()[2] for line in output.splitlines()]) == (0, ["1", "no", "2"])
    assert "--save: " in errors
