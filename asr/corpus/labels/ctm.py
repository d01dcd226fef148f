"""NIST's time-marked words: on each line a recording, a channel, a start, a duration and a word."""

from asr.corpus.labels.annotations import Annotation, seconds
from asr.corpus.labels.text_files import lines_of
from asr.util.errors import CorpusError


def read_ctm(path: str) -> list[Annotation]:
    """Of one recording. Only a space that does not break can be inside a word."""
    found, recordings = [], set()
    for line, where in lines_of(path):
        if not line.startswith(";;"):
            fields = [field for field in line.replace("\t", " ").split(" ") if field]
            if len(fields) < 5:
                raise CorpusError(
                    f"{where}: expected a recording, a channel, a start, a duration and a word"
                )
            start, length = (seconds(time, where) for time in fields[2:4])
            found.append(Annotation(start, start + length, fields[4], where))
            recordings.add(fields[0])
    if len(recordings) > 1:
        raise CorpusError(f"{path}: it labels several recordings; give each a file of its own")
    return found
