"""Chains of a given shape, with every allowed move equally likely."""

import numpy as np
from numpy.typing import ArrayLike

from asr.hmm.chain import MarkovChain


def custom(may_start: ArrayLike, may_move: ArrayLike) -> MarkovChain:
    """From (states,) and (states, states) masks of what is allowed."""
    starts, moves = np.asarray(may_start, bool), np.asarray(may_move, bool)
    if not (starts.any() and moves.any(axis=-1).all()):
        raise ValueError("a chain needs a state to start in, and a move out of every state")
    return MarkovChain(starts / starts.sum(), moves / moves.sum(axis=-1, keepdims=True))


def ergodic(n_states: int) -> MarkovChain:
    """Any state may start, and follow any other."""
    return custom(np.ones(n_states), np.ones((n_states, n_states)))


def left_to_right(n_states: int, jump: int = 1) -> MarkovChain:
    """Start in state 0; stay, or advance by up to `jump` states."""
    if jump < 1:
        raise ValueError(f"jump must be at least 1, not {jump}")
    states = np.arange(n_states)
    step = states - states[:, None]
    return custom(states == 0, (step >= 0) & (step <= jump))
