"""Exercises on features, the weighted norm, the projection and the true objective."""

import numpy as np

import cetutor as ct
from cetutor._support.validate import Floats
from cetutor.exercises import Cases, draws, exercise


def _layouts(rng: np.random.Generator) -> Cases:
    yield 3, np.array([0.0, 2.0]), 2.0
    for draw in draws(rng):
        yield draw.size(), draw.reals(draw.size(1, 3)), draw.positive()
    yield 300, np.array([30.0, 150.0, 270.0]), 30.0


@exercise(
    cases=_layouts,
    hints=[
        "You need the distance from every state to every centre: an (S, k) table.",
        "`np.arange(n_states)[:, None] - centres` broadcasts to that table.",
    ],
)
def bumps(n_states: int, centres: Floats, width: float) -> Floats:
    """Return the (S, k) radial basis features of states 0 to n_states - 1."""
    distances = np.arange(n_states)[:, None] - centres
    return np.exp(-(distances**2) / (2 * width**2))


bumps.slip("The 2 is missing from the denominator 2σ².", result=np.square)
bumps.slip("The width should be squared.", width=np.sqrt)
bumps.slip(
    "You multiplied by σ². Put brackets round the whole denominator.", width=lambda width: 1 / width
)
bumps.slip("Your states start at 1; count them from 0.", centres=lambda centres: centres - 1)


def _errors(rng: np.random.Generator) -> Cases:
    yield np.array([2.0, -4.0]), np.array([0.75, 0.25])
    for draw in draws(rng):
        n = draw.size()
        yield draw.reals(n), draw.distributions(n)


@exercise(
    cases=_errors,
    hints=["Square the values, not the weights.", "`weights @ values**2` is the squared norm."],
)
def weighted_norm(values: Floats, weights: Floats) -> float:
    """Return the norm of `values` under `weights`. Both are (S,), and the weights sum to 1."""
    return float(np.sqrt(weights @ values**2))


weighted_norm.slip("That is the squared norm; take its square root.", result=np.square)
weighted_norm.slip("You squared the weights along with the values.", weights=np.square)
weighted_norm.slip(
    "You took a mean. The weights already sum to 1, so take a sum.",
    weights=lambda weights: weights / len(weights),
)


def _fits(rng: np.random.Generator) -> Cases:
    yield np.array([1.0, 3.0]), np.ones((2, 1)), np.array([0.75, 0.25])
    yield np.array([1.0, 3.0, 50.0]), np.ones((3, 1)), np.array([0.5, 0.5, 0.0])
    for draw in draws(rng):
        n, k = draw.size(3, 6), draw.size(1, 3)
        yield draw.reals(n), draw.basis(n, k), draw.distributions(n, zeros=False)


@exercise(
    cases=_fits,
    hints=[
        "Solve (ΦᵀDΦ) x = ΦᵀDV with `np.linalg.solve`.",
        "`features.T * weights` is ΦᵀD, without building the diagonal matrix.",
    ],
)
def project(values: Floats, features: Floats, weights: Floats) -> Floats:
    """Return the k coefficients of eq. 1. values and weights are (S,); features is (S, k)."""
    weighted = features.T * weights
    return np.asarray(np.linalg.solve(weighted @ features, weighted @ values))


project.slip("You ignored the weights: this is ordinary least squares.", weights=np.ones_like)
project.slip(
    "The weights went in twice. Scale rows by their square roots, or use D once.", weights=np.square
)


@project.mistake("You returned the fitted values Φx; return the coefficients x.")
def _(values: Floats, features: Floats, weights: Floats) -> Floats:
    return features @ project(values, features, weights)


@project.mistake("That is only the right-hand side ΦᵀDV; solve with ΦᵀDΦ too.")
def _(values: Floats, features: Floats, weights: Floats) -> Floats:
    return features.T @ (weights * values)


def _fits_closely(layout: tuple[Floats, float]) -> str | None:
    centres, width = layout
    if np.shape(centres) != (4,):
        return "Use exactly four centres."
    if not width > 0:
        return "The width must be positive."
    mdp = ct.chain_walk()
    values, equal = mdp.value(mdp.optimal_policy()), np.full(300, 1 / 300)
    features = ct.rbf_features(300, centres=centres, width=width)
    errors = features @ ct.project(values, features, equal) - values
    error, worst = weighted_norm(errors, equal), abs(errors).argmax()
    if error < 1.5:
        return None
    side = "high" if errors[worst] > 0 else "low"
    return f"The error is {error:.2f}. The fit is worst at state {worst}, where it is too {side}."


@exercise(
    judge=_fits_closely,
    hints=[
        "The value function has two peaks. Give each a bump of its own.",
        "The other two bumps must hold up the ends. Try widths from 25 to 40.",
    ],
)
def four_bumps() -> tuple[Floats, float]:
    """Return (four centres, width) that fit the optimal value with an error under 1.5."""
    return np.array([25.0, 100.0, 200.0, 275.0]), 32.0


def _policies(rng: np.random.Generator) -> Cases:
    for n, k in ((3, 1), (4, 2), (6, 3)):
        policy = rng.dirichlet(np.ones(2), n).round(1)
        yield ct.chain_walk(n, goals=[1], discount=0.9), rng.uniform(size=(n, k)).round(1), policy
    for draw in draws(rng):
        n, m = draw.size(3), draw.size(2, 3)
        moves = (draw.distributions(n, m, n) + 1 / n) / 2
        mdp = ct.MDP(moves, draw.reals(n, m), draw.fraction(0.99))
        yield mdp, draw.basis(n, draw.size(1, 2)), draw.distributions(n, m)


@exercise(
    cases=_policies,
    hints=[
        "You need `mdp.value(policy)`, `mdp.stationary(policy)` and `ct.project`.",
        "The same ν weights the projection and then averages the fitted values `features @ h`.",
    ],
)
def objective(mdp: ct.MDP, features: Floats, policy: Floats) -> float:
    """Return J of eq. 2 for an (S, A) policy and (S, k) features."""
    nu = mdp.stationary(policy)
    h = ct.project(mdp.value(policy), features, nu)
    return float(nu @ features @ h)


@objective.mistake("You averaged the true values; J averages their projection.")
def _(mdp: ct.MDP, features: Floats, policy: Floats) -> float:
    return float(mdp.stationary(policy) @ mdp.value(policy))


@objective.mistake("You took a plain mean over the states; average under the policy's own ν.")
def _(mdp: ct.MDP, features: Floats, policy: Floats) -> float:
    return float(np.mean(features @ project(mdp.value(policy), features, mdp.stationary(policy))))


@objective.mistake("You projected with equal weights; project with the policy's own ν.")
def _(mdp: ct.MDP, features: Floats, policy: Floats) -> float:
    h = project(mdp.value(policy), features, np.ones(mdp.n_states))
    return float(mdp.stationary(policy) @ features @ h)
