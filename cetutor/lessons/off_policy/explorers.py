"""Explorers of off-policy LSTD(λ): its limit, its variance and its poles."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

import cetutor as ct
from cetutor import paper_chain
from cetutor._support.validate import Floats
from cetutor.explorers import Explorer, Seed, Slider, Steps, sliders
from cetutor.figures import style
from cetutor.paper_chain import CHAIN

from .figures import FEATURES, N_PATHS, N_STATES, SHORT_CHAIN, heading, paths, short_value_panel

LENGTHS = [300, 1_000, 3_000, 10_000, 30_000, 100_000]
LAMS = list(sliders.LAMS)
_FRAMES = (3, 10, N_PATHS)  # the bands are redrawn when this many paths are done
_BEYOND: dict[str, Any] = {"color": style.MUTED.color, "alpha": 0.3, "linewidth": 0, "zorder": 0}


def _length(value: int) -> Steps:
    return Steps("path length N", "The number of steps in each path.", LENGTHS, value=value)


def _aim(whose: str, low: float, high: float, value: float) -> Slider:
    tooltip = f"How often the {whose} chooses the step towards the goal."
    return Slider(f"{whose} p", tooltip, low, high, step=0.05, value=value)


def _damping(most: float) -> Slider:
    tooltip = "0 is the paper's estimator, and 1 the search's. See section 5.10."
    return Slider("damping", tooltip, 0, most, step=0.05, value=0)


def _draw_band(ax: Axes, x: ArrayLike, runs: Floats) -> None:
    """The median of (runs, n) values, in a band from their 10th to their 90th percentile."""
    low, median, high = np.percentile(runs, [10, 50, 90], axis=0)
    ax.fill_between(x, low, high, color=style.SAMPLED.color, alpha=0.3, linewidth=0)
    ax.plot(x, median, label=f"{N_PATHS} paths: median and middle 80%", **style.SAMPLED)


# More data: the estimate closes on Lemma 1, not on the truth.


class Approach(NamedTuple):
    value: Floats  # the target's true value, (S,)
    limit: Floats  # Φx by Lemma 1, (S,)
    objective_b: float
    truth: float  # the true value averaged under ν_b
    estimates: Floats  # Φx from each path, (paths, LENGTHS, S)
    scores: Floats  # (paths, LENGTHS)


def _approach(
    lam: float, target: float, behaviour: float, seed: int
) -> Iterator[tuple[float, Approach]]:
    policy, logger = heading(target), heading(behaviour)
    exact, value = ct.ExactEvaluator(SHORT_CHAIN, FEATURES, logger, lam), SHORT_CHAIN.value(policy)
    limit, truth = FEATURES @ exact.solve(policy), float(exact.shares @ value)
    known = value, limit, float(exact(policy)), truth
    estimates = np.empty((N_PATHS, len(LENGTHS), N_STATES))
    scores = np.empty((N_PATHS, len(LENGTHS)))
    for i, path in enumerate(paths(logger, LENGTHS[-1], seed)):
        for j, head in enumerate(map(path.head, LENGTHS)):
            sampled = ct.PathEvaluator(head, FEATURES, lam=lam)
            estimates[i, j] = FEATURES @ sampled.solve(policy)
            scores[i, j] = sampled.shares @ estimates[i, j]
        if (done := i + 1) in _FRAMES:
            yield done / N_PATHS, Approach(*known, estimates[:done], scores[:done])


def _approach_backdrop(figure: Figure) -> Any:
    values, scores = figure.subplots(1, 2)
    short_value_panel(values, 55)
    scores.set(xscale="log", xlim=(270, 110_000), ylim=values.get_ylim())
    scores.set(xlabel="path length N", ylabel="score")
    return values, scores


def _draw_approach(axes: tuple[Axes, Axes], found: Approach, n_steps: int) -> None:
    values, scores = axes
    at = LENGTHS.index(n_steps)
    _draw_band(values, np.arange(N_STATES), found.estimates[:, at])
    values.plot(found.value, label="true value", **style.EXACT)
    values.plot(found.limit, label="Lemma 1", **style.OBJECTIVE_B)
    values.set_title(f"Estimated values after {n_steps:,} steps")
    _draw_band(scores, LENGTHS, found.scores)
    scores.axhline(found.objective_b, **style.OBJECTIVE_B)
    scores.axhline(found.truth, **style.EXACT)
    low, high = np.percentile(found.scores[:, at], [10, 90])
    scores.plot([n_steps] * 2, [low, high], marker="_", markersize=9, **style.SAMPLED)
    scores.set_title(
        f"Scores {low:.1f} to {high:.1f}; limit {found.objective_b:.1f}; true {found.truth:.1f}"
    )


convergence = Explorer(
    title="Estimates from paths, their limit and the truth",
    alt="A band of estimated value functions surrounds Lemma 1's limit, well below the true value. "
    "Beside it, the band of scores narrows onto its limit as the path grows.",
    controls={
        "n_steps": _length(3_000),
        "lam": sliders.lam(0.6),
        "target": _aim("target", 0.5, 1, 0.9),
        "behaviour": _aim("behaviour", 0.45, 0.9, 0.5),
        "seed": Seed(),
    },
    compute=_approach,
    backdrop=_approach_backdrop,
    draw=_draw_approach,
)


# What λ trades.


class Trade(NamedTuple):
    scores: Floats  # (paths, LAMS)
    limits: Floats  # J_b, (LAMS,)
    truth: float  # the true value averaged under ν_b
    cliff: float  # the λ from which the trace's variance is infinite

    @property
    def bias(self) -> Floats:
        return abs(self.limits - self.truth)

    @property
    def scatter(self) -> Floats:
        return np.asarray(np.median(abs(self.scores - self.limits), axis=0))


def _trade(
    n_steps: int, target: float, behaviour: float, seed: int
) -> Iterator[tuple[float, Trade]]:
    policy, logger = heading(target), heading(behaviour)
    limits = [ct.behaviour_objective(SHORT_CHAIN, FEATURES, policy, logger, lam) for lam in LAMS]
    truth = float(SHORT_CHAIN.stationary(logger) @ SHORT_CHAIN.value(policy))
    mean_square = (policy[0] ** 2 / logger[0]).sum()  # of the ratio; the same in every state
    cliff = 1 / (SHORT_CHAIN.discount * np.sqrt(mean_square))
    scores = []
    for done, path in enumerate(paths(logger, n_steps, seed), start=1):
        scores.append([ct.predict(path, FEATURES, policy, lam=lam) for lam in LAMS])
        if done in _FRAMES:
            yield done / N_PATHS, Trade(np.array(scores), np.array(limits), truth, cliff)


def _trade_backdrop(figure: Figure) -> Any:
    scores, errors = figure.subplots(1, 2)
    scores.set(xlim=(0, 1), ylim=(0, 55), xlabel="trace decay λ", ylabel="score")
    errors.set(xlim=(0, 1), ylim=(0.02, 50), xlabel="trace decay λ", ylabel="error", yscale="log")
    errors.set_yticks([0.1, 1, 10], ["0.1", "1", "10"])
    return scores, errors


def _draw_trade(axes: tuple[Axes, Axes], found: Trade) -> None:
    scores, errors = axes
    _draw_band(scores, LAMS, found.scores)
    scores.plot(LAMS, found.limits, label="Lemma 1", **style.OBJECTIVE_B)
    scores.axhline(found.truth, label="true value, averaged as the behaviour visits", **style.EXACT)
    scores.set_title(f"The cliff is at λ = {found.cliff:.2f}" if found.cliff < 1 else "No cliff")
    errors.plot(LAMS, found.bias, label="bias", marker="s", ms=4, **style.OBJECTIVE_B)
    errors.plot(LAMS, found.scatter, label="scatter", marker="o", ms=4, **style.SAMPLED)
    usual, last = found.scatter[[LAMS.index(0.6), -1]]
    errors.set_title(f"Scatter {usual:.2f} at λ = 0.6, {last:.2f} at λ = 1")
    for ax in axes:
        ax.axvspan(min(found.cliff, 1), 1, label="infinite variance", **_BEYOND)


cliff = Explorer(
    title="Raising λ cuts the bias, but past the cliff the scatter grows",
    alt="As λ grows, Lemma 1's limit climbs to the true value. Past the cliff the band of sampled "
    "scores widens and falls short of that limit.",
    controls={
        "n_steps": _length(10_000),
        "target": _aim("target", 0.5, 1, 1.0),
        "behaviour": _aim("behaviour", 0.45, 0.9, 0.5),
        "seed": Seed(),
    },
    compute=_trade,
    backdrop=_trade_backdrop,
    draw=_draw_trade,
    height=3.5,
)


# A pole with two states, after Kolter (2011). Action a leads to state a.

TWO_VALUES, TWO_FEATURES = np.array([1, 1.05]), np.array([1, 1.051])
TWO_REWARDS = TWO_VALUES - 0.99 * TWO_VALUES.mean()
SHARES = np.linspace(0.01, 0.99, 981)


def _two_state_limits(share: float, lam: float, damping: float) -> tuple[float, Floats]:
    """The limit of the one coefficient at `share`, and at each of SHARES with a NaN at a pole.

    This is eq. 10 and the damping in closed form, for all the shares at once.
    """
    q, phi, fading = np.append(SHARES, share), TWO_FEATURES, 0.99 * lam
    nu = np.column_stack([q, 1 - q])

    def system(after: Floats) -> list[Floats]:
        """A and b of a policy whose next state has the distribution `after`, wherever it is."""
        terms = np.broadcast_arrays(phi - 0.99 * (after @ phi)[:, None], TWO_REWARDS)
        later = fading / (1 - fading) * (nu @ phi)
        return [(nu * term) @ phi + later * (after * term).sum(axis=1) for term in terms]

    (A, b), (own_A, own_b) = system(np.full_like(nu, 0.5)), system(nu)
    root = np.sqrt(2 * q * (1 - q) * (nu @ phi**2)) * np.ptp(phi)  # √L, in the feature's own units
    K = damping * (1 - 1 / 2) * root / (1 - fading)
    x = (b + K * own_b / own_A) / (A + K)
    return x[-1], np.where(np.diff(np.sign(A + K)[:-1], prepend=1), np.nan, x[:-1])


def _two_state_backdrop(figure: Figure) -> Any:
    weights, values = figure.subplots(1, 2, width_ratios=(2, 1))
    weights.set(xlim=(0, 1), ylim=(-1, 4.2), xlabel="time in state 0, q", ylabel="coefficient x")
    values.set(xlim=(-0.6, 1.6), ylim=(-1, 4.2), xticks=(0, 1), xlabel="state s", ylabel="value")
    values.bar([-0.18, 0.82], TWO_VALUES, 0.36, color=style.EXACT.color, label="true value")
    return weights, values


def _draw_two_states(axes: tuple[Axes, Axes], limits: tuple[float, Floats], share: float) -> None:
    (weights, values), (x, curve) = axes, limits
    fit, colour = TWO_FEATURES * x, style.OBJECTIVE_B.color
    weights.plot(SHARES, curve, label="LSTD's limit", color=colour)
    weights.plot(share, x, "o", markersize=8, color=colour, markeredgecolor="k")
    weights.set_title(f"x = {x:,.3f}")
    values.bar([0.18, 1.18], fit.clip(-2, 5), 0.36, color=colour)
    values.set_title(f"largest error {abs(fit - TWO_VALUES).max():,.3f}")


two_states = Explorer(
    title="Two states, one nearly perfect feature, and a pole",
    alt="The limit of LSTD's coefficient stays near 1 for most behaviours, but runs off to plus "
    "and minus infinity on the two sides of one of them.",
    controls={
        "share": Slider(
            "time in state 0, q", "The target's is 0.5.", 0.01, 0.99, step=0.01, value=0.7
        ),
        "lam": sliders.lam(0),
        "damping": _damping(2),
    },
    compute=_two_state_limits,
    backdrop=_two_state_backdrop,
    draw=_draw_two_states,
)


# A slice through J_b on the paper's chain.

AIMS = np.linspace(0, 1, 501)  # the target's p


@cache
def mean_values() -> Floats:
    """The target's true mean value at each of AIMS."""
    return np.asarray(CHAIN.value(paper_chain.heading(AIMS)).mean(axis=1))


@cache
def _objective_b(lam: float, damping: float) -> Floats:
    features, behaviour = paper_chain.FEATURES, CHAIN.uniform_policy()
    targets = paper_chain.heading(AIMS)
    return ct.behaviour_objective(CHAIN, features, targets, behaviour, lam, damping=damping)


def _slice_backdrop(figure: Figure) -> Any:
    scores, values = figure.subplots(1, 2, width_ratios=(3, 2))
    scores.set(xlim=(-0.02, 1.02), ylim=(-3, 7), xlabel="target p", ylabel="score")
    values.set(xlim=(-0.04, 1.04), ylim=(-2, 31), xlabel="target p", ylabel="true mean value")
    values.plot(AIMS, mean_values(), **style.EXACT)
    return scores, values


def _draw_slice(axes: tuple[Axes, Axes], damped: Floats, lam: float) -> None:
    scores, values = axes
    best, undamped = damped.argmax(), _objective_b(lam=lam, damping=0)
    scores.plot(AIMS, undamped, label="undamped", linewidth=1, **style.MUTED)
    scores.axhline(undamped[len(AIMS) // 2], label="the behaviour's score", **style.BEHAVIOUR)
    scores.plot(AIMS, damped, label="score", color=style.OBJECTIVE_B.color)
    for ax, height in [(scores, min(damped[best], 6.6)), (values, mean_values()[best])]:
        ax.plot(AIMS[best], height, "*", color=style.LEARNED.color, ms=12, label="highest score")
    scores.set_title(f"Winner: p = {AIMS[best]:.2f}, with a score of {damped[best]:.1f}")
    values.set_title(f"The winner is worth {mean_values()[best]:.2f}")


poles = Explorer(
    title="A pole crowns a bad policy; damping pushes it out",
    alt="The score rises with p, as the true value does, but has a narrow spike at a policy that "
    "runs from the goals. Damping moves the spike out of the picture, and pulls the scores towards "
    "the behaviour's.",
    controls={"damping": _damping(3), "lam": sliders.lam(0, stops=(0, 0.2, 0.4, 0.6))},
    compute=_objective_b,
    backdrop=_slice_backdrop,
    draw=_draw_slice,
)
