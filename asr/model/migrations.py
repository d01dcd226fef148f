"""Older model files become the present format, one version at a time. Nothing else knows of them.

A migration states its values and never imports them, since the defaults may change.
"""

from typing import Any

import numpy as np

from asr.util.saved import Saved, Tree, flattened, require
from asr.verifier.network import ANY_FRONT_END, shipped_verifier

Leaves = dict[str, Any]


def _from_version_1(leaves: Leaves) -> Leaves:
    """Format 1 left its constants in the code."""
    old, rate, family = Saved(leaves), leaves["rate"], leaves["settings.emission"]
    chains, n_words = np.arange(len(old["states"])), len(old["words"])
    if len(chains) > n_words + 1:
        raise ValueError("the chains do not match the words")
    emissions: Tree = {"weights": old["weights"]}
    if family == "gmm":
        emissions["components"] = old["components"]
    names = {"means": "means", "variances": "variances", "floor": "floors", "origin": "origins"}
    for new, name in ({"codewords": "codewords"} if family == "discrete" else names).items():
        emissions |= {f"{stream}.{new}": array for stream, array in enumerate(old[name])}
    tree = {
        "spellings": [],
        "summary": {"synthesized": 0},
        "front_end": {
            "analyzer": {
                "rate": rate,
                "filterbank": old["filterbank"],
                "framing": {
                    "pre_emphasis": 0.97,
                    "window_seconds": 0.025,
                    "hop_seconds": 0.02,
                    "min_frames": 4,
                    "verbatim": 0,
                },
            },
            "config": {
                "coefficients": 11,
                "mean_share": 0.2,
                "tilt": 2.0,
                "tilt_corner": 700.0,
                "loudness_corner": 1000.0,
                "delta_reach": 2,
                "acceleration_reach": 1,
                "deltas": 1,
            },
            "levelling": {
                "silent": 10**-5.5,
                "floor": 10**-5.3,
                "loud": 10**-3.0,
                "padding": 1,
                "noise_frames": 5,
                "over_subtraction": 1.5,
                "left_over": 0.15,
                "relative": 1,
            },
            "scale": old["scale"],
            "compression": {"root": 0.08, "level_share": 0.8, "level_weight": 0.7},
            "prediction": {"order": 6 + rate * 3 // 4000},
        },
        "topology": {
            "words": np.where(chains < n_words, chains, -1),
            "sizes": old["states"],
            "transitions": old["moves"],
            "edges": {"frames": 3, "cost": 3.0, "outside": 0.0},
            "pauses": {"activity": 0.3, "silent": 8.0, "refund": 0.9, "most_refund": 0.6},
        },
        "emissions": emissions,
        "confidence.decision": {
            "threshold": 0.2,
            "temperature": 12.0,
            "pause_activity": 0.0,
            "word_cost": 30.0,
            "sentence_cost": 2.0,
            "brief_frames": 12,
        },
    }
    return leaves | dict(flattened(tree))


def _from_version_2(leaves: Leaves) -> Leaves:
    """Format 2 left the encoder's shape in the code, and had weights in place of a verifier.

    It gets the verifier that suits any front end. It does not say which chains adapting added, so
    all count as trained, and stay; nor which takes a chain had, so each gets its word's.
    """
    old, words = Saved(leaves).part("confidence.decision"), leaves["topology.words"]
    takes = np.array([*leaves["summary.takes"], leaves["summary.negatives"]], np.float64)
    synthesized = leaves["summary.synthesized"] / max(takes[:-1].sum(), 1)
    costs = "temperature", "pause_activity", "word_cost", "sentence_cost", "brief_frames"
    tree: Tree = {
        "handicaps": np.zeros(len(words)),
        "added_chains": 0,
        "summary": {"digest": 0},
        "chain_takes": np.outer(takes[words], [1 - synthesized, synthesized]),
        "agreement": np.zeros((len(leaves["topology.transitions"]), 3), np.float32),
        "costs": {name: old[name] for name in costs},
        "verifier": shipped_verifier(ANY_FRONT_END).leaves(),
        "threshold": 0.5 if old["threshold"] else 0.0,
    }
    if "front_end.encoder.depth" in leaves:
        depth = min(leaves["front_end.encoder.depth"], len(leaves))
        blocks = {
            str(at): {
                "dilation": 1,
                "expand.input_bytes": 2 if at < 2 else 1,
                "project.input_bytes": 2 if at == depth - 1 else 1,
            }
            for at in range(depth)
        }
        tree["front_end.pitch_axes"] = 0
        tree["front_end.encoder"] = {
            "blocks": blocks,
            "embed.input_bytes": 1,
            "output.input_bytes": 1,
        }
    return leaves | dict(flattened(tree))


# A new format adds one function here, from the version before it.
_CHAIN = _from_version_1, _from_version_2
VERSION = len(_CHAIN) + 1


def migrated(leaves: Leaves) -> Leaves:
    version = leaves["version"]
    require(version in range(1, VERSION + 1), "unknown format version")
    for migration in _CHAIN[version - 1 :]:
        leaves = migration(leaves)
    return leaves
