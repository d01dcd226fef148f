"""One take as a file: writing it, and knowing it again after a rename."""

import hashlib
import io
import re
from pathlib import Path

import soundfile

from asr.audio import Clip
from asr.audio.tags import Tags

# No word or take has such a name, since hidden files are skipped. So it can stand for a name.
IDENTITY = re.compile(r"\.[0-9a-f]{16}")


def wav_bytes(clip: Clip, tags: Tags = Tags()) -> bytes:  # noqa: B008
    """As 16-bit WAV, turned down if it is past full scale."""
    wav, peak = io.BytesIO(), max(abs(clip.samples).max(initial=0), 1)
    with soundfile.SoundFile(wav, "w", clip.rate, 1, "PCM_16", format="WAV") as file:
        for name, text in tags._asdict().items():
            if text:
                setattr(file, name, text)
        file.write(clip.samples / peak)
    return wav.getvalue()


def word_identity(folder: Path) -> str:
    """It stays the same when the folder is renamed, and a new folder of that name has another."""
    return _hashed(folder.lstat().st_ino or folder.name)  # some network drives number nothing


def take_identity(path: Path) -> str:
    """It stays the same when the word is renamed, and changes when the file is written again."""
    content = path.stat() if path.exists() else path.lstat()  # a link may lead nowhere
    return _hashed(path.lstat().st_ino, path.name, content.st_size, content.st_mtime_ns)


def _hashed(*facts: object) -> str:
    return "." + hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
