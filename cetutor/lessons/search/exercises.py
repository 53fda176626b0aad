"""Exercises on the cautious score, the poles of the paper's, and Theorem 1."""

from typing import Any

import numpy as np

import cetutor as ct
from cetutor._support.validate import Floats, Ints
from cetutor.exercises import Cases, draws, exercise


def _steps(rng: np.random.Generator) -> Cases:
    one, half = np.ones((2, 1)), np.full(2, 0.5)
    yield one, one, np.array([2.0, 0.0]), half, np.array([1.0, -3.0]), np.array([[0.5]]), 0.5
    yield one, one, np.array([0.0, 2.0]), half, np.array([1.0, 1.0]), np.array([[0.001]]), 0.999
    for draw in draws(rng):
        k = draw.size(1, 3)
        n = k + draw.size(2, 4)
        phi, ratios = draw.basis(n, k), n * draw.distributions(n, zeros=False)
        next_phi = np.roll(phi, rng.integers(3), axis=0)
        K = phi.T @ phi * draw.fraction(0.5) ** 2
        weights, discount = draw.distributions(n, zeros=False), draw.fraction(0.999)
        if np.linalg.cond((weights * ratios * phi.T) @ (phi - discount * next_phi) + K) < 100:
            yield phi, next_phi, ratios, weights, draw.reals(n), K, discount


@exercise(
    cases=_steps,
    hints=[
        "A sum of outer products is one matrix product: `(phi.T * scale) @ other` sums over steps.",
        "A is `(phi.T * (weights * ratios)) @ (phi - discount * next_phi)`, and the mean feature "
        "is `weights @ phi`.",
        "Solve with the transpose of `A + K`. Then `phi @ u` holds uᵀφ for every step.",
    ],
)
def step_gains(
    phi: Floats,
    next_phi: Floats,
    ratios: Floats,
    weights: Floats,
    errors: Floats,
    K: Floats,
    discount: float,
) -> Floats:
    """Return what each of N steps says of the gain, g_t, as an array of shape (N,).

    phi and next_phi are (N, k), and K is (k, k). ratios, weights and errors are (N,): the c_t, m_t
    and δ_t.
    """
    A = (phi.T * (weights * ratios)) @ (phi - discount * next_phi)
    u = np.linalg.solve((A + K).T, weights @ phi)
    return np.asarray(weights * (ratios - 1) * (phi @ u) * errors)


step_gains.slip("You left out the damping: solve with A + K.", K=0)


def _mistaken(diagnosis: str, *, less: int = 1, turned: bool = True) -> None:
    @step_gains.mistake(diagnosis)
    def _(phi: Any, next_phi: Any, c: Any, m: Any, errors: Any, K: Any, discount: float) -> Any:
        matrix = (phi.T * (m * c)) @ (phi - discount * next_phi) + K
        u = np.linalg.solve(matrix.T if turned else matrix, m @ phi)
        return m * (c - less) * (phi @ u) * errors


_mistaken("Use c - 1 in g, so that a step whose ratio is 1 says nothing.", less=0)
_mistaken("u comes from the other side: solve with the transpose of A + K.", turned=False)


def _kinds(rng: np.random.Generator) -> Cases:
    yield np.array([2.0, -1.0]), np.array([3, 4]), 3.0
    for draw in draws(rng):
        n = draw.size()
        yield draw.reals(n), rng.integers(1, 300, n), draw.fraction(200)


@exercise(
    cases=_kinds,
    hints=[
        "A kind that happened n times adds n g to the first sum. What does it add to the second?",
        "It adds n g², and not (n g)². The two sums are `counts @ gains` and `counts @ gains**2`.",
    ],
)
def cautious_score(gains: Floats, counts: Ints, caution: float) -> float:
    """Return the gain less `caution` standard errors. gains[i] was said by counts[i] steps."""
    return float(counts @ gains - caution * np.sqrt(counts @ gains**2))


cautious_score.slip("Each kind stands for `counts` steps, in both sums.", counts=np.ones_like)
cautious_score.slip(
    "That is an upper bound, which rewards luck. Subtract the standard errors.", caution=np.negative
)


@cautious_score.mistake("Square each step's g, then count it: n g², and not (n g)².")
def _(gains: Floats, counts: Ints, caution: float) -> float:
    return cautious_score(counts * gains, np.ones_like(counts), caution)


@cautious_score.mistake("That subtracts the variance. The standard error is its square root.")
def _(gains: Floats, counts: Ints, caution: float) -> float:
    return float(counts @ gains - caution * (counts @ gains**2))


def _scores_the_impossible(w: Any) -> str | None:
    if np.shape(w) != (10,):
        return "Return one w: an array of ten weights."
    mdp, features = ct.chain_walk(), ct.rbf_features(300)
    policy = ct.SoftmaxPolicies(ct.action_features(features))(w)
    score = float(ct.behaviour_objective(mdp, features, policy, mdp.uniform_policy()))
    if score < -100:
        return f"J_b is {score:,.0f}: you are beside a pole, but on its negative side."
    if score <= 100:
        return f"J_b is only {score:.1f}. Keep the best w of many, and search around it."
    return None


@exercise(
    judge=_scores_the_impossible,
    hints=[
        "`exact(policies(W))` scores a whole batch W of shape (B, 10). Try a few thousand.",
        "A pole is steep. Draw a batch around the best w so far, keep the best, and repeat.",
    ],
)
def impossible_weights() -> Floats:
    """Return ten weights whose exact, undamped J_b on the paper's chain is above 100."""
    mdp, features = ct.chain_walk(), ct.rbf_features(300)
    policies = ct.SoftmaxPolicies(ct.action_features(features))
    exact = ct.ExactEvaluator(mdp, features, mdp.uniform_policy(), lam=0.6, damping=0)
    # BEGIN SOLUTION
    rng, best = np.random.default_rng(0), np.zeros(10)
    for width in (1, 0.1, 0.01):
        batch = best + width * rng.normal(size=(500, 10))
        best = batch[exact(policies(batch)).argmax()]
    return best
    # END SOLUTION


def _meets_theorem(powers: Any) -> str | None:
    if np.shape(powers) != (3,):
        return "Return three numbers: the powers for β, for the averaging step and for κ."
    beta, average, gate = powers
    for name, power in (("β", beta), ("the averaging step", average)):
        if power <= 0.5:
            return f"With the power {power:g}, the squares of {name} have an infinite sum."
        if power > 1:
            return f"With the power {power:g}, {name} has a finite sum, so it may stop short."
    if average <= beta:
        return "The averaging step divided by β must tend to 0, so it has to fall faster than β."
    if gate <= 0:
        return "The gate's step κ must tend to 0."
    for name, power in (("β", beta), ("the averaging step", average)):
        if power + gate > 1 + 1e-12:
            return f"The sum of {name} times κ is finite, so a model may stop short of the top."
    return None


@exercise(
    judge=_meets_theorem,
    hints=[
        "The sum of 1/j^p is infinite exactly when p ≤ 1. Apply that to the squares too.",
        "The ratio of two such steps is 1/j^(difference of the powers). When does it tend to 0?",
        "In a product of two steps the powers add, and their sum must be at most 1.",
    ],
)
def theorem_powers() -> tuple[float, float, float]:
    """Return powers p for β, the averaging step and κ, so that steps 1 / j**p suit Theorem 1.

    The sums of β κ, and of the averaging step times κ, must be infinite too.
    """
    return 0.6, 0.7, 0.2
