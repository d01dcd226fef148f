"""A folder of word folders, which takes are added to. It trains as it is."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from asr.audio import Clip
from asr.audio.tags import Tags, tags_of
from asr.corpus.utterance import NEGATIVES, SENTENCES, is_synthesized, label
from asr.corpus.walk import audio_files, is_hidden
from asr.recording.take_files import (
    IDENTITY,
    take_identity,
    wav_bytes,
    word_identity,
)
from asr.util.errors import MissingError, OutputError, SettingsError
from asr.util.output import check_writable, move_to_new, write_new
from asr.util.text import natural_order, printable

# On any system, so that the folder can be copied to Windows.
_FORBIDDEN = re.compile(
    r'^$|^\.|\.$|[/\\:*?"<>|]|^(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)|^__MACOSX$|^model\.asr$',
    re.IGNORECASE,
)
_MAX_BYTES = 200
_SOME = "-takes"  # ends the name of a place in the trash that holds only some of a word
_STRANGERS = ".other-words"  # in each place: the identities of the words that it is not from
_lock = threading.RLock()  # for all instances, since several may be open on one folder


def _can_name_a_folder(word: str) -> bool:
    plain = printable(word) == word and not _FORBIDDEN.search(word)
    return plain and len(word.encode()) <= _MAX_BYTES


def folder_name(text: str) -> str:
    """The word in its one spelling, if it can name a folder."""
    if not _can_name_a_folder(word := label(text)):
        raise SettingsError(
            f"'{word}' cannot name a folder on every system: keep it short, and leave out "
            '/ \\ : * ? " < > |, control characters, a dot at either end, and names such as '
            "con and nul"
        )
    return word


@contextmanager
def _changing() -> Iterator[None]:
    """One change at a time, from looking at the folders to the last write."""
    try:
        with _lock:
            yield
    except OSError as error:
        raise OutputError(f"{error.filename}: cannot write: {error.strerror}") from None


class Removal(NamedTuple):
    """What one call of `WordFolders.remove` has put in the trash."""

    name: str  # for `restore`
    word: str
    takes: list[str]  # by the names that they were uploaded under, if they were
    whole: bool  # whether the word went, and not only those takes
    time: float  # Unix


class WordFolders:
    """Creates `root` if need be. No take is ever overwritten or erased.

    Words and takes are found among those that are there, so no name leads out of the folder.
    Wherever a name is asked for, an identity will do, and finds its word or take after a rename.
    """

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root)
        self.trash = self.root / ".trash"  # hidden, so that nothing trains on it
        with _changing():
            self.root.mkdir(parents=True, exist_ok=True)
        check_writable(self.root / "take.wav")

    def words(self) -> dict[str, Path]:
        """Each with its folder, in order."""
        return words_in(self.root)

    def folder(self, word: str) -> Path:
        """It need not exist."""
        return folder_in(self.root, word)

    def takes(self, word: str) -> dict[str, Path]:
        """Each by its name within the word's folder."""
        return takes_in(self.folder(word))

    def take(self, word: str, name: str) -> Path:
        takes = self.takes(word)
        if IDENTITY.fullmatch(name):
            return _identified(takes.values(), take_identity, name, "take")
        if name not in takes:
            raise MissingError(f"{self.folder(word)}: there is no take '{name}'")
        return takes[name]

    @_changing()
    def create(self, word: str) -> Path:
        (folder := self.folder(word)).mkdir(exist_ok=True)
        return folder

    @_changing()
    def add(self, word: str, clip: Clip, title: str = "") -> Path:
        """As a WAV under the next free number."""
        return write_new(self.create(word) / "take01.wav", wav_bytes(clip, Tags(title)))

    @_changing()
    def rename(self, word: str, new: str) -> None:
        folder, name = self._existing(word), folder_name(new)
        if name in NEGATIVES or name == SENTENCES:
            raise SettingsError(f"{name} is for what is not a word; choose another name")
        if (target := self.folder(name)).exists() and not target.samefile(folder):
            raise SettingsError(f"there is already a word '{name}'")
        own = word_identity(folder)
        folder.rename(self.root / name)
        for deleted in self.trash.glob(f"*{_SOME}/*"):
            if deleted.name == folder.name and own not in _strangers(deleted.parent):
                deleted.rename(deleted.with_name(name))

    @_changing()
    def remove(self, word: str, takes: Collection[str] | None = None) -> str:
        """Move a word, or some of its takes, to the trash. Returns a name for `restore`."""
        folder = self._existing(word)
        sources = [folder] if takes is None else [self.take(word, take) for take in takes]
        place = self.new_place_in_trash("" if takes is None else _SOME)
        strangers = (word_identity(one) for one in self.words().values() if one != folder)
        (place / _STRANGERS).write_text(" ".join(strangers))
        for source in sources:
            target = place / source.relative_to(self.root)
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_symlink():  # a relative link would point elsewhere from the trash
                target.symlink_to(source.resolve())
                source.unlink()
            else:
                shutil.move(source, target)
        return place.name

    @_changing()
    def new_place_in_trash(self, suffix: str = "") -> Path:
        self.trash.mkdir(exist_ok=True)
        stamp = datetime.now(UTC).strftime("%Y%m%d-%H%M%S.%f-")
        return Path(tempfile.mkdtemp(suffix, stamp, self.trash))

    def removals(self) -> list[Removal]:
        """The latest first."""
        with _lock:
            return [
                Removal(
                    folder.parent.name,
                    _word_of(folder),
                    [
                        printable(tags_of(path).title) or name
                        for name, path in takes_in(folder).items()
                    ],
                    not folder.parent.name.endswith(_SOME),
                    folder.parent.stat().st_mtime,
                )
                for folder in sorted(self.trash.glob("*/*"), reverse=True)
                if folder.is_dir()
            ]

    @_changing()
    def restore(self, name: str) -> None:
        """Undo `remove`. A take whose name has been used since gets the next number.

        Synthesized takes change places with those that were made in their stead.
        """
        found = (path for path in self.trash.glob("*/*") if path.parent.name == name)
        if (folder := next(filter(Path.is_dir, found), None)) is None:
            raise MissingError(f"{self.trash}: there is nothing called '{name}' in it")
        home = self.words().get(_word_of(folder))
        if home is None:
            folder.rename(self.root / folder.name)
        elif folder.is_symlink() or word_identity(home) in _strangers(folder.parent):
            raise SettingsError(f"another word is now called '{folder.name}'; rename that first")
        else:
            if replacements := _replacements(takes_in(folder), takes_in(home)):
                self.remove(home.name, replacements)
            for path in [path for path in folder.rglob("*") if not path.is_dir()]:
                target = home / path.relative_to(folder)
                target.parent.mkdir(parents=True, exist_ok=True)
                move_to_new(path, target)
        shutil.rmtree(folder.parent)  # no take is left in it

    def _existing(self, word: str) -> Path:
        if not (folder := self.folder(word)).is_dir():
            raise MissingError(f"{self.root}: there is no word '{word}'")
        return folder


def _strangers(place: Path) -> list[str]:
    path = place / _STRANGERS
    return path.read_text().split() if path.exists() else []


def _replacements(old: dict[str, Path], new: dict[str, Path]) -> list[str]:
    """The new synthesized takes that say another text than the old ones, or repeat one of them."""
    texts = {tags_of(path).comment for name, path in old.items() if is_synthesized(name)}
    return [
        name
        for name, path in new.items()
        if texts and is_synthesized(name) and (name in old or tags_of(path).comment not in texts)
    ]


def _identified(
    paths: Iterable[Path], identity: Callable[[Path], str], wanted: str, kind: str
) -> Path:
    for path in paths:
        with suppress(FileNotFoundError):
            if identity(path) == wanted:
                return path
    raise MissingError(f"that {kind} is no longer in the folder")


def folder_in(root: Path, word: str) -> Path:
    """A word's folder, whatever it is called if it exists. `root` need not."""
    if _can_name_a_folder(word) and (root / word).is_dir():
        return root / word
    words = words_in(root)
    if IDENTITY.fullmatch(word):
        return _identified(words.values(), word_identity, word, "word")
    return words.get(word) or words.get(label(word)) or root / folder_name(word)


def word_in(root: str | os.PathLike[str], word: str) -> str:
    """The word as its folder spells it. Nothing is created."""
    return label(folder_in(Path(root), word).name)


def _word_of(folder: Path) -> str:
    return printable(label(folder.name))


def words_in(root: Path) -> dict[str, Path]:
    """A folder from a Mac has its accents decomposed. Beside its twin, it keeps its own name."""
    found: dict[str, Path] = {}
    for path in sorted(
        root.iterdir() if root.is_dir() else (), key=lambda path: path.name != label(path.name)
    ):
        if not is_hidden(path.name) and path.is_dir() and os.access(path, os.R_OK | os.X_OK):
            word = _word_of(path)
            found[printable(path.name) if word in found else word] = path
    return {word: found[word] for word in sorted(found, key=natural_order)}


def takes_in(folder: Path) -> dict[str, Path]:
    paths = map(Path, audio_files(str(folder))) if folder.is_dir() else ()
    return {printable(path.relative_to(folder).as_posix()): path for path in paths}
