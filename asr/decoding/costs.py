"""The few numbers that steer the search. They propose words, and never decide on one."""

from typing import Annotated, NamedTuple

from asr.util.saved import Fraction, FrameCount, Positive, Range


class Costs(NamedTuple):
    # Frames overlap and share deltas, so their log likelihoods overstate the odds about this much.
    temperature: Positive = 12.0
    # In a clip's frames with less activity than this, no state may beat the background.
    pause_activity: Fraction = 0.0
    word_cost: Positive = 30.0  # log likelihood, for each word that is spotted
    sentence_cost: Annotated[float, Range(0, 1000)] = 2.0  # for each word of a count or a grammar
    brief_frames: FrameCount = 12  # a shorter sound, such as a click, gains less and so costs less
