"""The takes to train on, cut into single words and dealt to chains and folds."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from asr.corpus import NOISE, SYNTHESIZED, UNKNOWN
from asr.model.model import Model, Summary
from asr.model.settings import SYNTHESIZED_TAKES, Settings
from asr.training import noise as noises
from asr.training.batch import FOLDS
from asr.training.chains import Label, chain_members, owners_of
from asr.training.cuts import cut
from asr.training.takes import Takes, vocabulary_of
from asr.util.arrays import Array, Packed

# A word gets this many augmented copies, or one per take if that is more, within two limits.
_COPIES, _COPIES_PER_TAKE, _MOST_COPIES = 300, 12, 1000
_FEW_AND_MANY = 20, 200  # takes
_NOISE_SHARE, _NOISE_CLIPS = 0.05, (100, 600)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The usable takes, in an order that depends only on their sound and label."""

    takes: Takes
    chosen: Array  # indices of the takes in use, noise included
    members: dict[Label, Array]  # those of each chain
    spans: Array  # (takes, 2), like the next as in `Cuts`
    rooms: Array
    folds: Array  # (takes,)
    noise: Array  # (pieces, frames, bands)
    notes: list[str]
    copies_share: float  # scales the number of copies, where takes are many

    @classmethod
    def of(
        cls,
        takes: Takes,
        among: Array | None,
        settings: Settings,
        rng: np.random.Generator,
        jobs: int | None,
        known: Model | None = None,
    ) -> TrainingSet:
        """Of the usable takes where `among` is true. A `known` model helps to align transcripts."""
        chosen = np.flatnonzero(takes.usable if among is None else takes.usable & among)
        chosen = chosen[takes.fingerprints[chosen].argsort(kind="stable")]
        noise = _noise(takes, chosen, rng)
        quiet = partial(noises.noise_clips, noise, takes.analyzer, _NOISE_CLIPS[0], rng)
        takes, chosen, spans, rooms, notes = cut(takes, chosen, quiet, known, jobs)
        members = chain_members(takes, chosen, spans)
        if not settings.background:
            spans = rooms.clip(0, takes.spectra.lengths[:, None])
        share = settings.family().copies_share if settings.augmentation else 0
        return cls(takes, chosen, members, spans, rooms, _deal(takes, members), noise, notes, share)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return vocabulary_of(label.word for label in self.members)

    @property
    def labels(self) -> list[Label]:
        """What gets a chain."""
        return list(self.members)

    @property
    def owners(self) -> Array:
        return owners_of([label.word for label in self.members], self.words)

    @property
    def fingerprints(self) -> Array:
        return self.takes.fingerprints[self.chosen]

    def summary(self, history: list[float]) -> Summary:
        counts, spoken = dict.fromkeys(self.words, 0), []
        for label, own in self.members.items():
            if label.word != UNKNOWN:
                counts[label.word] += len(own)
                spoken += own.tolist()
        speakers = {self.takes.utterances[i].speaker for i in spoken} - {None}
        frames = np.diff(self.rooms.clip(0, self.takes.spectra.lengths[:, None]))[spoken].sum()
        seconds = float(frames * self.takes.analyzer.framing.hop_seconds)
        negatives = len(self.chosen) - len(spoken)
        made = sum(self.takes.utterances[i].variant == SYNTHESIZED for i in spoken)
        counted = tuple(counts.values())
        return Summary(
            counted, negatives, len(speakers), seconds, tuple(history), 0, made, self.takes.digest
        )

    @cached_property
    def corpus_scale(self) -> float:
        """From 0 where most chains have a few takes, to 1 where they have hundreds."""
        takes = np.median(list(map(self.varied_takes, self.members)))
        return float(np.interp(np.log(takes), np.log(_FEW_AND_MANY), [0, 1]))

    def varied_takes(self, label: Label) -> int:
        """Beyond a point, synthesized takes only repeat their voices."""
        takes = len(self.members[label])
        return min(takes, SYNTHESIZED_TAKES) if label.variant == SYNTHESIZED else takes

    def frames_in(self, label: Label) -> float:
        """The word's median length."""
        return float(np.median(np.diff(self.spans[self.members[label]])))

    def copies_of(self, label: Label) -> int:
        n = len(self.members[label])
        return min(int(self.copies_share * max(_COPIES, n)), _COPIES_PER_TAKE * n, _MOST_COPIES)

    def noise_clips(self, rng: np.random.Generator) -> Packed:
        """Spectra of fresh clips that hold no word."""
        clips = sum(len(own) + self.copies_of(label) for label, own in self.members.items())
        count = int(np.clip(_NOISE_SHARE * clips, *_NOISE_CLIPS))
        return noises.noise_clips(self.noise, self.takes.analyzer, count, rng)


def _noise(takes: Takes, chosen: Array, rng: np.random.Generator) -> Array:
    """Generated noise, and pieces of the user's own if there is any."""
    noise = noises.generate(takes.analyzer, rng)
    if own := [i for i in chosen.tolist() if takes.words[i] in NOISE]:
        noise = np.vstack([noise, noises.pieces_of(takes.spectra.take(np.array(own)), rng)])
    return noise


def _deal(takes: Takes, members: dict[Label, Array]) -> Array:
    """Each take's fold: by speaker where a word has several, so that held-out means unheard."""
    folds = np.zeros(len(takes), np.int64)
    turns: dict[str | None, int] = {}
    for own in members.values():
        speakers = [takes.utterances[i].speaker for i in own]
        dealt = np.array([turns.setdefault(speaker, len(turns)) for speaker in speakers]) % FOLDS
        folds[own] = dealt if dealt.min() < dealt.max() else np.arange(len(own)) % FOLDS
    return folds
