"""Three standard ways to learn a policy from the same path and the same state-action features."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import sparse

from ._support import validate
from ._support.results import Result
from ._support.validate import Flags, Floats, Ints
from .features import whitening
from .logs import SamplePath

STEP_GRID = tuple(itertools.product((0.001, 0.01, 0.1), (0.001, 0.01, 0.1)))  # Greedy-GQ's (α, β)


class IteratedQ(Result):
    """Q(s, a) = ψ(s, a)ᵀweights, its greedy policy, and the weights of each iteration."""

    outcome: str
    n_iterations: int
    policy: Floats
    weights: Floats
    history: Floats
    period: int = 0


class GreedyGQResult(Result):
    """The chosen step sizes, their weights and greedy policy, and the score of each pair tried."""

    alpha: float
    beta: float
    policy: Floats
    weights: Floats
    scores: Floats


class LSTDQ:
    """A path's least-squares fits of Q. It is summed once, so a fit's cost does not grow with N."""

    def __init__(self, path: SamplePath, features: ArrayLike, discount: float | None) -> None:
        validate.instance("path", path, SamplePath)
        self.psi, self.usable = validate.policy_features(features, path.usable.shape), path.usable
        # Just short of 1, a policy that never ends has a Q, and of equal routes the shorter wins.
        self.discount = min(path.discount_or(discount), 1 - 1e-8)
        self.flat, pairs = self.psi.reshape(self.usable.size, -1), path.pairs()
        self.shares, steps = path.counts().ravel() / len(path), path.weights / len(path)
        self.whitening = whitening(self.flat, self.shares)
        self.white = (white := self.flat @ self.whitening).reshape(*self.usable.shape, -1)
        # A fit values a state unlike any that the log left at 0, as if it were free: charge for it.
        unknown = self.psi.any(axis=(1, 2)) & (abs(self.white).max(axis=(1, 2)) < 1e-12)
        futures = path.rewards * np.where(path.ended, 1, min(1 / (1 - self.discount), len(path)))
        worst, self.reach = futures.min(), abs(futures).max()
        self.rewards = path.rewards + np.append(self.discount * worst * unknown, 0)[path.following]
        into = sparse.coo_array((steps, (path.following, pairs)), (path.n_states + 1, len(white)))
        self.arriving = self.discount * np.asarray(into @ white)[:-1].T  # γ Σ ψ_t, by next state
        self.b = np.bincount(pairs, steps * self.rewards, len(white)) @ white

    def q(self, weights: Floats) -> Floats:
        """ψᵀweights, and -∞ for an action that is forbidden or untried. Shape (S, A)."""
        return np.where(self.usable, (self.flat @ weights).reshape(self.usable.shape), -np.inf)

    def greedy(self, weights: Floats) -> Floats:
        """The policy that takes the action with the highest `q`. Shape (S, A)."""
        return np.asarray(np.eye(self.usable.shape[1])[self.q(weights).argmax(axis=1)])

    def backup(self, weights: Floats) -> Floats:
        """The best fit to r + γ max Q(s', ·) in the whitened features, where a fit is a mean."""
        return np.asarray(self.b + self.arriving @ self.q(weights).max(axis=1))

    def solve(self, actions: Ints) -> Floats:
        """The weights A⁻¹b of Q for π(s) = actions[s], where A = mean of ψ (ψ - γψ(s', π(s')))ᵀ."""
        matrix = np.eye(len(self.b)) - self.arriving @ self.white[np.arange(len(actions)), actions]
        return np.asarray(self.whitening @ np.linalg.solve(matrix, self.b))


def lspi(
    path: SamplePath,
    policy_features: ArrayLike,
    discount: float | None = None,
    max_iterations: int = 200,
) -> IteratedQ:
    """Least-squares policy iteration (Lagoudakis & Parr, 2003), from each state's first action.

    The `outcome` is "converged", "cycled" (back to a policy `period` iterations old) or "capped".
    """
    fits = LSTDQ(path, policy_features, discount)
    max_iterations = validate.count("max_iterations", max_iterations, 1, 100_000)
    actions, seen, history = path.usable.argmax(axis=1), dict[bytes, int](), list[Floats]()
    while actions.tobytes() not in seen and len(history) < max_iterations:
        seen[actions.tobytes()] = len(history)
        history.append(fits.solve(actions))
        q = fits.q(history[-1])
        q[np.arange(len(q)), actions] += 1e-12 * abs(q[path.usable]).max()  # rounding is no gain
        actions = q.argmax(axis=1)
    period = len(history) - seen.get(actions.tobytes(), len(history))
    outcome = {0: "capped", 1: "converged"}.get(period, "cycled")
    policy = np.eye(path.n_actions)[actions]
    return IteratedQ(outcome, len(history), policy, history[-1], np.array(history), period)


def fitted_q(
    path: SamplePath,
    policy_features: ArrayLike,
    discount: float | None = None,
    max_iterations: int = 5000,
) -> IteratedQ:
    """Fitted Q-iteration: from Q = 0, fit ψᵀweights to r + γ max Q(s', ·) by least squares, again.

    The `outcome` is "converged", "capped" or, unlike value iteration on a table, "diverged".
    """
    fits = LSTDQ(path, policy_features, discount)
    max_iterations = validate.count("max_iterations", max_iterations, 1, 1_000_000)
    x, outcome, history = np.zeros_like(fits.b), "capped", list[Floats]()
    while outcome == "capped" and len(history) < max_iterations:
        x, old = fits.backup(fits.whitening @ x), x
        history.append(weights := fits.whitening @ x)
        if abs(x - old).max() <= 1e-9 * abs(x).max():
            outcome = "converged"
        elif abs(x).max() > 1e6 * fits.reach:
            outcome = "diverged"
    return IteratedQ(outcome, len(history), fits.greedy(weights), weights, np.array(history))


def greedy_gq(
    path: SamplePath,
    policy_features: ArrayLike,
    discount: float | None = None,
    steps: Sequence[tuple[float, float]] = STEP_GRID,
    *,
    score: Callable[[Floats], float] | None = None,
) -> GreedyGQResult:
    """Greedy-GQ (Maei et al., 2010): one pass over the path for each pair (α, β) in `steps`.

    It keeps the pair with the least projected Bellman error, or with the highest `score(policy)`.
    """
    fits = LSTDQ(path, policy_features, discount)
    grid = validate.array("steps", steps, pairs=None, step_sizes=2)
    validate.positive("the least of steps", grid.min())
    sizes = np.where(fits.flat.any(axis=0), abs(fits.flat).max(axis=0), 1)  # units must not matter
    psi, discounts = fits.psi / sizes, fits.discount * ~path.ended
    log = path.states[:-1], path.actions, fits.rewards, path.next_states, discounts, path.weights
    length = 1 + 20_000_000 // psi[0].size  # Python hears Ctrl-C only between compiled calls
    thetas, us = np.zeros((2, len(grid), len(sizes)))
    for i, t in itertools.product(range(len(grid)), range(0, len(path), length)):
        _gq(tuple(x[t : t + length] for x in log), psi, path.usable, grid[i], thetas[i], us[i])

    def judge(weights: Floats) -> float:
        errors = fits.white @ fits.backup(weights) - fits.psi @ weights
        return score(fits.greedy(weights)) if score else -float(fits.shares @ errors.ravel() ** 2)

    scores = np.array([judge(x / sizes) if abs(x).max() < 1e100 else -np.inf for x in thetas])
    if scores.max() == -np.inf:
        raise ValueError("Greedy-GQ diverged at every pair in steps; use smaller step sizes.")
    (alpha, beta), weights = grid[scores.argmax()].tolist(), thetas[scores.argmax()] / sizes
    return GreedyGQResult(alpha, beta, fits.greedy(weights), weights, scores)


@njit(cache=True)
def _gq(log: Any, psi: Floats, usable: Flags, step: Floats, theta: Floats, u: Floats) -> None:
    """δ = r + γθᵀψ' - θᵀψ;  θ += α (δψ - γ (uᵀψ) ψ');  u += β (δ - uᵀψ) ψ,  where ψ' is greedy."""
    for s, a, reward, after, discount, weight in zip(*log):  # noqa: B905 - numba has no `strict`
        greedy, best = 0, -np.inf
        for choice in range(psi.shape[1]):
            q = 0.0
            for i in range(len(theta)):  # on vectors this short, `@` takes six times as long
                q += theta[i] * psi[after, choice, i]
            if q > best and usable[after, choice]:
                greedy, best = choice, q
        now, ahead, delta, expected = psi[s, a], psi[after, greedy], reward + discount * best, 0.0
        for i in range(len(theta)):
            delta, expected = delta - theta[i] * now[i], expected + u[i] * now[i]
        for i in range(len(theta)):
            theta[i] += step[0] * weight * (delta * now[i] - discount * expected * ahead[i])
            u[i] += step[1] * weight * (delta - expected) * now[i]
