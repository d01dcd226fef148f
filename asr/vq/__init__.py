"""Vector quantization: codebooks, and the Linde-Buzo-Gray algorithm that designs them."""

from asr.vq.codebook import Codebook
from asr.vq.lbg import lbg

__all__ = ["Codebook", "lbg"]
