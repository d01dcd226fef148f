"""Files of format 1 give the answers that the release which wrote them gave.

The models and their answers come from commit ca0c814, and the clips are synthesized speech.
Never regenerate them: if this fails, a constant is missing from the file or from the migration.
"""

import json

import numpy as np
import pytest
from conftest import ROOT

import asr
from asr.audio import load

FIXTURES = ROOT / "tests" / "fixtures"
ANSWERS = json.loads((FIXTURES / "v1-answers.json").read_text())


@pytest.fixture(params=ANSWERS)
def name(request):
    return request.param


def test_features(name):
    model, pinned = asr.load(FIXTURES / f"{name}.asr"), np.load(FIXTURES / "v1-features.npz")
    for clip in ("noisy", "wideband"):
        samples = load(FIXTURES / "clips" / f"{clip}.flac").at(model.rate)
        front_end = model.model.front_end
        features = front_end.extract(front_end.analyzer.clips([samples]).powers).vectors
        assert features.rows == pytest.approx(pinned[f"{name}/{clip}"], abs=2e-3)


def test_scores_and_confidences(name):
    model = asr.load(FIXTURES / f"{name}.asr")
    for clip, expected in ANSWERS[name].items():
        path = FIXTURES / "clips" / f"{clip}.flac"
        result = model.recognize(path)
        assert (result.word, result.reason) == (expected["word"], expected["reason"]), clip
        assert result.confidence == pytest.approx(expected["confidence"], abs=1e-3), clip
        assert result.scores == pytest.approx(expected["scores"], abs=0.05), clip
        summed = model.recognize(path, scoring="forward")
        assert summed.scores == pytest.approx(expected["forward"], abs=0.05), clip
