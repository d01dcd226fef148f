import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
DIGITS = ROOT / "data" / "synthesized-digits"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("ASR_CORPORA"):
        pytest.skip("needs real recordings: set ASR_CORPORA")
    return Path(os.environ["ASR_CORPORA"])
