"""Whatever the user calls data becomes a list of utterances."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from asr.audio import Source, is_source, name_of
from asr.audio.files import content_of
from asr.corpus.layouts import infer_pattern
from asr.corpus.manifest import read_manifest
from asr.corpus.pattern import Pattern
from asr.corpus.utterance import NEGATIVES, Corpus, Utterance, label
from asr.corpus.walk import audio_files, is_audio
from asr.errors import CorpusError
from asr.text import count

Location = str | os.PathLike[str]
Data = Corpus | Location | Mapping[str, Iterable[Source]] | Iterable[Location | tuple[Any, ...]]
Part = Literal["all", "train", "test"]
_Found = tuple[str, tuple[str, ...]]  # a path, and its folders and bare name as labels


def read_corpus(
    data: Data,
    *,
    pattern: str | None = None,
    part: Part = "all",
    vocabulary: Collection[str] = (),
) -> Corpus:
    """Read folders and manifests, `{word: sources}`, or `(source, word[, speaker])` tuples.

    `part` matters for Speech Commands folders, whose lists say which files are for testing.
    """
    if isinstance(data, Corpus):
        return data
    if isinstance(data, Mapping):
        data = _pairs(data)
    corpus, scheme = Corpus([], []), Pattern(pattern) if pattern else None
    loose: list[_Found] = []  # read together, so that `yes/ no/` means what their parent does
    named: list[_Found] = []
    for item in [data] if isinstance(data, str | os.PathLike) else data:
        if not isinstance(item, str | os.PathLike):
            corpus.utterances.append(_utterance(item))
        elif os.path.isdir(path := os.fspath(item)):
            files = _in_part(_files_under(path, corpus.notes), part, corpus.notes)
            if all(len(names) == 2 for _, names in files):
                loose += files
            else:
                _label(path, files, scheme, vocabulary, corpus)
        elif is_audio(path):
            file = Path(os.path.abspath(path))
            named.append((path, (label(file.parent.name), label(file.stem))))
        else:
            corpus.utterances.extend(read_manifest(path))
    if loose := loose + _in_part(named, part, corpus.notes):
        _label(os.path.dirname(loose[0][0]) or ".", loose, scheme, vocabulary, corpus)
    if not corpus.utterances:
        raise CorpusError("there are no recordings in the data")
    return _without_repeats(corpus)


def _without_repeats(corpus: Corpus) -> Corpus:
    """A file that is listed twice under the same word, as by overlapping folders, counts once."""
    once: dict[object, Utterance] = {}
    for number, utterance in enumerate(corpus.utterances):
        source = utterance.source
        named = isinstance(source, str | os.PathLike)
        key = (os.path.abspath(source), utterance.word) if named else number  # type: ignore[arg-type]
        once.setdefault(key, utterance)
    if repeats := len(corpus.utterances) - len(once):
        corpus.notes.append(f"left out {count(repeats, 'repeated listing')} of the same file")
    return Corpus(list(once.values()), corpus.notes)


def _pairs(words: Mapping[str, Iterable[Source]]) -> list[tuple[Source, str]]:
    pairs = []
    for word, sources in words.items():
        if is_source(sources) or not (takes := list(sources)):
            raise CorpusError(f"the word {word} needs a list of one or more recordings")
        pairs += [(source, word) for source in takes]
    return pairs


def _utterance(item: tuple[Any, ...]) -> Utterance:
    variant = item.variant if isinstance(item, Utterance) else ""
    item = item[:3] if isinstance(item, Utterance) else item
    if len(item) not in (2, 3) or not (isinstance(item[0], tuple) or is_source(item[0])):
        raise CorpusError("expected (source, word[, speaker]); a source is a file or (array, rate)")
    source, word, speaker = item[0], item[1], item[2] if len(item) == 3 else None
    if word is None or word != word or not label(word):  # NaN is a table's missing value
        raise CorpusError(f"{name_of(source)}: its word is missing")
    if hasattr(source, "read"):  # a report reads its clips a second time
        source = content_of(source)  # type: ignore[arg-type]
    return Utterance(source, label(word), None if speaker is None else label(speaker), variant)


def _files_under(folder: str, notes: list[str]) -> list[_Found]:
    prefix = len(os.path.join(folder, ""))
    paths = {path[prefix:].replace(os.sep, "/"): path for path in audio_files(folder)}
    if not paths:
        raise CorpusError(f"{folder}: there are no audio files in it")
    tops = {name.split("/")[0] for name in paths}
    for empty in sorted(set(os.listdir(folder)) - tops - {"__MACOSX"}):
        if not empty.startswith(".") and os.path.isdir(os.path.join(folder, empty)):
            notes.append(f"{os.path.join(folder, empty)}: no recordings, so it is not a word")

    root = os.path.basename(os.path.abspath(folder))
    return [
        (path, tuple(map(label, [root, *os.path.splitext(name)[0].split("/")])))
        for name, path in paths.items()
    ]


def _in_part(files: list[_Found], part: Part, notes: list[str]) -> list[_Found]:
    """Without those that the Speech Commands lists beside their word's folder keep from `part`."""
    if part == "all":
        return files
    lists: dict[str, tuple[set[str], set[str]]] = {}
    kept, left_out = [], Counter[str]()
    for file in files:
        folder, name = os.path.split(os.path.splitext(os.path.abspath(file[0]))[0])
        root, word = os.path.split(folder)
        if root not in lists:
            lists[root] = _listed(root, "testing_list.txt"), _listed(root, "validation_list.txt")
        testing, validation = (f"{word}/{name}" in listed for listed in lists[root])
        if not lists[root][0] or (testing if part == "test" else not (testing or validation)):
            kept.append(file)
        else:
            left_out[root] += 1
    for root, number in left_out.items():
        notes.append(
            f"{root}: left out {count(number, 'file')} that its lists do not give to {part}ing"
        )
    return kept


def _listed(folder: str, name: str) -> set[str]:
    path = Path(folder, name)
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines() if os.path.exists(path) else []
    except (OSError, UnicodeDecodeError) as error:
        raise CorpusError(f"{path}: {error}") from None
    return {os.path.splitext(line.strip().replace("\\", "/"))[0] for line in lines if line.strip()}


def _negative(names: tuple[str, ...]) -> str | None:
    """The label that marks a file as no word: a folder's name, or the start of its own."""
    marks = (mark for mark in sorted(NEGATIVES) if mark in names or names[-1].startswith(mark))
    return next(marks, None)


def _label(
    name: str,
    files: list[_Found],
    pattern: Pattern | None,
    vocabulary: Collection[str],
    corpus: Corpus,
) -> None:
    """Add the files to the corpus, under their words."""
    spoken = []
    for path, names in files:
        if negative := _negative(names):
            corpus.utterances.append(Utterance(path, negative))
        elif pattern:
            corpus.utterances.append(Utterance(path, *pattern.read(path)))
        elif not (names[-1] and names[-2]):
            raise CorpusError(f"{path}: its name, or its folder's, is blank")
        else:
            spoken.append((path, names))
    # A stray file beside the word folders belongs to no word.
    strays = [path for path, names in spoken if len(names) == 2]
    if 0 < 2 * len(strays) < len(spoken):
        corpus.notes.extend(f"{path}: left out, as it is in no word's folder" for path in strays)
        spoken = [file for file in spoken if len(file[1]) > 2]
    if spoken:
        pattern = infer_pattern(name, [names for _, names in spoken], vocabulary)
        corpus.utterances.extend(Utterance(path, *pattern.read(path)) for path, _ in spoken)
