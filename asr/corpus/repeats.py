"""Finding the takes in a recording that holds its word several times."""

from collections.abc import Callable

import numpy as np

from asr.arrays import Array
from asr.corpus.likeness import SAME, Sounds, likeness

LEAST_PAUSE, _LONG_PAUSE = 8, 25  # frames
_LEAST_SOUND = 3
_QUIET_DECIBELS = 30.0  # below the peak
_ALIKE = 0.45  # one voice in one recording does better than two
_LEAST_SHARE = 0.75  # of the pieces; the others are coughs and slips
_MOST_LENGTH_RATIO = 1.8
_PROBES = 6  # pieces that every other is compared with


def repeats(sounds: Sounds, word: str) -> Array | None:
    """(takes, 2) frames, from pause to pause; None if it is one take, such as a phrase."""
    heard = np.flatnonzero(sounds.decibels > sounds.decibels.max(initial=-np.inf) - _QUIET_DECIBELS)
    pauses, times = np.diff(heard) - 1, _times(word)
    # The pauses between takes are longer than any within a phrase, so the shortest go first.
    for least in np.unique(
        pauses[pauses >= (LEAST_PAUSE if times == 1 and sounds.is_speech else _LONG_PAUSE)]
    ):
        gaps = np.flatnonzero(pauses >= least)
        cuts = np.r_[0, (heard[gaps] + heard[gaps + 1] + 1) // 2, len(sounds.decibels)]
        spans = np.column_stack([cuts[:-1], cuts[1:]])
        # A click between two takes is not one of them.
        spans = spans[np.diff(heard.searchsorted(cuts)) >= _LEAST_SOUND]
        pieces = [sounds.part(*span).loud for span in spans]
        if len(pieces) > times and _alike(pieces, _is_same).mean() >= _LEAST_SHARE:
            return spans[_alike(pieces, _holds)]
    return None


def _times(word: str) -> int:
    """How often the label repeats itself, as "bye bye" does."""
    letters = "".join(filter(str.isalnum, word.casefold())) or word
    return len(letters) // (2 * letters).index(letters, 1)


def _alike(pieces: list[Array], like: Callable[[Array, Array], bool]) -> Array:
    """(pieces,) whether each is like most of the others."""
    probes = np.unique(np.linspace(0, len(pieces) - 1, _PROBES).round().astype(int))
    shares = [
        np.mean([like(piece, pieces[other]) for other in probes if other != at])
        for at, piece in enumerate(pieces)
    ]
    return np.array(shares) >= 0.5


def _is_same(one: Array, other: Array) -> bool:
    shorter, longer = sorted((len(one), len(other)))
    return longer <= _MOST_LENGTH_RATIO * shorter + 2 and likeness(one, other) > _ALIKE


def _holds(one: Array, other: Array) -> bool:
    """As `_is_same`, but a breath or a click may come before or after the first."""
    return any(
        likeness(part, other) > SAME for part in (one, one[: len(other)], one[-len(other) :])
    )
