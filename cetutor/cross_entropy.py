"""The cross-entropy method, eqs. 3-5, with its expectations by quadrature or by sampling."""

from collections.abc import Callable
from dataclasses import astuple
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ._support import validate
from ._support.gaussian import Gaussian, Objective, evaluate, gaussian
from ._support.results import Result
from ._support.validate import Floats, Seed

GRID_POINTS = {1: 4000, 2: 200}  # per axis, by dimension
GRID_REACH = 6.0  # standard deviations


class CEUpdate(Result):
    """One update: the threshold γ_{t+1} and the next model's mean (d,) and cov (d, d)."""

    threshold: float
    mean: Floats
    cov: Floats


class CEHistory(Result):
    """The T + 1 models from θ_0 on, (T + 1, d) and (T + 1, d, d), and the T thresholds between."""

    means: Floats
    covs: Floats
    thresholds: Floats


class CEResult(CEUpdate):
    """The last update, and the way there."""

    history: CEHistory


def ideal_update(
    objective: Objective,
    mean: ArrayLike,
    cov: ArrayLike,
    rho: float = 0.1,
    *,
    r: float = 0.0,
    zeta: float = 0.0,
    initial: tuple[ArrayLike, ArrayLike] | None = None,
) -> CEUpdate:
    """Eqs. 3-5 with S(y) = exp(r y), by quadrature in one or two dimensions.

    With `zeta` > 0, candidates come from the mixture with the `initial` (mean, cov), as in SA-CE.

    >>> update = ideal_update(lambda x: x[:, 0], mean=0, cov=1, rho=0.5)
    >>> print(f"{update.mean[0]:.3f}")  # the mean of a half-normal, sqrt(2/π)
    0.798
    """
    model, zeta = gaussian(mean, cov), validate.number("zeta", zeta, 0, 1)
    points, masses = _grid(model)
    if zeta and initial is not None:
        validate.array("the mean in initial", np.atleast_1d(initial[0]), dimensions=len(model.mean))
        wide_points, wide_masses = _grid(gaussian(*initial))
        points = np.concatenate([points, wide_points])
        masses = np.concatenate([(1 - zeta) * masses, zeta * wide_masses])
    return elite_update(points, evaluate(objective, points), masses, rho, r)


def ideal_ce(
    objective: Objective,
    mean: ArrayLike,
    cov: ArrayLike,
    n_iterations: int = 20,
    rho: float = 0.1,
    *,
    r: float = 0.0,
    zeta: float = 0.0,
) -> CEResult:
    """Maximise `objective`, (B, d) -> (B,), by repeating `ideal_update`; d is 1 or 2."""
    update = partial(ideal_update, objective, rho=rho, r=r, zeta=zeta, initial=(mean, cov))
    return _iterate(update, gaussian(mean, cov), n_iterations)


def monte_carlo_ce(
    objective: Objective,
    mean: ArrayLike,
    cov: ArrayLike,
    n_iterations: int | None = None,
    rho: float = 0.1,
    *,
    n_samples: int | None = None,
    cov_step: float | None = None,
    r: float = 0.0,
    rng: Seed = 0,
) -> CEResult:
    """As `ideal_ce` in any dimension, with each expectation replaced by a sample's average.

    Up to d = 2 the defaults are eq. 4 itself, 20 times over, with 100 samples. In more dimensions
    eq. 4 shrinks Σ before μ has arrived, however large the sample. So Σ then moves only the share
    `cov_step` = 2/d of the way to its update, for 30 d iterations of 50 d samples.
    """
    start, rng = gaussian(mean, cov), validate.generator(rng)
    d = len(start.mean)
    n = max(100, 50 * d) if n_samples is None else n_samples
    n = validate.count("n_samples", n, 2, 10_000_000 // d)
    n_iterations = (20 if d <= 2 else 30 * d) if n_iterations is None else n_iterations
    step = min(1, 2 / d) if cov_step is None else validate.number("cov_step", cov_step, 0, 1, "(]")

    def update(mean: Floats, cov: Floats) -> CEUpdate:
        points = Gaussian(mean, cov).transform(rng.standard_normal((n, d)))
        fit = elite_update(points, evaluate(objective, points), np.full(n, 1 / n), rho, r)
        return CEUpdate(fit.threshold, fit.mean, (1 - step) * cov + step * fit.cov)

    return _iterate(update, start, n_iterations)


def elite_update(points: Floats, scores: Floats, masses: Floats, rho: float, r: float) -> CEUpdate:
    """Eqs. 4-5 for a distribution that puts `masses` (n,) on `points` (n, d)."""
    rho = validate.number("rho", rho, 0, 1, "()")
    r = validate.number("r", r, 0, np.inf, "[)")
    threshold = elite_threshold(scores, masses, rho)
    elite = scores >= threshold  # the others have weight 0, and leaving them out saves time
    weights = elite_weights(scores[elite], masses[elite], threshold, r)
    return CEUpdate(threshold, *fit_gaussian(points[elite], weights))


def elite_threshold(scores: Floats, masses: Floats, rho: float) -> float:
    """The highest of the (n,) scores such that those at or above it have mass at least ρ."""
    best_first = np.argsort(-scores)
    mass_so_far = np.cumsum(masses[best_first])
    last = np.searchsorted(mass_so_far, rho * (1 - 1e-9))  # the sum may be rounded down
    return float(scores[best_first[last]])


def elite_weights(scores: Floats, masses: Floats, threshold: float, r: float) -> Floats:
    """Eq. 3 with S(y) = exp(r y): the (n,) masses of the target, which sum to 1."""
    # Dividing S by its largest value cancels below, and cannot overflow.
    weights: Floats = masses * np.exp(r * (scores - scores.max())) * (scores >= threshold)
    weights /= weights.sum()
    return weights


def fit_gaussian(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Eq. 4: the mean (d,) and covariance (d, d) of (n, d) points whose (n,) weights sum to 1."""
    mean = weights @ points
    centred = points - mean
    return mean, (centred.T * weights) @ centred


def _grid(model: Gaussian) -> tuple[Floats, Floats]:
    """Points and masses that stand in for the Gaussian; the grid shrinks with it."""
    d = len(model.mean)
    if d not in GRID_POINTS:
        raise ValueError(f"mean has {d} dimensions and quadrature handles 1 or 2; use sa_ce.")
    axis = np.linspace(-GRID_REACH, GRID_REACH, GRID_POINTS[d])
    noise = np.stack(np.meshgrid(*[axis] * d), axis=-1).reshape(-1, d)
    if d == 2:  # tilt the grid, or a level set along an axis would gain whole rows at once
        noise = noise @ [[np.cos(0.5), np.sin(0.5)], [-np.sin(0.5), np.cos(0.5)]]
    noise = noise[np.einsum("nd,nd->n", noise, noise) <= GRID_REACH**2]
    density = np.exp(-np.einsum("nd,nd->n", noise, noise) / 2)
    return model.transform(noise), density / density.sum()


def _iterate(update: Callable[[Floats, Floats], CEUpdate], start: Gaussian, n: int) -> CEResult:
    n = validate.count("n_iterations", n, 1, min(10_000, validate.MAX_NUMBERS // start.cov.size))
    steps = [CEUpdate(-np.inf, start.mean, start.cov)]
    for _ in range(n):
        steps.append(update(steps[-1].mean, steps[-1].cov))
    thresholds, means, covs = map(np.array, zip(*map(astuple, steps), strict=True))
    return CEResult(thresholds[-1], means[-1], covs[-1], CEHistory(means, covs, thresholds[1:]))
