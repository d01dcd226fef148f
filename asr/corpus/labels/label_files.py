"""Finding the file that labels each recording: one beside it, or a master label file."""

import os
from functools import cache

from asr.corpus.labels.annotations import annotated
from asr.corpus.labels.audacity import read_audacity
from asr.corpus.labels.ctm import read_ctm
from asr.corpus.labels.htk import read_htk
from asr.corpus.labels.markers import without_markers
from asr.corpus.labels.master_labels import MasterLabels
from asr.corpus.labels.text_files import lines_of
from asr.corpus.labels.textgrid import read_textgrid
from asr.corpus.utterance import Corpus, Utterance
from asr.corpus.walk import Found, is_hidden, negative_of
from asr.util.errors import CorpusError
from asr.util.text import listing

_SUFFIXES = ".textgrid", ".lab", ".ctm", ".txt"  # the first that is there counts
_READERS = {".textgrid": read_textgrid, ".ctm": read_ctm, ".txt": read_audacity}


def without_annotated(files: list[Found], root: str | None, corpus: Corpus) -> list[Found]:
    """Add the files that have label files to the corpus, and return the others.

    HTK's master label files are looked for in `root`.
    """
    listed, notes = cache(_label_files), corpus.notes
    tops = listed(root) if root else {}
    masters = [MasterLabels(path) for name, path in tops.items() if name.endswith(".mlf")]
    rest, labelled, utterances, prose = [], set(), [], []
    for path, names in files:
        folder, name = os.path.split(path)
        stems = os.path.splitext(name)[0].lower(), name.lower()
        keys = (stem + suffix for suffix in _SUFFIXES for stem in stems)
        beside = next(filter(None, map(listed(folder).get, keys)), None)
        found = _from_masters(path, masters, notes)
        if found is None and beside and (found := _from_file(path, beside, notes)) is None:
            prose.append(beside)
        if found is None:
            rest.append((path, names))
            continue
        if not found:
            notes.append(f"{path}: left out, as its labels hold no word")
        utterances += found
        labelled.add(folder)
    for master in masters if files else ():
        master.check_used()
    if prose:
        notes.append(f"not read as labels, since there are no times in {listing(prose, 3)}")
    spoken = without_markers(utterances, root or min(labelled, default="") or ".", notes)
    corpus.utterances.extend(one.as_take() for one in spoken)
    # Among labelled recordings, a name is no label.
    strays = {
        path
        for path, names in rest
        if (masters or os.path.dirname(path) in labelled) and not negative_of(names)
    }
    notes.extend(f"{path}: left out, as it has no label file" for path in sorted(strays))
    return [file for file in rest if file[0] not in strays]


def _from_file(audio: str, path: str, notes: list[str]) -> list[Utterance] | None:
    """None if it is other text."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".lab":
        return read_htk(audio, lines_of(path), notes)
    labels = _READERS[suffix](path)
    return None if labels is None else annotated(audio, labels, notes)


def _from_masters(
    audio: str, masters: list[MasterLabels], notes: list[str]
) -> list[Utterance] | None:
    found = {
        master.path: read_htk(audio, lines, notes)
        for master in masters
        if (lines := master.lines_for(audio)) is not None
    }
    if len(set(map(tuple, found.values()))) > 1:
        raise CorpusError(f"{audio}: {' and '.join(found)} label it differently; keep one of them")
    return next(iter(found.values()), None)


def _label_files(folder: str) -> dict[str, str]:
    """By their names in lower case."""
    try:
        names = sorted(os.listdir(folder or "."))
    except OSError:  # reading the recording will say so
        return {}
    return {
        name.lower(): os.path.join(folder, name)
        for name in names
        if name.lower().endswith((*_SUFFIXES, ".mlf")) and not is_hidden(name)
    }
