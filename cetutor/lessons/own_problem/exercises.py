"""Exercises on preparing a problem of one's own."""

import numpy as np

from cetutor._support.validate import Floats, Ints
from cetutor.exercises import Cases, draws, exercise


def _logs(rng: np.random.Generator) -> Cases:
    yield np.array([0, 0, 0, 1, 0]), np.array([0, 1, 1, 1]), 2, 2
    yield np.array([0, 2, 0, 2, 1]), np.array([1, 0, 1, 1]), 3, 2
    for draw in draws(rng):
        n_states, n_actions, n = draw.size(), draw.size(1, 3), draw.size(1, 12)
        yield (
            rng.integers(n_states, size=n + 1),
            rng.integers(n_actions, size=n),
            n_states,
            n_actions,
        )
    yield rng.integers(2, size=3001), rng.integers(2, size=3000), 3, 3
    yield rng.integers(130, size=301), rng.integers(130, size=300), 130, 130


def _counts(states: Ints, actions: Ints, n_states: int, n_actions: int) -> Floats:
    counts = np.zeros((n_states, n_actions))
    np.add.at(counts, (states[:-1], actions), 1)
    return counts


def _shares(counts: Floats) -> Floats:
    counts = np.where(counts.any(axis=1, keepdims=True), counts, 1)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


@exercise(
    cases=_logs,
    hints=[
        "Count each pair `(states[t], actions[t])` in a table. The last state has no action.",
        "Fill the rows that are all zero with ones, then divide each row by its sum.",
    ],
)
def estimate_behaviour(states: Ints, actions: Ints, n_states: int, n_actions: int) -> Floats:
    """Return the (S, A) share of the visits to each state on which each action was taken.

    There are N + 1 states and N actions. A state in which the log never acts gets equal shares.
    """
    counts = np.zeros((n_states, n_actions))
    np.add.at(counts, (states[:-1], actions), 1)
    counts[counts.sum(axis=1) == 0] = 1
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


estimate_behaviour.slip(
    "You paired each action with the state after it, not the one before.",
    states=lambda states: np.roll(states, -1),
)


@estimate_behaviour.mistake("You divided by the length of the log; divide each row by its own sum.")
def _(states: Ints, actions: Ints, n_states: int, n_actions: int) -> Floats:
    return _counts(states, actions, n_states, n_actions) / len(actions)


@estimate_behaviour.mistake(
    "Each pair was counted only once: `counts[rows, columns] += 1` ignores repeats. "
    "Use a loop or `np.add.at`."
)
def _(states: Ints, actions: Ints, n_states: int, n_actions: int) -> Floats:
    return _shares(np.sign(_counts(states, actions, n_states, n_actions)))


@estimate_behaviour.mistake("A state in which the log never acts needs equal shares, not zeros.")
def _(states: Ints, actions: Ints, n_states: int, n_actions: int) -> Floats:
    counts = _counts(states, actions, n_states, n_actions)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


@estimate_behaviour.mistake("You added 1 to every count. Fill only the rows that are all zero.")
def _(states: Ints, actions: Ints, n_states: int, n_actions: int) -> Floats:
    return _shares(_counts(states, actions, n_states, n_actions) + 1)


def _groupings(rng: np.random.Generator) -> Cases:
    yield (np.array([0, 0, 1]),)
    yield (np.array([1, 0, 2, 2, 0]),)
    for draw in draws(rng):
        k = draw.size()
        yield (rng.permutation(np.append(np.arange(k), rng.integers(k, size=draw.size(0)))),)
    yield (rng.permutation(300) // 2,)


@exercise(
    cases=_groupings,
    hints=[
        "There are `groups.max() + 1` features, and each row holds a single 1.",
        "Row `g` of an identity matrix is the feature vector of every state in group `g`.",
    ],
)
def group_features(groups: Ints) -> Floats:
    """Return (S, k) features: column g is 1 in the states whose group is g, and 0 elsewhere.

    `groups[s]` is the group of state s, from 0 to k - 1.
    """
    return np.asarray(np.eye(groups.max() + 1)[groups])


group_features.slip(
    "Your array is transposed: it needs one row for each state.", result=np.transpose
)
group_features.slip(
    "The last group has no column: groups count from 0.", result=lambda features: features[:, :-1]
)


@group_features.mistake("You made a column for each state; make one for each group.")
def _(groups: Ints) -> Floats:
    return np.asarray(np.eye(len(groups))[groups])
