"""Stills for the ideal cross-entropy method."""

import numpy as np

from cetutor._support.validate import Floats
from cetutor.cross_entropy import elite_update, ideal_ce, ideal_update, monte_carlo_ce
from cetutor.figures import Picture, still, style
from cetutor.figures.landscapes import LINE, RIDGE_START, density, peaks_panel
from cetutor.landscapes import ridge, two_peaks


@style.applied()
def one_round() -> Picture:
    """Draw, select and refit, with 40 candidates."""
    x = np.random.default_rng(0).normal(0, 3, size=(40, 1))
    y = two_peaks(x)
    fit = elite_update(x, y, np.full(40, 1 / 40), rho=0.2, r=0)
    elite = y >= fit.threshold
    figure = style.figure(height=2.7)
    draw, select, refit = axes = figure.subplots(1, 3, sharey=True)
    for ax in axes:
        peaks_panel(ax, (-7, 7))
        ax.label_outer()
    draw.plot(LINE, 3 * density(0, 9), label="model (not to scale)", **style.MODEL)
    draw.plot(x, y, "o", markersize=4, color="#888888", label="candidates")
    select.plot(x, y, "o", markersize=4, color="#888888")
    select.axhline(fit.threshold, label="threshold", **style.THRESHOLD)
    for ax in (select, refit):
        ax.plot(x[elite], y[elite], "o", color=style.ELITE.color, label="elite")
    refit.plot(LINE, 3 * density(fit.mean, fit.cov), **style.MODEL)
    for ax, title in zip(axes, ["1. Draw 40", "2. Keep the best 8", "3. Refit"], strict=True):
        ax.set_title(title)
    return still(
        figure,
        alt="Forty candidates from a wide Gaussian lie along a curve with two peaks. The eight "
        "highest are kept, and a narrower Gaussian is fitted to them.",
    )


SAMPLE_SIZES = (30, 100, 300, 1000, 3000, 10_000)


def sampling_errors() -> Floats:
    """The distance from one Monte Carlo update's mean to the ideal's, (seeds, sample sizes)."""
    ideal = ideal_update(ridge, RIDGE_START, 4).mean
    means = [
        [monte_carlo_ce(ridge, RIDGE_START, 4, 1, n_samples=n, rng=seed).mean for n in SAMPLE_SIZES]
        for seed in range(40)
    ]
    return np.asarray(np.linalg.norm(np.array(means) - ideal, axis=-1))


@style.applied()
def monte_carlo_error() -> Picture:
    """The error of one sampled update against the number of samples."""
    errors, sizes = sampling_errors(), np.array(SAMPLE_SIZES)
    typical = np.sqrt((errors**2).mean(axis=0))
    figure = style.figure(height=2.9)
    ax = figure.subplots()
    ax.loglog(sizes, errors.T, ".", color=style.MUTED.color, label="each of 40 seeds")
    ax.plot(sizes, typical, marker="o", label="root mean square", **style.SAMPLED)
    guide = typical[-1] * np.sqrt(sizes[-1] / sizes)
    ax.plot(sizes, guide, linewidth=1, label="proportional to 1/√n", **style.EXACT)
    ax.set(xlabel="candidates n", ylabel="distance from the ideal mean")
    ax.set_title("One update on the ridge from N((−3, 1), 4I), with ρ = 0.1")
    return still(
        figure,
        alt="On logarithmic axes the error of a Monte Carlo update falls along a straight line, "
        "tenfold for a hundred times the samples.",
    )


VARIANCES = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100)
SHARPNESSES = (0, 2, 5, 10, 20)


def endings() -> Floats:
    """Where the ideal method ends on the two peaks from mean -6, (values of r, values of q)."""
    return np.array(
        [[ideal_ce(two_peaks, -6, q, 20, r=r).mean[0] for q in VARIANCES] for r in SHARPNESSES]
    )


@style.applied()
def outcomes() -> Picture:
    """A chart of `endings`."""
    ends = endings()
    high, low = abs(ends - 2) < 0.1, abs(ends + 2) < 0.1
    figure = style.figure(height=2.8)
    ax = figure.subplots()
    for label, where, marker, look in [
        ("stalls on the slope", ~high & ~low, "X", style.BEHAVIOUR),
        ("lower peak", low, "v", style.SERIES[1]),
        ("higher peak", high, "o", style.SERIES[0]),
    ]:
        rows, columns = np.nonzero(where)
        ax.plot(columns, rows, marker, markersize=11, color=look.color, label=label)
    ax.set_xticks(range(len(VARIANCES)), map(str, VARIANCES))
    ax.set_yticks(range(len(SHARPNESSES)), map(str, SHARPNESSES))
    ax.set(xlabel="initial variance q", ylabel="sharpness r", ylim=(-0.5, len(SHARPNESSES) - 0.5))
    ax.set_title("Where the ideal method ends from N(−6, q), with ρ = 0.1")
    return still(
        figure,
        alt="A grid of outcomes. Small initial variances end on the lower peak and large ones on "
        "the higher; a larger r moves the border towards smaller variances.",
    )
