"""Exercises on the ideal cross-entropy method. The first three are the library's own functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

import cetutor as ct
from cetutor import cross_entropy
from cetutor._support.validate import Floats
from cetutor.exercises import Cases, draws, exercise
from cetutor.landscapes import two_peaks


def _quantile_cases(rng: np.random.Generator) -> Cases:
    yield np.array([3.0, 9.0, 1.0, 7.0, 5.0]), np.array([0.3, 0.1, 0.4, 0.1, 0.1]), 0.25
    yield np.array([4.0, 1.0, 2.0]), np.array([0.25, 0.25, 0.5]), 0.25
    for draw in draws(rng):
        n = draw.size(2, 8)
        scores, masses = draw.reals(n), draw.distributions(n, zeros=False)
        yield scores, masses, draw.fraction(ends=False)
        if (top_mass := float(masses[scores > rng.choice(scores)].sum())) > 0:
            yield scores, masses, top_mass  # The elite's mass is exactly ρ.
    yield np.arange(400.0), rng.dirichlet(np.ones(400)), 0.5


def _mass_is_rho(scores: Floats, masses: Floats, rho: float) -> bool:
    """Whether the mass from the top, or from the bottom, ever equals ρ."""
    from_top = np.cumsum(masses[np.argsort(-scores)])
    return rho in from_top or 1 - rho in from_top


elite_threshold = exercise(
    cases=_quantile_cases,
    hints=[
        "Go through the scores from the best down, adding up their masses. Stop at `rho`.",
        "`order = np.argsort(-scores)` lists the best first, and `np.cumsum(masses[order])` is the "
        "mass so far. Return the score at the first place where that is at least `rho`.",
    ],
)(cross_entropy.elite_threshold)

elite_threshold.slip(
    "You left mass ρ below the threshold. It is the top ρ that is elite.",
    rho=lambda rho: 1 - rho,
    ignoring=_mass_is_rho,
)
elite_threshold.slip(
    "You sorted the scores but left the masses in their old order.",
    scores=lambda scores: np.sort(scores)[::-1],
    ignoring=_mass_is_rho,
)
elite_threshold.slip(
    "Nearly. A mass of exactly ρ is enough: stop at `>= rho`, not `> rho`.",
    rho=lambda rho: rho + 1e-6,
)


@elite_threshold.mistake("You counted the points. They have different masses: add those up.")
def _(scores: Floats, masses: Floats, rho: float) -> float:
    return float(np.quantile(scores, 1 - rho))


def _has_no_point_before(scores: Floats, masses: Floats, rho: float) -> bool:
    """Whether "one point early" is unclear: the best point is enough, or there are ties."""
    tied = len(set(scores)) < len(scores) or _mass_is_rho(scores, masses, rho)
    return tied or elite_threshold(scores, masses, rho) == scores.max()


@elite_threshold.mistake(
    "You stopped one point early, so the elite has less mass than ρ.", ignoring=_has_no_point_before
)
def _(scores: Floats, masses: Floats, rho: float) -> float:
    return float(scores[scores > elite_threshold(scores, masses, rho)].min(initial=scores.max()))


def _weight_cases(rng: np.random.Generator) -> Cases:
    yield np.array([0.0, 1.0, 2.0]), np.array([0.5, 0.3, 0.2]), 1.0, 0.0
    yield np.array([0.0, 1.0, 2.0]), np.array([0.5, 0.3, 0.2]), 0.5, 2.0
    yield np.array([998.0, 999.0, 1000.0]), np.array([0.5, 0.3, 0.2]), 999.0, 1.0
    yield np.array([998.0, 999.0, 1000.0]), np.array([0.5, 0.3, 0.2]), 999.0, 2.0
    yield np.array([0.0, 999.0, 1000.0]), np.array([0.5, 0.3, 0.2]), 0.0, 1.0
    yield np.array([-900.0, -300.0, 0.0]), np.array([0.5, 0.3, 0.2]), -500.0, 0.0125
    yield np.array([0.0001, 0.0002, 0.0004]), np.array([0.5, 0.3, 0.2]), 0.00015, 2000.0
    for draw in draws(rng):
        n = draw.size(2, 6)
        scores, masses = draw.reals(n), draw.distributions(n, zeros=False)
        yield scores, masses, float(rng.choice(scores)), max(draw.positive(), 0.05)


elite_weights = exercise(
    cases=_weight_cases,
    hints=[
        "Multiply three arrays: the masses, S of the scores, and `scores >= threshold`.",
        "Divide by the sum. A constant factor in S then cancels, so you may use "
        "`np.exp(r * (scores - scores.max()))`, which cannot overflow.",
    ],
)(cross_entropy.elite_weights)

elite_weights.slip("You left out S(y) = exp(r y).", r=0)
elite_weights.slip(
    "You left out the masses, which stand for the model's density in eq. 3.", masses=np.ones_like
)
elite_weights.slip(
    "A score that equals the threshold is elite too: use `>=`.",
    threshold=lambda threshold: np.nextafter(threshold, np.inf),
)


def _with_exponent(
    diagnosis: str, exponent: Callable[..., Any], *, divided: bool = True, **ignoring: Any
) -> None:
    """Declare eq. 3 with S = exp(exponent(scores, threshold, r)) as a mistake."""

    @elite_weights.mistake(diagnosis, **ignoring)
    def _(scores: Floats, masses: Floats, threshold: float, r: float) -> Any:
        weights = masses * np.exp(exponent(scores, threshold, r)) * (scores >= threshold)
        return weights / weights.sum() if divided else weights


_UNDIVIDED = "The weights must sum to 1: divide by the denominator of eq. 3."
_with_exponent(_UNDIVIDED, lambda y, _, r: r * y, divided=False)
_with_exponent(_UNDIVIDED, lambda y, _, r: r * (y - y.max()), divided=False)
_with_exponent(
    "The formula is right, but exp(r y) overflows here. Subtract the largest score first: "
    "the factor cancels.",
    lambda y, _, r: r * y,
)
_with_exponent(
    "r must multiply the largest score too: `r * (scores - scores.max())`.",
    lambda y, _, r: r * y - y.max(),
)
_with_exponent(
    "A score can be far above the threshold. Subtract the largest score.",
    lambda y, threshold, r: r * (y - threshold),
)
# Any limit from 10 up gives the same results on small exponents, and on the scores near 1000.
_with_exponent(
    "Clipping the exponent gives all large scores the same S. Subtract the largest score instead.",
    lambda y, _, r: np.clip(r * y, -700, 700),
    ignoring=lambda scores, masses, threshold, r: bool(r * abs(scores).max() > 10),
)


def _fit_cases(rng: np.random.Generator) -> Cases:
    yield np.array([[0.0, 0.0], [4.0, 0.0], [0.0, 8.0]]), np.array([0.5, 0.25, 0.25])
    for draw in draws(rng):
        n = draw.size(2, 6)
        yield draw.reals(n, draw.size(2, 3)), draw.distributions(n)


fit_gaussian = exercise(
    cases=_fit_cases,
    hints=[
        "The mean is `weights @ points`. Subtract it from every row before you go on.",
        "The covariance is the sum over rows of `weight * np.outer(gap, gap)`. Return `mean, cov`.",
    ],
)(cross_entropy.fit_gaussian)


@fit_gaussian.mistake("Subtract the new mean from the points before you form the covariance.")
def _(points: Floats, weights: Floats) -> Any:
    return weights @ points, points.T * weights @ points


@fit_gaussian.mistake("The covariance needs the weights too.")
def _(points: Floats, weights: Floats) -> Any:
    gaps = points - weights @ points
    return weights @ points, gaps.T @ gaps / len(points)


@fit_gaussian.mistake("Eq. 4 has no correction for sample size. With `np.cov`, pass `bias=True`.")
def _(points: Floats, weights: Floats) -> Any:
    return weights @ points, np.cov(points.T, aweights=weights)


def _elite_fractions(rng: np.random.Generator) -> Cases:
    for rho in [0.5, 0.25, 0.05, 0.01, 0.75, *rng.uniform(0.01, 0.75, 3).round(2).tolist()]:
        yield (rho,)


@exercise(
    cases=_elite_fractions,
    tolerance=0.01,
    hints=[
        "One `ct.ideal_update` on `lambda x: x[:, 0]` from N(0, 1) gives the first move μ₁ and the "
        "new standard deviation σ₁. Every later iteration is a scaled copy of the first.",
        "The moves are μ₁, μ₁σ₁, μ₁σ₁², and so on. Sum the geometric series.",
    ],
)
def reach(rho: float) -> float:
    """How far the ideal method's mean ever travels up J(x) = x from N(0, 1), to within 1%."""
    update = ct.ideal_update(lambda x: x[:, 0], mean=0, cov=1, rho=rho)
    return float(update.mean[0] / (1 - np.sqrt(update.cov[0, 0])))


def _first_move(rho: float) -> tuple[float, float]:
    update = ct.ideal_update(lambda x: x[:, 0], 0, 1, rho)
    return update.mean[0], update.cov[0, 0]


@reach.mistake("That is the first move only. Add all the later ones.")
def _(rho: float) -> float:
    return _first_move(rho)[0]


@reach.mistake("Each move shrinks with the standard deviation, and you used the variance.")
def _(rho: float) -> float:
    move, variance = _first_move(rho)
    return move / (1 - variance)


@reach.mistake("You left out the first move: the series starts at μ₁, not at μ₁σ₁.")
def _(rho: float) -> float:
    return reach(rho) - _first_move(rho)[0]


def _is_narrowest(q: float, rho: float, r: float) -> str | None:
    if not 1 <= q <= 100:
        return "Return a variance from 1 to 100."
    end, narrower_end = (ct.ideal_ce(two_peaks, -6, v, rho=rho, r=r).mean[0] for v in (q, q / 1.1))
    if abs(end - 2) > 0.1:
        return f"Too narrow: that run ends at {end:.2f}. Is it the variance that you return?"
    if abs(narrower_end - 2) <= 0.1:
        return f"Wider than it need be: q = {q / 1.1:.3g} also finds the higher peak."
    return None


def _searches(rng: np.random.Generator) -> Cases:
    yield from [(0.1, 0.0), (0.02, 0.0), (0.1, 10.0)]
    yield round(rng.uniform(0.03, 0.09), 3), round(rng.uniform(1, 9), 1)


@exercise(
    cases=_searches,
    judge=_is_narrowest,
    hints=[
        "`ct.ideal_ce(two_peaks, -6, q, rho=rho, r=r).mean[0]` is where a run ends.",
        "Start at q = 1 and multiply by 1.05 until the run ends within 0.1 of 2, or bisect.",
    ],
)
def narrowest_start(rho: float, r: float) -> float:
    """The least variance q, to within 10%, with which ideal CE gets from N(-6, q) to x = 2."""
    fails, works = 1.0, 100.0
    while works > 1.05 * fails:
        q = (fails * works) ** 0.5
        end = ct.ideal_ce(two_peaks, mean=-6, cov=q, rho=rho, r=r).mean[0]
        fails, works = (fails, q) if abs(end - 2) < 0.1 else (q, works)
    return works
