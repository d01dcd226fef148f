"""The user's own description of a naming scheme, such as `{speaker}/{word}_{take}`."""

import os
import re

from asr.corpus.utterance import label
from asr.corpus.walk import is_audio
from asr.errors import CorpusError, SettingsError

_MAX_FIELDS = 8


class Pattern:
    """Matches the end of a path without its extension.

    `{take}` is a number. `{word}`, `{speaker}`, any other field and `*` are text within one name.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        stem = label(os.path.splitext(text)[0] if is_audio(text) else text).replace("\\", "/")
        parts = re.split(r"(\{\w*\}|\*)", stem)
        fields = parts[1::2]
        if "{word}" not in fields or len(fields) > _MAX_FIELDS:
            raise SettingsError(f"pattern {text}: needs {{word}}, and {_MAX_FIELDS} fields at most")
        parts[::2] = map(re.escape, parts[::2])
        for at, field in enumerate(fields):
            if field in ("{word}", "{speaker}"):
                # The word takes the spare underscores of `turn_on_anna_1`.
                body = "[^/]+" if field == "{word}" and parts[2 * at + 2] else "[^/]+?"
                name = field[1:-1]
                regex = f"(?P={name})" if field in fields[:at] else f"(?P<{name}>{body})"
            else:
                regex = {"{take}": r"\d+", "*": "[^/]*"}.get(field, "[^/]+?")
            parts[2 * at + 1] = regex
        self._regex = re.compile("(?:^|/)" + "".join(parts) + r"\Z")

    def read(self, path: str) -> tuple[str, str | None]:
        """The word, and the speaker if the pattern has one."""
        stem = label(os.path.splitext(os.path.abspath(path))[0]).replace(os.sep, "/")
        match = self._regex.search(stem)
        if not match or not label(match["word"]):
            raise CorpusError(f"{path}: does not match the pattern {self.text}")
        return label(match["word"]), label(match.groupdict().get("speaker", "")) or None
