"""Exercises on values, soft-max policies, stationary distributions and sample paths."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import cetutor as ct
from cetutor._support.validate import Floats, Ints
from cetutor.exercises import Cases, draws, exercise


def _mdps(rng: np.random.Generator) -> Cases:
    stay_or_swap = np.array([np.eye(2), np.eye(2)[::-1]])
    rewards = np.array([[0.0, 0.0], [1.0, 0.0]])
    yield stay_or_swap, rewards, np.array([[0.0, 1.0], [1.0, 0.0]]), 0.5
    for draw in draws(rng):
        n, m = draw.size(2), draw.size(1, 3)
        yield (
            draw.distributions(n, m, n),
            draw.reals(n, m),
            draw.distributions(n, m),
            draw.fraction(0.95),
        )


@exercise(
    cases=_mdps,
    hints=[
        "Average P and the rewards over the actions, weighting each action by its probability.",
        "`policy[:, :, None] * P` has shape (S, A, S); sum it over the action axis.",
        "Finish with `np.linalg.solve(np.eye(len(P)) - discount * P_w, r_w)`.",
    ],
)
def policy_value(P: Floats, rewards: Floats, policy: Floats, discount: float) -> Floats:
    """Return the value of each state, (S,). P is (S, A, S); rewards and policy are (S, A)."""
    P_w = (policy[:, :, None] * P).sum(axis=1)
    r_w = (policy * rewards).sum(axis=1)
    return np.linalg.solve(np.eye(len(P)) - discount * P_w, r_w)


policy_value.slip(
    "You gave every action the same weight; weight them by `policy`.",
    policy=lambda policy: np.ones_like(policy) / policy.shape[1],
)
policy_value.slip(
    "P_w is right, but the rewards need weighting by `policy` too.",
    rewards=lambda rewards: rewards.mean(axis=1, keepdims=True),
)
policy_value.slip("You kept the lesson's 0.99; use `discount`.", discount=0.99)
policy_value.slip("Check the sign: the matrix is I - discount * P_w.", discount=np.negative)


@policy_value.mistake("Your P_w is transposed: row s should hold the chances of leaving s.")
def _(P: Floats, rewards: Floats, policy: Floats, discount: float) -> Floats:
    backwards = np.einsum("sa,sat->ts", policy, P)
    return policy_value(backwards[:, None], rewards, policy, discount)


@policy_value.mistake("You discounted the first reward too; it counts in full.")
def _(P: Floats, rewards: Floats, policy: Floats, discount: float) -> Floats:
    return discount * policy_value(P, rewards, policy, discount)


def _scores(rng: np.random.Generator) -> Cases:
    yield np.array([1.0]), np.array([[[0.0], [1.0]], [[2.0], [2.0]]]), 0.5
    yield np.array([1.0, -2.0]), rng.normal(size=(3, 3, 2)).round(1), 2.0
    # Scores too large for exp: alike in all states, far apart between states, then within one,
    # where either action may lead.
    yield np.array([10.0]), np.array([[[1.0], [1.001]], [[1.002], [1.0]]]), 0.01
    yield np.array([10.0]), np.array([[[1.0], [1.001]], [[0.001], [0.0]]]), 0.01
    yield np.array([10.0]), np.array([[[2.0], [0.0]], [[1.999], [2.0]]]), 0.01
    yield np.array([10.0]), np.array([[[0.0], [1.0]], [[1.0], [0.999]]]), 0.01
    for draw in draws(rng):
        k = draw.size(1, 3)
        yield draw.reals(k), draw.basis(12, k).reshape(draw.size(2, 4), -1, k), draw.positive()


@exercise(
    cases=_scores,
    hints=[
        "`policy_features @ w` is the (S, A) table of scores. Divide it by the temperature.",
        "Before `np.exp`, subtract each state's own largest entry: `axis=1, keepdims=True`.",
        "Divide each row by its sum, again with `keepdims=True`.",
    ],
)
def softmax_policy(w: Floats, policy_features: Floats, temperature: float) -> Floats:
    """Return the (S, A) soft-max policy, without overflow. policy_features is (S, A, len(w))."""
    logits = policy_features @ w / temperature
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


softmax_policy.slip(
    "You multiplied by the temperature; divide by it.", temperature=lambda tau: 1 / tau
)
softmax_policy.slip("You left out the temperature.", temperature=1)


def _subtracts(diagnosis: str, shift: Callable[[Floats], Any]) -> None:
    """Declare the mistake of taking `shift(logits)` from the logits, and not each row's largest."""

    @softmax_policy.mistake(diagnosis)
    def _(w: Floats, policy_features: Floats, temperature: float) -> Floats:
        logits = policy_features @ w / temperature
        odds = np.exp(logits - shift(logits))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


_NOT_LARGEST = "Another action's logit can be far above the one you subtract. Subtract the largest."
_subtracts("`np.exp` overflowed. Subtract each state's largest logit first.", np.zeros_like)
_subtracts(
    "You subtracted one maximum from the whole table, so a state with low scores became 0/0. "
    "Subtract each state's own.",
    np.max,
)
_subtracts(
    "Logits above the mean can still overflow. Subtract the largest logit.",
    lambda logits: logits.mean(axis=1, keepdims=True),
)
_subtracts(_NOT_LARGEST, lambda logits: logits[:, :1])
_subtracts(_NOT_LARGEST, lambda logits: logits.min(axis=1, keepdims=True))


@softmax_policy.mistake("You normalised over the states. Each row should sum to 1: use `axis=1`.")
def _(w: Floats, policy_features: Floats, temperature: float) -> Floats:
    return softmax_policy(w, policy_features.swapaxes(0, 1), temperature).T


def _serves_both_goals(w: Floats) -> str | None:
    if np.shape(w) != (10,):
        return "Return ten weights: five for L, then five for R."
    policy = ct.SoftmaxPolicies(ct.action_features(ct.rbf_features(300)), temperature=0.01)(w)
    value = ct.chain_walk().value(policy).mean()
    if value >= 25:
        return None
    right = policy[:, 1] > 0.5
    turns = (np.flatnonzero(right[:-1] & ~right[1:]) + 1).tolist()
    found = f"The mean value is {value:.2f}."
    if len(turns) != 2:
        return f"{found} The policy must turn from R to L twice; its turning states are {turns}."
    if not (turns[0] in (100, 101) and turns[1] in (200, 201)):
        return f"{found} The policy turns at {turns}: move those to 100 or 101, and 200 or 201."
    return f"{found} The turns are in the right places but too gentle: scale the weights up."


@exercise(
    judge=_serves_both_goals,
    hints=[
        "The chain is almost symmetric about state 150, so try d = (a, b, 0, -b, -a).",
        "The scores must cross at state 100, where the first two features are 0.066 and 0.946.",
        "So 0.066 a + 0.946 b = 0. Then enlarge a and b together, to sharpen the turns.",
    ],
)
def two_goal_weights() -> Floats:
    """Return ten weights whose soft-max policy has a mean value of 25 or more at τ = 0.01."""
    d = 10 * np.array([1, -0.07, 0, 0.07, -1])
    return np.concatenate([np.zeros(5), d])


def _chains(rng: np.random.Generator) -> Cases:
    yield (np.array([[0.9, 0.1], [0.3, 0.7]]),)
    yield (np.array([[0.5, 0.5, 0.0], [0.0, 0.5, 0.5], [1.0, 0.0, 0.0]]),)
    for draw in draws(rng):
        n = draw.size(2, 6)
        ring = np.eye(n) + np.roll(np.eye(n), 1, axis=1)  # Staying or moving on makes it ergodic.
        yield ((14 * draw.distributions(n, n) + ring) / 16,)


@exercise(
    cases=_chains,
    hints=[
        "Transposed, ν P = ν reads `(P_w.T - I) @ nu = 0`. One of these equations is redundant.",
        "Replace the last equation with `nu.sum() = 1`: a row of ones, and a 1 on the right.",
    ],
)
def stationary_distribution(P_w: Floats) -> Floats:
    """Return the distribution nu with nu @ P_w = nu, for an ergodic (S, S) chain."""
    equations = P_w.T - np.eye(len(P_w))
    equations[-1] = 1
    return np.linalg.solve(equations, np.eye(len(P_w))[-1])


stationary_distribution.slip(
    "Your vector has length 1, but its entries should sum to 1.",
    result=lambda nu: nu / np.linalg.norm(nu),
)


@stationary_distribution.mistake("You solved P ν = ν, which any constant does. Transpose P_w.")
def _(P_w: Floats) -> Floats:
    return np.full(len(P_w), 1 / len(P_w))


@stationary_distribution.mistake("That is the distribution after one step, not in the long run.")
def _(P_w: Floats) -> Floats:
    return np.asarray(P_w.mean(axis=0))


def _paths(rng: np.random.Generator) -> Cases:
    yield np.array([[0, 1, 2, 3], [2, 1, 0, 1], [1, 2, 3, 2], [0, 0, 0, 0]]), (1, 3)
    for draw in draws(rng):
        states = rng.choice(300 if draw.extreme else 5, size=draw.size(3), replace=False)
        paths = rng.choice(states, size=(draw.size(1, 6), draw.size(2, 8)))
        yield paths, tuple(states[: draw.size(1, 3)].tolist())
    yield rng.integers(300, size=(150, 400)), (0, 299)


@exercise(
    cases=_paths,
    hints=[
        "The states that a path enters are `paths[:, 1:]`.",
        "For one goal, `(paths[:, 1:] == goal).any(axis=1)` says which paths meet it.",
        "Combine the goals with `np.all(..., axis=0)`, then take the mean.",
    ],
)
def coverage(paths: Ints, goals: Sequence[int]) -> float:
    """Return the share of the paths (rows of states) that enter every one of the goals.

    Starting in a goal pays nothing, so it does not count as entering it.
    """
    met = [(paths[:, 1:] == goal).any(axis=1) for goal in goals]
    return float(np.all(met, axis=0).mean())


coverage.slip(
    "You counted the starting state, which is not entered.",
    paths=lambda paths: np.column_stack([paths[:, 0], paths]),
)


@coverage.mistake("You counted paths that meet any goal; they must meet every goal.")
def _(paths: Ints, goals: Sequence[int]) -> float:
    return float(np.isin(paths[:, 1:], goals).any(axis=1).mean())


@coverage.mistake("That is the number of paths; divide by how many there are.")
def _(paths: Ints, goals: Sequence[int]) -> float:
    return len(paths) * coverage(paths, goals)
