"""The recognizer's speed beside its peers', in one run.

    python scripts/bench/recognizer.py FSDD_MANIFESTS_FOLDER [peers] [cores] [commands]

With ASR_CORPORA set, it also times 16 kHz speech and larger corpora.
"""

import os
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from peer_hmmlearn import Peer
from threadpoolctl import threadpool_limits
from timing import ASR, cpu_seconds, duration, heading, process, ratio, row

import asr
from asr.audio import load
from asr.corpus import read_corpus

HERE = Path(__file__).parent
CORPORA = Path(os.environ["ASR_CORPORA"]) if os.environ.get("ASR_CORPORA") else None


def paths(*manifests: Path) -> list[str]:
    return [utterance.source for utterance in read_corpus(manifests).utterances]


def trained_peer(kind: str, manifest: Path, work: Path) -> tuple[Peer, float]:
    run = process(sys.executable, HERE / "peer_hmmlearn.py", kind, manifest, work / "peer")
    return Peer(**pickle.loads((work / "peer").read_bytes())), run.seconds


def recognition(name: str, manifest: Path, files: list[str], peer: Peer) -> None:
    with threadpool_limits(1):
        peer.recognize(files[0])
        theirs = cpu_seconds(lambda: list(map(peer.recognize, files)), 1) / len(files)
        for features in ("learned", "mfcc"):
            model = asr.train(manifest, features=features)
            ours = cpu_seconds(lambda m=model: list(m.recognize_many(files, jobs=1)))
            ratio(f"WAV to word, {name}, {features}", ours / len(files), theirs)
            if features == "learned":
                ours = cpu_seconds(lambda m=model: list(map(m.recognize, files)))
                ratio(f"One clip per call, {name}", ours / len(files), theirs)


def peers(fsdd: Path, work: Path) -> None:
    train, model = fsdd / "train.csv", work / "model.asr"
    heading("What", "asr", "Peer", "Ratio")
    trained_peer("discrete", fsdd / "test.csv", work)  # librosa compiles on its first run
    peer, discrete_seconds = trained_peer("discrete", train, work)
    recognition("8 kHz", train, paths(train, fsdd / "test.csv"), peer)
    if CORPORA:
        files = []
        for number, source in enumerate(paths(CORPORA / "commands/test.csv")):
            files.append(str(work / f"{number}.wav"))
            soundfile.write(files[-1], *load(source), "PCM_16")
        commands = CORPORA / "commands/train.csv"
        recognition("16 kHz", commands, files, trained_peer("discrete", commands, work)[0])
    for emission, theirs in (
        ("discrete", discrete_seconds),
        ("gmm", trained_peer("gmm", train, work)[1]),
    ):
        ours = process(*ASR, "train", train, "-o", model, "--emission", emission, repeats=3)
        ratio(f"`asr train` on fsdd, {emission}", ours.seconds, theirs)
    soundfile.write(work / "one.wav", load(paths(fsdd / "test.csv")[0]).at(16000), 16000, "PCM_16")
    ours = process(*ASR, "recognize", work / "one.wav", repeats=15)
    theirs = process(sys.executable, HERE / "peer_pocketsphinx.py", work / "one.wav", repeats=15)
    ratio("`asr recognize` of one file", ours.seconds, theirs.seconds)


def cores(fsdd: Path, work: Path) -> None:
    heading("What", "Two cores", "One core", "Ratio")
    (work / "many").mkdir()
    for copy in range(30):
        (work / "many" / str(copy)).symlink_to(Path(paths(fsdd / "test.csv")[0]).parent.resolve())
    jobs = {"`asr recognize`, 90,000 files": ["recognize", work / "many"]}
    if CORPORA:
        data = [
            CORPORA / f"{name}/{part}.csv"
            for name in ("commands", "arabic")
            for part in ("train", "test")
        ]
        jobs["`asr train`, commands and arabic together"] = ["train", *data, "-o", work / "m.asr"]
        jobs["`asr crossval`, commands"] = ["crossval", data[0], "--folds", 4]
    for what, arguments in jobs.items():
        ratio(what, *(process(*ASR, *arguments, "--jobs", n).seconds for n in (2, 1)))


def commands(fsdd: Path, work: Path) -> None:
    everything = read_corpus(fsdd / "train.csv").utterances
    rows = [
        f"{Path(u.source).resolve()},{u.word}\n"
        for u in everything
        if u.source.endswith(("theo_5.wav", "theo_6.wav", "theo_7.wav"))
    ]
    (work / "small.csv").write_text("path,word\n" + "".join(rows))
    large, model = CORPORA / "commands/train.csv" if CORPORA else fsdd / "train.csv", work / "m.asr"
    heading("Whole process", "30 takes", f"{len(paths(large)):,} takes")
    steps = {
        "train": ["train", "-o", model],
        "adapt": ["adapt", "-o", work / "adapted.asr"],
        "check": ["check"],
        "crossval": ["crossval"],
        "evaluate --report": ["evaluate", "--report", work / "report.html"],
    }
    for name, arguments in steps.items():
        row(
            f"`asr {name}`",
            *(
                duration(process(*ASR, *arguments, data).seconds)
                for data in (work / "small.csv", large)
            ),
        )

    heading("What", "Result")
    row("`asr --help`", duration(process(*ASR, "--help", repeats=9).seconds))
    train = *ASR, "train", fsdd / "train.csv", "-o", model
    cold = process(*train, NUMBA_CACHE_DIR=str(work / "cache")).seconds
    row("Compiling, on the first training run", duration(cold - process(*train).seconds))
    rng = np.random.default_rng(0)
    words = [np.pad(load(path).at(16000), 8000) for path in paths(fsdd / "test.csv")[::6]]
    minute = np.resize(np.concatenate(words), 60 * 16000) + rng.normal(0, 1e-3, 60 * 16000)
    for minutes in (1, 60):
        with soundfile.SoundFile(work / "long.wav", "w", 16000, 1, "PCM_16") as file:
            for _ in range(minutes):
                file.write(minute)
        run = process(*ASR, "listen", work / "long.wav")
        row(
            f"`asr listen`, {minutes} min",
            f"{duration(run.processor_seconds)}, {run.megabytes:.0f} MB",
        )
    listener, blocks = asr.Listener(asr.load(), 16000), np.float32(minute).reshape(-1, 320)
    row(
        "`Listener`, fed 20 ms at a time",
        f"{cpu_seconds(lambda: list(map(listener.feed, blocks))) / 60:.2%} of a core",
    )


if __name__ == "__main__":
    sections = {section.__name__: section for section in (peers, cores, commands)}
    for name in sys.argv[2:] or sections:
        with tempfile.TemporaryDirectory() as folder:
            sections[name](Path(sys.argv[1]), Path(folder))
