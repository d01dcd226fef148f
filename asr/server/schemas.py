"""The answers, as OpenAPI describes them. The library makes the recognition results itself."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from asr.recognizer import Reason


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Error(Schema):
    error: str


class Alternative(Schema):
    word: str
    score: float
    """Log likelihood ratio against background alone."""


class Result(Schema):
    word: str | None
    confidence: float
    """From 0 to 1: that the best-scoring word is what was said."""
    reason: Reason | None
    """Why there is no word."""
    alternatives: list[Alternative]
    """Every word, best first."""


class Event(Schema):
    word: str
    start: float
    """In seconds."""
    end: float
    confidence: float


class Sentence(Schema):
    """The answer with `count` or `grammar`."""

    text: str | None
    words: list[Event]
    tags: list[str]
    confidence: float
    reason: Reason | None
    guess: list[Event]
    """The best-scoring words, rejected or not."""
    doubted: int | None
    """The place in `guess` of the word that got them rejected, if one did."""


class Model(Schema):
    words: list[str]
    threshold: float
    path: str | None
    """Where it is read from, and where training saves it."""
    saved_at: float | None
    """Unix time; null while the built-in digits stand in."""
    bytes: int
    fault: str | None
    """Why its file no longer holds it. It is served until another takes its place."""
    up_to_date: bool | None
    """Whether it was trained on exactly the folder's takes; null if that cannot be told."""


class Defaults(Schema):
    """For requests that give none of their own."""

    grammar: str | None
    """The path of its file."""
    wake: list[str]


class Take(Schema):
    id: str
    """Stands for the name in an address. It changes when the file is written again."""
    name: str
    title: str
    """What it was called when it was uploaded."""
    synthesized: bool


class Word(Schema):
    id: str
    """Stands for the word in an address, and still finds it after a rename."""
    word: str
    takes: list[Take]


class Removal(Schema):
    name: str
    word: str
    takes: list[str]
    whole: bool
    """Whether the word went, and not only those takes."""
    time: float
    """Unix time."""


class Folder(Schema):
    path: str
    words: list[Word]
    loose: int
    """Recordings that are in no word's folder, and so are not used."""


class Problem(Schema):
    take: str | None
    """Its id; null for the labels as a whole."""
    kind: str
    message: str


class Mistake(Schema):
    take: str
    """Its id."""
    seconds: tuple[float, float] | None
    """The part of it, if it holds its word several times."""
    said: str
    heard: str | None
    nearest: str
    confidence: float


class Training(Schema):
    running: bool = False
    stage: str = ""
    """In plain words."""
    done: float = 0
    """From 0 to 1, of all the stages."""
    saved: bool = False
    """Whether the new model is being served. Cross-validation comes after."""
    error: str | None = None
    """It is reported until the takes change."""
    unusable: list[str] = []
    """The words that stopped it, by having no usable take."""
    notes: list[str] = []
    evaluation: dict[str, Any] | None = None
    """As `asr crossval --json` prints it."""
    mistakes: list[Mistake] = []
    advice: dict[str, str] = {}
    """The words that need more takes, each with the reason."""


class Status(Schema):
    model: Model
    defaults: Defaults
    folder: Folder | None
    training: Training


AUDIO_BODY = {
    "requestBody": {
        "required": True,
        "description": "An audio file in any format, as it is: not a form.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
