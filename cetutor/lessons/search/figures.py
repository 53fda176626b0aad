"""Still figures of whole policy searches."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from cetutor._support.records import PolicySearchResult
from cetutor._support.validate import Floats
from cetutor.figures import Picture, chain, still, style
from cetutor.figures.landscapes import draw_ellipse
from cetutor.paper_chain import CHAIN, leaning

Score = Callable[[Floats], Floats]


@style.applied()
def wedge(score: Score, true_values: Score) -> Picture:
    """The score over the plane of d, and round its unit circle beside the true mean value."""
    figure = style.figure()
    plane, circle = figure.subplots(1, 2)
    grid = np.meshgrid(np.linspace(-2, 3, 90), np.linspace(-2, 2, 70))
    scores = score(np.pad(np.dstack(grid).reshape(-1, 2), [(0, 0), (2, 0)])).reshape(70, 90)
    shading = plane.pcolormesh(*grid, scores, cmap=style.SURFACE, shading="gouraud")
    figure.colorbar(shading, label="score", shrink=0.8, ticks=MaxNLocator(4))
    plane.set(xlabel="d₀", ylabel="d₁", aspect="equal")
    plane.grid(False)
    draw_ellipse(plane, np.zeros(2), np.eye(2), label="unit circle", linewidth=1, **style.BEHAVIOUR)
    angles = np.linspace(-np.pi, np.pi, 361)
    weights = np.column_stack([0 * angles, 0 * angles, np.cos(angles), np.sin(angles)])
    means = true_values(weights).mean(axis=1)
    circle.plot(np.degrees(angles), means, label="true mean value", **style.EXACT)
    circle.plot(np.degrees(angles), score(weights), label="score from the path", **style.SAMPLED)
    circle.set(xlabel="direction of d, in degrees", ylabel="value", xticks=range(-180, 181, 90))
    alt = "The score is high on one thin wedge of the plane, just where the true mean value is."
    return still(figure, alt=alt)


@style.applied()
def promise_and_truth(results: Mapping[str, PolicySearchResult]) -> Picture:
    """For each search on the paper's chain: the scores that it met, and its answer's values."""
    figure = style.figure(height=4.4)
    columns = figure.subplots(2, len(results), squeeze=False).T
    for (name, found), (scores, values) in zip(results.items(), columns, strict=True):
        scores.plot(found.history.scores, ".", label="candidates", color="#999999", markersize=2)
        scores.axhline(1 / (1 - CHAIN.discount), label="1/(1 − γ)", linewidth=1, **style.EXACT)
        scores.set_yscale("symlog", linthresh=1)
        scores.set(xlabel="step of the search", ylabel="score", ylim=(-1, 1e7))
        scores.set(title=f"{name}: what the search saw", yticks=[0, 1, 1e2, 1e4, 1e6])
        scores.locator_params("x", nbins=4)
        value = CHAIN.value(found.policy)
        chain.value_panel(values).set_title(f"what it got: true mean value {value.mean():.1f}")
        values.plot(chain.optimal_values(), label="optimal", linewidth=1.1, **style.OPTIMAL)
        values.plot(value, label="learned", **style.LEARNED)
    alt = "For each search, its candidates' scores, and its answer's true value under the optimum."
    return still(figure, alt=alt)


def _dots(ax: Axes, runs: Mapping[str, ArrayLike], levels: Mapping[str, float]) -> str:
    """A dot for each run, side by side in their order. Returns the means, in words."""
    for (label, level), look in zip(levels.items(), (style.OPTIMAL, style.MUTED), strict=False):
        ax.axhline(level, label=label, linewidth=1.1, **look)
    means = {name: f"{np.mean(np.asarray(values)):z.1f}" for name, values in runs.items()}
    for place, (values, look) in enumerate(zip(runs.values(), style.SERIES, strict=False)):
        places = place + np.linspace(-0.25, 0.25, np.size(values))
        ax.plot(places, values, "o", color=look.color, markersize=4, alpha=0.8, zorder=3)
    names = [name.replace(", ", ",\n") + f"\nmean {mean}" for name, mean in means.items()]
    ax.set_xticks(range(len(runs)), names)
    ax.set_xlabel("search, with a dot for each log")
    ax.grid(False)
    return "; ".join(f"{name}, {mean}" for name, mean in means.items())


@style.applied()
def dots(runs: Mapping[str, ArrayLike], ylabel: str, levels: Mapping[str, float]) -> Picture:
    """Several searches' results on the same logs, with a line at each of up to two `levels`."""
    figure = style.figure(height=2.9)
    ax = figure.subplots()
    ax.set_ylabel(ylabel)
    return still(figure, alt=f"Each search's {ylabel}. The means are: {_dots(ax, runs, levels)}.")


@style.applied()
def contest(learned: Mapping[str, Sequence[ArrayLike]]) -> Picture:
    """The paper's Fig. 2, for methods that each learned one policy from every path."""
    figure = style.figure(height=3.7)
    curves, ax = figure.subplots(1, 2, width_ratios=[3, 5])
    values = {name: CHAIN.value(np.asarray(policies)) for name, policies in learned.items()}
    chain.value_panel(curves).set_title("mean over the paths")
    for (name, each), look in zip(values.items(), style.SERIES, strict=False):
        curves.plot(each.mean(axis=0), label=name, linewidth=1.4, **look)
    levels = {
        "optimal": chain.optimal_values().mean(),
        "one goal": CHAIN.value(leaning(100)).mean(),
    }
    means = _dots(ax, {name: each.mean(axis=1) for name, each in values.items()}, levels)
    ax.set(ylabel="true mean value", ylim=(-1.5, 31))
    return still(figure, alt=f"The value of each method's policies. Their means are: {means}.")
