"""Timed labels on long recordings, in each form that they come in."""

import json

import numpy as np
import pytest
import soundfile
from conftest import clip, spoken
from praatio import textgrid

import asr
from asr.audio import Stretch, files, load, stretches
from asr.corpus import read_corpus
from asr.errors import AudioError, CorpusError

SAID, PAUSE = "7207207", 11


@pytest.fixture
def labels(tmp_path):
    """Writes a recording of over a minute."""
    soundfile.write(tmp_path / "long.flac", spoken(SAID, PAUSE), 8000)
    ends = np.cumsum([clip(digit).seconds + PAUSE for digit in SAID])
    return [
        (round(end - clip(d).seconds, 3), round(end, 3), d)
        for d, end in zip(SAID, ends.tolist(), strict=True)
    ]


def praat(folder, labels):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("phones", [(0, 1, "a")], 0, 99))
    grid.addTier(textgrid.IntervalTier("Words", labels, 0, 99))
    grid.save(str(folder / "long.TextGrid"), "long_textgrid", True)
    return {"long.TextGrid": (folder / "long.TextGrid").read_text().encode("utf-16")}


def htk(labels):
    return "0 10000 sil\n" + "".join(
        f"{a * 1e7:.0f} {b * 1e7:.0f} {w} -51.2\n" for a, b, w in labels
    )


FORMS = {
    "manifest": lambda _, labels: {
        "m.csv": "path,start,end,word\n"
        + "".join(f"long.flac,{a},{b},{w}\n" for a, b, w in labels[::-1])
    },
    "spreadsheet": lambda _, labels: {
        "m.csv": "File;Start (s);End (s);Label\n"
        + "".join(
            f"long.flac;0:{a:.3f};{b};{w}\n".replace(".", ",").replace(",flac", ".flac")
            for a, b, w in labels
        )
    },
    "audacity": lambda _, labels: {
        "long.txt": "".join(f"{a:.6f}\t{b:.6f}\t{w}\r\n\\\t100.0\t900.0\r\n" for a, b, w in labels)
    },
    "praat": praat,
    "htk": lambda _, labels: {"long.lab": htk(labels)},
    "htk master": lambda _, labels: {"all.mlf": f'#!MLF!#\n"*/long.lab"\n{htk(labels)}.\n'},
    "kaldi": lambda _, labels: {
        "wav.scp": "rec long.flac\n",
        "segments": "".join(f"u{n} rec {a} {b}\n" for n, (a, b, _) in enumerate(labels)),
        "text": "".join(f"u{n} {w}\n" for n, (*_, w) in enumerate(labels)),
        "utt2spk": "".join(f"u{n} m3\n" for n in range(len(labels))),
    },
}


def written(folder, contents):
    for name, content in contents.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "m.csv" if "m.csv" in contents else folder


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_stretches(form, labels, tmp_path):
    found = read_corpus(written(tmp_path, FORMS[form](tmp_path, labels))).utterances
    assert [(u.source.start, u.source.end, u.word) for u in found] == labels
    assert not any(u.text for u in found)


def test_training_reads_the_long_file_once(labels, tmp_path, monkeypatch):
    data, opened = written(tmp_path, FORMS["manifest"](tmp_path, labels * 30)), []
    monkeypatch.setattr(
        stretches, "open_audio", lambda path: opened.append(path) or files.open_audio(path)
    )
    sources = [u.source for u in read_corpus(data).utterances for _ in range(30)]
    assert "".join(r.word for r in asr.load().recognize_many(sources))[::30] == SAID
    assert len(opened) == 1
    model = asr.train(data)
    assert (model.words, model.summary.takes) == (("0", "2", "7"), (2, 2, 3))


def test_misses_and_false_triggers(labels, tmp_path, model_path, cli):
    labels[1] = (*labels[1][:2], "9")  # so 2 is a false trigger, and 9 a miss
    data = written(tmp_path, FORMS["audacity"](tmp_path, labels))
    found = json.loads(cli("evaluate", data, "-m", model_path, "--json")[1])
    listening, hours = found["listening"], soundfile.info(tmp_path / "long.flac").duration / 3600
    assert (found["total"], found["settings"]["features"]) == (7, "learned")
    assert (listening["words"], listening["misses"], listening["false_triggers"]) == (7, 1, 1)
    assert listening["false_triggers_per_hour"] == pytest.approx(1 / hours, rel=1e-3)
    assert [point["misses"] for point in listening["trade_off"]] == sorted(
        point["misses"] for point in listening["trade_off"]
    )
    (tmp_path / "long.txt").write_text("Recorded in the kitchen.")
    outputs = "--plot", tmp_path / "p.png", "--report", tmp_path / "r.html"
    assert (
        "7 false triggers" in cli("evaluate", tmp_path / "long.flac", "-m", model_path, *outputs)[1]
    )


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"m.csv": "path,word,start\nlong.flac,a,1\n"}, "both the columns"),
        ({"m.csv": "path,word,start,end\nlong.flac,a,2,1\n"}, "line 2: the end"),
        ({"m.csv": "path,word,start,end\nlong.flac,a,soon,nan\n"}, "line 2: .* not both times"),
        ({"long.txt": "1.0\t2.0\ta\nwhat\n"}, "long.txt, line 2"),
        ({"long.TextGrid": "File type"}, "long.TextGrid: not a TextGrid"),
        (
            {"wav.scp": "rec touch ran |\n", "text": "rec a\n"},
            "line 1: a command, which is never run",
        ),
        (
            {"wav.scp": "rec long.flac\n", "text": "other a\n"},
            "text, line 1: other is not in wav.scp",
        ),
    ],
)
def test_bad_labels_name_the_cause(labels, tmp_path, contents, cause):
    with pytest.raises(CorpusError, match=cause):
        read_corpus(written(tmp_path, contents))


def test_a_stretch_is_exactly_its_samples(labels, tmp_path):
    path = tmp_path / "long.flac"
    whole = soundfile.read(path, dtype="float32")[0]
    assert np.array_equal(load(Stretch(path, 8, 17.5)).samples, whole[64000:140000])
    for span, cause in (((90, 99), "the file ends at 9"), ((0, 70), "too long")):
        with pytest.raises(AudioError, match=rf"long\.flac at .*{cause}"):
            load(Stretch(path, *span))


def test_a_word_many_times_is_split_but_a_phrase_is_not(caplog):
    def said(digits, pause):
        parts = [clip(digit, "m1", at % 3).samples for at, digit in enumerate(digits)]
        return np.concatenate([np.pad(part, (0, int(8000 * pause))) for part in parts])

    data = {
        "seven": [(said("7" * 50, 0.9), 8000)],
        "two": [(said("22292", 0.5), 8000)],  # with a slip
        "four one": [(np.concatenate([np.pad(said("41", 0.25), (0, 6000))] * 3), 8000)],
        "nine nine": [(said("99", 0.3), 8000)],
        "three five": [(said("35", 0.7), 8000)],
    }
    model = asr.train(data)
    assert dict(zip(model.words, model.summary.takes, strict=True)) == dict(
        zip(data, (50, 4, 3, 1, 1), strict=True)
    )
    assert "split 3 recordings" in caplog.text
