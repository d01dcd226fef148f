import csv
import io
import json
from collections import Counter

import joblib
import matplotlib.image
import numpy as np
import pytest
from conftest import DIGITS, clip, few
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.model_selection import GridSearchCV, cross_val_score

import asr
from asr.corpus import read_corpus
from asr.evaluation.crossval import Trial, plan_folds
from asr.evaluation.metrics import NO_WORD, Evaluation, Outcome, Share
from asr.evaluation.plots import plot_confusion
from asr.evaluation.report import write_csv, write_report
from asr.evaluation.tune import choose
from asr.features.learned import Learned
from asr.sklearn import WordClassifier
from asr.training.progress import quiet
from asr.training.reading import read_takes
from asr.util.errors import CorpusError

TEST = DIGITS / "test"
MARKUP = "</script><img src=x onerror=alert(1)>"


def evaluation_of(words, said, heard, source=TEST / "1_m3_0.wav"):
    pairs = zip(said, heard, strict=True)
    return Evaluation(
        tuple(words), [Outcome(source, "a", s, h, h, 0.9, None) for s, h in pairs], 0.2
    )


def test_figures_agree_with_scikit_learn_and_scipy(rng):
    labels = ["a", "b", "c", NO_WORD]
    said, heard = rng.choice(labels, (2, 200)).tolist()
    found = evaluation_of(labels[:3], said, heard).as_dict()
    precision, recall, *_ = precision_recall_fscore_support(said, heard, labels=labels)
    assert found["labels"] == labels
    assert found["confusion"] == confusion_matrix(said, heard, labels=labels).tolist()
    assert list(found["precision"].values()) == pytest.approx(precision)
    assert list(found["recall"].values()) == pytest.approx(recall)
    for hits, total in ((0, 5), (7, 20), (300, 300)):
        wilson = binomtest(hits, total).proportion_ci(method="wilson")
        assert Share(hits, total).interval == pytest.approx(tuple(wilson), abs=1e-6)


def test_rejections_false_accepts_and_warnings(recognizer):
    silence = np.zeros(8000), 8000
    data = [
        (clip(1), "1"),
        (silence, "2"),
        (silence, "_silence_"),
        (clip(3), "_unknown_"),
        (clip(4), "ten"),
        (clip(5, "m1"), "5"),
        ("gone.wav", "6"),
    ]
    found = asr.evaluate(recognizer, data)
    assert found.labels[10:] == ["ten", NO_WORD]
    assert np.argwhere(found.confusion).tolist() == [
        [1, 1],
        [2, 11],
        [5, 5],
        [10, 4],
        [11, 3],
        [11, 11],
    ]
    assert (found.accuracy, found.rejected.hits, found.false_accepts) == (0.5, 1, (1, 2))
    assert "1 of 6 test clips were in the training set" in found.notes[0]
    assert found.notes[1].endswith(": ten")
    assert found.errors == ["gone.wav: No such file or directory"]


def test_cross_validation_equals_the_folds_by_hand(cli):
    everyone, answers = read_corpus(TEST).utterances, {}
    for speaker in ("m3", "f3", "m7"):
        model = asr.train(u for u in everyone if u.speaker != speaker)
        tested = asr.evaluate(model, (u for u in everyone if u.speaker == speaker))
        answers |= {
            o.source: (o.answer, pytest.approx(o.confidence, abs=1e-3)) for o in tested.outcomes
        }
    found = asr.crossval(TEST)
    assert {o.source: (o.answer, o.confidence) for o in found.outcomes} == answers
    summary = json.loads(cli("crossval", TEST, "--json")[1])
    assert (summary["by"], summary["folds"], summary["accuracy"]) == ("speaker", 3, found.accuracy)
    assert list(summary["speakers"]) == ["f3", "m3", "m7"]


def test_folds_by_take_are_even_and_keep_twins_together():
    data = few(voices=("m1", "f1"))
    takes = read_takes(
        read_corpus([(sound, word) for sound, word, _ in data + data[:5]]),
        asr.Settings("mfcc"),
        1,
        quiet,
    )
    folds = plan_folds(takes, None, 3)
    assert folds.by == "take"
    assert list(folds.of_take[24:]) == list(folds.of_take[:5])
    assert all(list(np.bincount(own)) == [2, 2, 2] for own in folds.of_take[:24].reshape(4, 6))
    with pytest.raises(CorpusError, match="speakers"):
        plan_folds(takes, "speaker", None)


def test_a_dask_cluster_gives_the_same_results():
    from dask.distributed import Client

    data, candidates = few(voices=("m1", "f1")), [asr.Settings(states=n) for n in (4, 9)]
    local = asr.tune(data, candidates)
    with Client(
        n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1"
    ) as client:
        with joblib.parallel_config(backend="dask"):
            remote = asr.tune(data, candidates)
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    for here, there in zip(local.trials, remote.trials, strict=True):
        assert [o[2:] for o in here.evaluation.outcomes] == [
            o[2:] for o in there.evaluation.outcomes
        ]


def test_tuning_takes_the_smallest_that_is_as_good(cli, tmp_path):
    trials = [
        Trial(
            asr.Settings(),
            evaluation_of("ab", "a" * 100, "a" * hits + "b" * (100 - hits)),
            0,
            0,
            size,
        )
        for hits, size in ((90, 900), (88, 300), (80, 100))
    ]
    assert choose(trials).model_bytes == 300
    grid = "--textbook", "--features", "mfcc,lpc", "--order", "8,12", "--states", "3, 6"
    outputs = "-o", tmp_path / "m.asr", "--csv", tmp_path / "t.csv", "--plot", tmp_path / "t.png"
    trials = json.loads(cli("tune", *TEST.glob("[01]_*"), *grid, *outputs, "--json")[1])["trials"]
    assert {(one["features"], one["order"], one["states"]) for one in trials} == {
        (*pair, states) for pair in (("mfcc", None), ("lpc", 8), ("lpc", 12)) for states in (3, 6)
    }
    (chosen,) = (one for one in trials if one["chosen"])
    assert vars(asr.load(tmp_path / "m.asr").settings).items() <= chosen.items()
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [float(row["accuracy"]) for row in rows] == [one["accuracy"] for one in trials]
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


def test_scikit_learn():
    sounds, digits, _ = zip(*few(voices=("m1", "f1")), strict=True)
    waveforms, y = [sound.samples for sound in sounds], [10 * int(digit) for digit in digits]
    assert cross_val_score(WordClassifier(8000), waveforms, y, cv=2).min() >= 0.9
    search = GridSearchCV(WordClassifier(8000), {"states": [3, 9]}, cv=2).fit(waveforms, y)
    assert list(search.predict([clip(3).samples])) == [30]
    assert search.predict_proba([clip(2).samples])[0] == pytest.approx([0, 0, 1, 0], abs=0.2)


def test_plots_draw_labels_as_text(cli, tmp_path):
    words = [r"$\nope{$", "نعم", "_x"]
    for emission in ("discrete", "gmm"):
        data = [(sound, words[int(digit)]) for sound, digit, _ in few("012")]
        asr.train(data, emission=emission).save(tmp_path / "m")
        assert cli("inspect", tmp_path / "m", "--plot", tmp_path / f"{emission}.png")[0] == 0
    assert (
        cli("explain", TEST / "0_m3_0.wav", "-m", tmp_path / "m", "--plot", tmp_path / "e.png")[0]
        == 0
    )
    assert cli("evaluate", TEST, "-m", tmp_path / "m", "--plot", tmp_path / "c.png")[0] == 0
    assert [matplotlib.image.imread(path).std() > 0.1 for path in tmp_path.glob("*.png")] == [
        True
    ] * 4


def test_the_path_lies_over_the_word(recognizer):
    times, _, _, states = recognizer.analyze(
        clip(7)._replace(samples=np.pad(spoken_seven := clip(7).samples, 8000))
    )
    assert (np.diff(states[states > 0]) >= 0).all()
    assert states.max() == recognizer.model.hmms.topology.sizes[7]
    assert times[states > 0][[0, -1]] == pytest.approx([1, 1 + len(spoken_seven) / 8000], abs=0.1)


def test_csv_cells_are_never_formulas(tmp_path):
    write_csv(evaluation_of(["=1+1", "07"], ["=1+1"], ["07"], "-a,b.wav"), tmp_path / "r.csv")
    (row,) = csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())
    assert (row["path"], row["word"], row["answer"], row["correct"]) == (
        "'-a,b.wav",
        "'=1+1",
        "07",
        "0",
    )


def test_a_report_of_thousands_of_mistakes_stays_small(tmp_path, rng):
    words = [f"word {n}" for n in range(100)]
    write_report(evaluation_of(words, *rng.choice(words, (2, 8000)).tolist()), tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 4_000_000


def test_scikit_learns_conventions():
    sounds, digits, _ = zip(*few("01"), strict=True)
    waveforms, y = [sound.samples for sound in sounds], np.array(digits, int)
    with pytest.warns(UserWarning, match="column"):
        fitted = WordClassifier(8000, n_jobs=-2).fit(waveforms, y[:, None])
    assert list(fitted.predict([clip(1).samples, clip(0).samples])) == [1, 0]
    with pytest.raises(ValueError, match="continuous"):
        WordClassifier(8000).fit(waveforms, y + 0.5)


def test_results_may_go_to_file_objects():
    evaluation = evaluation_of("ab", "ab", "bb", io.BytesIO((TEST / "1_m3_0.wav").read_bytes()))
    for write, sign in ((plot_confusion, b"PNG"), (write_report, b"<html"), (write_csv, b"path,")):
        write(evaluation, file := io.BytesIO())
        assert sign in file.getvalue()[:200]


def test_cross_validation_encodes_each_take_once_and_finds_its_span_once(monkeypatch):
    from asr.features.encoder import Encoder
    from asr.training import takes

    data, encoded, searched = few("01"), Counter(), []
    encode, find = Encoder.__call__, takes.find_sound

    def counting(self, powers, gains):
        encoded.update(one.tobytes() for one in powers)
        return encode(self, powers, gains)

    monkeypatch.setattr(Encoder, "__call__", counting)
    monkeypatch.setattr(takes, "find_sound", lambda *both: searched.append(1) or find(*both))
    asr.crossval(data, folds=3, jobs=1)
    analyzer = Learned.at(8000).analyzer
    spectra = analyzer.clips([take.samples for take, _, _ in data]).powers
    assert [encoded[one.tobytes()] for one in spectra] == [1] * 6
    assert len(searched) == 1
