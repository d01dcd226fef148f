"""Drive the real Home Assistant from the wake word to the light, with no pause before the command.

    python scripts/home_assistant/run.py PYTHON_WITH_HOME_ASSISTANT

First with the manual's typed grammar, on commands that flite synthesizes, which the model has never
heard. Then, given ASR_CORPORA, with five recorded takes of each command, on real speech.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1]))
import numpy as np
import soundfile
import splits
from digit_model import flite

import asr
from asr.audio import Clip, load

RATE, WAKE_WORD, ROOMS = 16_000, "hey computer", ("kitchen", "bedroom", "living room")
MANUAL = Path(__file__).parents[2] / "docs/home-assistant.md"
LEAD_SECONDS, TAIL_SECONDS = 0.6, 7
LEAST_RIGHT, MOST_SECONDS = 0.9, 1.0


class Case(NamedTuple):
    samples: np.ndarray  # the wake word and the command, trimmed
    light: list  # its room, and "on", "off" or its percent


def trimmed(clip: Clip) -> np.ndarray:
    return splits.trimmed(Clip(clip.at(RATE), RATE))


def sentence(room: str, state: str | int) -> str:
    if isinstance(state, str):
        return f"turn {state} the {room} light"
    return f"set the {room} light to {state} percent"


def typed(folder: Path) -> tuple[list[str], list[Case]]:
    """Saves the model in the folder. Gives the server's options, and the cases."""
    (grammar := folder / "lights.gram").write_text(re.search("#JSGF[^`]*;", MANUAL.read_text())[0])
    asr.synthesize(folder / "words", [WAKE_WORD], grammar=grammar)
    asr.train(folder / "words").save(folder / "model.asr")
    rng, cases = np.random.default_rng(0), []
    for voice, room, state in product(("slt", "awb", "rms", "kal16"), ROOMS, ("on", "off", None)):
        state = state or 10 * int(rng.integers(1, 11))
        clip = flite(f"{WAKE_WORD} {sentence(room, state)}", voice, rng)
        cases.append(Case(trimmed(clip), [room, state]))
    return ["--grammar", str(grammar)], cases


def recorded(folder: Path) -> tuple[list[str], list[Case]]:
    """One person's Mandarin words, each labelled as a sentence for Home Assistant."""
    takes, test = splits.five_takes("mandarin")[0]
    wake_word, *commands = splits.PINYIN
    lights = dict(zip(commands, product(ROOMS, ("on", "off")), strict=True))
    labels = {word: sentence(*light) for word, light in lights.items()} | {wake_word: WAKE_WORD}
    asr.train([(one.source, labels[one.word]) for one in takes]).save(folder / "model.asr")
    said = {w: [trimmed(load(u.source)) for u in test if u.word == w] for w in labels}
    return [], [
        Case(np.concatenate(pair), list(light))
        for word, light in lights.items()
        for pair in zip(said[wake_word], said[word], strict=False)
    ]


def answers(python: str, folder: Path, options: list[str], cases: list[Case]) -> Iterator[dict]:
    rng, paths = np.random.default_rng(0), [str(folder / f"{at}.wav") for at in range(len(cases))]
    for path, (samples, _) in zip(paths, cases, strict=True):
        ends = round(LEAD_SECONDS * RATE), TAIL_SECONDS * RATE
        samples = np.pad(0.05 * samples / samples.std(), ends)
        soundfile.write(path, samples + rng.normal(0, 5e-4, len(samples)), RATE)
    serve = [sys.executable, "-m", "asr", "serve", "-m", str(folder / "model.asr"), "--port", "0"]
    serve += ["--wyoming", "0", "--wake", WAKE_WORD, *options]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = next(line for line in server.stdout if "tcp://" in line).rpartition(":")[2]
            house = [python, str(Path(__file__).with_name("house.py")), port, WAKE_WORD, *ROOMS]
            printed = subprocess.check_output(house, input="\n".join(paths), text=True)
        finally:
            server.terminate()
    return map(json.loads, printed.splitlines())


def passes(python: str, make) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        options, cases = make(Path(folder))
        pairs = list(zip(cases, answers(python, Path(folder), options, cases), strict=True))
    wrong = [(case, found) for case, found in pairs if found["lights"] != [case.light]]
    for case, found in wrong:
        print(f"{sentence(*case.light)}: {found}")
    delays = [
        found["seconds"] - LEAD_SECONDS - len(case.samples) / RATE
        for case, found in pairs
        if found["seconds"] and "wake" not in found["text"]
    ] or [np.inf]
    print(
        f"{make.__name__}: {len(cases) - len(wrong)} of {len(cases)} right; answers came "
        f"{np.median(delays):.2f} s after the command, and at most {max(delays):.2f} s"
    )
    return 1 - len(wrong) / len(cases) >= LEAST_RIGHT and max(delays) <= MOST_SECONDS


if __name__ == "__main__":
    kinds = [typed, recorded] if os.environ.get("ASR_CORPORA") else [typed]
    sys.exit(not all([passes(sys.argv[1], make) for make in kinds]))  # noqa: C419
