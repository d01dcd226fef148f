"""Takes of typed words: which voices say them, and how they fill word folders."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from asr.audio import Clip
from asr.corpus.utterance import SYNTHESIZED, is_synthesized
from asr.model.settings import SYNTHESIZED_TAKES
from asr.parallel import ordered_map
from asr.recording import espeak
from asr.recording.take_files import Tags, tags_of, wav_bytes
from asr.recording.word_folders import WordFolders, word_in
from asr.util.errors import SettingsError
from asr.util.output import write_new
from asr.util.text import count

_VARIANTS = "m1 f2 m3 f4 klatt Annie m7 linda Andy f1 m2 steph klatt2 f3 m4 f5".split()
_SPEEDS, _PITCHES = (125, 190), (30, 70)  # words per minute; of 99
_ENDINGS = ".", ".", "!", ",", "?"  # each gives another tune
_ACCENTS = {"en": ["en-us", "en-us", "en-gb", "en-us", "en-gb-x-rp", "en-us-nyc"]}
_MOST_CHARACTERS = 200

log = logging.getLogger(__name__)


def synthesize(
    folder: str | os.PathLike[str],
    words: Iterable[str] | Mapping[str, str],
    language: str = "en",
    takes: int = SYNTHESIZED_TAKES,
) -> list[Path]:
    """Fill word folders with synthesized takes, in varied voices. Returns the new files.

    Args:
        folder: As `asr record` keeps it. A word's synthesized takes of another text or language
            go to its trash, and all other takes stay.
        words: The labels; or each label with the text to say for it.
        language: A name from `espeak-ng --voices`.
        takes: How many synthesized takes each word should have.

    Raises:
        AudioError: espeak-ng is not installed, or makes no sound of a text.
        OutputError: The folder cannot be written.
        SettingsError: The language is unknown or cannot read a text, or a label cannot name a
            folder.
    """
    spellings = words if isinstance(words, Mapping) else {word: word for word in words}
    texts = {word_in(folder, word): text.replace("_", " ") for word, text in spellings.items()}
    # Every word is tried before anything is written.
    for text in texts.values():
        speak(text, language, 0)
    folders = WordFolders(folder)
    return [
        path for word, text in texts.items() for path in _fill(folders, word, text, language, takes)
    ]


def speak(text: str, language: str, number: int) -> Clip:
    """The take of that number, which decides its voice, speed and pitch."""
    if len(text) > _MOST_CHARACTERS:
        raise SettingsError(f"a word's text may have at most {_MOST_CHARACTERS} characters")
    voices, rng = _voices(language), np.random.default_rng(number)
    espeak.check_readable(text, voices[0])
    return espeak.speak(
        text + _ENDINGS[number % len(_ENDINGS)] * any(map(str.isalnum, text)),
        f"{voices[number % len(voices)]}+{_VARIANTS[number % len(_VARIANTS)]}",
        int(rng.integers(*_SPEEDS)),
        int(rng.integers(*_PITCHES)),
    )


def _voices(language: str) -> list[str]:
    return [espeak.voice_of(accent) for accent in _ACCENTS.get(language.lower(), [language])]


def _fill(folders: WordFolders, word: str, text: str, language: str, takes: int) -> list[Path]:
    """Each file's comment says how it was made, so that it is known wherever it is moved."""
    comment = f"espeak-ng {' '.join(dict.fromkeys(_voices(language)))}: {text!r}"
    made = {name: path for name, path in folders.takes(word).items() if is_synthesized(name)}
    outdated = [name for name, path in made.items() if tags_of(path).comment != comment]
    numbers = _lacking(made.keys() - outdated, takes)
    clips = list(ordered_map(lambda number: speak(text, language, number), numbers, None))
    if outdated:
        place = folders.trash / folders.remove(word, outdated)
        earlier = count(len(outdated), "earlier synthesized take")
        log.warning("moved %s of '%s' to %s", earlier, word, place)
    return [
        write_new(folders.create(word) / _name(number), wav_bytes(clip, Tags(comment=comment)))
        for number, clip in zip(numbers, clips, strict=True)
    ]


def _name(number: int) -> str:
    return f"{SYNTHESIZED}{number + 1:02}.wav"


def _lacking(names: set[str], takes: int) -> list[int]:
    """The numbers of the takes to make, which fill the first gaps."""
    gaps = [number for number in range(takes) if _name(number) not in names]
    return gaps[: max(takes - len(names), 0)]
