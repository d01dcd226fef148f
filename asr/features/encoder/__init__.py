"""A small convolutional network that says what is being said, whoever says it.

It takes a step for every two frames. Each stage sees a few rows around its own, with zeros beyond
a clip's ends, so the same band powers give the same outputs, whether whole or in chunks.
`scripts/encoder` trains it.
"""

from asr.features.encoder.inputs import SPAN, STRIDE, Inputs, input_steps
from asr.features.encoder.layers import Block, Dense
from asr.features.encoder.network import Encoder, EncoderStream
from asr.features.encoder.trunk import Trunk

__all__ = [
    "SPAN",
    "STRIDE",
    "Block",
    "Dense",
    "Encoder",
    "EncoderStream",
    "Inputs",
    "Trunk",
    "input_steps",
]
