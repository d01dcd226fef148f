"""Linear prediction by the autocorrelation method, and its liftered cepstra."""

from functools import cache

import numpy as np

from asr.arrays import Array
from asr.jit import kernel


def cepstra(powers: Array, order: int, count: int) -> Array:
    """(frames, count) from (frames, bins) positive power spectra. Column 0 is the log energy."""
    correlations = autocorrelation(powers, order)
    result = np.empty((len(powers), count), np.float32)
    _to_cepstra(predictors(correlations), result)
    result *= 1 + count / 2 * np.sin(np.pi * np.arange(count) / count)
    result[:, 0] = np.log(correlations[:, 0])
    return result


def autocorrelation(powers: Array, order: int) -> Array:
    """(frames, order + 1) lags, as the inverse transform of the power spectrum."""
    return powers @ _inverse_transform(powers.shape[1], order)


def predictors(correlations: Array) -> Array:
    """(frames, order) `a` such that `x[n]` is about the sum of `a[k] * x[n - 1 - k]`."""
    result = np.zeros((len(correlations), correlations.shape[1] - 1))
    _levinson_durbin(correlations, result)
    return result


@cache
def _inverse_transform(bins: int, order: int) -> Array:
    return np.fft.irfft(np.eye(bins))[:, : order + 1].copy()


@kernel
def _levinson_durbin(r: Array, a: Array) -> None:
    before = np.empty(a.shape[1])
    for t in range(len(r)):
        error = r[t, 0]
        for i in range(a.shape[1]):
            if error <= 1e-9 * r[t, 0]:  # already exact, as for a pure tone
                break
            reflection = r[t, i + 1]
            for k in range(i):
                reflection -= a[t, k] * r[t, i - k]
                before[k] = a[t, k]
            reflection /= error
            for k in range(i):
                a[t, k] -= reflection * before[i - 1 - k]
            a[t, i] = reflection
            error *= 1 - reflection * reflection


@kernel
def _to_cepstra(a: Array, c: Array) -> None:
    for t in range(len(a)):
        c[t, 0] = 0
        for n in range(1, c.shape[1]):
            total = a[t, n - 1] if n <= a.shape[1] else 0.0
            for k in range(max(1, n - a.shape[1]), n):
                total += k / n * c[t, k] * a[t, n - k - 1]
            c[t, n] = total
