"""The program espeak-ng: its voices, what they can read, and their speech."""

import re
import subprocess
import tempfile
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile

from asr.audio import Clip
from asr.util.errors import AudioError, SettingsError
from asr.util.text import listing

RATE = 16_000
_BETTER = {"cmn": "cmn-latn-pinyin"}  # `cmn` turns hanzi into pinyin, and reads that as English
# A row of `--voices`. Voices in `mb` need another program, and those in `!v` are only variants.
_VOICE_FILE = re.compile(r"^ *\d+ +(?:\S+ +){3}(?!mb[/\\]|!v)(?:\S+[/\\])?(\S+)", re.MULTILINE)
# In the trace of `-X`: no rule fits a character, so it is described, as by "Chinese letter".
_DESCRIBED = re.compile(r"^Translate '([^\x00-\x7f])'\nFound: '_", re.MULTILINE)
# Many voices know the names of these alphabets' letters, and so spell what they cannot read.
_EASY_WORDS = {"LATIN": "mama", "CYRILLIC": "мама", "GREEK": "μαμα"}


def run(arguments: Sequence[str], text: str) -> str:
    """What espeak-ng prints. The text goes to its standard input, and is only ever text.

    Raises:
        AudioError: espeak-ng is not installed, or fails.
    """
    # espeak-ng would read [[...]] as phonemes, and control characters as commands.
    plain = "".join(char if char.isprintable() and char not in "[]" else " " for char in text)
    try:
        done = subprocess.run(
            ["espeak-ng", "-b", "1", *arguments],
            input=plain,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError:
        raise AudioError(
            "espeak-ng is not installed. Install it with `sudo apt install espeak-ng` (Debian, "
            "Ubuntu), `sudo dnf install espeak-ng`, `brew install espeak-ng`, or on Windows from "
            "github.com/espeak-ng/espeak-ng/releases"
        ) from None
    if done.returncode:
        cause = " ".join(done.stderr.split()) or f"status {done.returncode}"
        raise AudioError(f"espeak-ng failed: {cause}")
    return done.stdout


def languages() -> dict[str, str]:
    """Each language's code, with its English name."""
    rows = (row.split() for row in run(["--voices"], "").splitlines()[1:])
    return {"en": "English"} | {row[1]: row[3].replace("_", " ").strip() for row in rows}


@lru_cache
def voice_of(language: str) -> str:
    """The voice that speaks a language, under a name that takes a `+VARIANT`.

    That is the name of its file: under any other, such as `en-gb`, the variant is ignored.

    Raises:
        SettingsError: espeak-ng has no such language.
    """
    is_code = re.fullmatch(r"(?!all$)[a-z0-9-]+", code := language.lower())
    if not (is_code and (best := _VOICE_FILE.search(run([f"--voices={code}"], "")))):
        raise SettingsError(f"espeak-ng has no language '{language}'; see `espeak-ng --voices`")
    voice = best[1].lower()
    return _BETTER.get(voice, voice)


@lru_cache
def check_readable(text: str, voice: str) -> None:
    """Refuse a text if the voice would spell out or describe its characters.

    A change of language is no fault: French reads "weekend" as English, as its speakers do.
    """
    traced = _DESCRIBED.findall(run(["-q", "-X", "-v", voice], text))
    described = [char for char in traced if unicodedata.category(char)[0] in "LM"]  # not ¿
    alphabets = {char: unicodedata.name(char, "").partition(" ")[0] for char in text}
    unknown = {name for name in _EASY_WORDS if name in alphabets.values() and _spells(name, voice)}
    if unread := [char for char in alphabets if alphabets[char] in unknown] or described:
        raise SettingsError(
            f"espeak-ng's voice '{voice}' cannot read {listing(dict.fromkeys(unread))} in "
            f"'{text}'. Choose the text's own language, or type it as it sounds in this "
            "language's letters (Japanese in kana), as in LABEL=TEXT"
        )


def _spells(alphabet: str, voice: str) -> bool:
    """Whether the voice stresses every letter of an easy word."""
    word = _EASY_WORDS[alphabet]
    return len(re.findall("[',]", run(["-q", "-x", "-v", voice], word))) >= len(word)


def speak(text: str, voice: str, speed: int, pitch: int) -> Clip:
    """The text at `RATE`, after a tenth of a second of silence.

    Args:
        text: What to say.
        voice: From `voice_of`, with or without a variant, such as `en-us+f2`.
        speed: In words per minute.
        pitch: From 0 to 99.

    Raises:
        AudioError: espeak-ng is not installed, fails, or makes no sound of the text.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "speech.wav")  # on Windows, `--stdout` corrupts the samples
        run(["-w", str(path), "-v", voice, "-s", str(speed), "-p", str(pitch)], text)
        samples, rate = soundfile.read(path, dtype="float32") if path.exists() else ([], 0)
    if not np.any(samples):
        raise AudioError(f"espeak-ng makes no sound of '{text}'; give a spelling, as in LABEL=TEXT")
    return Clip(0.8 * Clip(np.pad(samples, (rate // 10, 0)), rate).at(RATE), RATE)
