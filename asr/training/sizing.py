"""How large a model the data can support."""

from typing import NamedTuple

import numpy as np

from asr.decoding.topology import CUT_CLIPS, WHOLE_CLIPS, Edges
from asr.model.settings import Settings
from asr.training.chains import Label
from asr.training.recipes import recipe_for
from asr.training.training_set import TrainingSet
from asr.util.arrays import Array
from asr.util.errors import SettingsError
from asr.util.limits import MAX_STATES

_STATES, _TYPICAL_SECONDS, _STATE_RANGE = 14, 0.4, (5, 24)
_MOST_SECONDS_PER_STATE = 0.05  # in a phrase
_MAX_PARAMETERS = 100_000_000


class Plan(NamedTuple):
    states: Array  # (labels,)
    sizes: Array  # (labels,) the family's: Gaussians per state, or codewords per stream
    edges: Edges
    notes: list[str]  # where the settings asked for too much


def plan(training_set: TrainingSet, labels: list[Label], settings: Settings) -> Plan:
    """States follow a word's length; the other sizes, the square root of the frames at hand."""
    front_end, family = training_set.takes.front_end, settings.family()
    lengths = np.array([training_set.frames_in(label) for label in labels])
    frames = lengths * list(map(training_set.varied_takes, labels))
    # Long words hold their sounds longer, so states grow less than in proportion.
    states = _STATES * (lengths / front_end.analyzer.frames_in(_TYPICAL_SECONDS)) ** 0.8
    seconds = lengths * front_end.analyzer.framing.hop_seconds
    states = np.maximum(states.clip(*_STATE_RANGE), seconds / _MOST_SECONDS_PER_STATE)
    if per_state := recipe_for(front_end).seconds_per_state:
        states = seconds / per_state
    states = states.round().clip(_STATE_RANGE[0], MAX_STATES).astype(np.int64)
    states[:] = settings.states or states
    usual, most = family.sizes(frames, states)
    asked = getattr(settings, family.size_setting) if family.size_setting else None
    sizes, notes = (np.minimum(asked, most) if asked else usual).astype(np.int64), []
    if asked and sizes.min() < asked:
        used = " to ".join(map(str, sorted({sizes.min(), sizes.max()})))
        notes.append(f"{family.size_setting} {asked} is more than the takes support; used {used}")
    if (states * family.parameters(sizes, front_end.widths)).sum() > _MAX_PARAMETERS:
        raise SettingsError(f"the model would have more than {_MAX_PARAMETERS:,} parameters")
    return Plan(states, sizes, CUT_CLIPS if settings.background else WHOLE_CLIPS, notes)
