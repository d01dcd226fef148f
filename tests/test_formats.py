"""Model files give the scores and the words that they gave when they were written.

Format 1's models and answers come from commit ca0c814, and the clips are synthesized speech.
Never regenerate them: if this fails, a constant is missing from the file or from a migration.
Their confidences and reasons are no longer compared, since the migration gives them a verifier.
"""

import json

import numpy as np
import pytest
from conftest import ROOT

import asr
from asr.audio import load
from asr.decoding.costs import Costs
from asr.model.file import to_bytes
from asr.util.container import unpack

FIXTURES = ROOT / "tests" / "fixtures"
ANSWERS = json.loads((FIXTURES / "v1-answers.json").read_text())
ANSWERS_2 = json.loads((FIXTURES / "v2-answers.json").read_text())


@pytest.fixture(params=ANSWERS)
def name(request):
    return request.param


def assert_same_word(result, pinned, clip):
    """The verifier may decide a doubtful clip otherwise, but not a plain one."""
    assert pinned in (result.best, None), clip
    if clip in ("clean", "wideband", "noisy", "hiss"):
        assert result.word == pinned, clip


def test_features(name):
    model, pinned = asr.load(FIXTURES / f"{name}.asr"), np.load(FIXTURES / "v1-features.npz")
    for clip in ("noisy", "wideband"):
        samples = load(FIXTURES / "clips" / f"{clip}.flac").at(model.rate)
        front_end = model.model.front_end
        features = front_end.extract(front_end.analyzer.clips([samples]).powers).vectors
        assert features.rows == pytest.approx(pinned[f"{name}/{clip}"], abs=2e-3)


def test_scores_and_words(name):
    model = asr.load(FIXTURES / f"{name}.asr")
    for clip, expected in ANSWERS[name].items():
        path = FIXTURES / "clips" / f"{clip}.flac"
        result = model.recognize(path)
        assert_same_word(result, expected["word"], clip)
        assert result.scores == pytest.approx(expected["scores"], abs=0.05), clip
        summed = model.recognize(path, scoring="forward")
        assert summed.scores == pytest.approx(expected["forward"], abs=0.05), clip


def answers_of(model):
    """For each clip, for three of them as a sentence, and for the same as a stream."""
    clips = {path.stem: load(path) for path in sorted(FIXTURES.glob("clips/*"))}
    answers = {}
    for name, clip in clips.items():
        result, summed = model.recognize(clip), model.recognize(clip, scoring="forward")
        scores = np.float64([*result.scores, *summed.scores]).round(3).tolist()
        answers[name] = [result, scores]
    pause = clips["hiss"].at(8000)[:4000] / 100
    row = np.concatenate(
        [pause, *(x for n in ("clean", "four", "clean") for x in (clips[n].at(8000), pause))]
    )
    for name, events in (
        ("sentence", model.recognize(row, 8000, count=(1, 5)).guess),
        ("stream", list(asr.Listener(model, 8000).listen([row]))),
    ):
        frames = [round(50 * time) for one in events for time in one[1:3]]
        answers[name] = [[one.word for one in events], frames]
    return answers


@pytest.mark.parametrize("model", ANSWERS_2)
def test_format_2(model):
    # The encoder rounds to bytes, which magnifies the last bits in which processors differ.
    score = 2 if "learned" in model else 0.05
    for name, (words, numbers) in answers_of(asr.load(FIXTURES / f"{model}.asr")).items():
        expected = ANSWERS_2[model][name]
        if name == "stream":  # the verifier may hear a word of the sentence that was missed
            assert words in (expected[0], ANSWERS_2[model]["sentence"][0])
            expected = expected if words == expected[0] else ANSWERS_2[model]["sentence"]
        elif name == "sentence":
            assert words == expected[0]
        else:
            assert_same_word(words, expected[0][0], name)
        assert numbers == pytest.approx(expected[2], abs=score), name


@pytest.mark.parametrize("model", ANSWERS_2)
def test_nothing_in_a_file_of_format_2_is_lost_on_the_way_through(model):
    content = (FIXTURES / f"{model}.asr").read_bytes()
    before, after = unpack(content), unpack(to_bytes(asr.load(FIXTURES / f"{model}.asr").model))
    assert (before.pop("version"), after["version"], after["added_chains"]) == (2, 3, 0)
    assert not after["handicaps"].any()
    after |= {f"confidence.decision.{name}": after[f"costs.{name}"] for name in Costs._fields}
    # The verifier takes the place of the rest.
    before = {k: v for k, v in before.items() if k in after or not k.startswith("confidence.")}
    for name, value in before.items():
        assert np.array_equal(after[name], value) or np.allclose(after[name], value, 1e-6), name
