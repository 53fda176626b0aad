"""A finite Markov decision process, stored as a list of its possible moves."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ._support import markov, tables, validate
from ._support.validate import Flags, Floats, Seed
from .logs import SamplePath, checked_discount

GAP = 2.0**-33  # a discount of 1 is the limit of 1 - GAP, which keeps every system solvable


class MDP:
    """States 0..S-1, actions 0..A-1, transition probabilities, rewards and a discount γ.

    transitions is P[s, a, s']: a dense (S, A, S) array, a SciPy sparse array of shape (S A, S)
    whose row s A + a belongs to state s and action a, or a list of A sparse (S, S) arrays.
    rewards is R[s, a, s'] in any of those forms, or a dense R[s, a].

    Entering a `terminal` state ends an episode, and nothing more is earned. `starts` is the (S,)
    distribution of the state in which a path or an episode begins; by default it is even. With
    terminal states γ may be 1, and a policy that pays or earns for ever is then worth ∓∞.

    >>> stay_or_swap = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
    >>> mdp = MDP(stay_or_swap, rewards=[[0, 0], [1, 0]], discount=0.5)
    >>> mdp.value(mdp.optimal_policy())
    array([1., 2.])
    """

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        discount: float,
        *,
        terminal: ArrayLike = (),
        starts: ArrayLike | None = None,
    ) -> None:
        self._store(*tables.read(transitions, rewards, terminal, starts), discount)

    def _store(
        self, shape: tuple[int, int], moves: tables.Moves, starts: Floats, discount: float
    ) -> None:
        self.n_states, self.n_actions = shape
        self.starts, self.discount = starts, checked_discount(discount, moves.ended.any())
        self._moves, self._origins = moves, moves.pairs // self.n_actions
        n_pairs, on = self.n_states * self.n_actions, ~moves.ended
        #: P as a sparse (S A, S) array; `.toarray().reshape(S, A, S)` gives P[s, a, s'].
        #: A row falls short of 1 by the chance that the step ends the episode.
        self.transitions = sparse.csr_array(
            (moves.chances[on], (moves.pairs[on], moves.ends[on])), (n_pairs, self.n_states)
        )
        #: The expected reward of each state and action, (S, A).
        self.rewards = self._total(moves.chances * moves.rewards)
        #: The actions among which `optimal_policy` chooses, (S, A).
        self.usable: Flags = np.ones(shape, bool)
        self._log: SamplePath | None = None  # whose labels a policy may use

    @property
    def shape(self) -> tuple[int, int]:
        """(S, A), the shape of a policy."""
        return self.n_states, self.n_actions

    def __repr__(self) -> str:
        return f"MDP({self.n_states:,} states, {self.n_actions} actions, discount {self.discount})"

    def uniform_policy(self) -> Floats:
        """The policy that takes every action equally often. Shape (S, A)."""
        return np.full(self.shape, 1 / self.n_actions)

    def chain(self, policy: ArrayLike) -> "sparse.csr_array[np.float64]":
        """P_w(s, s') = Σ_a π(a|s) P(s, a, s'), as a sparse (S, S) array."""
        chances = self._chances(self._checked(policy)) * ~self._moves.ended
        chain = sparse.csr_array((chances, (self._origins, self._moves.ends)), (self.n_states,) * 2)
        chain.eliminate_zeros()
        return chain

    def value(self, policy: ArrayLike) -> Floats:
        """V = (I - γ P_w)⁻¹ R^w. Shape (S,), or (B, S) for a (B, S, A) batch of policies."""
        policy = self._checked(policy, batch=True)
        values = self.discounted_sum(policy, self.discount, (policy * self.rewards).sum(axis=-1))
        endless = (self.discount == 1) & (abs(values) > 1e6 * abs(self.rewards).max())
        return np.where(endless, np.copysign(np.inf, values), values)

    def discounted_sum(
        self, policies: Floats, factor: float, gains: Floats, *, transpose: bool = False
    ) -> Floats:
        """(I - factor P_w)⁻¹ gains, for checked policies (..., S, A) and gains (..., S[, J]).

        With `transpose`, P_wᵀ turns a distribution of starts into discounted numbers of visits.
        """
        if factor == 1:
            near = self.discounted_sum(policies, 1 - GAP, gains, transpose=transpose)
            return 2 * near - self.discounted_sum(policies, 1 - 2 * GAP, gains, transpose=transpose)
        chances = self._chances(policies) * ~self._moves.ended
        # A batch is one long chain made of separate copies of the states.
        copies = np.arange(chances.size // len(self._origins))[:, None] * self.n_states
        starts, ends = (copies + self._origins).ravel(), (copies + self._moves.ends).ravel()
        if transpose:
            starts, ends = ends, starts
        stacked = gains.reshape(len(copies) * self.n_states, -1)
        sums = markov.discounted_sum(starts, ends, chances.ravel(), factor, stacked)
        return sums.reshape(gains.shape)

    def stationary(self, policy: ArrayLike) -> Floats:
        """The long-run share of time ν_w spent in each state. Shape (S,). Needs assumption A1.

        Episodes follow one another, as in `sample_path`.
        """
        chain, policy = self.chain(policy), self._checked(policy)
        if not self._moves.ended.any():
            return markov.stationary(chain)
        endings = (self._total(self._moves.chances * self._moves.ended) * policy).sum(axis=1)
        # One more state, which every ending enters and which leads to a start.
        blocks: Any = [[chain, endings[:, None]], [self.starts[None], None]]
        weights = markov.stationary(sparse.csr_array(sparse.block_array(blocks)))[:-1]
        return np.asarray(weights / weights.sum())

    def action_values(self, values: ArrayLike) -> Floats:
        """Q(s, a) = R(s, a) + γ Σ_s' P(s, a, s') V(s'), from V of shape (S,). Shape (S, A)."""
        values = validate.array("values", values, states=self.n_states)
        ahead: Floats = np.asarray(self.transitions @ values).reshape(self.shape)
        return self.rewards + self.discount * ahead

    def optimal_policy(self) -> Floats:
        """A deterministic optimal policy, by policy iteration. Shape (S, A)."""
        policy: Floats = self.usable / self.usable.sum(axis=1, keepdims=True)
        tried, factor = set(), min(self.discount, 1 - GAP)  # of two equal routes, take the shorter
        while True:
            gains = np.einsum("sa,sa->s", policy, self.rewards)
            ahead = self.transitions @ self.discounted_sum(policy, factor, gains)
            q = self.rewards + factor * np.asarray(ahead).reshape(self.shape)
            gain = np.einsum("sa,sa->s", policy, q)
            actions = np.where(self.usable, q, -np.inf).argmax(axis=1)
            policy = np.eye(self.n_actions).take(actions, axis=0)
            best = np.einsum("sa,sa->s", policy, q)
            # Rounding can make tied actions take turns for ever, so ask for a real improvement.
            if (best - gain).max() <= 1e-13 * abs(best).max() or actions.tobytes() in tried:
                return np.asarray(policy)
            tried.add(actions.tobytes())

    def sample_path(
        self, behaviour: ArrayLike, n_steps: int, rng: Seed = 0, *, start: int | None = None
    ) -> SamplePath:
        """Follow `behaviour` for `n_steps` steps from `start`, by default one of `starts`.

        A new episode follows an ending. With the same seed, a longer path continues a shorter one.
        """
        behaviour = validate.policy("behaviour", behaviour, self.shape)
        n_steps = validate.count("n_steps", n_steps, 1, validate.MAX_PATH_STEPS)
        rng = validate.generator(rng)
        if start is None:
            even = not np.ptp(self.starts)
            start = int(
                rng.integers(self.n_states) if even else rng.choice(self.n_states, p=self.starts)
            )
        start = validate.count("start", start, 0, self.n_states - 1)
        chances = self._chances(behaviour)
        steps = tables.walk(self._moves, chances, self.shape, self.starts, start, n_steps, rng)
        return SamplePath.unchecked(behaviour=behaviour.copy(), discount=self.discount, **steps)

    def _checked(self, policy: ArrayLike, batch: bool = False) -> Floats:
        if self._log is not None:
            return self._log.aligned(policy, batch=batch)
        return validate.policy("policy", policy, self.shape, batch=batch)

    def _chances(self, policies: Floats) -> Floats:
        """π(a|s) P(s, a, s') for every move, from (..., S, A) policies."""
        flat = policies.reshape(*policies.shape[:-2], -1)
        return np.asarray(flat.take(self._moves.pairs, axis=-1) * self._moves.chances)

    def _total(self, per_move: Floats) -> Floats:
        """The sum over the moves of each state and action. Shape (S, A)."""
        return np.asarray(np.bincount(self._moves.pairs, per_move), float).reshape(self.shape)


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


def value_range(path: SamplePath, discount: float) -> tuple[float, float]:
    """The worst and the best future that logged steps can make. An ending pays only once.

    With no discount, a future is taken to last no longer than the longest episode.
    """
    if discount < 1:
        futures = np.where(path.ended, path.rewards, path.rewards / (1 - discount))
        return float(futures.min()), float(futures.max())
    run, end = path.rewards * ~path.ended * path.episodes()[1].max(), path.rewards[path.ended]
    return float(run.min() + end.min()), float(run.max() + end.max())


def empirical_mdp(path: SamplePath, discount: float | None = None) -> MDP:
    """The MDP whose probabilities, rewards, endings and starts are the path's averages.

    An action that the path never tried in a state does the worst that the log has seen: it ends the
    episode with the least of `value_range` or, if nothing ends, stays put for the worst reward.
    `optimal_policy` chooses among the path's `usable` actions.
    """
    validate.instance("path", path, SamplePath)
    if not path.states_repeat:
        raise ValueError(
            "This log holds observations, which never repeat, so there is nothing to count; round "
            "them into groups with whole-number labels. `evaluate` takes them as they are."
        )
    pairs, counts = path.pairs(), path.counts().ravel()
    untried, counts = np.flatnonzero(counts == 0), counts.clip(1)
    rewards = np.bincount(pairs, path.weights * path.rewards, len(counts)) / counts
    discount, episodic = path.discount_or(discount), path.ended.any()
    rewards[untried] = value_range(path, discount if episodic else 0)[0]
    rows = np.concatenate([pairs, untried])
    # An ending is told from a move to the same state by a second set of columns.
    ends = np.concatenate([path.next_states, untried // path.n_actions])
    ends += path.n_states * np.concatenate([path.ended, np.full(len(untried), episodic)])
    chances = np.concatenate([path.weights, np.ones(len(untried))]) / counts[rows]
    table = sparse.csr_array((chances, (rows, ends)), (len(counts), 2 * path.n_states)).tocoo()
    rows, (ended, ends) = table.row.astype(np.intp), np.divmod(table.col, path.n_states)
    moves = tables.Moves(rows, ends.astype(np.intp), table.data, rewards[rows], ended > 0)
    model = object.__new__(MDP)
    model._store(path.usable.shape, moves, path.starts(), discount)
    model.usable, model._log = path.usable, path
    return model
