"""Tokens: each is one person saying one word or syllable. Episodes are put together from them."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import splits
from align import aligned
from gather import FULL_SCALE, HOP, Gathered, gathered
from phones import transcribed, voice_for, words_of

from asr.audio import Clip, load
from asr.features.learned import RATE
from asr.recording import espeak
from asr.util.arrays import Packed

HELD_OUT_SHARE = 0.2  # of the speakers, in corpora that the encoder's training does not divide


class Token(NamedTuple):
    key: str  # a character for each phone, so that edit distance measures how near two sound
    text: str
    speaker: str
    source: int  # a recording's number; a negative one for those that were added
    start: int  # samples
    end: int
    held_out: bool
    isolated: bool = False  # whether its source holds nothing else


class Tokens:
    """By group. A group's tokens are of one language and one manner of speaking."""

    def __init__(self, work: Path) -> None:
        self.recordings: Packed | None = None  # the corpora's, which are too large to be pickled
        self._added: list[np.ndarray] = []
        self.groups: dict[tuple[str, str], list[Token]] = defaultdict(list)
        self.said: dict[int, list[Token]] = defaultdict(list)  # in each source, in order
        self._letters: dict[str, str] = {}
        self._keys: dict[tuple[str, str], str] = {}
        for group, token in self._aligned(work, gathered(work)):
            self.groups[group].append(token)
            self.said[token.source].append(token)
        for name, language in (("commands", "en"), ("arabic", "")):
            for one in splits.part(f"{name}/train"):
                key = self.key_of(language, one.word) if language else 3 * self.letter(one.word)
                self.add((name, language), key, one.word, one.speaker, load(one.source).at(RATE))
        # People who share a model need not share an accent or a microphone.
        english = (own for (_, language), own in self.groups.items() if language == "en")
        self.groups["mixed", "en"] = [token for own in english for token in own]

    def sound(self, source: int) -> np.ndarray:
        """Its int16 samples."""
        return self.recordings[source] if source >= 0 else self._added[~source]

    def letter(self, phone: str) -> str:
        return self._letters.setdefault(phone, chr(0x4E00 + len(self._letters)))

    def key_of(self, language: str, text: str) -> str:
        return self._keys[language, text]

    def add(
        self,
        group: tuple[str, str],
        key: str,
        text: str,
        speaker: str,
        samples: np.ndarray,
        span: Sequence[int] = (),
    ) -> None:
        """A recording of one token, which is its loud part unless a `span` is given."""
        samples = np.int16(samples * (FULL_SCALE / abs(samples).max()))
        span = span or splits.loud_span(Clip(np.float32(samples), RATE))
        token = Token(key, text, speaker, ~len(self._added), *span, _held_out(speaker), True)
        self._added.append(samples)
        self.groups[group].append(token)
        self.said[token.source].append(token)

    def _aligned(self, work: Path, data: Gathered) -> Iterator[tuple[tuple[str, str], Token]]:
        labels, transcripts, bounds = aligned(work).words, transcribed(work), data.bounds
        tones, usable, readings = _tones(data), [], defaultdict(Counter)
        for at, (one, phones) in enumerate(zip(data.recordings, transcripts, strict=True)):
            texts = tones.get(one.text, []) if one.corpus == "cmn" else words_of(one.text.lower())
            if not 0 < len(phones) == labels[bounds[at] : bounds[at + 1]].max() + 1:
                continue
            keys = ["".join(map(self.letter, own)) for own in phones]
            if len(texts) == len(keys):
                if one.corpus == "cmn":
                    keys = [key + text[-1] for key, text in zip(keys, texts, strict=True)]
                for text, key in zip(texts, keys, strict=True):
                    readings[one.language, text][key] += 1
            if len(texts) == len(keys) or one.corpus != "cmn":
                usable.append((at, one, keys))
        # espeak-ng reads a word in several ways, but it is always the same word. It also joins some
        # words, which then have no text.
        self._keys = {word: counts.most_common(1)[0][0] for word, counts in readings.items()}
        by_count = sorted((n, *word, k) for word, own in readings.items() for k, n in own.items())
        spelled = {(language, key): text for _, language, text, key in by_count}
        for at, one, keys in usable:
            own = labels[bounds[at] : bounds[at + 1]]
            for place, key in enumerate(keys):
                text = spelled.get((one.language, key), "")
                first, last = np.flatnonzero(own == place)[[0, -1]].tolist()
                # Into a pause, a word reaches a little further than its frames.
                first -= first > 0 and own[first - 1] < 0
                last += 2 * (last + 2 < len(own) and own[last + 1 : last + 3].max() < 0)
                name, speaker, held_out = one.corpus, one.speaker, one.held_out
                if name == "cmn":  # a last syllable is longer, and has its whole tone
                    name += " last" * (place + 1 == len(keys))
                    speaker = Path(one.path).parent.name
                elif name in ("an4", "sc"):
                    name, held_out = name.replace("sc", "commands"), _held_out(speaker)
                span = first * HOP, (last + 1) * HOP
                key, isolated = self._keys.get((one.language, text), key), name == "commands"
                yield (name, one.language), Token(key, text, speaker, at, *span, held_out, isolated)


def _held_out(speaker: str) -> bool:
    return zlib.crc32(speaker.encode()) / 2**32 < HELD_OUT_SHARE


def _tones(data: Gathered) -> dict[str, list[str]]:
    """Each Mandarin text's syllables, as a character or pinyin and then the tone that is said."""
    texts = sorted({one.text for one in data.recordings if one.corpus == "cmn"})
    command, mark = ["-q", "--stdin", "-x", "-v", voice_for("cmn")], "sisimumu ! "
    printed = espeak.run(command, "".join(f"{' '.join(words_of(t))} ! {mark}" for t in texts))
    found = {}
    for text, reading in zip(texts, printed.split(espeak.run(command, mark).strip()), strict=False):
        syllables = [text[:-1]] if text.isascii() else list(text)
        contours = ["".join(filter(str.isdigit, part)) for part in reading.split()]
        tones = [{"55": "1", "35": "2", "51": "4", "53": "4"}.get(c, "3") for c in contours]
        # The neutral tone has no contour of its own.
        if len(syllables) == len(tones) and not {"11", "22", "33", "44"} & set(contours):
            found[text] = [own + tone for own, tone in zip(syllables, tones, strict=True)]
    return found
