"""Token passing (Young, Russell and Thornton, 1989) over a network. `search` is its public face.

Scores are log likelihood ratios against the background, so time at a node costs exactly nothing.
A token says where the last word on a path ended: `frame * states + state`, or NO_TOKEN.
"""

import math
from typing import NamedTuple

from asr.arrays import Array
from asr.decoding.graph import START
from asr.decoding.network import Tables
from asr.decoding.topology import BACKGROUND
from asr.jit import kernel, lanes, select

NO_TOKEN = -1
OUTSIDE = -1  # in a path, for a frame of background
ENTERED = 3  # in place of a step, where a word began


class Frontier(NamedTuple):
    """All that the search carries from one frame to the next."""

    recent: Array  # (edge frames + 1, 2 + states) float32; frame t's scores are row t, cyclically
    scores: Array  # (clips, nodes) float32
    tokens: Array  # (clips, nodes) int64


class History(NamedTuple):
    """The back-pointers."""

    steps: Array  # (frames, states) int8: how many states back the best way in was, or ENTERED
    tokens: Array  # (frames, nodes) int64 as they were before the frame


@kernel
def advance(
    net: Tables,
    table: Array,
    bounds: Array,
    elapsed: int,
    closing: bool,
    forward: bool,
    frontier: Frontier,
    history: History,
) -> None:
    """Pass over each packed clip, which has had `elapsed` frames already.

    If `closing`, the clips end here, and may cut a word. `forward` sums over paths, where Viterbi
    takes the best; it leaves no useful history, and does not sum over null arcs.
    """
    n, recent, rows = len(net.emits), frontier.recent, len(frontier.recent)
    into, emits = net.into, net.emits
    for clip in range(len(bounds) - 1):
        nodes, tokens, length = (
            frontier.scores[clip],
            frontier.tokens[clip],
            bounds[clip + 1] - bounds[clip],
        )
        if elapsed == 0:
            recent[:], nodes[:], tokens[:] = -math.inf, -math.inf, NO_TOKEN
            nodes[START] = 0
        for t in range(elapsed, elapsed + length + 1):
            cut = closing and t == elapsed + length
            for ended in range(max(t - (net.edge_frames if cut else 1), 0), t):
                scores = recent[ended % rows]
                for copy in range(len(net.targets)):
                    node, last = net.targets[copy], net.bounds[copy + 1] - 1
                    for j in range(net.bounds[copy] if cut else last, last + (ended == t - 1)):
                        old, new = nodes[node], scores[j + 2] + net.leave[j]
                        if new > old:
                            nodes[node], tokens[node] = new, ended * n + j
                        if forward and new > -math.inf:
                            nodes[node] += math.log1p(math.exp(-abs(new - old)))
            changed = True
            while changed:
                changed = False
                for null in range(len(net.nulls)):
                    source, target = net.nulls[null, 0], net.nulls[null, 1]
                    if nodes[source] + net.null_weights[null] > nodes[target]:
                        nodes[target] = nodes[source] + net.null_weights[null]
                        tokens[target], changed = tokens[source], True
            if t == elapsed + length:
                break

            row = bounds[clip] + t - elapsed
            before, now, steps = recent[(t + rows - 1) % rows], recent[t % rows], history.steps[row]
            for node in range(len(nodes)):
                history.tokens[row, node] = tokens[node]
            for j in lanes(n):
                stay, step = before[j + 2] + into[0, j], before[j + 1] + into[1, j]
                skip, near = before[j] + into[2, j], select(step > stay, step, stay)
                now[j + 2] = select(skip > near, skip, near)
                steps[j] = select(skip > near, 2, step > stay)
            for j in range(n if forward else 0):
                if now[j + 2] > -math.inf:
                    total = 0.0
                    for back in range(3):
                        total += math.exp(before[j + 2 - back] + into[back, j] - now[j + 2])
                    now[j + 2] += math.log(total)
            for copy in range(len(net.sources)):
                first, arrival = net.bounds[copy], nodes[net.sources[copy]]
                for j in range(first, net.bounds[copy + 1] if t < net.edge_frames else first + 1):
                    old, new = now[j + 2], arrival + net.enter[j]
                    if new >= old:
                        now[j + 2], steps[j] = new, ENTERED
                    if forward and new > -math.inf:
                        now[j + 2] += math.log1p(math.exp(-abs(new - old)))
            frame = table[row]
            background = frame[BACKGROUND]
            for j in lanes(n):
                now[j + 2] += frame[emits[j]] - background


@kernel
def trace(
    net: Tables, history: History, bounds: Array, origin: int, tokens: Array, path: Array
) -> None:
    """Fill `path`, which comes as OUTSIDE, with the states behind each clip's token.

    A clip's history starts at its frame `origin`, and the way back stops there.
    """
    n = len(net.emits)
    for clip in range(len(tokens)):
        token = tokens[clip]
        while token >= origin * n:
            row, state = bounds[clip] + token // n - origin, token % n
            while row > bounds[clip] and history.steps[row, state] != ENTERED:
                path[row] = state
                row, state = row - 1, state - int(history.steps[row, state])
            path[row] = state
            token = history.tokens[row, net.sources[net.copy_of[state]]]
