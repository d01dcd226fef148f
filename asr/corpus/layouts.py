"""Telling from folder and file names which word each recording holds.

`anna/yes1.wav` and `yes/anna1.wav` have the same shape. So every reading that fits is listed,
and one is chosen only on evidence; otherwise the user is shown them all.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from asr.errors import CorpusError
from asr.text import listing

_WORD_SPEAKER_TAKE = re.compile(r"(.+)_([^_]+)_[0-9]+")
_WORD_TAKE = re.compile(r"(.+?)[ _.-]+\(?[0-9]+\)?|(.*[^0-9 _.(-])\(?[0-9]+\)?|(.+)")
_SPEAKER_HASH = re.compile(r"(.+)_nohash_[0-9]+")
# What recorders call their files, and identifiers: neither is a word.
_NOT_A_WORD = re.compile(
    r"(new |voice )?(take|rec|record(ing)?|audio|sample|clip|track|file|untitled|memo|sound|utt)"
    r"|.*[0-9]{3}.*|[0-9a-f]{8}|(s|p|spk|speaker|user)[ _-]?[0-9]+",
    re.IGNORECASE,
)
_COMMON_WORDS = frozenset(
    "zero one two three four five six seven eight nine yes no up down left right on off stop go"
    .split()
) | {str(number) for number in range(100)}  # fmt: skip


class Reading(NamedTuple):
    pattern: str  # the `--pattern` that asks for it
    words: list[str]
    speakers: Sequence[str | None]


def read_layout(name: str, files: list[tuple[str, ...]], vocabulary: Collection[str]) -> Reading:
    """Label `files`, each given as its folders from the corpus's own down, then its bare name.

    `vocabulary` holds words known from a model, which count as evidence.
    """
    readings, conventional = _readings(files)
    if len(readings) == 1:
        return readings[0]
    for known in (vocabulary, _COMMON_WORDS):
        likely = [reading for reading in readings if _mostly_in(reading.words, known)]
        if likely and all(reading.words == likely[0].words for reading in likely):
            return likely[0]
    if conventional:
        return readings[0]
    choices = "; or ".join(
        f"--pattern '{reading.pattern}' for the words {listing(sorted(set(reading.words)), 4)}"
        for reading in readings
    )
    raise CorpusError(f"{name}: cannot tell the word in {'/'.join(files[0][1:])}. Use {choices}")


def _mostly_in(words: list[str], known: Collection[str]) -> bool:
    distinct = set(words)
    return 2 * sum(word in known or word.lower() in known for word in distinct) > len(distinct)


def _readings(files: list[tuple[str, ...]]) -> tuple[list[Reading], bool]:
    """The readings that fit, and whether the first may be taken without further evidence."""
    stems, folders = [file[-1] for file in files], [file[-2] for file in files]
    above = [file[-3] if len(file) > 3 else None for file in files]
    by_name, clear = _name_readings(stems)
    if by_name and by_name[0].words == folders:
        return [_with_speakers(by_name[0], above)], True
    for reading in by_name:
        # One field repeats the folder's name, so it is the other that may be the word.
        repeats = list(reading.speakers) == folders and len(set(folders)) > 1
        if repeats and _mostly_in(reading.words, _COMMON_WORDS):
            return [reading], True

    hashes = [match[1] if (match := _SPEAKER_HASH.fullmatch(stem)) else None for stem in stems]
    by_folder = _with_speakers(Reading("{word}/*", folders, hashes), above)
    if any(hashes):
        return [by_folder], True
    if len(set(folders)) == 1:
        if len(set(above)) > 1:  # speaker/recordings/name, or word/recordings/name
            upper = Reading("{word}/*/*", [folder or "" for folder in above], hashes)
            return [*(_with_speakers(r, above) for r in by_name), upper, by_folder], False
        if len(files[0]) > 2 and all(len(set(reading.words)) == 1 for reading in by_name):
            return [by_folder, *by_name], True
        return [*by_name, by_folder], clear

    rivals = [
        _with_speakers(reading, folders)
        for reading in by_name
        if _cuts_across(reading.words, folders)
    ]
    if None in above or len(set(above)) == 1:
        return [by_folder, *rivals], not rivals
    upper = Reading("{word}/{speaker}/*", [folder or "" for folder in above], folders)
    named_above = bool(by_name) and by_name[0].words == upper.words
    return [by_folder, upper, *rivals], not rivals and not named_above


def _name_readings(stems: list[str]) -> tuple[list[Reading], bool]:
    """What the file names alone could mean, and whether the first reading stands out."""
    matches = [_WORD_SPEAKER_TAKE.fullmatch(stem) for stem in stems]
    whole = [next(filter(None, _WORD_TAKE.fullmatch(stem).groups())) for stem in stems]  # type: ignore[union-attr]
    spelled = "{word}_{take}" if "_" in stems[0] else "{word}{take}"
    readings = [Reading(spelled, whole, [None] * len(stems))]
    clear = not any(matches)
    if fields := [match.groups() for match in matches if match]:
        first = [m[1] if m else word for m, word in zip(matches, whole, strict=True)]
        second = [m[2] if m else word for m, word in zip(matches, whole, strict=True)]
        readings.insert(0, Reading("{word}_{speaker}_{take}", first, second))
        if len(fields) < len(stems):
            return readings, False
        readings.insert(1, Reading("{speaker}_{word}_{take}", second, first))
        clear = len(set(second)) == 1 or not _could_be_words(second)
        if _mostly_in(first, _COMMON_WORDS) and _mostly_in(second, _COMMON_WORDS):
            del readings[1]  # numbered speakers: the documented order holds
    usable = [reading for reading in readings if _could_be_words(reading.words)]
    if len(set(whole)) > 1 and whole == stems and all(map(str.isdigit, stems)):
        clear = False  # 1.wav, 2.wav: takes of one word, or one take of each digit
    return usable, clear and usable[:1] == readings[:1]


def _could_be_words(words: list[str]) -> bool:
    distinct = set(words)
    return 2 * sum(_NOT_A_WORD.fullmatch(word) is None for word in distinct) > len(distinct)


def _cuts_across(words: list[str], folders: list[str]) -> bool:
    """Whether folders hold several of these words, and words recur in several folders."""
    if all(map(str.isdigit, words)) and len(set(zip(words, folders, strict=True))) == len(words):
        return False  # numbered takes
    homes = defaultdict(set)
    for word, folder in zip(words, folders, strict=True):
        homes[word].add(folder)
    return sum(len(found) > 1 for found in homes.values()) > 1


def _with_speakers(reading: Reading, folders: Sequence[str | None]) -> Reading:
    """The reading, with folders as its speakers if it has none and they differ."""
    if any(reading.speakers) or len(set(folders)) == 1:
        return reading
    return Reading("{speaker}/" + reading.pattern, reading.words, folders)
