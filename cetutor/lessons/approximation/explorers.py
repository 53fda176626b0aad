"""Explorers of SA-CE's parts: the threshold, the moments and the gate."""

import functools
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cetutor._support.records import History
from cetutor._support.validate import Floats
from cetutor.cross_entropy import ideal_update
from cetutor.explorers import Explorer, LogSlider, Seed, Steps, sliders
from cetutor.figures import style
from cetutor.figures.landscapes import mark_peaks
from cetutor.landscapes import two_peaks
from cetutor.lessons.approximation.explorers_theory import average_move
from cetutor.stochastic_approximation import Decay, Search, sa_ce

THRESHOLD_STEPS, MOMENT_STEPS, GATE_STEPS = 2000, 4000, 1500
# A model that never moves, and eq. 6 as it is printed.
FROZEN: dict[str, Any] = {
    "zeta": 0,
    "gate_level": 1,
    "scale_threshold": False,
    "first_threshold": 0,
}


def _thresholds(rho: float, step: float, power: float, seed: int) -> Floats:
    """Five runs of eq. 6, (5, steps)."""
    rng, schedule = np.random.default_rng(seed), functools.cache(Decay(step, power))
    settings: dict[str, Any] = FROZEN | {"threshold_step": schedule, "block": THRESHOLD_STEPS}
    runs = [sa_ce(two_peaks, 0, 9, THRESHOLD_STEPS, rho, rng=rng, **settings) for _ in range(5)]
    return np.array([run.history.thresholds for run in runs])


def _thresholds_backdrop(figure: Figure) -> Any:
    drift, course = figure.subplots(1, 2, width_ratios=[1, 2.2], sharey=True)
    drift.axvline(0, linewidth=1, **style.MUTED)
    drift.set(xlim=(-0.55, 1), ylim=(-0.05, 1.25), xlabel="average move h", ylabel="threshold γₜ")
    course.set(xlim=(0, THRESHOLD_STEPS), xlabel="step t")
    return drift, course


def _draw_thresholds(axes: Any, runs: Floats, rho: float) -> None:
    drift, course = axes
    levels, exact = np.linspace(-0.05, 1.25, 131), ideal_update(two_peaks, 0, 9, rho).threshold
    drift.plot(average_move(levels, 0, rho)[0], levels, label="P(y ≥ γₜ) − ρ", **style.SERIES[0])
    drift.plot(0, exact, "o", color=style.EXACT.color)
    drift.set_title(f"zero at {exact:.2f}")
    course.plot(runs[1:].T, linewidth=0.7, label="four more runs", **style.MUTED)
    course.plot(runs[0], linewidth=1.3, label="eq. 6", **style.SAMPLED)
    course.axhline(exact, linewidth=1.2, label="exact quantile", **style.EXACT)
    error = np.sqrt(np.mean((runs[:, -500:] - exact) ** 2))
    course.set_title(f"typical error in the last 500 steps: {error:.3f}")


threshold = Explorer(
    title="Eq. 6 settles where its average move is zero",
    alt="The average move of the threshold crosses zero at the exact quantile. Five runs of eq. 6 "
    "climb to that level and wander about it.",
    controls={
        "rho": sliders.rho(0.2),
        "step": LogSlider("first step β₁", "The step size at t = 1.", 0.001, 1.0, value=0.02),
        "power": Steps(
            "decay power p",
            "The step size is β₁ divided by t to this power.",
            [0, 0.3, 0.6, 0.8, 1, 1.5, 2],
            value=0,
        ),
        "seed": Seed(),
    },
    compute=_thresholds,
    backdrop=_thresholds_backdrop,
    draw=_draw_thresholds,
)


def _moments(step: float, r: float, rho: float, seed: int) -> Floats:
    """Three rows: some steps t, and ξ⁰ and ξ¹ at those steps."""
    settings: dict[str, Any] = {"threshold_step": 0.02, "moment_step": step, "r": r, "block": 20}
    search = Search(two_peaks, 0, 9, MOMENT_STEPS, rho, rng=seed, **settings, **FROZEN)
    rows = [(0, 0.0, 9.0)] + [(t, search.elite_mean[0], search.elite_cov[0, 0]) for t in search]
    return np.array(rows).T


def _moments_backdrop(figure: Figure) -> Any:
    means, variances = figure.subplots(1, 2)
    means.set(xlim=(0, MOMENT_STEPS), ylim=(-2.5, 2.5), xlabel="step t", ylabel="mean ξ⁽⁰⁾")
    variances.set(xlim=(0, MOMENT_STEPS), ylim=(-0.3, 10), xlabel="step t", ylabel="variance ξ⁽¹⁾")
    return means, variances


def _draw_moments(axes: Any, run: Floats, r: float, rho: float) -> None:
    ideal = ideal_update(two_peaks, 0, 9, rho, r=r)
    for ax, estimates, exact in zip(axes, run[1:], [*ideal.mean, *ideal.cov[0]], strict=True):
        ax.plot(run[0], estimates, linewidth=1.3, label="eqs. 7 and 8", **style.SAMPLED)
        ax.axhline(exact, linewidth=1.2, label="ideal update, eq. 4", **style.EXACT)
        ax.set_title(f"ends at {estimates[-1]:.2f}; ideal {exact:.2f}")


moments = Explorer(
    title="Eqs. 7 and 8 track the ideal mean and variance",
    alt="Two running estimates leave the frozen model's mean and variance, and settle about the "
    "mean and variance of the ideal update.",
    controls={
        "step": sliders.step_size("moment", 0.01, low=0.001),
        "r": sliders.r(0),
        "rho": sliders.rho(0.2),
        "seed": Seed(),
    },
    compute=_moments,
    backdrop=_moments_backdrop,
    draw=_draw_moments,
)


def _gated(seed: int, **settings: Any) -> History:
    # A quarter of the default threshold step, so that the eye can follow the race.
    return sa_ce(two_peaks, -6, 25, GATE_STEPS, rng=seed, threshold_step=0.075, **settings).history


def _gate_backdrop(figure: Figure) -> Any:
    thresholds, gates, means = axes = figure.subplots(3, 1, sharex=True)
    thresholds.set(ylim=(0.2, 1.1), ylabel="threshold")
    gates.set(ylim=(-1.1, 1.1), ylabel="gate T")
    mark_peaks(means)
    means.set(xlim=(0, GATE_STEPS), ylim=(-7, 4), xlabel="step t", ylabel="mean")
    return axes


def _draw_gate(axes: Any, history: History, gate_level: float) -> None:
    thresholds, gates, means = axes
    steps, updates = np.arange(1, GATE_STEPS + 1), history.update_steps
    known = np.isfinite(history.previous_thresholds)
    previous = steps[known], history.previous_thresholds[known]
    thresholds.plot(*previous, color="#777777", lw=1.2, label="previous threshold")
    thresholds.plot(steps, history.thresholds, c=style.THRESHOLD.color, lw=1.2, label="threshold")
    thresholds.set_title(f"model updates: {len(updates) - 1}")
    gates.plot(steps, history.gates, linewidth=1.2, **style.SERIES[0])
    gates.axhline(gate_level, linewidth=0.8, **style.MUTED)
    opened = history.gates[updates[1:] - 1]
    gates.plot(updates[1:], opened, "o", color=style.MODEL.color, label="T passes ε")
    edges = [*updates, GATE_STEPS]
    means.stairs(history.means[:, 0], edges, baseline=None, lw=1.8, label="μ", **style.MODEL)
    averaged = history.averaged_means[:, 0]
    means.stairs(averaged, edges, baseline=None, lw=1.8, label="averaged μ", **style.SERIES[2])


gate = Explorer(
    title="The model moves when the gate opens: two peaks, from N(−6, 25)",
    alt="Three panels over time: two thresholds that race each other, the gate that rises while "
    "the newer one leads, and the mean, which jumps each time the gate reaches its level.",
    controls={
        "gate_step": sliders.step_size("gate", 0.08),
        "gate_level": Steps(
            "gate level ε",
            "The model moves when T passes this.",
            [0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1],
            value=0.9,
        ),
        "average_step": sliders.step_size("average", 0.1),
        "seed": Seed(),
    },
    compute=_gated,
    backdrop=_gate_backdrop,
    draw=_draw_gate,
    height=4.8,
)
