"""A corpus, read once and reduced to band powers."""

import hashlib
import statistics
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from asr.audio import (
    MAX_SECONDS,
    Clip,
    Source,
    Stretch,
    batches,
    load_in_groups,
    name_of,
    open_audio,
    try_load,
)
from asr.audio.samples import FULL_SCALE
from asr.corpus import NEGATIVES, NOISE, SYNTHESIZED, Corpus, Utterance
from asr.features import FrontEnd
from asr.model.settings import Settings
from asr.parallel import ordered_map
from asr.training.progress import Progress
from asr.training.splitting import split_repeats
from asr.training.takes import Takes
from asr.util.arrays import Array, Indexed, Packed, bounds_of
from asr.util.errors import AudioError, CorpusError
from asr.util.limits import MAX_MODEL_RATE

_RATE_SAMPLE = 31  # recordings
_CHUNK = 64
_MOST_SECONDS = 600.0  # of a recording that holds its word many times


class _Facts(NamedTuple):
    fingerprint: int
    clipped: bool
    offset: float  # seconds of digital silence before its first frame


def read_takes(
    corpus: Corpus, features: Settings | FrontEnd, jobs: int | None, progress: Progress
) -> Takes:
    """Analyze for the given front end, or for a new one at the recordings' usual rate."""
    utterances = corpus.utterances
    if isinstance(features, FrontEnd):
        front_end = features
    else:
        spoken = [i for i, u in enumerate(utterances) if u.word not in NEGATIVES]
        spoken = [i for i in spoken if utterances[i].variant != SYNTHESIZED] or spoken
        picks = np.random.default_rng(0).permutation(spoken)[:_RATE_SAMPLE].tolist()
        rates = [rate for i in picks if (rate := _rate_of(utterances[i].source))]
        rate = statistics.median_low(rates) if rates else MAX_MODEL_RATE
        front_end = features.front_end(rate)
    analyzer = front_end.analyzer

    def read(chunk: list[Utterance]) -> tuple[Packed, list[_Facts | AudioError]]:
        parts, facts = [], list[_Facts | AudioError]()
        limits = [seconds_read(one.word) for one in chunk]
        for group in load_in_groups([utterance.source for utterance in chunk], limits):
            clips = [clip.at(analyzer.rate) for clip in group if isinstance(clip, Clip)]
            spectra = analyzer.clips(clips)
            parts.append(spectra.powers)
            offsets = iter(spectra.offsets / analyzer.rate)
            facts += [
                _Facts(clip.fingerprint(), _is_clipped(clip.samples), next(offsets))
                if isinstance(clip, Clip)
                else clip
                for clip in group
            ]
        return Packed.join(parts), facts

    # A buffer grows in place, where joining the parts at the end would need twice the memory.
    powers, lengths, facts = bytearray(), [], []
    for spectra, found in ordered_map(
        read, batches(utterances, _CHUNK, lambda one: one.source), jobs, python_heavy=True
    ):
        powers += spectra.rows.tobytes()
        lengths += spectra.lengths.tolist()
        facts += found
        progress("reading", len(facts), len(utterances))
    pairs = list(zip(utterances, facts, strict=True))
    unreadable = [(u, str(fact)) for u, fact in pairs if isinstance(fact, AudioError)]
    good = [(u, *fact) for u, fact in pairs if isinstance(fact, _Facts)]
    if not good:
        raise CorpusError(f"none of the recordings can be read; the first is {unreadable[0][1]}")
    kept, fingerprints, clipped, offsets = zip(*good, strict=True)
    rows = np.frombuffer(powers, np.float32).reshape(-1, analyzer.bands)
    takes = Takes(
        front_end,
        list(kept),
        Indexed(rows, Packed(np.arange(len(rows), dtype=np.int32), bounds_of(lengths))),
        np.array(fingerprints, np.int64),
        np.array(clipped),
        unreadable,
        corpus.notes,
        digest_of(zip((utterance.word for utterance in kept), fingerprints, strict=True)),
    )
    return _without_overlong(split_repeats(takes, np.array(offsets), _MOST_SECONDS))


def seconds_read(word: str) -> float:
    """Noise may run for any length, and a long take may prove to be many."""
    return MAX_SECONDS if word in NOISE else _MOST_SECONDS + 1


def digest_of(takes: Iterable[tuple[str, int]]) -> int:
    """48 bits that are equal for the same words with the same fingerprints, in any order."""
    return int.from_bytes(hashlib.sha256(ascii(sorted(takes)).encode()).digest()[:6])


def _rate_of(source: Source) -> int | None:
    if isinstance(source, tuple):
        return clip.rate if isinstance(clip := try_load(source), Clip) else None
    with (
        suppress(AudioError),
        open_audio(source.path if isinstance(source, Stretch) else source) as stream,
    ):
        return stream.rate
    return None


def _without_overlong(takes: Takes) -> Takes:
    long = takes.spectra.lengths > takes.analyzer.frames_in(MAX_SECONDS)
    if not (long := long & ~np.isin(takes.words, list(NOISE))).any():
        return takes
    cause = f"too long for a clip (the limit is {MAX_SECONDS:g} s); label its stretches"
    errors = [(one, f"{name_of(one.source)}: {cause}") for one in compress(takes.utterances, long)]
    if long.all():
        raise CorpusError(f"none of the recordings can be read; the first is {errors[0][1]}")
    kept = takes.parts(
        np.flatnonzero(~long), takes.extents[~long], list(compress(takes.utterances, ~long))
    )
    return replace(kept, unreadable=takes.unreadable + errors)


def _is_clipped(samples: Array) -> bool:
    """Several samples stuck at full scale; a recording normalized to it has only one or two."""
    peak = abs(samples).max()
    return bool(peak >= FULL_SCALE and np.count_nonzero(abs(samples) >= 0.999 * peak) >= 5)
