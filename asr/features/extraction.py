"""A recording's features, with no model."""

from typing import Any

from asr.arrays import Array
from asr.audio import Source, load
from asr.features.front_end import new_front_end
from asr.settings import Settings


def extract_features(source: Source, **options: Any) -> Array:
    """(frames, coefficients) float32, at the recording's own rate up to 16 kHz.

    Args:
        source: As `Recognizer.recognize` takes it; samples come as `(samples, rate)`.
        **options: The fields of `Settings`, such as `features` or `textbook`.

    Raises:
        AudioError: The recording cannot be read.
        SettingsError: An option is out of range.
    """
    settings, clip = Settings(**options), load(source)
    front_end = new_front_end(settings, clip.rate)
    analyzer = front_end.analyzer
    return front_end.extract(analyzer.clips([clip.at(analyzer.rate)]).powers).vectors.rows
