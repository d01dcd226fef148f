"""What happens to speech on its way to the encoder. All of it works on float32 waveforms."""

import io

import numpy as np
import soundfile
import soxr
from gather import HOP
from scipy import fft, ndimage, signal

from asr.features.learned import RATE

Generator = np.random.Generator
ROOM_SAMPLES = RATE  # of an impulse response, at most
# Format, subtype, rate: of telephones, cheap recorders and voice messages.
CODECS = [
    ("WAV", "GSM610", 8000),
    ("WAV", "ULAW", 8000),
    ("WAV", "G721_32", 8000),
    ("WAV", "IMA_ADPCM", RATE),
    ("WAV", "PCM_U8", RATE),
    ("OGG", "OPUS", RATE),
]


def level(samples: np.ndarray) -> float:
    """The RMS of the samples above a tenth of the peak, so that pauses do not count."""
    squares = samples[::3] ** 2
    return float(np.sqrt(squares[squares >= 0.01 * squares.max()].mean())) + 1e-9


def envelope(samples: np.ndarray) -> np.ndarray:
    """(hops,) power."""
    hops = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    return np.einsum("ij,ij->i", hops, hops) / HOP


def faster(samples: np.ndarray, factor: float) -> np.ndarray:
    """As a smaller speaker would say it: pitch and formants rise together."""
    return soxr.resample(samples, factor * RATE, RATE, "QQ")


def narrowed(samples: np.ndarray) -> np.ndarray:
    """As if it had been recorded at 8 kHz."""
    return soxr.resample(soxr.resample(samples, RATE, 8000), 8000, RATE)


def colour(hertz: np.ndarray, decibels: float, rng: Generator) -> np.ndarray:
    """Smooth random amplitudes."""
    knots = np.geomspace(60, RATE / 2, 9)
    curve = np.interp(np.log(hertz + 1), np.log(knots), rng.normal(0, decibels, len(knots)))
    return np.float32(10 ** (curve / 20))


def room(rng: Generator) -> np.ndarray:
    """An impulse response: the direct sound, some reflections, and a tail whose highs die first."""
    seconds, time = np.exp(rng.uniform(np.log(0.15), np.log(1.1))), np.arange(ROOM_SAMPLES) / RATE
    # Reflections come ever more densely, as the square of the time.
    dense = np.minimum(0.004 + (time / rng.uniform(0.01, 0.08)) ** 2, 1)
    echoes = rng.standard_normal(len(time)) * (rng.random(len(time)) < dense) / np.sqrt(dense)
    spectrum, hertz = fft.rfft(echoes), fft.rfftfreq(len(time), 1 / RATE)
    centres, damping, tail = np.geomspace(125, RATE / 2, 7), rng.uniform(0, 0.35), 0
    for centre, own in zip(centres, np.eye(len(centres)), strict=True):
        band = fft.irfft(spectrum * np.interp(hertz, centres, own))
        decay = (
            seconds
            * min(centre / 700, 1) ** rng.uniform(-0.2, 0.1)
            * max(centre / 700, 1) ** -damping
        )
        tail = tail + band * 10 ** (-3 * time / decay + rng.normal(0, 0.1))
    tail[: rng.integers(8, 120)] = 0
    response = tail / np.linalg.norm(tail) * 10 ** (-rng.uniform(-10, 10) / 20)
    response[0] = 1
    return np.float32(response / np.linalg.norm(response))[: round(min(0.9 * seconds, 1) * RATE)]


def reverberant(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    # Few distinct sizes, since each needs a plan.
    size = -(-(len(samples) + len(response)) // 8192) * 8192
    return fft.irfft(fft.rfft(samples, size) * fft.rfft(response, size))[: len(samples)]


def hiss(rng: Generator, size: int = 1 << 16) -> np.ndarray:
    """A loop of coloured noise of unit power, which may swell and fade, or hum."""
    hertz, time = fft.rfftfreq(size, 1 / RATE), np.arange(size) / size
    shape = colour(hertz, rng.uniform(1, 7), rng) * np.maximum(hertz, 60) ** -rng.uniform(-0.1, 1)
    if rng.random() < 0.25:
        period = rng.integers(200, 1600)
        shape[period::period] *= rng.lognormal(2.5, 1, len(shape[period::period]))
    noise = fft.irfft(fft.rfft(rng.standard_normal(size)) * shape)
    swell = np.sin(2 * np.pi * (rng.integers(1, 24, (3, 1)) * time + rng.random((3, 1)))).sum(0)
    noise *= 10 ** (max(rng.uniform(-0.15, 0.2), 0) * swell)
    return np.float32(noise / noise.std())


def tilted(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """Brighter or duller."""
    zero, pole = np.float32(rng.uniform(-0.3, 0.95, 2))
    return signal.lfilter(np.float32([1, -zero]), np.float32([1, -pole]), samples)


def whispered(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """Noise under the speech's spectral envelope, with weaker lows."""
    size, window = HOP, np.sqrt(np.hanning(HOP + 1)[:-1], dtype=np.float32)
    halves = np.pad(samples, (size // 2, size)).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(halves, size)[:: size // 2] * window
    smooth = ndimage.uniform_filter1d(abs(fft.rfft(frames)) ** 2, 6, axis=1).clip(0)
    hertz = np.float32(fft.rfftfreq(size, 1 / RATE))
    noise = fft.rfft(rng.standard_normal(frames.shape, np.float32))
    made = fft.irfft(noise * np.sqrt(smooth) * hertz**2 / (hertz**2 + 800**2)) * window
    return (made[:-1, size // 2 :] + made[1:, : size // 2]).ravel()[: len(samples)]


def clipped(samples: np.ndarray, rng: Generator) -> np.ndarray:
    limit = np.float32(abs(samples).max() * 10 ** rng.uniform(-1.3, -0.15) + 1e-9)
    return samples.clip(-limit, limit) if rng.random() < 0.7 else np.tanh(samples / limit)


def gated(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """A noise gate mutes or lowers whatever is well under the peak."""
    powers = envelope(samples)
    loud = powers > powers.max() * 10 ** rng.uniform(-3.5, -1.6)
    held = ndimage.maximum_filter1d(
        np.float32(loud), hold := rng.integers(1, 8), origin=(hold - 1) // 2
    )
    gains = np.maximum(held, rng.choice([0, 0, 0.03, 0.1]))
    centres = HOP * (np.arange(len(powers)) + 0.5)
    return samples * np.float32(np.interp(np.arange(len(samples)), centres, gains))


def coded(samples: np.ndarray, rng: Generator) -> np.ndarray:
    (kind, subtype, rate), file = CODECS[rng.integers(len(CODECS))], io.BytesIO()
    sent = soxr.resample(samples * (0.7 / (abs(samples).max() + 1e-9)), RATE, rate, "LQ")
    squeeze = rng.uniform(0.95, 1) if subtype == "OPUS" else None
    soundfile.write(file, sent, rate, subtype, format=kind, compression_level=squeeze)
    file.seek(0)
    back = soxr.resample(soundfile.read(file, dtype="float32")[0], rate, RATE, "LQ")
    return np.pad(back, (0, HOP))[: len(samples)]
