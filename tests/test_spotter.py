"""When a stream's words are settled, on planted likelihoods in which each letter is a sound."""

from types import SimpleNamespace

import numpy as np
import pytest

from asr.decoding import Network, Topology, decode, keywords
from asr.decoding.frames import Frames
from asr.features import Features
from asr.live.spotter import Spotter
from asr.util.arrays import Packed

SHORT, LONG, OTHER = WORDS = "abcdef", "abcdef.ghijklmnop", "uvwxyz"
PAUSE, WAIT, LONGEST_PAUSE = ".", 6, 75  # the last two in frames


def frames_of(sounds):
    """A state gains on its own sound. In a pause it may wait for free, as the background does."""
    heard, states = np.array(list(sounds))[:, None], np.array(list("".join(WORDS)))
    table = np.where(heard == states, np.where(heard == PAUSE, 0.6, 12), -15)
    table, zeros = np.float32(np.pad(table, ((0, 0), (1, 0)))), np.zeros(len(sounds), np.float32)
    features = Features(Packed.of([zeros[:, None]]), zeros, zeros, np.zeros(1, np.int64))
    return Frames(features, table, zeros[:, None])


def network():
    sizes = np.array([len(word) for word in WORDS])
    topology = Topology.start(np.arange(len(WORDS)), sizes, (0.54, 0.45, 0.01))
    return Network(keywords(range(len(WORDS))), topology, 30.0)


def said(*parts):
    """Two frames for each letter, and a number for so many frames of pause."""
    return "".join(
        PAUSE * part if isinstance(part, int) else "".join(2 * c for c in part) for part in parts
    )


def settled(sounds, chunk=1, kept_seconds=16):
    """Each word, its start and end, and the frame at which it was settled; None at the end."""
    judge = SimpleNamespace(loop=network(), frames_in=lambda seconds: round(50 * seconds))
    spotter, found = Spotter(judge, kept_seconds), []
    for at in range(0, len(sounds), chunk):
        for words in spotter.push(frames_of(sounds[at : at + chunk])):
            found += [(word, spotter.now) for word in words]
    found += [(word, None) for word in spotter.finish()]
    return [(WORDS[word.word], word.start, word.end, now) for word, now in found]


def test_a_word_that_begins_no_other_is_settled_at_once():
    assert settled(said(10, OTHER, 100)) == [(OTHER, 10, 22, 22 + WAIT)]


def test_a_word_that_begins_a_phrase_waits_out_the_longest_pause():
    assert settled(said(10, SHORT, 200)) == [(SHORT, 10, 22, 22 + LONGEST_PAUSE + 1)]


@pytest.mark.parametrize("pause", [2, 30, LONGEST_PAUSE - 5])
def test_a_phrase_with_a_pause_is_one_word(pause):
    end = 42 + pause
    found = settled(said(10, SHORT, pause, "ghijklmnop", 50))
    assert found == [(LONG, 10, end, end + WAIT)]


def test_other_speech_ends_the_wait_for_a_phrase():
    (first, *span, now), second = settled(said(10, SHORT, 10, OTHER, 100))
    assert (first, span) == (SHORT, [10, 22])
    assert 32 < now <= 40  # within four sounds
    assert second == (OTHER, 32, 44, 44 + WAIT)


def test_repeats_are_settled_as_they_come():
    found = settled(said(10, *[OTHER] * 5, 100))
    assert [word[:3] for word in found] == [(OTHER, 10 + 12 * n, 22 + 12 * n) for n in range(5)]
    assert all(now - end <= 2 * WAIT for *_, end, now in found)


def test_the_end_of_the_stream_settles_what_was_waiting():
    assert settled(said(10, SHORT, 10)) == [(SHORT, 10, 22, None)]


@pytest.mark.parametrize("seed", range(10))
def test_a_stream_gets_the_words_of_a_whole_search_whatever_its_chunks(seed):
    rng = np.random.default_rng(seed)
    words = [WORDS[at] for at in rng.integers(len(WORDS), size=40)]
    sounds = said(*(x for word in words for x in (int(rng.integers(4, 120)), word)), 10)
    found = settled(sounds, kept_seconds=4)
    assert [word for word, *_ in found] == words
    assert settled(sounds, int(rng.integers(2, 90)), kept_seconds=4) == found
    whole = decode(network(), frames_of(sounds).table, np.array([0, len(sounds)]))
    inside = [t for _, start, end, _ in found for t in range(start, end)]
    assert inside == np.flatnonzero(whole.states(np.array([0]))).tolist()
