"""A folder of word folders, which takes are added to. It trains as it is."""

import io
import os
import re
from itertools import count
from pathlib import Path

import numpy as np
import soundfile

from asr.audio import Clip
from asr.corpus.utterance import label
from asr.corpus.walk import audio_files
from asr.errors import OutputError, SettingsError
from asr.output import check_writable, write_new
from asr.text import printable

# On any system, so that the folder can be copied to Windows.
_FORBIDDEN = re.compile(
    r'^$|^\.|\.$|[/\\:*?"<>|]|^(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)|^__MACOSX$',
    re.IGNORECASE,
)
_MAX_BYTES = 200


def folder_name(text: str) -> str:
    """The word in its one spelling, if it can name a folder."""
    word = label(text)
    if _FORBIDDEN.search(word) or printable(word) != word or len(word.encode()) > _MAX_BYTES:
        raise SettingsError(
            f"'{word}' cannot name a folder on every system: keep it short, and leave out "
            '/ \\ : * ? " < > |, control characters, a dot at either end, and names such as '
            "con and nul"
        )
    return word


class WordFolders:
    """Creates `root` if need be."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root)
        try:
            self.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{error.filename}: cannot write: {error.strerror}") from None
        check_writable(self.root / "take.wav")

    def folder(self, word: str) -> Path:
        """It need not exist. One copied from a Mac has its accents decomposed."""
        name = folder_name(word)
        return next(
            (path for path in self.root.iterdir() if label(path.name) == name), self.root / name
        )

    def takes(self, word: str) -> list[Path]:
        folder = self.folder(word)
        return list(map(Path, audio_files(str(folder)))) if folder.is_dir() else []

    def add(self, word: str, clip: Clip, stem: str = "take") -> Path:
        """As a WAV under the next free number. No file is ever overwritten."""
        folder, wav = self.folder(word), io.BytesIO()
        soundfile.write(wav, np.clip(clip.samples, -1, 1), clip.rate, "PCM_16", format="WAV")
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise OutputError(f"{folder}: cannot write: {error.strerror}") from None
        return write_new((folder / f"{stem}{number:02}.wav" for number in count(1)), wav.getvalue())
