"""The notes that a WAV file can carry beside its sound."""

from pathlib import Path
from typing import NamedTuple

import soundfile


class Tags(NamedTuple):
    title: str = ""  # the name of the file that it was uploaded from, or the sentence that it says
    comment: str = ""  # how it was synthesized


def tags_of(path: Path) -> Tags:
    """Empty if the file cannot be read."""
    try:
        with path.open("rb") as content, soundfile.SoundFile(content) as file:
            return Tags(file.title, file.comment)
    except OSError, soundfile.SoundFileError:
        return Tags()
