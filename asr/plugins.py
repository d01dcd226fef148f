"""The front ends and the emission families, by name. Each is imported when it is first used."""

from pkgutil import resolve_name
from typing import Any

FRONT_ENDS = {
    "learned": "asr.features.learned:Learned",
    "mfcc": "asr.features.mfcc:Mfcc",
    "lpc": "asr.features.lpc:Lpc",
}
FAMILIES = {
    "gmm": "asr.families.gmm:Gmm",
    "semicontinuous": "asr.families.semicontinuous:SemicontinuousFamily",
    "discrete": "asr.families.discrete:DiscreteFamily",
}


def plugin(table: dict[str, str], name: str) -> Any:
    return resolve_name(table[name])
