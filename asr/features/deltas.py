"""How the cepstra move: regression slopes over neighbouring frames."""

import numpy as np

from asr.arrays import Array, Packed
from asr.jit import kernel

DELTA_REACH, ACCELERATION_REACH = 2, 1  # frames on each side


def with_deltas(cepstra: Packed) -> Array:
    """(frames, 3 * n): the n cepstra, their deltas and delta-deltas. Edge frames are repeated."""
    n = cepstra.rows.shape[1]
    result = np.zeros((len(cepstra.rows), 3 * n), np.float32)
    result[:, :n] = cepstra.rows
    _slopes(result, cepstra.bounds, n)
    return result


@kernel
def _slopes(features: Array, bounds: Array, n: int) -> None:
    for s in range(len(bounds) - 1):
        begin, last = bounds[s], bounds[s + 1] - 1
        for source, reach in ((0, DELTA_REACH), (n, ACCELERATION_REACH)):
            for k in range(1, reach + 1):
                weight = np.float32(3 * k / (reach * (reach + 1) * (2 * reach + 1)))
                for t in range(begin, last + 1):
                    later, earlier = min(t + k, last), max(t - k, begin)
                    for d in range(source, source + n):
                        features[t, d + n] += weight * (features[later, d] - features[earlier, d])
