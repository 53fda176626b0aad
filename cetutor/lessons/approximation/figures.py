"""Stills for stochastic approximation: averaging, wrong step sizes and wrong units."""

import functools

import numpy as np

from cetutor._support.records import History
from cetutor._support.validate import Floats
from cetutor.figures import Picture, curves, still, style
from cetutor.figures.landscapes import RIDGE_START, RIDGE_TOP
from cetutor.landscapes import ridge, two_peaks
from cetutor.stochastic_approximation import sa_ce

N_STEPS = 3000
STEP_SIZES = (0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
UNITS = (0.001, 1.0, 1000.0)


def noisy_run(seed: int = 0) -> History:
    """A search that starts on the higher of the two peaks, with noise added to every score."""
    rng = np.random.default_rng(seed)
    return sa_ce(lambda x: two_peaks(x) + rng.normal(0, 0.5, len(x)), 2, 1, 40_000, rng=rng).history


def averaging() -> Picture:
    """The mean and the averaged mean of `noisy_run`."""
    run = noisy_run()
    return curves(
        {"μ": run.means[:, 0], "averaged μ": run.averaged_means[:, 0], "higher peak": 2},
        looks={"μ": style.MODEL, "averaged μ": style.SERIES[2], "higher peak": style.OPTIMAL},
        xlabel="model update",
        ylabel="mean",
        alt="With noisy scores the mean jitters about 2, and the averaged mean stays closer to it.",
    )


def step_size_runs() -> tuple[Floats, Floats]:
    """The final distances from the top, and the models' widths, each (step sizes, seeds)."""
    distances, widths = np.empty((2, len(STEP_SIZES), 10))
    for i, seed in np.ndindex(widths.shape):
        step = STEP_SIZES[i]
        run = sa_ce(ridge, RIDGE_START, 4, N_STEPS, moment_step=step, model_step=step, rng=seed)
        distances[i, seed] = np.linalg.norm(run.mean - RIDGE_TOP)
        widths[i, seed] = np.sqrt(run.cov.trace())
    return distances, widths


@style.applied()
def step_sizes() -> Picture:
    """A chart of `step_size_runs`."""
    figure = style.figure()
    figure.suptitle(f"After {N_STEPS:,} steps on the ridge")
    names = ["distance from μ to the top", "width of the model, √trace Σ"]
    for ax, values, name in zip(figure.subplots(1, 2), step_size_runs(), names, strict=True):
        values = values.clip(1e-6)
        ax.loglog(STEP_SIZES, values, ".", color="#999999", label="each of 10 seeds")
        ax.plot(STEP_SIZES, np.median(values, axis=1), label="median", **style.SAMPLED)
        ax.set(xlabel="moment step and model step", ylabel=name, ylim=(5e-7, 10))
    return still(
        figure,
        alt="The final error is large for the smallest and the largest step sizes and small "
        "between them. Small steps leave the model wide; the largest leaves it collapsed.",
    )


def thresholds_in(unit: float, seed: int = 0) -> tuple[Floats, Floats]:
    """The first 300 thresholds on `unit` times the ridge: by eq. 6 as printed, and by default."""
    search = functools.partial(sa_ce, lambda x: unit * ridge(x), RIDGE_START, 4, 300, rng=seed)
    literal = search(scale_threshold=False, threshold_step=0.02, first_threshold=0)
    return literal.history.thresholds, search().history.thresholds


@style.applied()
def units() -> Picture:
    """A chart of `thresholds_in`, for three units."""
    figure = style.figure(height=3.0)
    axes = figure.subplots(1, 3)
    for ax, unit in zip(axes, UNITS, strict=True):
        literal, default = thresholds_in(unit)
        ax.axhspan(0, unit, color="#E3E9EF", label="where the scores lie")
        ax.plot(literal, label="as printed, β = 0.02", linewidth=1.1, **style.SERIES[4])
        ax.plot(default, label="default", linewidth=1.3, **style.SERIES[0])
        ax.set(title=f"{unit:g} × J", xlabel="step t", ylabel="threshold")
    return still(
        figure,
        alt="The default threshold climbs through the scores in all three units. As printed, it "
        "leaps far above the scores when they are small, and stays near zero when they are large.",
    )
