"""Records takes of each word into a folder that trains as it is."""

import io
import os
import re
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

import numpy as np
import soundfile

from asr.audio import Clip
from asr.audio.files import Stream
from asr.audio.samples import FULL_SCALE, Mixer
from asr.corpus import audio_files
from asr.corpus.utterance import BACKGROUND_NOISE, label
from asr.errors import AudioError, OutputError, SettingsError
from asr.live.segmenter import Segment, Segmenter
from asr.output import check_writable, write_atomically
from asr.text import printable

_ROOM_SECONDS = 3.0
_PATIENCE_SECONDS = 5.0
_TRIES = 5
_LEAST_RISE = 10.0  # power ratio


class Recorder:
    """Creates the folder, and works out which takes it lacks."""

    def __init__(self, folder: str | os.PathLike[str], words: Iterable[str], takes: int) -> None:
        self.folder, self.takes = Path(folder), takes
        words = list(dict.fromkeys(map(label, words)))
        for word in words:
            if re.search(r"^$|^\.|[/\\]", word) or printable(word) != word:
                raise SettingsError(
                    f"'{word}' cannot name a folder: leave out slashes, control characters and "
                    "a leading dot"
                )
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            existing = {label(path.name): path for path in self.folder.iterdir()}
            self._folders = {
                word: existing.get(word, self.folder / word) for word in [*words, BACKGROUND_NOISE]
            }
            done = {word: self._count(word) for word in words}
        except OSError as error:
            raise OutputError(f"{error.filename}: cannot write: {error.strerror}") from None
        check_writable(self.folder / "take.wav")
        Segmenter(8000).feed(np.zeros(8000))  # loads the kernels before anyone speaks
        # Round by round, so that the takes of a word are not copies of one another.
        self.missing = [(word, n + 1) for n in range(takes) for word in words if n >= done[word]]

    def record(self, stream: Stream, say: Callable[[str], None]) -> None:
        """Prompt through `say` for each missing take, and save it as soon as it is heard."""
        if not self._count(BACKGROUND_NOISE):
            say(f"Stay quiet for {_ROOM_SECONDS:g} seconds, while the room is recorded.")
            blocks: list[np.ndarray] = []
            while sum(map(len, blocks)) < _ROOM_SECONDS * stream.rate:
                blocks.append(_next_block(stream))
            room = Mixer()(np.concatenate(blocks))
            if np.ptp(room) > 0:
                self._save(BACKGROUND_NOISE, Clip(room, stream.rate))
        segmenter = Segmenter(stream.rate)
        for word, number in self.missing:
            for _ in range(_TRIES):
                say(f"Say: {word}   (take {number} of {self.takes})")
                segment = _next_segment(stream, segmenter)
                if segment is None:
                    say("  Nothing was heard. Again, please.")
                elif segment.peak >= FULL_SCALE:
                    say("  That was clipped. Again, more softly or from further away.")
                else:
                    self._save(word, segment.clip)
                    break
            else:
                raise AudioError(
                    f"microphone: no usable take in {_TRIES} tries. Check its level, then run the "
                    "same command to carry on"
                )

    def _count(self, word: str) -> int:
        folder = self._folders[word]
        return len(list(audio_files(str(folder)))) if folder.exists() else 0

    def _save(self, word: str, clip: Clip) -> None:
        folder, wav = self._folders[word], io.BytesIO()
        soundfile.write(wav, np.clip(clip.samples, -1, 1), clip.rate, "PCM_16", format="WAV")
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise OutputError(f"{folder}: cannot write: {error.strerror}") from None
        paths = (folder / f"take{number:02}.wav" for number in count(1))
        write_atomically(next(path for path in paths if not os.path.lexists(path)), wav.getvalue())


def _next_block(stream: Stream) -> np.ndarray:
    if (block := next(stream.blocks, None)) is None:
        raise AudioError("microphone: the audio stopped; run the same command to carry on")
    return block


def _next_segment(stream: Stream, segmenter: Segmenter) -> Segment | None:
    waited = 0
    while waited < _PATIENCE_SECONDS * stream.rate or segmenter.in_utterance:
        block = _next_block(stream)
        waited += len(block)
        if segments := [found for found in segmenter.feed(block) if _stands_out(found.clip)]:
            return segments[0]
    return None


def _stands_out(clip: Clip) -> bool:
    """A take is much louder than the quiet on both sides of it; a fan starting up is not."""
    parts = np.array_split(clip.samples, max(round(clip.seconds / 0.04), 1))
    powers = np.array([part.var() for part in parts])
    peak = int(powers.argmax())
    return bool(powers[peak] > _LEAST_RISE * max(powers[: peak + 1].min(), powers[peak:].min()))
