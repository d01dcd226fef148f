"""Transcripts become phones, by espeak-ng, in one inventory for all languages."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from gather import gathered

from asr.recording import espeak

LEAST_COUNT = 150  # a rarer phone is taken for its first letter
_VOWELS = set("aeiouyæɐɑɒɔəɘɚɛɜɝɞɤɨɪɯɵøœɶʉʊʌʏᵻä")
_ALIKE = {"g": "ɡ", "ᵻ": "ɪ", "ä": "a", "ɫ": "l", "ʰ": "h"}
# Chinese stops differ by aspiration, as English ones do, so they take the English names.
_CHINESE = {"p": "b", "t": "d", "k": "ɡ", "ph": "p", "th": "t", "kh": "k", "χ": "x"}
_CHINESE_SPELLINGS = {"i.": "ɨ", "i̪": "ɨ", "nɡ": "ŋ", "ər": "ɚ"}
_MARK = "sisimumu ! "  # between texts, so that one run reads them all

Words = list[list[str]]  # the phones of each


def words_of(text: str) -> list[str]:
    """Without punctuation, at which espeak-ng would start a new line."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "'’\u200c" else " " for c in text)
    return "".join(kept).split()


def voice_for(language: str) -> str | None:
    if language not in _languages():
        return None
    return "en-us" if language == "en" else espeak.voice_of(language)


def transcribed(work: Path) -> list[Words]:
    """Of each recording; empty where it has no text, or no voice reads all of it."""
    return json.loads((work / "phones.json").read_text())


def transcribe(work: Path) -> None:
    recordings, by_language, found = gathered(work).recordings, defaultdict(list), {}
    for one in recordings:
        if words_of(one.text) and voice_for(one.language):
            by_language[one.language].append(one.text)
    for language, texts in by_language.items():
        texts = sorted(set(texts))
        lines = "".join(" ".join(words_of(text)) + " ! " + _MARK for text in texts)
        command = ["-q", "--stdin", "--ipa", "--sep=_", "-v", voice_for(language)]
        readings = espeak.run(command, lines).split(espeak.run(command, _MARK).strip())[:-1]
        for text, reading in zip(texts, readings, strict=True):
            if "(" not in reading:  # which marks a switch to another language
                words = (_phones(word, language) for word in reading.split())
                found[language, text] = [word for word in words if word]
    counts = Counter(phone for words in found.values() for word in words for phone in word)

    def common(phone: str) -> str:
        return phone if counts[phone] >= LEAST_COUNT else phone[0]

    phones = [
        [list(map(common, word)) for word in found.get((one.language, one.text), [])]
        for one in recordings
    ]
    (work / "phones.json").write_text(json.dumps(phones))


@cache
def _languages() -> set[str]:
    return {code.partition("-")[0] for code in espeak.languages()}


def _phones(word: str, language: str) -> list[str]:
    """Without stress, length or tone. A diphthong is its vowels, and a double consonant one."""
    phones: list[str] = []
    for token in word.split("_"):
        if language in ("cmn", "yue", "vi", "th"):
            token = re.sub("(?<=.)ɜ$", "", token)  # how it prints the digit 3
        if language in ("cmn", "yue"):
            for old, new in _CHINESE_SPELLINGS.items():
                token = token.replace(old, new)
            token = _CHINESE.get(re.sub(r"\d", "", token), token)
        marked = "".join(_ALIKE.get(c, c) for c in token)
        letters = re.findall("[^\\W\\dˈˌːˑʲʷˤ][\u0303.]?", marked)
        whole = letters and not _VOWELS & {letter[0] for letter in letters}
        for phone in ["".join(letters)] if whole else letters:
            phones += [phone] * (phones[-1:] != [phone])
    return phones
