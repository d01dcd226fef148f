"""An evaluation as one self-contained HTML page, or as a CSV of its clips."""

import base64
import csv
import io
import json
import os
from collections import Counter
from importlib import resources
from itertools import chain
from typing import Any

import soundfile

from asr.audio import MAX_SECONDS, Clip, Source, Stretch, load_in_groups, name_of
from asr.evaluation.metrics import NO_WORD, Evaluation, Outcome
from asr.evaluation.tune import Tuning
from asr.util.errors import AudioError
from asr.util.output import TABLE_HEADER, Destination, write_result
from asr.util.text import printable

_AUDIO_BYTES = 3_000_000  # of all the embedded sound
_LISTED, _PLAYED = 5_000, 800  # clips
_AT_A_TIME = 100  # clips, whose samples are held
_CORRECT_PER_WORD = 30  # listed; the first two can be played


def write_csv(evaluation: Evaluation, path: Destination) -> None:
    """One row per clip, to a path or a binary file object.

    A cell that a spreadsheet would run as a formula gets an apostrophe.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(TABLE_HEADER.split(","))
    for o in evaluation.outcomes:
        cells = map(printable, (name_of(o.source), o.speaker or "", o.truth, o.answer, o.best))
        inert = ["'" + cell if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in cells]
        writer.writerow([*inert, f"{o.confidence:.4f}", int(o.correct), o.reason or ""])
    # Excel needs the byte-order mark to read UTF-8.
    write_result(path, text.getvalue().encode("utf-8-sig"))


def write_trials(tuning: Tuning, path: Destination) -> None:
    """One row per candidate, to a path or a binary file object."""
    text, rows = io.StringIO(), tuning.as_rows()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    write_result(path, text.getvalue().encode())


def write_report(evaluation: Evaluation, path: Destination) -> None:
    """One HTML page, with the recordings of mistakes in it, to a path or a binary file object."""
    summary = evaluation.as_dict()
    cells = [[*at, n] for at, n in Counter(_cells(evaluation)).items()]
    summary |= {
        "confusion": cells,
        "noWord": NO_WORD,
        "tradeOff": _trade_off(evaluation),
        "clips": _clips(evaluation),
    }
    # With no "<" in it, the data cannot close the element that holds it.
    data = json.dumps(summary, separators=(",", ":")).replace("<", "\\u003c")
    page = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    write_result(path, page.replace("{{data}}", data).encode())


def _cells(evaluation: Evaluation) -> list[tuple[int, int]]:
    index = {label: at for at, label in enumerate(evaluation.labels)}
    return [(index[outcome.truth], index[outcome.answer]) for outcome in evaluation.outcomes]


def _trade_off(evaluation: Evaluation) -> list[tuple[float, float, float]]:
    """Each threshold, with the share of right answers that it loses and of wrong ones it stops."""
    right = [o.confidence for o in evaluation.outcomes if o.best == o.truth]
    wrong = [o.confidence for o in evaluation.outcomes if o.best != o.truth]

    def below(confidences: list[float], threshold: float) -> float:
        return round(sum(c < threshold for c in confidences) / max(len(confidences), 1), 4)

    return [(n / 50, below(right, n / 50), below(wrong, n / 50)) for n in range(50)]


def _clips(evaluation: Evaluation) -> list[dict[str, Any]]:
    """The clips to list, with sound for as many as fit; every cell gets its turn."""
    seen: Counter[tuple[int, int]] = Counter()
    ranked: list[tuple[int, tuple[int, int], Outcome]] = []
    pairs = zip(_cells(evaluation), evaluation.outcomes, strict=True)
    for cell, outcome in sorted(pairs, key=lambda pair: -pair[1].confidence):
        if not outcome.correct or seen[cell] < _CORRECT_PER_WORD:
            ranked.append((seen[cell], cell, outcome))
        seen[cell] += 1
    ranked.sort(key=lambda item: (item[2].correct, item[0]))
    wanted = [at for at, (turn, _, one) in enumerate(ranked) if turn < 2 or not one.correct]
    sounds, room = dict[int, str](), _AUDIO_BYTES
    for first in range(0, min(len(wanted), _PLAYED), _AT_A_TIME):
        some = wanted[first:][:_AT_A_TIME] if room > 0 else []
        loaded = _sounds({at: ranked[at][2].source for at in some})
        for at in some:
            sounds[at] = _mp3(clip) if room > 0 and (clip := loaded[at]) else ""
            room -= len(sounds[at])

    clips = []
    for at, (_, cell, outcome) in enumerate(ranked[:_LISTED]):
        clips.append(
            {
                "cell": cell,
                "name": printable("/".join(name_of(outcome.source).split(os.sep)[-2:])),
                "speaker": outcome.speaker,
                "confidence": round(outcome.confidence, 3),
                "reason": outcome.reason,
                "sound": sounds.get(at, ""),
            }
        )
    return clips


def _sounds(sources: dict[int, Source]) -> dict[int, Clip | None]:
    """Stretches are read in one pass over their file."""

    def place(at: int) -> tuple[str, float]:
        source = sources[at]
        return (str(source.path), source.start) if isinstance(source, Stretch) else ("", at)

    order = sorted(sources, key=place)
    groups = load_in_groups([sources[at] for at in order], [MAX_SECONDS] * len(order))
    return dict(zip(order, map(_narrow, chain.from_iterable(groups)), strict=True))


def _narrow(clip: Clip | AudioError) -> Clip | None:
    """None if the file has gone."""
    if isinstance(clip, AudioError):
        return None
    rate = 8000 if clip.rate <= 8000 else 16000
    return Clip(clip.at(rate), rate)


def _mp3(clip: Clip) -> str:
    """In Base64. Every browser plays it."""
    samples, mp3 = clip.samples, io.BytesIO()
    soundfile.write(mp3, 0.8 * samples / abs(samples).max(initial=1e-9), clip.rate, format="MP3")
    return base64.b64encode(mp3.getvalue()).decode()
