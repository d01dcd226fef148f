"""Forced alignment: when each word of a known text is said."""

import filecmp
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from asr.audio import Stretch, load, name_of, open_audio
from asr.corpus import NEGATIVES, Data, Utterance, read_corpus
from asr.decoding import in_turn
from asr.evaluation.label_writers import WRITERS, AlignedRecording, Interval
from asr.parallel import ordered_map
from asr.recognizer import Recognizer
from asr.recognizer.sentences import SentenceJudge
from asr.recognizer.tracing import trace
from asr.util.errors import AsrError, AudioError, CorpusError, OutputError, check_choice
from asr.util.output import write_atomically
from asr.util.text import listing

_KEPT_TEXTS = 64


class Alignments(NamedTuple):
    recordings: list[AlignedRecording]
    errors: list[str]  # of those that could not be aligned
    notes: list[str]

    def write(self, folder: str | os.PathLike[str], format: str = "textgrid") -> list[Path]:
        """Each recording's label file, beside a copy of it, so that `train` can read the folder.

        Raises:
            OutputError: A file cannot be written, or another of its name is there already.
        """
        check_choice("format", format, WRITERS)
        (suffix, lines_of), labels = WRITERS[format], dict[Path, bytes]()
        copies = dict(zip(_places(self.recordings, Path(folder)), self.recordings, strict=True))
        for copy, recording in copies.items():
            content = "".join(f"{line}\n" for line in lines_of(recording)).encode()
            if labels.setdefault(path := copy.with_suffix(suffix), content) is not content:
                raise OutputError(f"{path}: cannot write: two recordings both need it")
            # A label file may have been corrected by hand.
            if (path.exists() and path.read_bytes() != content) or (
                copy.exists() and not filecmp.cmp(copy, recording.path, shallow=False)
            ):
                raise OutputError(
                    f"{path.with_suffix('')}: cannot write: other files of that name are there "
                    "already; choose another folder"
                )
        for (copy, recording), (path, content) in zip(copies.items(), labels.items(), strict=True):
            copy.parent.mkdir(parents=True, exist_ok=True)
            if not copy.exists():
                write_atomically(copy, Path(recording.path).read_bytes())
            write_atomically(path, content)
        return list(labels)


def align(
    recognizer: Recognizer, data: Data, *, pattern: str | None = None, jobs: int | None = None
) -> Alignments:
    """Find the times of each recording's own word or transcript, and of their states.

    Args:
        recognizer: It must have all the words.
        data, pattern, jobs: As in `train`.

    Raises:
        CorpusError: The data cannot be read.
    """
    words, spellings = recognizer.words, recognizer.model.spellings
    corpus = read_corpus(data, pattern=pattern, vocabulary=words, spellings=spellings)
    by_file: dict[object, list[Utterance]] = {}
    for at, one in enumerate(one for one in corpus.utterances if one.word not in NEGATIVES):
        by_file.setdefault(getattr(one.source, "path", at), []).append(one)

    @lru_cache(_KEPT_TEXTS)
    def judge_of(text: tuple[str, ...]) -> SentenceJudge:
        return SentenceJudge(recognizer.judge, in_turn(list(map(words.index, text))))

    def intervals(one: Utterance) -> tuple[float, list[Interval], list[Interval]]:
        text = tuple(spellings.get(word, word) for word in one.labels)
        if missing := [word for word in dict.fromkeys(text) if word not in words]:
            raise CorpusError(f"{name_of(one.source)}: the model lacks {listing(missing)}")
        if not (clip := load(one.source)).samples.any():
            raise AudioError(f"{name_of(one.source)}: it is silent")
        if not (found := trace(recognizer.judge, clip, judge_of(text))):
            raise AudioError(f"{name_of(one.source)}: too short for its text")
        edges, said, states = (found.edges + getattr(one.source, "start", 0)).tolist(), [], []
        for word, (start, end) in zip(text, found.spans.tolist(), strict=True):
            said.append(Interval(edges[start], edges[end], word))
            for state, run in groupby(range(start, end), found.analysis.states.__getitem__):
                frames = list(run)
                states.append(Interval(edges[frames[0]], edges[frames[-1] + 1], f"{word}:{state}"))
        return clip.seconds, said, states

    def aligned(utterances: list[Utterance]) -> AlignedRecording | str:
        try:
            (seconds, *_), said, states = zip(*map(intervals, utterances), strict=True)
            if isinstance(source := utterances[0].source, Stretch):
                with open_audio(source := source.path) as stream:
                    seconds = sum(map(len, stream.blocks)) / stream.rate
        except AsrError as error:
            return str(error)
        tiers = (sorted(one for part in tier for one in part) for tier in (said, states))
        return AlignedRecording(name_of(source), seconds, *tiers)

    found = list(ordered_map(aligned, by_file.values(), jobs))
    errors = [one for one in found if isinstance(one, str)]
    return Alignments([one for one in found if not isinstance(one, str)], errors, corpus.notes)


def _places(recordings: Sequence[AlignedRecording], folder: Path) -> Iterator[Path]:
    """They keep the folders that tell them apart."""
    paths = [Path(os.path.abspath(one.path)) for one in recordings]
    for path in paths:
        if not path.is_file():
            raise OutputError(f"{folder}: cannot write: only recordings in files can be labelled")
    root = os.path.commonpath([path.parent for path in paths]) if paths else ""
    return (folder / path.relative_to(root) for path in paths)
