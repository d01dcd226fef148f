"""Train, recognize, listen and serve, through the command line: `tour.py WORK [OTHER_WORK]`.

The answers are kept in WORK. They must agree with those that another system has left in OTHER_WORK.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import soundfile
from websockets.sync.client import connect

DIGITS = Path(__file__).absolute().parents[2] / "data" / "synthesized-digits"
ASR = sys.executable, "-m", "asr"
MOST_DIFFERENCE = 0.05  # between confidences: systems round differently


def printed(*arguments: object) -> list[dict]:
    output = subprocess.check_output([*ASR, *map(str, arguments)])
    return [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]


def served(model: Path, samples: np.ndarray) -> list[dict]:
    command = [*ASR, "serve", "-m", str(model), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"//[\d.:]+", server.stdout.readline())[0]
            clip = (DIGITS / "test" / "7_f3_0.wav").read_bytes()
            posted = httpx.post(
                f"http:{address}/recognize", content=clip, timeout=600, trust_env=False
            )
            with connect(
                f"ws:{address}/listen?rate=8000", proxy=None, ping_interval=None
            ) as stream:
                stream.send(samples.tobytes())
                stream.send("end")
                return [posted.json(), *map(json.loads, stream)]
        finally:
            server.kill()


def answers(work: Path) -> dict[str, list[dict]]:
    model, row = work / "modèle 七.asr", work / "row.wav"
    clips = [soundfile.read(DIGITS / "test" / f"{d}_m3_0.wav", dtype="int16")[0] for d in "4172"]
    samples = np.concatenate([np.pad(clip, 3000) for clip in clips])
    soundfile.write(row, samples, 8000)
    printed("train", DIGITS / "train", "-o", model)
    return {
        "recognize": printed("recognize", DIGITS / "test", "-m", model, "--json"),
        "built-in": printed("recognize", DIGITS / "test", "--json"),
        "row": printed("recognize", row, "-m", model, "--count", "1-9", "--json"),
        "listen": printed("listen", row, "-m", model, "--json"),
        "serve": served(model, samples),
    }


def main(work: Path, other: Path | None = None) -> None:
    work.mkdir(parents=True, exist_ok=True)
    (work / "answers.json").write_text(json.dumps(found := answers(work)))
    expected, agree = json.loads(((other or work) / "answers.json").read_text()), True
    for name, own in found.items():
        pairs = list(zip(own, expected[name], strict=True))
        same = sum(all(a.get(key) == b.get(key) for key in ("word", "text")) for a, b in pairs)
        most = max(abs(a["confidence"] - b["confidence"]) for a, b in pairs)
        print(f"{name}: {same} of {len(pairs)} answers agree; confidences differ by {most:.3f}")
        agree &= same == len(pairs) and most <= MOST_DIFFERENCE
    sys.exit(not agree)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
