import json
import os
import pty
import shutil
import subprocess
import sys

import pytest
from conftest import DIGITS, ROOT, TRACE_IMPORTS, run_asr

import asr

TEST = DIGITS / "test"


def test_train_recognize_evaluate(cli, tmp_path):
    model = tmp_path / "m.asr"
    options = (
        "--emission",
        "discrete",
        "--states",
        8,
        "--codebook-size",
        48,
        "--seed",
        3,
        "--jobs",
        2,
    )
    status, out, _ = cli("train", DIGITS / "train", "-o", model, *options)
    assert status == 0
    assert "240 takes by 8 speakers" in out
    assert asr.load(model).settings == asr.Settings("learned", "discrete", 8, None, 48, 3)
    assert "3 codebooks of 48" in cli("inspect", model)[1]
    assert ": 7  (" in cli("recognize", TEST / "7_m3_0.wav", "-m", model)[1]

    lines = map(json.loads, cli("recognize", TEST, "-m", model, "--json")[1].splitlines())
    right = [os.path.basename(line["path"])[0] == line["word"] for line in lines]
    summary = json.loads(cli("evaluate", TEST, "-m", model, "--json")[1])
    assert summary["total"] == len(right) == 60
    assert summary["accuracy"] == sum(right) / 60 > 0.9
    assert summary["labels"][:10] == list("0123456789")
    assert [sum(row) for row in summary["confusion"][:10]] == [6] * 10


def test_a_bad_file_does_not_stop_the_rest(cli, model_path, tmp_path):
    paths = [TEST / "1_m3_0.wav", tmp_path / "none.wav", tmp_path, TEST / "2_m3_0.wav"]
    status, out, _ = cli("recognize", *paths, "-m", model_path, "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 1
    assert [line["path"] for line in lines] == list(map(str, paths))
    assert [line.get("word") for line in lines] == ["1", None, None, "2"]
    assert [set(line) for line in lines[1:3]] == [{"path", "error"}] * 2
    assert set(lines[0]["alternatives"][0]) == {"word", "score"}


def test_the_built_in_model_needs_no_option(cli):
    assert ": 9  (" in cli("recognize", TEST / "9_m3_0.wav")[1]


def test_adapt_and_check(cli, model_path, tmp_path):
    (tmp_path / "neu").mkdir()
    shutil.copy(TEST / "1_m3_0.wav", tmp_path / "neu" / "take1.wav")
    assert "New words: neu" in cli("adapt", tmp_path, "-m", model_path, "-o", tmp_path / "n")[1]
    (tmp_path / "neu" / "take2.wav").touch()
    status, out, _ = cli("check", tmp_path)
    assert status == 1
    assert "take2.wav: the file is empty" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "nowhere", "-o", "precious.csv"], "precious.csv: will not overwrite"),
        (["train", "nowhere", "-o", "no/such/m.asr"], "m.asr: cannot write"),
        (["train", "nowhere", "-o", "m.asr"], "nowhere: No such file"),
        (["train", TEST, "-o", "m.asr", "--states", "100000"], "states must be"),
        (["recognize", TEST, "-m", "precious.csv"], "precious.csv: not a model"),
        (["recognize", TEST, "--threshold", "nan"], "threshold must be"),
        (["evaluate", TEST, "--csv", "precious.csv"], "precious.csv: cannot write"),
        (["evaluate", TEST, "--plot", "precious.csv"], "must end in .png"),
        (["crossval", TEST, "--folds", "9"], "folds must be from 2 to 3"),
        (["record", "words", "../up"], "cannot name a folder"),
        (["listen", "precious.csv"], "precious.csv: not audio"),
    ],
)
def test_errors_are_one_line_and_lose_nothing(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "precious.csv").write_text("path,word\n")
    status, out, err = cli(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert os.listdir() == ["precious.csv"]
    assert (tmp_path / "precious.csv").read_text() == "path,word\n"


def test_labels_and_paths_stay_text_in_the_terminal(cli, tmp_path):
    for digit, word in enumerate(["\x1b[31mred", "[bold]x", "日本語"]):
        (tmp_path / word).mkdir()
        shutil.copy(TEST / f"{digit}_m3_0.wav", tmp_path / word / "1\udcff.wav")
    model = tmp_path / "m.asr"
    for command in (
        ["train", "-o", model],
        ["recognize", "-m", model],
        ["evaluate", "-m", model],
        ["check"],
    ):
        status, out, err = cli(*command, tmp_path)
        assert status == 0
        assert "\x1b" not in out + err
        assert all(word in out for word in ("\\x1b[31mred", "[bold]x", "日本語"))


def test_help_imports_nothing_heavy():
    done = run_asr("--help", env=TRACE_IMPORTS)
    assert b"asr train" in done.stdout
    assert not any(name in done.stderr for name in (b"numpy", b"numba", b"soundfile", b"rich"))


@pytest.mark.parametrize("files", [TEST / "1_m3_0.wav", DIGITS])
def test_a_closed_pipe_ends_quietly(files):
    command = [sys.executable, "-m", "asr", "recognize", "--json", files]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=buffered
    ) as p:
        p.stdout.close()
        assert p.stderr.read() == b""


def test_a_terminal_gets_progress(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "asr", "train", TEST, "-o", tmp_path / "m.asr"]
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True)
    assert b"Baum-Welch" in os.read(ours, 1 << 16)


def test_an_install_with_nowhere_to_write(tmp_path):
    """A file in the place of each cache folder blocks even root."""
    shutil.copytree(ROOT / "asr", tmp_path / "asr", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "models").symlink_to(ROOT / "models")
    for source in list((tmp_path / "asr").rglob("__init__.py")):
        (source.parent / "__pycache__").touch()
    home = {"HOME": os.devnull, "PYTHONPATH": str(tmp_path)}
    done = run_asr("train", TEST, "-o", "m.asr", cwd=tmp_path, env=home)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(b"Compiling") == 1
    assert (
        b": 3  ("
        in run_asr("recognize", TEST / "3_m3_0.wav", "-m", "m.asr", cwd=tmp_path, env=home).stdout
    )


@pytest.mark.parametrize(
    ("closing", "status", "message"),
    [("2>&-", 0, b""), (">&-", 1, b"standard output"), ("<&-", 0, b"")],
)
def test_a_closed_stream_loses_no_model(tmp_path, closing, status, message):
    (tmp_path / "0_m3_9.wav").touch()  # so that there is a note to print
    command = [sys.executable, "-m", "asr", "train", *TEST.glob("[01]_*"), "0_m3_9.wav", "-o", "m"]
    done = subprocess.run(
        ["sh", "-c", f'"$@" {closing}', "-", *command], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == status
    assert message in done.stderr
    assert b"Traceback" not in done.stderr
    assert asr.load(tmp_path / "m").words == ("0", "1")


def test_listening_to_a_closed_standard_input():
    done = run_asr("listen", "-", preexec_fn=lambda: os.close(0))
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        b"asr: standard input: the file is empty",
    )


def test_a_wrong_choice_is_a_wrong_command_line(cli):
    status, _, err = cli("train", TEST, "-o", "m.asr", "--emission", "neural")
    assert status == 2
    assert "gmm" in err


def test_json_is_utf_8_in_any_locale_and_inert(tmp_path):
    words = {"éteins": [TEST / "1_m3_0.wav"], "\x1bup\x9b": [TEST / "2_m3_0.wav"]}
    asr.train(words).save(tmp_path / "m")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = run_asr("recognize", *words["éteins"], "-m", tmp_path / "m", "--json", env=ascii_only)
    assert '"word": "éteins"'.encode() in done.stdout
    assert rb"\u001bup\u009b" in done.stdout


def test_adapt_does_not_write_over_its_model(cli, model_path):
    before = model_path.read_bytes()
    assert "also an input" in cli("adapt", TEST, "-m", model_path, "-o", model_path)[2]
    assert model_path.read_bytes() == before
