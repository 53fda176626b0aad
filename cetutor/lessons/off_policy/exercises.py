"""Exercises on off-policy LSTD(λ). Four of them make Algorithm 1, with its damping."""

from typing import Any

import numpy as np

from cetutor._support.validate import Floats, Ints
from cetutor.exercises import Cases, draws, exercise


def _logged_actions(rng: np.random.Generator) -> Cases:
    target, behaviour = np.array([[0.1, 0.9], [0.8, 0.2]]), np.full((2, 2), 0.5)
    yield target, behaviour, np.array([0, 1, 1, 0]), np.array([1, 1, 0])
    for draw in draws(rng):
        shape, n_steps = (draw.size(2), draw.size(2, 3)), draw.size(1, 8)
        target, behaviour = draw.distributions(*shape), draw.distributions(*shape, zeros=False)
        states = rng.integers(shape[0], size=n_steps + 1)
        yield target, behaviour, states, rng.integers(shape[1], size=n_steps)
    target, behaviour = np.eye(2), np.array([[0.0001, 0.9999], [0.0, 1.0]])
    yield target, behaviour, np.array([0, 0, 1, 0]), np.array([0, 1, 1])


@exercise(
    cases=_logged_actions,
    hints=[
        "Action `actions[t]` was taken in `states[t]`. The last state has no action.",
        "`table[rows, columns]` with two integer arrays picks one entry for each pair.",
        "Index `target / behaviour` by `states[:-1]` and `actions`.",
    ],
)
def importance_ratios(target: Floats, behaviour: Floats, states: Ints, actions: Ints) -> Floats:
    """Return the ratio c_t of each of the N steps, as an array of shape (N,).

    target and behaviour are (S, A) policies, states is (N + 1,) and actions is (N,).
    """
    taken = states[:-1], actions
    return target[taken] / behaviour[taken]


importance_ratios.slip(
    "You used the state that the action led to, not the one it left.",
    states=lambda states: np.roll(states, -1),
)
importance_ratios.slip(
    "That is the target's probability alone: divide by the behaviour's.", behaviour=np.ones_like
)
importance_ratios.slip(
    "The behaviour need not be uniform: look its probability up too.",
    behaviour=lambda behaviour: np.ones_like(behaviour) / behaviour.shape[1],
)


@importance_ratios.mistake("The ratio is upside down: the target goes on top.")
def _(target: Floats, behaviour: Floats, states: Ints, actions: Ints) -> Floats:
    return importance_ratios(behaviour, target, states, actions)


@importance_ratios.mistake("There is one more state than there are actions: use `states[:-1]`.")
def _(target: Floats, behaviour: Floats, states: Ints, actions: Ints) -> Floats:
    return (target / behaviour)[states, actions]


@importance_ratios.mistake(
    "The indices are swapped: the state picks the row, the action the column."
)
def _(target: Floats, behaviour: Floats, states: Ints, actions: Ints) -> Floats:
    return (target / behaviour)[actions, states[:-1]]


def _steps(rng: np.random.Generator) -> Cases:
    yield np.array([[1.0], [2.0], [1.0]]), np.array([2.0, 0.5]), np.array([0.0, 1.0]), 0.5, 0.5
    for draw in draws(rng):
        n = draw.size(2, 6)
        ratios = np.array([draw.positive() * (rng.random() > 0.15) for _ in range(n)])
        phi = draw.reals(n + 1, draw.size(1, 3))
        yield phi, ratios, draw.reals(n), draw.fraction(0.99), draw.fraction()
    yield rng.normal(size=(121, 2)), rng.uniform(0, 2, 120), rng.normal(size=120), 0.99, 0.6


@exercise(
    cases=_steps,
    hints=[
        "Start the trace `e`, `A` and `b` at zero, and loop over the N steps.",
        "Update `e` first. This step's ratio multiplies all of it, the new `phi[t]` included.",
        "Add `np.outer(e, phi[t] - discount * phi[t + 1])` to `A`, and divide by N at the end.",
    ],
)
def trace_system(
    phi: Floats, ratios: Floats, rewards: Floats, discount: float, lam: float
) -> tuple[Floats, Floats]:
    """Return A, of shape (k, k), and b, of shape (k,), each averaged over the N steps.

    phi is (N + 1, k): row t holds the features of state s_t. ratios and rewards are (N,).
    """
    n_steps, n_features = len(rewards), phi.shape[1]
    e, A, b = np.zeros(n_features), np.zeros((n_features, n_features)), np.zeros(n_features)
    for t in range(n_steps):
        e = ratios[t] * (discount * lam * e + phi[t])
        A += np.outer(e, phi[t] - discount * phi[t + 1])
        b += e * rewards[t]
    return A / n_steps, b / n_steps


trace_system.slip(
    "The ratio is one step late: step t's trace needs step t's own ratio.",
    ratios=lambda ratios: np.append(1, ratios[:-1]),
)
trace_system.slip(
    "The ratio is one step late: `ratios[t - 1]` should be `ratios[t]`.",
    ratios=lambda ratios: np.roll(ratios, 1),
)
trace_system.slip(
    "You left out the ratios, so this evaluates the behaviour, not the target.", ratios=np.ones_like
)


def _late_traces(phi: Floats, ratios: Floats, fading: float) -> Floats:
    """Row t is e_t = fading * ratios[t] * e_{t-1} + phi[t]."""
    traces = phi[:-1].copy()
    for t in range(1, len(ratios)):
        traces[t] += ratios[t] * fading * traces[t - 1]
    return traces


def _averages(traces: Floats, differences: Floats, rewards: Floats) -> tuple[Floats, Floats]:
    return traces.T @ differences / len(traces), rewards @ traces / len(traces)


@trace_system.mistake("The ratio must multiply the new `phi[t]` as well as the old trace.")
def _ratio_on_old_trace(
    phi: Floats, ratios: Floats, rewards: Floats, discount: float, lam: float
) -> tuple[Floats, Floats]:
    traces = _late_traces(phi, ratios, discount * lam)
    return _averages(traces, phi[:-1] - discount * phi[1:], rewards)


@trace_system.mistake("The ratio is one step late: it joins the trace only after A and b used it.")
def _(phi: Floats, ratios: Floats, *rest: Any) -> Any:
    return _ratio_on_old_trace(phi, np.roll(ratios, 1), *rest)


@trace_system.mistake(
    "That is the other usual trace, whose A is noisier. Here the ratio goes into `e`, and so "
    "multiplies all of `phi[t] - discount * phi[t + 1]`."
)
def _(phi: Floats, ratios: Floats, rewards: Floats, discount: float, lam: float) -> Any:
    traces = _late_traces(phi, np.roll(ratios, 1), discount * lam)
    return _averages(traces, phi[:-1] - discount * ratios[:, None] * phi[1:], ratios * rewards)


@trace_system.mistake("You updated `e` last, so A and b use the step before's. Update it first.")
def _(phi: Floats, ratios: Floats, rewards: Floats, discount: float, lam: float) -> Any:
    traces = ratios[:, None] * _late_traces(phi, np.roll(ratios, 1), discount * lam)
    stale = np.vstack([np.zeros_like(phi[0]), traces[:-1]])
    return _averages(stale, phi[:-1] - discount * phi[1:], rewards)


@trace_system.mistake("Those are sums: divide both by the number of steps.")
def _(phi: Floats, ratios: Floats, *rest: Any) -> tuple[Floats, Floats]:
    A, b = trace_system(phi, ratios, *rest)
    return A * len(ratios), b * len(ratios)


@trace_system.mistake("`phi` has N + 1 rows. Divide by the number of steps, `len(rewards)`.")
def _(phi: Floats, ratios: Floats, *rest: Any) -> tuple[Floats, Floats]:
    A, b = trace_system(phi, ratios, *rest)
    return A * len(ratios) / len(phi), b * len(ratios) / len(phi)


@trace_system.mistake("For 1-D arrays, `u @ v.T` is a single number. Use `np.outer(u, v)`.")
def _(*case: Any) -> tuple[Floats, Floats]:
    A, b = trace_system(*case)
    return np.full_like(A, A.trace()), b


@trace_system.mistake("A is transposed: the trace is the first argument of the outer product.")
def _(*case: Any) -> tuple[Floats, Floats]:
    A, b = trace_system(*case)
    return A.T, b


@trace_system.mistake("The trace fades by `discount * lam` at each step, not by `lam` alone.")
def _(phi: Floats, ratios: Floats, rewards: Floats, discount: float, lam: float) -> Any:
    traces = ratios[:, None] * _late_traces(phi, np.roll(ratios, 1), lam)
    return _averages(traces, phi[:-1] - discount * phi[1:], rewards)


def _weights(rng: np.random.Generator) -> Cases:
    yield np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]), np.array([2.0, 4.0])
    for draw in draws(rng):
        k = draw.size(1, 4)
        yield draw.reals(draw.size(2, 6), k), draw.reals(k)


@exercise(
    cases=_weights,
    hints=[
        "`phi @ x` is the estimated value of every state on the path.",
        "Leave out the last row of `phi`, then take the mean.",
    ],
)
def predict_score(phi: Floats, x: Floats) -> float:
    """Return the estimated value averaged over s_0, ..., s_{N-1}, where the N steps start.

    phi is (N + 1, k): row t holds the features of state s_t. x is (k,).
    """
    return float(phi[:-1].mean(axis=0) @ x)


predict_score.slip("Nearly: you left out the first state. Leave out the last.", phi=np.flipud)


@predict_score.mistake("Nearly: leave out the last state, in which no step starts.")
def _(phi: Floats, x: Floats) -> float:
    return float(phi.mean(axis=0) @ x)


@predict_score.mistake("That is the sum over the steps: divide by their number.")
def _(phi: Floats, x: Floats) -> float:
    return float(phi[:-1].sum(axis=0) @ x)


@predict_score.mistake("A state's value is the sum of its weighted features, not their mean.")
def _(phi: Floats, x: Floats) -> float:
    return float((phi[:-1] * x).mean())


def _models(rng: np.random.Generator) -> Cases:
    swap, features = np.array([[0.0, 1.0], [1.0, 0.0]]), np.array([[1.0], [2.0]])
    yield swap, np.array([1.0, 0.0]), features, np.array([0.75, 0.25]), 0.5, 0.5
    for draw in draws(rng):
        n = draw.size(2)
        chain, nu = draw.distributions(n, n), draw.distributions(n)
        features = draw.reals(n, draw.size(1, 3))
        yield chain, draw.reals(n), features, nu, draw.fraction(0.9, ends=False), draw.fraction()


@exercise(
    cases=_models,
    hints=[
        "A and b begin with the same three factors. Compute their product once.",
        "D is `np.diag(nu)`, I is `np.eye(len(P))`, and every product is a matrix product, `@`.",
        "The shared part is `features.T @ D @ np.linalg.inv(I - discount * lam * P)`.",
    ],
)
def limit_system(
    P: Floats, rewards: Floats, features: Floats, nu: Floats, discount: float, lam: float
) -> tuple[Floats, Floats]:
    """Return Lemma 1's A, of shape (k, k), and b, of shape (k,).

    P, (S, S), and the expected rewards, (S,), are the target's. features is (S, k).
    nu, (S,), is the behaviour's stationary distribution.
    """
    identity = np.eye(len(P))
    shared = features.T @ np.diag(nu) @ np.linalg.inv(identity - discount * lam * P)
    return shared @ (identity - discount * P) @ features, shared @ rewards


limit_system.slip(
    "The weights are missing: put D, the diagonal matrix of `nu`, after Φᵀ.", nu=np.ones_like
)
limit_system.slip("That is the case λ = 0: the factor (I - γλP)⁻¹ is missing.", lam=0)


@limit_system.mistake("The inverse holds `discount * lam * P`, not `lam * P`.")
def _(P: Floats, rewards: Floats, features: Floats, nu: Floats, discount: float, lam: float) -> Any:
    return limit_system(P, rewards, features, nu, discount, lam / discount)


@limit_system.mistake("A is right, but b needs the factor (I - γλP)⁻¹ too.")
def _(P: Floats, rewards: Floats, features: Floats, nu: Floats, *rest: float) -> Any:
    return limit_system(P, rewards, features, nu, *rest)[0], features.T @ (nu * rewards)


@limit_system.mistake("`** -1` inverts each entry. The inverse of a matrix is `np.linalg.inv`.")
def _(P: Floats, rewards: Floats, features: Floats, nu: Floats, discount: float, lam: float) -> Any:
    identity = np.eye(len(P))
    shared = features.T * nu @ (identity - discount * lam * P) ** -1
    return shared @ (identity - discount * P) @ features, shared @ rewards


def _has_no_inverse(P: Floats, *rest: Any) -> bool:
    *_, discount, lam = rest
    return bool(np.linalg.cond(1 - discount * lam * P) > 1e4)


@limit_system.mistake(
    "I is the identity matrix, `np.eye(len(P))`, not the number 1.", ignoring=_has_no_inverse
)
def _(P: Floats, rewards: Floats, features: Floats, nu: Floats, discount: float, lam: float) -> Any:
    shared = features.T * nu @ np.linalg.inv(1 - discount * lam * P)
    return shared @ (1 - discount * P) @ features, shared @ rewards


def _moves(rng: np.random.Generator) -> Cases:
    yield np.array([[1.0], [-1.0]]), np.array([[-2.0], [-2.0]]), np.array([0.375, 0.625]), 4
    for draw in draws(rng):
        k = draw.size(1, 3)
        n = k + draw.size(2, 4)
        next_phi, weights = draw.reals(n, k), draw.distributions(n, zeros=False)
        yield next_phi + draw.basis(n, k), next_phi, weights, k + draw.size(0, 20)
    for turn in np.linalg.qr(rng.normal(size=(8, 3, 3)))[0]:  # one direction never changes
        phi = np.column_stack([np.ones(7), rng.normal(size=(7, 2))]) @ turn
        yield phi[:-1], phi[1:], np.full(6, 1 / 6), 5


@exercise(
    cases=_moves,
    tolerance=1e-4,  # the root of a rounding error is about 1e-8
    hints=[
        "With `moves = phi - next_phi`, L is `moves.T @ (weights[:, None] * moves)`.",
        "`sizes, axes = np.linalg.eigh(L)` splits L into `axes @ np.diag(sizes) @ axes.T`.",
        "Put `np.sqrt(sizes.clip(0))` in place of `sizes`. The number of features k is `len(L)`.",
    ],
)
def damping_matrix(phi: Floats, next_phi: Floats, weights: Floats, n_states: int) -> Floats:
    """Return (1 - k / n_states) L^½, of shape (k, k). L may be singular.

    phi and next_phi are (N, k): the whitened features of each step's state and of its next.
    weights is (N,) and sums to 1. L is the weighted sum of (φ - φ')(φ - φ')ᵀ over the steps.
    """
    moves = phi - next_phi
    sizes, axes = np.linalg.eigh(moves.T @ (weights[:, None] * moves))
    root = axes @ np.diag(np.sqrt(sizes.clip(0))) @ axes.T
    return np.asarray((1 - len(root) / n_states) * root)


damping_matrix.slip("The factor 1 - k / n_states is missing.", n_states=np.inf)
damping_matrix.slip(
    "The steps need not count equally: use `weights`.",
    weights=lambda weights: np.ones_like(weights) / len(weights),
)


@damping_matrix.mistake("That has L itself: take its square root.")
def _(phi: Floats, next_phi: Floats, weights: Floats, n_states: int) -> Any:
    return (1 - phi.shape[1] / n_states) * (phi - next_phi).T * weights @ (phi - next_phi)


@damping_matrix.mistake("`np.sqrt(L)` takes the root of each entry. Take it of the eigenvalues.")
def _(phi: Floats, next_phi: Floats, weights: Floats, n_states: int) -> Any:
    return (1 - phi.shape[1] / n_states) * np.sqrt((phi - next_phi).T * weights @ (phi - next_phi))


def _is_singular(phi: Floats, next_phi: Floats, *rest: Any) -> bool:
    return bool(np.linalg.cond(phi - next_phi) > 1e8)


@damping_matrix.mistake(
    "Rounding can leave an eigenvalue just below zero: clip them at 0 first.", ignoring=_is_singular
)
def _(*case: Any) -> Floats:
    return damping_matrix(*case) * (np.nan if _is_singular(*case) else 1)
