"""Ways to come by an MDP: the paper's chain walk, and the model that a path suggests."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from . import validate
from .mdp import MDP
from .paths import SamplePath


def chain_walk(
    n_states: int = 300, goals: ArrayLike = (100, 200), discount: float = 0.99, *, slip: float = 0.1
) -> MDP:
    """The paper's chain: action 0 steps left, action 1 right, and either slips the other way.

    A step into a wall stays put. Entering a goal pays 1.

    >>> mdp = chain_walk()
    >>> print(f"{mdp.value(mdp.optimal_policy()).mean():.2f}")
    28.40
    """
    n_states = validate.count("n_states", n_states, 2, validate.MAX_STATES)
    goals = validate.indices("goals", np.atleast_1d(goals), n_states, "states of the chain")
    slip = validate.number("slip", slip, 0, 1)
    # Each state has four moves: L as meant, L slipping, R slipping, R as meant.
    pairs = np.repeat(np.arange(2 * n_states), 2)
    ends = np.clip(pairs // 2 + np.tile([-1, 1], 2 * n_states), 0, n_states - 1)
    chances = np.tile([1 - slip, slip, slip, 1 - slip], n_states)
    shape = (2 * n_states, n_states)
    transitions = sparse.csr_array((chances, (pairs, ends)), shape)
    rewards = sparse.csr_array((np.isin(ends, goals).astype(float), (pairs, ends)), shape)
    return MDP(transitions, rewards, discount)


def empirical_mdp(path: SamplePath, discount: float = 0.99) -> MDP:
    """The MDP whose probabilities and rewards are the path's averages.

    An action that the path never tried in a state stays put and pays nothing.
    """
    validate.instance("path", path, SamplePath)
    pairs, n_pairs = path.pairs(), path.behaviour.size
    counts = np.bincount(pairs, minlength=n_pairs)
    untried = np.flatnonzero(counts == 0)
    rows = np.concatenate([pairs, untried])
    ends = np.concatenate([path.states[1:], untried // path.n_actions])
    counts[untried] = 1
    transitions = sparse.csr_array((1 / counts[rows], (rows, ends)), (n_pairs, path.n_states))
    rewards = np.bincount(pairs, path.rewards, n_pairs) / counts
    return MDP(transitions, rewards.reshape(path.behaviour.shape), discount)
