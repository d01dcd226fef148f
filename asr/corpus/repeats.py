"""Finding the takes in a recording that holds its word several times."""

from collections.abc import Callable

import numpy as np

from asr.corpus.likeness import CLEAR_LEAD, SAME, Encoded, likeness
from asr.util.arrays import Array

LEAST_PAUSE, _LONG_PAUSE = 8, 25  # frames
_LEAST_SOUND = 3
_QUIET_DECIBELS = 30.0  # below the peak
_ALIKE = 0.45  # one voice in one recording does better than two
_LEAST_SHARE = 0.75  # of the pieces, as others are coughs and slips; and of a word, in a repeat
_MOST_LENGTH_RATIO = 1.8
_PROBES = 6  # pieces that every other is compared with


def repeats(encoded: Encoded, word: str) -> Array | None:
    """(takes, 2) frames, from pause to pause; None if it is one take, such as a phrase."""
    heard = np.flatnonzero(
        encoded.decibels > encoded.decibels.max(initial=-np.inf) - _QUIET_DECIBELS
    )
    pauses, times = np.diff(heard) - 1, _times(word)
    # The pauses between takes are longer than any within a phrase, so the shortest go first.
    for least in np.unique(
        pauses[pauses >= (LEAST_PAUSE if times == 1 and encoded.is_speech else _LONG_PAUSE)]
    ):
        gaps = np.flatnonzero(pauses >= least)
        cuts = np.r_[0, (heard[gaps] + heard[gaps + 1] + 1) // 2, len(encoded.decibels)]
        spans = np.column_stack([cuts[:-1], cuts[1:]])
        # A click between two takes is not one of them.
        spans = spans[np.diff(heard.searchsorted(cuts)) >= _LEAST_SOUND]
        pieces = [encoded.part(*span) for span in spans]
        if len(pieces) <= times:
            continue
        if _is_stammered(pieces):
            return None
        whole = _shares(pieces, _is_start) <= 0.5
        same = whole & (_shares(pieces, _is_same) >= 0.5)
        if same.sum() > times and same.sum() >= _LEAST_SHARE * whole.sum():
            return spans[whole & (_shares(pieces, _holds) >= 0.5)]
    return None


def _is_stammered(pieces: list[Encoded]) -> bool:
    """Whether they lead up to one word. Its false starts are as alike as repeats would be."""
    *before, word = [piece for piece in pieces if piece.is_speech] or pieces
    others = [piece for piece in before if not _is_start(piece, word)]
    return 2 * len(others) < len(before) and not any(_is_same(piece, word) for piece in others)


def _times(word: str) -> int:
    """How often the label repeats itself, as "bye bye" does."""
    letters = "".join(filter(str.isalnum, word.casefold())) or word
    return len(letters) // (2 * letters).index(letters, 1)


def _shares(pieces: list[Encoded], like: Callable[[Encoded, Encoded], bool]) -> Array:
    """(pieces,) the share of the others that each is like."""
    probes = np.unique(np.linspace(0, len(pieces) - 1, _PROBES).round().astype(int))
    shares = [
        np.mean([like(piece, pieces[other]) for other in probes if other != at])
        for at, piece in enumerate(pieces)
    ]
    return np.array(shares)


def _is_same(one: Encoded, other: Encoded) -> bool:
    shorter, longer = sorted((len(one.loud), len(other.loud)))
    return longer <= _MOST_LENGTH_RATIO * shorter + 2 and likeness(one.loud, other.loud) > _ALIKE


def _is_start(one: Encoded, other: Encoded) -> bool:
    """Whether it is shorter, and like the other's beginning but not like all of it."""
    part, whole = (encoded.within(_QUIET_DECIBELS) for encoded in (one, other))
    if len(part) >= _LEAST_SHARE * len(whole):
        return False
    return likeness(part, whole) < min(likeness(part, whole[: len(part)]) - CLEAR_LEAD, _ALIKE)


def _holds(one: Encoded, other: Encoded) -> bool:
    """As `_is_same`, but a breath or a click may come before or after the first."""
    loud, word = one.loud, other.loud
    parts = loud, loud[: len(word)], loud[-len(word) :]
    return any(likeness(part, word) > SAME for part in parts)
