"""Takes of typed words: which voices say them, and how they fill word folders."""

import itertools
import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from asr.audio import Clip
from asr.audio.tags import Tags, tags_of
from asr.corpus.utterance import (
    NEGATIVES,
    SENTENCES,
    SYNTHESIZED,
    is_synthesized,
    title_of,
    words_of,
)
from asr.decoding.covering import covering
from asr.decoding.grammar import Grammar, GrammarSource
from asr.decoding.jsgf import parse_open
from asr.model.settings import SYNTHESIZED_TAKES
from asr.parallel import ordered_map
from asr.recording import espeak
from asr.recording.take_files import wav_bytes
from asr.recording.word_folders import WordFolders, takes_in, word_in, words_in
from asr.util.errors import SettingsError
from asr.util.output import write_new
from asr.util.text import count

_VARIANTS = "m1 f2 m3 f4 klatt Annie m7 linda Andy f1 m2 steph klatt2 f3 m4 f5".split()
_SPEEDS, _PITCHES = (125, 190), (30, 70)  # words per minute; of 99
_ENDINGS = ".", ".", "!", ",", "?"  # each gives another tune
_ACCENTS = {"en": ["en-us", "en-us", "en-gb", "en-us", "en-gb-x-rp", "en-us-nyc"]}
_MOST_CHARACTERS = 200
TAKES_ALONE = 2  # of each word of a grammar, by which training finds it in the sentences

log = logging.getLogger(__name__)


def synthesize(
    folder: str | os.PathLike[str],
    words: Iterable[str] | Mapping[str, str] = (),
    language: str = "en",
    takes: int = SYNTHESIZED_TAKES,
    *,
    grammar: GrammarSource | None = None,
) -> list[Path]:
    """Fill word folders with synthesized takes, in varied voices. Returns the new files.

    Args:
        folder: As `asr record` keeps it. A word's synthesized takes of another text or language
            go to its trash, and all other takes stay.
        words: The labels; or each label with the text to say for it.
        language: A name from `espeak-ng --voices`.
        takes: How many synthesized takes each word should have.
        grammar: Also say sentences of this grammar, until each of its words has that many takes in
            them, and say each word alone twice. These takes are kept in the folder `_sentences_`.
            The grammar's words are said as `words` has them.

    Raises:
        GrammarError: The grammar cannot be read.
        AudioError: espeak-ng is not installed, or makes no sound of a text.
        OutputError: The folder cannot be written.
        SettingsError: The language is unknown or cannot read a text, or a label cannot name a
            folder.
    """
    spellings = words if isinstance(words, Mapping) else {word: word for word in words}
    texts = {word_in(folder, word): text.replace("_", " ") for word, text in spellings.items()}
    if SENTENCES in texts:
        raise SettingsError(f"{SENTENCES} is for the sentences of a grammar; choose another name")
    if not (texts or grammar):
        raise SettingsError("there is nothing to synthesize: give some words, or a grammar")
    # Everything is tried before anything is written.
    for text in texts.values():
        speak(text, language, 0)
    rows = _sentences(Path(folder), grammar, texts, language, takes) if grammar else []
    folders = WordFolders(folder)
    made = [_fill(folders, word, text, language, takes) for word, text in texts.items()]
    made += [_add_sentences(folders, rows, language)] if grammar else []
    return [path for paths in made for path in paths]


def speak(text: str, language: str, number: int) -> Clip:
    """The take of that number, which decides its voice, speed and pitch."""
    if len(text) > _MOST_CHARACTERS:
        raise SettingsError(f"a word's text may have at most {_MOST_CHARACTERS} characters")
    espeak.check_readable(text, _voices(language)[0])
    return _spoken(text, language, number)


def _spoken(text: str, language: str, number: int) -> Clip:
    voices, rng = _voices(language), np.random.default_rng(number)
    return espeak.speak(
        text + _ENDINGS[number % len(_ENDINGS)] * any(map(str.isalnum, text)),
        f"{voices[number % len(voices)]}+{_VARIANTS[number % len(_VARIANTS)]}",
        int(rng.integers(*_SPEEDS)),
        int(rng.integers(*_PITCHES)),
    )


def _voices(language: str) -> list[str]:
    return [espeak.voice_of(accent) for accent in _ACCENTS.get(language.lower(), [language])]


def _comment(language: str, text: str) -> str:
    """It says how a file was made, so that this is known wherever the file is moved."""
    return f"espeak-ng {' '.join(dict.fromkeys(_voices(language)))}: {text!r}"


def _synthesized_in(folder: Path) -> dict[str, Tags]:
    return {name: tags_of(path) for name, path in takes_in(folder).items() if is_synthesized(name)}


def _fill(folders: WordFolders, word: str, text: str, language: str, takes: int) -> list[Path]:
    wanted, made = Tags(comment=_comment(language, text)), _synthesized_in(folders.folder(word))
    kept = {name for name, tags in made.items() if tags.comment == wanted.comment}
    return _written(folders, word, kept, [(text, wanted)] * (takes - len(kept)), language)


def _sentences(
    root: Path, grammar: GrammarSource, texts: Mapping[str, str], language: str, takes: int
) -> list[tuple[str, Tags]]:
    """The texts to say, beyond those that the folder has."""
    kept = _sentences_in(root, language).values()
    said = Counter(word for tags in kept for word in words_of(tags.title))
    known = sorted({*said, *texts, *words_in(root)} - {SENTENCES, *NEGATIVES})
    graph, words = parse_open(grammar if isinstance(grammar, Grammar) else Grammar(grammar), known)
    spoken = [texts.get(word, word.replace("_", " ")) for word in words]
    list(ordered_map(lambda n: speak(spoken[n], language, 0), {a.word for a in graph.arcs}, None))
    rows = list(covering(graph, [takes - said[word] for word in words]))
    new = sorted({word for row in rows for word in row if not said[words[word]]})
    rows += [[word] for word in new for _ in range(min(takes, TAKES_ALONE))]
    return [
        (text, Tags(title_of(words[word] for word in row), _comment(language, text)))
        for row in rows
        for text in [" ".join(spoken[word] for word in row)]
    ]


def _sentences_in(root: Path, language: str) -> dict[str, Tags]:
    voices, made = _comment(language, "").removesuffix("''"), _synthesized_in(root / SENTENCES)
    return {name: tags for name, tags in made.items() if tags.comment.startswith(voices)}


def _add_sentences(
    folders: WordFolders, rows: Sequence[tuple[str, Tags]], language: str
) -> list[Path]:
    return _written(folders, SENTENCES, set(_sentences_in(folders.root, language)), rows, language)


def _written(
    folders: WordFolders, word: str, kept: set[str], new: Sequence[tuple[str, Tags]], language: str
) -> list[Path]:
    """The new takes fill the first gaps among those that are `kept`. The rest go to the trash."""
    gaps = (number for number in itertools.count() if _name(number) not in kept)
    wanted = [(number, text, tags) for (text, tags), number in zip(new, gaps, strict=False)]
    files = list(
        ordered_map(lambda w: wav_bytes(_spoken(w[1], language, w[0]), w[2]), wanted, None)
    )
    if outdated := [name for name in _synthesized_in(folders.folder(word)) if name not in kept]:
        place = folders.trash / folders.remove(word, outdated)
        earlier = count(len(outdated), "earlier synthesized take")
        log.warning("moved %s of '%s' to %s", earlier, word, place)
    return [
        write_new(folders.create(word) / _name(number), content)
        for (number, *_), content in zip(wanted, files, strict=True)
    ]


def _name(number: int) -> str:
    return f"{SYNTHESIZED}{number + 1:02}.wav"
