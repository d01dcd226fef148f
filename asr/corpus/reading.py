"""Whatever the user calls data becomes a list of utterances."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from asr.audio import Source, Stretch, is_source, name_of
from asr.audio.files import content_of
from asr.audio.tags import tags_of
from asr.corpus.labels.kaldi import is_kaldi, read_kaldi
from asr.corpus.labels.label_files import without_annotated
from asr.corpus.labels.manifest import read_manifest
from asr.corpus.names.folders import add_by_name, files_under
from asr.corpus.names.pattern import Pattern
from asr.corpus.names.speech_commands import Part, in_part
from asr.corpus.utterance import (
    SENTENCES,
    SYNTHESIZED,
    Corpus,
    Utterance,
    is_synthesized,
    label,
    transcribed,
    words_of,
)
from asr.corpus.walk import Found, is_audio
from asr.util.errors import CorpusError
from asr.util.text import Lexicon, count

Location = str | os.PathLike[str]
Data = Corpus | Location | Mapping[str, Iterable[Source]] | Iterable[Location | tuple[Any, ...]]


def read_corpus(
    data: Data,
    *,
    pattern: str | None = None,
    part: Part = "all",
    vocabulary: Collection[str] = (),
    spellings: Mapping[str, str] = {},
) -> Corpus:
    """Read folders and manifests, `{word: sources}`, or `(source, word[, speaker])` tuples.

    In a tuple, a list of words is a transcript. `part` matters for Speech Commands folders,
    whose lists say which files are for testing.
    """
    if isinstance(data, Corpus):
        return data
    if isinstance(data, Mapping):
        data = _pairs(data)
    corpus, scheme = Corpus([], []), Pattern(pattern) if pattern else None
    loose: list[Found] = []  # read together, so that `yes/ no/` means what their parent does
    named: list[Found] = []
    for item in [data] if isinstance(data, str | os.PathLike) else data:
        if not isinstance(item, str | os.PathLike):
            corpus.utterances.append(_utterance(item))
        elif is_kaldi(path := os.fspath(item)):
            corpus.utterances.extend(read_kaldi(path, corpus.notes))
        elif os.path.isdir(path):
            files = in_part(files_under(path, corpus.notes), part, corpus.notes)
            files = without_annotated(files, path, corpus)
            if all(len(names) == 2 for _, names in files):
                loose += files
            else:
                add_by_name(path, files, scheme, vocabulary, part, corpus)
        elif is_audio(path):
            file = Path(os.path.abspath(path))
            named.append((path, (label(file.parent.name), label(file.stem))))
        else:
            corpus.utterances.extend(read_manifest(path, corpus.notes))
    if loose := loose + without_annotated(in_part(named, part, corpus.notes), None, corpus):
        add_by_name(os.path.dirname(loose[0][0]) or ".", loose, scheme, vocabulary, part, corpus)
    if not corpus.utterances:
        why = f" ({corpus.notes[0]})" if corpus.notes else ""
        raise CorpusError(f"there are no recordings in the data{why}")
    spelled = {label(word): word for word in vocabulary}  # as a model has them
    corpus.utterances[:] = [
        one._replace(word=spelled[one.word]) if one.word in spelled and not one.text else one
        for one in corpus.utterances
    ]
    corpus.utterances[:] = map(_with_synthesis_noted, corpus.utterances)
    return _without_repeats(
        Corpus(_in_file_order(_spelled(corpus, vocabulary, spellings)), corpus.notes)
    )


def _with_synthesis_noted(one: Utterance) -> Utterance:
    made = one._replace(variant=SYNTHESIZED) if is_synthesized(one.source) else one
    if one.word != SENTENCES:
        return made
    if not (made.variant and (text := words_of(tags_of(Path(one.source)).title))):  # type: ignore[arg-type]
        raise CorpusError(
            f"{name_of(one.source)}: it does not say which sentence it holds. {SENTENCES} is only "
            "for what `asr synthesize --grammar` makes; move this file, or give it a transcript"
        )
    return made._replace(word=" ".join(text), text=text).as_take()


def _spelled(
    corpus: Corpus, vocabulary: Collection[str], spellings: Mapping[str, str]
) -> list[Utterance]:
    """In transcripts, known phrases become one word, and each word gets one letter case."""
    texts = [() if one.variant == SYNTHESIZED else one.text for one in corpus.utterances]
    if not (tokens := Counter(token for text in texts for token in text)):
        return corpus.utterances
    exact = (one for one, text in zip(corpus.utterances, texts, strict=True) if not text)
    known = [*vocabulary, *(word for one in exact for word in one.labels)]
    commonest = {token.casefold(): token for token in sorted(tokens, key=lambda t: (tokens[t], t))}
    lexicon = Lexicon(known, spellings)
    lexicon = Lexicon(
        [*known, *(new for new in commonest.values() if new not in lexicon)], spellings
    )
    texts = [tuple(word for _, word in lexicon.words_in(text)) for text in texts]
    return [
        one._replace(word=" ".join(text), text=text) if text else one
        for one, text in zip(corpus.utterances, texts, strict=True)
    ]


def _in_file_order(utterances: list[Utterance]) -> list[Utterance]:
    """Stretches go last, in the order in which one pass over each file meets them."""
    timed = [one for one in utterances if isinstance(one.source, Stretch)]
    timed.sort(key=lambda one: (os.fspath(one.source.path), one.source.start))  # type: ignore[union-attr]
    return [one for one in utterances if not isinstance(one.source, Stretch)] + timed


def _without_repeats(corpus: Corpus) -> Corpus:
    """A file that is listed twice, as by overlapping folders, counts once. Its words must agree."""
    once: dict[object, Utterance] = {}
    for number, utterance in enumerate(corpus.utterances):
        source = utterance.source
        key: object = source if isinstance(source, Stretch) else number
        if isinstance(source, str | os.PathLike):
            key = os.path.abspath(source)
        if (first := once.setdefault(key, utterance)).word != utterance.word:
            raise CorpusError(
                f"{name_of(source)}: listed as both {first.word} and {utterance.word}. Give each "
                "word its own `start` and `end`, or list them together as a `text`"
            )
    if repeats := len(corpus.utterances) - len(once):
        corpus.notes.append(f"left out {count(repeats, 'repeated listing')} of the same file")
    return Corpus(list(once.values()), corpus.notes)


def _pairs(words: Mapping[str, Iterable[Source]]) -> list[tuple[Source, str]]:
    pairs = []
    for word, sources in words.items():
        if is_source(sources) or not (takes := list(sources)):
            raise CorpusError(f"the word {word} needs a list of one or more recordings")
        pairs += [(source, word) for source in takes]
    return pairs


def _utterance(item: tuple[Any, ...]) -> Utterance:
    rest = item[3:] if isinstance(item, Utterance) else ()
    item = item[:3] if isinstance(item, Utterance) else item
    if len(item) not in (2, 3) or not (isinstance(item[0], tuple) or is_source(item[0])):
        raise CorpusError("expected (source, word[, speaker]); a source is a file or (array, rate)")
    source, word, speaker = item[0], item[1], item[2] if len(item) == 3 else None
    if word is None or word != word or not label(word):  # NaN is a table's missing value
        raise CorpusError(f"{name_of(source)}: its word is missing")
    if hasattr(source, "read"):  # a report reads its clips a second time
        source = content_of(source, name_of(source))  # type: ignore[arg-type]
    speaker = None if speaker is None else label(speaker)
    if isinstance(word, list | tuple):
        if not (utterance := transcribed(source, " ".join(map(label, word)), speaker)).word:
            raise CorpusError(f"{name_of(source)}: its words are missing")
        return utterance
    return Utterance(source, label(word), speaker, *rest)
