"""Writing files so that a failure loses nothing."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from asr.errors import OutputError


@contextmanager
def _draft(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """A new name beside the target, and the target with its links followed."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{os.urandom(8).hex()}.part"
    try:
        if target.exists() and not target.is_file():
            raise OutputError(f"{path}: cannot write: it exists and is not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OutputError(f"{path}: cannot write: the file is read-only")
        yield draft, target
    except OSError as error:
        raise OutputError(f"{path}: cannot write: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, not after the work, if `write_atomically` is bound to."""
    with _draft(path) as (draft, _):
        draft.touch()


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Whatever happens, `path` holds either all of `content` or what it held before."""
    with _draft(path) as (draft, target):
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
