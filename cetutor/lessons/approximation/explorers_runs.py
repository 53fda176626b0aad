"""Explorers of whole SA-CE runs: one beside the ideal method, and ten that start in a trap."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from cetutor._support.gaussian import Gaussian
from cetutor._support.records import History
from cetutor.cross_entropy import CEUpdate, ideal_update
from cetutor.explorers import Explorer, Play, Seed, sliders
from cetutor.figures import landscapes, style
from cetutor.figures.landscapes import HEIGHTS, LINE, RIDGE_START, RIDGE_TOP, bell, draw_ellipse
from cetutor.landscapes import ridge, two_peaks
from cetutor.stochastic_approximation import Search, sa_ce

CLIMB_STEPS, FRAME = 1500, 20
TRAP_STEPS, N_RUNS = 10_000, 10


class Climb(NamedTuple):
    """A run on the ridge, with (ξ⁰, ξ¹) by step and the ideal update of each of its models."""

    history: History
    estimates: dict[int, Gaussian]
    targets: list[CEUpdate]


def _climb(moment_step: float, model_step: float, rho: float, seed: int) -> Climb:
    settings: dict[str, Any] = {"moment_step": moment_step, "model_step": model_step}
    search = Search(ridge, RIDGE_START, 4, CLIMB_STEPS, rho, rng=seed, block=FRAME, **settings)
    estimates = {0: search.initial}
    for step in search:
        estimates[step] = search.elite
    history, zeta = search.result().history, search.settings.zeta
    targets = [
        ideal_update(ridge, mean, cov, rho, zeta=zeta, initial=(RIDGE_START, 4))
        for mean, cov in zip(history.means, history.covs, strict=True)
    ]
    return Climb(history, estimates, targets)


def _climb_backdrop(figure: Figure) -> Any:
    plane, thresholds = figure.subplots(1, 2, width_ratios=[4, 3])
    landscapes.ridge_panel(plane)
    thresholds.set(xlim=(0, CLIMB_STEPS), ylim=(0, 1.15), xlabel="step t", ylabel="threshold")
    return plane, thresholds


def _draw_climb(axes: Any, climb: Climb, rho: float, t: int) -> None:
    (plane, thresholds), history = axes, climb.history
    now = int(np.searchsorted(history.update_steps, t, side="right")) - 1
    estimate = climb.estimates[max(step for step in climb.estimates if step <= t)]
    target = climb.targets[now]
    ideal = landscapes.ideal_on_ridge(rho)
    plane.plot(*ideal.means.T, "k:.", linewidth=1, label="ideal method's path")
    plane.plot(*history.means[: now + 1].T, marker=".", linewidth=1, **style.MODEL)
    draw_ellipse(plane, history.means[now], history.covs[now], label="model θ", **style.MODEL)
    draw_ellipse(plane, target.mean, target.cov, label="ideal update of θ", **style.EXACT)
    draw_ellipse(plane, estimate.mean, estimate.cov, label="eqs. 6-8", **style.SAMPLED)
    distances = np.linalg.norm(history.means - RIDGE_TOP, axis=1)
    plane.set_title(f"update {now}: μ is {distances[now]:.2f} from the top")
    thresholds.plot(history.thresholds, linewidth=1, **style.SAMPLED)
    exact, edges = [each.threshold for each in climb.targets], [*history.update_steps, CLIMB_STEPS]
    thresholds.stairs(exact, edges, baseline=None, linewidth=1.3, zorder=3, **style.EXACT)
    thresholds.axvline(t, linewidth=1, **style.MODEL)
    thresholds.set_title(f"the run ends {distances[-1]:.2f} from the top")


climb = Explorer(
    title="SA-CE chases the ideal update up the ridge",
    alt="Over the contours of a ridge, the model's ellipse follows the running estimates, which "
    "follow the ideal update. Beside them the threshold tracks a staircase of exact quantiles.",
    controls={
        "moment_step": sliders.step_size("moment", 0.1, low=0.001),
        "model_step": sliders.step_size("model", 0.5),
        "rho": sliders.rho(0.1),
        "seed": Seed(),
        "t": Play("step t", "Play or scrub through the run.", CLIMB_STEPS, value=300, step=FRAME),
    },
    compute=_climb,
    backdrop=_climb_backdrop,
    draw=_draw_climb,
    height=3.9,
    on_release=True,
)


def _trapped(zeta: float, r: float, seed: int) -> Iterator[tuple[float, list[History]]]:
    runs: list[History] = []
    yield 0.0, []
    for rng in np.random.default_rng(seed).spawn(N_RUNS):
        runs = [*runs, sa_ce(two_peaks, -2, 2, TRAP_STEPS, zeta=zeta, r=r, rng=rng).history]
        if len(runs) % 5 == 0:
            yield len(runs) / N_RUNS, runs


def _trapped_backdrop(figure: Figure) -> Any:
    landscape, course = figure.subplots(1, 2, width_ratios=[1, 3.2], sharey=True)
    landscape.plot(HEIGHTS, LINE, label="objective J", **style.OBJECTIVE)
    landscape.fill_betweenx(LINE, bell(-2, 2), label="initial model", alpha=0.5, **style.MUTED)
    landscape.set(xlim=(0, 1.05), ylim=(-4, 4), xlabel="score", ylabel="x")
    landscapes.mark_peaks(course)
    course.set(xlim=(0, TRAP_STEPS), xlabel="step t")
    return course


def _draw_trapped(ax: Any, runs: list[History]) -> None:
    ax.plot([], [], linewidth=1.2, label="μ in each run", **style.MODEL)
    for run in runs:
        edges = [*run.update_steps, TRAP_STEPS]
        ax.stairs(run.means[:, 0], edges, baseline=None, linewidth=1.2, alpha=0.7, **style.MODEL)
    high, low = (sum(abs(run.means[-1, 0] - peak) < 0.5 for run in runs) for peak in (2, -2))
    ax.set_title(f"of {len(runs)} runs, {high} end near the higher peak and {low} near the lower")


stranded = Explorer(
    title="Ten searches that start on the lower peak, from N(−2, 2)",
    alt="The means of ten searches over time. Without the mixture, some move to the higher peak "
    "early on and the others stay on the lower peak for good.",
    controls={
        "zeta": sliders.zeta(0),
        "r": sliders.r(30, (0, 5, 10, 20, 30, 50)),
        "seed": Seed(),
    },
    compute=_trapped,
    backdrop=_trapped_backdrop,
    draw=_draw_trapped,
)
