"""How far to trust what the search has found: a reading, its evidence, and a probability.

`scripts/verifier` fits the network, on episodes that go through this same code.
"""

from asr.verifier.evidence import Evidence, Reading
from asr.verifier.network import AFTER, CONTEXT, Beliefs, Verifier
from asr.verifier.profile import Profile

__all__ = ["AFTER", "CONTEXT", "Beliefs", "Evidence", "Profile", "Reading", "Verifier"]
