"""Exercises on a log of observations: its returns, its features and what it leaves out."""

import numpy as np

from cetutor._support.validate import Flags, Floats
from cetutor.exercises import Cases, draws, exercise

from . import learners


def _logs(rng: np.random.Generator) -> Cases:
    yield np.array([1.0, 1.0, 1.0, 2.0, 4.0]), np.array([False, False, True, False, True]), 0.5
    yield np.array([1.0, 2.0, 3.0]), np.array([True, False, False]), 0.5
    for draw in draws(rng):
        n = draw.size(1, 8)
        yield draw.reals(n), rng.random(n) < 0.3, draw.fraction()


@exercise(
    cases=_logs,
    hints=[
        "A step's return is its reward plus the discount times the next step's return, so go "
        "through the log backwards.",
        "Keep the next step's return in a variable. Set it to 0 when `ended[t]` is true, before "
        "you add `rewards[t]`.",
    ],
)
def returns_to_go(rewards: Floats, ended: Flags, discount: float) -> Floats:
    """The (N,) returns G_t = r_t + γ r_{t+1} + ..., each to the end of its own episode.

    `ended[t]` is true if step t is an episode's last. Its reward still counts. If the log stops
    in the middle of an episode, so does the sum.
    """
    returns, ahead = np.zeros(len(rewards)), 0.0
    for t in reversed(range(len(rewards))):
        ahead = rewards[t] + (0.0 if ended[t] else discount * ahead)
        returns[t] = ahead
    return returns


returns_to_go.slip(
    "Your sums run on into the next episode. Nothing follows an ending.", ended=np.zeros_like
)
returns_to_go.slip(
    "You cut one step early, so an episode's last step joins the next episode. If `ended[t]` is "
    "true, the cut comes after step t.",
    ended=lambda ended: np.append(ended[1:], False),
)
returns_to_go.slip("You left out the discount.", discount=1)


@returns_to_go.mistake("You dropped the reward of each episode's last step. It still counts.")
def _(rewards: Floats, ended: Flags, discount: float) -> Floats:
    return returns_to_go(rewards * ~ended, ended, discount)


@returns_to_go.mistake("You added up the rewards so far. A return looks ahead: go backwards.")
def _(rewards: Floats, ended: Flags, discount: float) -> Floats:
    return returns_to_go(rewards[::-1], np.append(True, ended[:-1])[::-1], discount)[::-1]


def _terms(rng: np.random.Generator) -> Cases:
    yield (np.array([[1.0, 2.0, 3.0], [1.0, -1.0, 5.0]]),)
    for draw in draws(rng):
        yield (draw.reals(draw.size(), draw.size()),)


products = exercise(
    cases=_terms,
    hints=[
        "Loop over the columns i, and inside that over the columns j from i on.",
        "Collect `terms[:, i] * terms[:, j]` in a list, and finish with `np.column_stack`.",
    ],
)(learners.products)


@products.mistake("You have each mixed product twice, once in each order. Start j from i.")
def _(terms: Floats) -> Floats:
    return (terms[:, :, np.newaxis] * terms[:, np.newaxis]).reshape(len(terms), -1)


@products.mistake(
    "You left out the squares. Each column is multiplied by itself too.",
    ignoring=lambda terms: terms.shape[1] == 1,
)
def _(terms: Floats) -> Floats:
    first, second = np.triu_indices(terms.shape[1], 1)
    return terms[:, first] * terms[:, second]


@products.mistake("You have only the squares. Products of two different terms are needed too.")
def _(terms: Floats) -> Floats:
    return terms**2


@products.mistake("The products are right, but not their order: those of column 0 come first.")
def _(terms: Floats) -> Floats:
    first, second = np.tril_indices(terms.shape[1])
    return terms[:, first] * terms[:, second]


def _visits(rng: np.random.Generator) -> Cases:
    logged = np.array([[0.0, -1.0], [2.0, 5.0], [1.0, 3.0]])
    yield logged, np.array([[1.0, 0.0], [3.0, 4.0], [-1.0, 6.0], [2.0, -1.0]])
    for draw in draws(rng):
        n_logged = draw.size(1, 6)
        rows = draw.reals(n_logged + draw.size(1, 8), draw.size(1, 4))
        yield rows[:n_logged], rows[n_logged:]


@exercise(
    cases=_visits,
    hints=[
        "`logged.min(axis=0)` holds the least value of each reading.",
        "Mark the entries of `visited` that are below the least or above the greatest. The mean "
        "of each column of marks is a share.",
    ],
)
def beyond_the_log(logged: Floats, visited: Floats) -> Floats:
    """For each of the d readings, the share of `visited` that lies outside its range in `logged`.

    logged is (N, d), visited is (M, d) and the result is (d,). A range includes both its ends.
    """
    outside = (visited < logged.min(axis=0)) | (visited > logged.max(axis=0))
    return np.asarray(outside.mean(axis=0))


beyond_the_log.slip(
    "That is the share inside the range. Return the share outside it.",
    result=lambda shares: 1 - shares,
)


@beyond_the_log.mistake("You used one range for all the readings. Each has its own: `axis=0`.")
def _(logged: Floats, visited: Floats) -> Floats:
    return np.asarray(((visited < logged.min()) | (visited > logged.max())).mean(axis=0))


@beyond_the_log.mistake("You looked only above the range. A reading can fall below it too.")
def _(logged: Floats, visited: Floats) -> Floats:
    return np.asarray((visited > logged.max(axis=0)).mean(axis=0))


@beyond_the_log.mistake("A value at either end of the range was logged, so it is not outside.")
def _(logged: Floats, visited: Floats) -> Floats:
    outside = (visited <= logged.min(axis=0)) | (visited >= logged.max(axis=0))
    return np.asarray(outside.mean(axis=0))


@beyond_the_log.mistake("Those are counts. Divide by the number of rows of `visited`.")
def _(logged: Floats, visited: Floats) -> Floats:
    return len(visited) * beyond_the_log(logged, visited)
