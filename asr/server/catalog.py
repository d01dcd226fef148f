"""What the word folders hold now, and whether a model was trained on just that."""

import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from asr.audio import Clip, load_in_groups
from asr.audio.tags import tags_of
from asr.corpus import NEGATIVES
from asr.corpus.utterance import SENTENCES, is_synthesized, label, words_of
from asr.corpus.walk import is_audio, is_hidden
from asr.recognizer import Recognizer
from asr.recording.take_files import take_identity, word_identity
from asr.recording.word_folders import WordFolders, takes_in
from asr.server import schemas
from asr.training.reading import digest_of, seconds_read
from asr.util.errors import CorpusError
from asr.util.text import printable


class ListedTake(NamedTuple):
    identity: str
    name: str
    path: Path


class Word(NamedTuple):
    identity: str
    word: str  # as it is shown
    label: str  # as it is trained
    takes: list[ListedTake]


Listing = list[Word]


class _Content:
    """What is inside a take's file. Each part is read once, when it is first needed."""

    def __init__(self, path: Path, word: str) -> None:
        self._path, self._word = path, word

    @cached_property
    def title(self) -> str:
        return printable(tags_of(self._path).title)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return words_of(tags_of(self._path).title) if self._word == SENTENCES else (self._word,)

    @cached_property
    def fingerprint(self) -> int | None:
        ((clip,),) = load_in_groups([self._path], [seconds_read(self._word)])
        return clip.fingerprint() if isinstance(clip, Clip) else None


class Catalog:
    def __init__(self, folders: WordFolders) -> None:
        self.folders, self._lock = folders, threading.Lock()
        self._contents: dict[ListedTake, _Content] = {}

    def listing(self) -> Listing:
        words = []
        for word, folder in self.folders.words().items():
            # A word or a take may be removed at any moment.
            with suppress(FileNotFoundError, CorpusError):
                takes = []
                for name, path in takes_in(folder).items():
                    with suppress(FileNotFoundError):
                        takes.append(ListedTake(take_identity(path), name, path))
                words.append(Word(word_identity(folder), word, label(word), takes))
        return words

    def described(self, listing: Listing) -> schemas.Folder:
        def described(take: ListedTake) -> schemas.Take:
            made, title = is_synthesized(take.name), contents[take].title
            return schemas.Take(id=take.identity, name=take.name, title=title, synthesized=made)

        with self._lock:
            contents, root = self._contents_of(listing), self.folders.root
            words = [
                schemas.Word(
                    id=one.identity,
                    word=one.word,
                    takes=sorted(map(described, one.takes), key=lambda take: take.synthesized),
                )
                for one in listing
            ]
        loose = sum(is_audio(p.name) and not is_hidden(p.name) for p in root.iterdir())
        return schemas.Folder(path=printable(root), words=words, loose=loose)

    def trained(self, recognizer: Recognizer, listing: Listing) -> bool | None:
        """Whether it was trained on exactly these takes. An adapted or older model may not say."""
        with self._lock:
            contents = self._contents_of(listing).values()
            if {word for one in contents for word in one.labels} - NEGATIVES != {*recognizer.words}:
                return False
            if not recognizer.summary.digest:
                return None
            return recognizer.summary.digest == digest_of(
                (" ".join(one.labels), one.fingerprint)
                for one in contents
                if one.fingerprint is not None
            )

    def _contents_of(self, listing: Listing) -> dict[ListedTake, _Content]:
        self._contents = {
            take: self._contents.get(take) or _Content(take.path, one.label)
            for one in listing
            for take in one.takes
        }
        return self._contents
