"""Stills for why stochastic approximation converges: its noise, its bounds and its timescales."""

import functools

import numpy as np

import cetutor as ct
from cetutor._support.validate import Floats
from cetutor.figures import Picture, still, style
from cetutor.landscapes import two_peaks

RHO = 0.2
N_RUNS, N_STEPS = 20, 10_000
POWERS = (0.3, 0.8)


def summed_noise(power: float, n_runs: int = N_RUNS) -> Floats:
    """W_n = Σ β_t M_{t+1} for eq. 6 with β_t = 1/t^power, (runs, steps).

    The scores are uniform on [0, 1], so that P(y ≥ γ) is 1 - γ there.
    """
    scores = np.random.default_rng(0).random((N_STEPS, n_runs))
    thresholds, terms = np.full(n_runs, 0.5), []
    for t, y in enumerate(scores, start=1):
        step, elite = t**-power, y >= thresholds
        terms.append(step * (elite - (1 - thresholds).clip(0, 1)))
        thresholds = thresholds + step * (elite - RHO)
    return np.cumsum(terms, axis=0).T


@style.applied()
def noise() -> Picture:
    """A chart of `summed_noise`, for steps whose squares have an infinite and a finite sum."""
    figure = style.figure(height=2.9)
    figure.suptitle(f"Eq. 6 with ρ = {RHO}, on scores uniform between 0 and 1")
    axes = figure.subplots(1, 2, sharey=True)
    for ax, power, total in zip(axes, POWERS, ("infinite", "finite"), strict=True):
        runs = ax.plot(np.arange(1, N_STEPS + 1), summed_noise(power).T, lw=0.7, **style.SAMPLED)
        runs[0].set_label(f"{N_RUNS} runs")
        ax.set(xscale="log", xlim=(1, N_STEPS), xlabel="steps n")
        ax.set_title(f"$\\beta_t = 1/t^{{{power}}}$: the squares' sum is {total}")
    axes[0].set_ylabel("summed noise Wₙ")
    return still(
        figure,
        alt="With slowly shrinking steps the summed noise of twenty runs fans out ever wider. With "
        "steps whose squares have a finite sum, each run's levels off.",
    )


@style.applied()
def runaways(free: Floats, clipped: Floats) -> Picture:
    """The start of the first 30 of two sets of (steps, runs) estimates of a root at 1."""
    figure = style.figure(height=2.9)
    axes = figure.subplots(1, 2, sharey=True)
    lost = abs(free[-1, :30]) > 100
    for ax, runs, title in zip(axes, (free, clipped), ("free", "clipped to ±3"), strict=True):
        runs = runs[:13, :30]
        shown = np.where((abs(runs) > 10).cumsum(axis=0) <= 1, runs, np.nan)  # until it has left
        ax.plot(shown[:, ~lost], lw=0.9, label="settles by itself", **style.SAMPLED)
        for run in shown[:, lost].T:
            ax.plot(run, lw=1.3, label="runs away if free", **style.SERIES[0])
        ax.axhline(1, linewidth=1.2, label="rest point", **style.EXACT)
        ax.set(title=f"the first 30 runs, {title}", xlabel="step t", xlim=(0, 12))
    axes[0].set(ylabel="estimate z", ylim=(-8, 8))
    return still(
        figure,
        alt="Most free runs settle on 1, but a few swing ever wider and leave the picture. Clipped "
        "runs bounce between the limits for a few steps, and then all settle on 1.",
    )


FIRST_MODEL, FAST_STEP, SLOW_END = (-6.0, 25.0), 0.02, 8
SLOW_STEPS = (0.02, 0.002, 0.0002)
SLOW_CLOCK = np.linspace(0, SLOW_END, 201)


def _ideal(model: Floats) -> Floats:
    """Υ(θ), for θ = (μ, Σ) in one dimension."""
    update = ct.ideal_update(two_peaks, model[0], model[1], RHO)
    return np.array([update.mean.item(), update.cov.item()])


@functools.cache
def slow_ode() -> Floats:
    """μ along dθ/du = Υ(θ) - θ, by Euler's method."""
    models = [np.array(FIRST_MODEL)]
    for length in np.diff(SLOW_CLOCK):
        models.append(models[-1] + length * (_ideal(models[-1]) - models[-1]))
    return np.array(models)[:, 0]


def chase(slow_step: float, seed: int = 0) -> tuple[Floats, Floats, Floats]:
    """Eqs. 6-8 with no gate: μ, ξ⁰ and the ideal update's mean, along the slow clock."""
    shown, parts = (SLOW_CLOCK / slow_step).round().astype(int), ct.Parts()
    mu, variance = xi0, xi1 = FIRST_MODEL
    threshold, rows = 0.0, [(mu, variance, xi0)]
    for draw in np.random.default_rng(seed).standard_normal(shown[-1]).tolist():
        x = mu + variance**0.5 * draw
        y = two_peaks(np.array([[x]])).item()
        mu, variance = mu + slow_step * (xi0 - mu), variance + slow_step * (xi1 - variance)
        if y >= threshold:
            xi0, xi1 = xi0 + FAST_STEP * (x - xi0), xi1 + FAST_STEP * ((x - xi0) ** 2 - xi1)
        threshold = parts.next_threshold(threshold, y, RHO, FAST_STEP)
        rows.append((mu, variance, xi0))
    table = np.array(rows)[shown]
    return table[:, 0], table[:, 2], np.array([_ideal(row)[0] for row in table])


@style.applied()
def timescales() -> Picture:
    """A chart of `chase` for three speeds of the model, beside the slow ODE."""
    figure = style.figure(height=3.2)
    figure.suptitle(f"The two peaks from N(−6, 25), with ρ = {RHO} and β = {FAST_STEP}")
    axes = figure.subplots(1, 3, sharey=True)
    for ax, slow_step in zip(axes, SLOW_STEPS, strict=True):
        model, estimate, ideal = chase(slow_step)
        ax.plot(SLOW_CLOCK, estimate, lw=1.3, label="estimate ξ⁽⁰⁾", **style.SAMPLED)
        ax.plot(SLOW_CLOCK, ideal, lw=1.2, label="ideal update of θ", **style.EXACT)
        ax.plot(SLOW_CLOCK, model, label="model's μ", **style.MODEL)
        ax.plot(SLOW_CLOCK, slow_ode(), "--", c="C0", lw=1.4, label="the slow ODE's μ")
        ax.set(title=f"α / β = {slow_step / FAST_STEP:g}", xlabel="slow clock αt")
    axes[0].set_ylabel("mean")
    return still(
        figure,
        alt="When the model moves as fast as the estimate, both lag far behind the ideal update. "
        "When it is a hundred times slower, the estimate hugs the ideal update and the model "
        "follows the slow ODE.",
    )
