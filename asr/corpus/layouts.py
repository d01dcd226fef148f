"""Telling from folder and file names which word each recording holds.

`anna/yes1.wav` and `yes/anna1.wav` have the same shape. So every part of the path that could be
the word is listed, and one is chosen only on evidence; otherwise the user is shown them all.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from asr.corpus.pattern import TAKE, Pattern
from asr.errors import CorpusError
from asr.text import listing

_WITHOUT_TAKE = re.compile(f"(.+?){TAKE}", re.DOTALL)
_RECORDER_NAME = re.compile(
    r"(new |voice )?(take|rec|record(ing)?|audio|sample|clip|track|file|untitled|memo|sound|utt)",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r".*[0-9]{3}.*|[0-9a-f]{8}|(s|p|spk|speaker|user)[0-9]+", re.IGNORECASE)
_COMMON_WORDS = frozenset(
    "zero one two three four five six seven eight nine "
    "yes no up down left right on off stop go".split()
)
_DIGITS = frozenset("0123456789")


class Reading(NamedTuple):
    pattern: str  # the `--pattern` that asks for it
    words: Sequence[str]  # one a file
    telling: bool = True  # whether looking like words counts in its favour


def infer_pattern(name: str, files: list[tuple[str, ...]], vocabulary: Collection[str]) -> Pattern:
    """From each file's folders, the corpus's own included, and then its bare name.

    `vocabulary` holds words known from a model, which count as evidence.
    """
    if all("_nohash_" in file[-1] for file in files):
        return Pattern("{word}/{speaker}_nohash_{take}")
    if len(depths := {len(file): "/".join(file[1:]) for file in files}) > 1:
        examples = " and ".join(depths.values())
        raise CorpusError(
            f"{name}: recordings lie at different depths, such as {examples}. Move them, or say "
            "where the word is, as in --pattern '{word}/*'"
        )
    readings, conventional = _readings(files, vocabulary)
    if len(readings) == 1:
        return Pattern(readings[0].pattern)
    known = [r for r in readings if _mostly(r.words, lambda word: word in vocabulary)]
    likely = [r for r in readings if r.telling and _look_like_words(r.words)]
    for favoured in ([r for r in known if r.telling or not r.words[0].isdigit()], likely):
        if len(favoured) == 1:
            return Pattern(favoured[0].pattern)
    if conventional:
        return Pattern(readings[0].pattern)
    choices = "; or ".join(
        f"--pattern '{reading.pattern}' for the words {listing(sorted(set(reading.words)), 4)}"
        for reading in readings
    )
    raise CorpusError(f"{name}: cannot tell the word in {'/'.join(files[0][1:])}. Use {choices}")


def _readings(
    files: list[tuple[str, ...]], vocabulary: Collection[str]
) -> tuple[list[Reading], bool]:
    """The readings that fit, and whether the first is a layout that needs no evidence."""
    stems, folders = [file[-1] for file in files], [file[-2] for file in files]
    above = [file[-3] for file in files] if len(files[0]) > 3 else []
    several, nested = len(set(folders)) > 1, len(set(above)) > 1
    by_name, documented = _name_readings(stems, folders)
    by_folder = [Reading("{speaker}/" * nested + "{word}/*", folders)]
    if nested:
        by_folder.append(Reading("{word}/{speaker}/*" if several else "{word}/*/*", above))

    if (
        documented
        and by_name[0].words[0].isdigit()
        and all(f"_{folder}_" in stem for folder, stem in zip(folders, stems, strict=True))
    ):
        return by_name[:1], True  # jackson/7_jackson_32

    # A name that repeats its folder says nothing new, except perhaps the speaker.
    if by_name and by_name[0].words == folders and "{speaker}" in by_name[0].pattern:
        by_folder[0] = by_name[0]
    rivals = [r for r in by_name if r.words != folders and r.words != above]
    if several:
        rivals = [r for r in rivals if not _mostly(r.words, _IDENTIFIER.fullmatch)]
        rivals = [r for r in rivals if _cuts_across(r.words, folders)]
    if set(stems) == set(vocabulary) or (set(stems) == _DIGITS and not several):
        rivals += [Reading("{word}", stems, telling=False)] * all(map(str.isdigit, stems))
    if several or nested:
        owner = "{speaker}/" if several else "{speaker}/*/"
        rivals = [_under(owner, r, stems, folders) for r in rivals]
        named_above = any(r.words == above for r in by_name)
        return by_folder + rivals, several and not rivals and not named_above

    # One folder: its name is the word only if the files' names do not vary, or it is known as one.
    if not rivals or (len(files[0]) > 2 and all(len(set(r.words)) == 1 for r in rivals)):
        return by_folder + rivals, True
    doubtful = rivals[0].pattern == "{word}" or _mostly(rivals[0].words, _IDENTIFIER.fullmatch)
    if doubtful or folders[0] in vocabulary or _look_like_words(folders):
        return rivals + by_folder, False
    return rivals, documented


def _name_readings(stems: list[str], folders: list[str]) -> tuple[list[Reading], bool]:
    """What the names could mean, and whether the first is plainly `7_jackson_32`'s kind."""
    bases = [match[1] for stem in stems if (match := _WITHOUT_TAKE.fullmatch(stem))]
    if all(map(str.isdigit, stems)) or all(map(_RECORDER_NAME.fullmatch, set(bases))):
        return [], False
    whole = Reading("{word}{take}", bases)
    parts = [re.split("([_-])", base) for base in bases]
    if max(map(len, parts)) == 1:
        return [whole], False
    if len({tuple(part[1::2]) for part in parts}) > 1 or len(parts[0]) > 9:
        firsts = [part[0] for part in parts]
        return [whole, Reading("{word}_{speaker}_{take}", firsts, telling=False)], False

    columns = [list(column) for column in zip(*parts, strict=True)][::2]
    readings, leading = [], True
    for at, column in enumerate(columns):
        if len(set(column)) == 1 and at:
            continue
        fields = list(parts[0])
        fields[::2] = ["{speaker}" if len(columns) == 2 else "*"] * len(columns)
        fields[2 * at] = "{word}"
        # In `lights_on` and `fan_off`, `on` and `off` are common words but only part of the label.
        readings.append(Reading("".join(fields) + "{take}", column, leading or column[0].isdigit()))
        leading &= column == folders
    if folders in columns:
        whole = whole._replace(words=folders)  # no rival: the name has the folder in it
    numbered = all(re.fullmatch("[1-9]?[0-9]", word) for word in columns[0])
    one_voice = len(set(columns[1])) == 1 or _mostly(columns[1], _IDENTIFIER.fullmatch)
    shaped = parts[0][1::2] == ["_"] and bases != stems
    return [*readings, whole], shaped and (numbered or one_voice)


def _mostly(words: Sequence[str], test: Callable[[str], object]) -> bool:
    distinct = set(words)
    return 2 * sum(bool(test(word)) for word in distinct) > len(distinct)


def _look_like_words(words: Sequence[str]) -> bool:
    """Numbers do only from 0 up, since speakers are numbered from 1."""
    digits = "0" in words and _mostly(words, _DIGITS.__contains__)
    return digits or _mostly(words, lambda word: word.lower() in _COMMON_WORDS)


def _cuts_across(words: Sequence[str], folders: list[str]) -> bool:
    """Whether a folder holds several of these words, which recur in it or in other folders."""
    totals = Counter(words)
    recurring = {pair for pair in zip(folders, words, strict=True) if totals[pair[1]] > 1}
    return any(n > 1 for n in Counter(folder for folder, _ in recurring).values())


def _under(owner: str, reading: Reading, stems: list[str], folders: list[str]) -> Reading:
    """The reading with folders as its speakers, unless the names hold better ones."""
    in_name = folders[0] in stems[0] or reading.pattern == "{word}_{speaker}{take}"
    if "{speaker}" in reading.pattern and in_name:
        return reading
    return reading._replace(pattern=owner + reading.pattern.replace("{speaker}", "*"))
