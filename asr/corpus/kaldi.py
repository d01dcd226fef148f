"""Kaldi's data folders: `wav.scp` and `text`, with `segments` and `utt2spk` if they are there."""

import math
import os
from pathlib import Path

from asr.audio import Source, Stretch
from asr.corpus.text_files import lines_of
from asr.corpus.utterance import Utterance, label, stretch, transcribed
from asr.errors import CorpusError


def is_kaldi(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "wav.scp"))


def read_kaldi(folder: str, notes: list[str]) -> list[Utterance]:
    """No command in `wav.scp` is ever run."""
    files = {key: _file(folder, *entry) for key, entry in _table(folder, "wav.scp").items()}
    sources: dict[str, Source] = dict(files)
    if segments := _table(folder, "segments", optional=True):
        sources = {key: _segment(files, *entry) for key, entry in segments.items()}
    speakers, utterances = _table(folder, "utt2spk", optional=True), []
    for key, (text, where) in _table(folder, "text").items():
        if key not in sources:
            raise CorpusError(f"{where}: {key} is not in {'segments' if segments else 'wav.scp'}")
        speaker = label(speakers[key][0]) or None if key in speakers else None
        if (utterance := transcribed(sources[key], text, speaker)).word:
            utterances.append(utterance)
            del sources[key]
    notes.extend(f"{folder}: left out {key}, which has no text" for key in sources)
    rows = any(len(utterance.text) > 1 for utterance in utterances)
    return utterances if rows else [utterance.as_take() for utterance in utterances]


def _table(folder: str, name: str, optional: bool = False) -> dict[str, tuple[str, str]]:
    """By its first field, the rest of each line and where it stands."""
    path, table = os.path.join(folder, name), {}
    for number, line in [] if optional and not os.path.exists(path) else lines_of(path):
        key, *rest = line.split(maxsplit=1)
        if key in table:
            raise CorpusError(f"{path}, line {number}: {key} is listed twice")
        table[key] = "".join(rest), f"{path}, line {number}"
    return table


def _file(folder: str, text: str, where: str) -> str:
    if text.endswith("|"):
        raise CorpusError(f"{where}: a command, which is never run; give the audio file's own path")
    # Kaldi's paths start where its recipe runs, which is some folder above.
    starts = [Path(folder), *Path(os.path.abspath(folder)).parents, Path()]
    return os.fspath(
        next((start / text for start in starts if os.path.exists(start / text)), starts[0] / text)
    )


def _segment(files: dict[str, str], text: str, where: str) -> Stretch:
    if len(fields := text.split()) != 3 or fields[0] not in files:
        raise CorpusError(f"{where}: expected a recording of wav.scp, a start and an end")
    if fields[2] == "-1":
        return Stretch(files[fields[0]], stretch("", fields[1], "1e9", where).start, math.inf)
    return stretch(files[fields[0]], fields[1], fields[2], where)
