"""Records takes of each word into a folder that trains as it is."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from typing import Literal, NamedTuple

import numpy as np

from asr.audio import Clip, Stream
from asr.audio.samples import FULL_SCALE, mix
from asr.corpus.utterance import BACKGROUND_NOISE, NEGATIVES, count_recorded
from asr.recording.catcher import TakeCatcher
from asr.recording.take_files import word_identity
from asr.recording.word_folders import WordFolders, word_in
from asr.util.errors import AudioError
from asr.util.limits import LONGEST_PAUSE_SECONDS

_ROOM_SECONDS = 3.0
_TRIES = 5
_LONGEST_WORD = 3  # characters, in a script that has no spaces


class Prompt(NamedTuple):
    """What to tell the speaker."""

    kind: Literal["room", "say", "nothing", "clipped"]
    word: str = ""
    take: int = 0  # from 1
    takes: int = 0

    def __str__(self) -> str:
        return {
            "room": f"Stay quiet for {_ROOM_SECONDS:g} seconds, while the room is recorded.",
            "say": f"Say: {self.word}   (take {self.take} of {self.takes})",
            "nothing": "  Nothing was heard. Again, please.",
            "clipped": "  That was clipped. Again, more softly or from further away.",
        }[self.kind]


class Recorder:
    """Creates the folder, and works out which takes it lacks. With `more`, none counts as made."""

    def __init__(
        self, folder: str | os.PathLike[str], words: Iterable[str], takes: int, more: bool = False
    ) -> None:
        words = list(dict.fromkeys(word_in(folder, word) for word in words))
        self._folders, self.takes = WordFolders(folder), takes
        done = {w: 0 if more else count_recorded(self._folders.takes(w).values()) for w in words}
        # A word may be renamed while it is being recorded.
        homes = {word: self._folders.folder(word) for word in words}
        self._known = {word: word_identity(home) for word, home in homes.items() if home.is_dir()}
        # The kernels are loaded before anyone speaks.
        TakeCatcher(8000).catch(repeat(np.zeros(80_000)), 0)
        # Round by round, so that the takes of a word are not copies of one another.
        self.missing = [(word, n + 1) for n in range(takes) for word in words if n >= done[word]]

    def record(self, stream: Stream, say: Callable[[Prompt], None]) -> None:
        """Prompt through `say` for each missing take, and save it as soon as it is heard."""
        sound, catcher = _endless(stream), TakeCatcher(stream.rate)
        if not self._folders.takes(BACKGROUND_NOISE):
            say(Prompt("room"))
            blocks: list[np.ndarray] = []
            while sum(map(len, blocks)) < _ROOM_SECONDS * stream.rate:
                blocks.append(next(sound))
            room = mix(np.concatenate(blocks))
            if np.ptp(room) > 0:
                self._folders.add(BACKGROUND_NOISE, Clip(room, stream.rate))
        for first_name, number in self.missing:
            known = self._known.get(first_name, first_name)
            for _ in range(_TRIES):
                word = word_in(self._folders.root, known)
                say(Prompt("say", word, number, self.takes))
                take = catcher.catch(sound, _pause_after(word))
                if take is None:
                    say(Prompt("nothing"))
                elif take.peak >= FULL_SCALE:
                    say(Prompt("clipped"))
                else:
                    saved = self._folders.add(known, take.clip)
                    self._known[first_name] = word_identity(saved.parent)
                    break
            else:
                raise AudioError(
                    f"microphone: no usable take in {_TRIES} tries. Check its level, then start "
                    "again to carry on"
                )


def _endless(stream: Stream) -> Iterator[np.ndarray]:
    def stopped() -> np.ndarray:
        raise AudioError("microphone: the audio stopped; start again to carry on")

    return chain(stream.blocks, iter(stopped, None))


def _pause_after(word: str) -> float:
    """Seconds of quiet that end a take. A phrase may hold pauses."""
    unspaced = sum(unicodedata.east_asian_width(char) == "W" for char in word) > _LONGEST_WORD
    phrase = word not in NEGATIVES and (unspaced or re.search(r"[\s,_-]", word))
    return LONGEST_PAUSE_SECONDS if phrase else 0.0
