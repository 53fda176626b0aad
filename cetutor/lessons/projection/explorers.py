"""Explorers of the weighted projection, and of what goes wrong when it is trusted too far."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

import cetutor as ct
from cetutor._support.validate import Floats
from cetutor.explorers import Choice, Explorer, IntSlider, Play, Slider, Steps
from cetutor.figures import chain, style
from cetutor.lessons.projection.figures import FIT, draw_fit
from cetutor.paper_chain import CHAIN, GOALS, N_STATES, leaning


class Fit(NamedTuple):
    """True values (S,), their projection onto the (S, k) features, and the weights it used."""

    values: Floats
    fitted: Floats
    features: Floats
    weights: Floats

    @property
    def error(self) -> float:
        """‖Φx - V‖ in the norm that the fit minimised."""
        return float(np.sqrt(self.weights @ (self.fitted - self.values) ** 2))


def _fit(values: Floats, features: Floats, weights: Floats) -> Fit:
    return Fit(values, features @ ct.project(values, features, weights), features, weights)


def _two_states(share: float, slope: float) -> Fit:
    return _fit(np.array([1.0, 3.0]), np.array([[1], [slope]]), np.array([share, 1 - share]))


def _geometry_backdrop(figure: Figure) -> Any:
    plain, scaled = figure.subplots(1, 2)
    plain.set(xlim=(-2.5, 5.5), ylim=(-0.5, 5), aspect="equal", title="as they are")
    plain.set(xlabel="value of state 0", ylabel="value of state 1")
    scaled.set(xlim=(-1.8, 3.6), ylim=(-0.3, 3.4), aspect="equal", title="each axis scaled by √ν")
    scaled.set(xlabel="√ν(0) × value of state 0", ylabel="√ν(1) × value of state 1")
    return plain, scaled


def _geometry_draw(axes: Any, fit: Fit) -> None:
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = fit.error * np.column_stack([np.cos(angles), np.sin(angles)])
    equally_far = fit.values + circle / np.sqrt(fit.weights)
    line = np.outer([-20, 20], fit.features[:, 0])
    for ax, scale in zip(axes, (np.ones(2), np.sqrt(fit.weights)), strict=True):
        ax.plot(*(scale * line).T, label="every Φx", **style.SERIES[0])
        ax.fill(*(scale * equally_far).T, label="nearer to V", alpha=0.4, color=style.MUTED.color)
        ax.plot(*(scale * np.array([fit.values, fit.fitted])).T, label="error", **FIT)
        ax.plot(*scale * fit.values, "o", markersize=8, label="V", color=style.EXACT.color)
        ax.plot(*scale * fit.fitted, "s", markersize=8, label="projection", color=FIT.color)
    axes[0].set_title(f"V = (1, 3), projection ({fit.fitted[0]:.2f}, {fit.fitted[1]:.2f})")


geometry = Explorer(
    title="The projection is where the smallest ellipse touches the line",
    alt="Left, an ellipse around the point V touches the line of approximations. Right, with the "
    "axes rescaled, the ellipse is a circle and the error meets the line at a right angle.",
    controls={
        "share": Slider(
            "weight ν(0)", "State 1 gets the rest of the weight.", 0.05, 0.95, step=0.05, value=0.75
        ),
        "slope": Slider(
            "feature φ(1)", "The feature in state 1; in state 0 it is 1.", 0, 4, step=0.25, value=1
        ),
    },
    compute=_two_states,
    backdrop=_geometry_backdrop,
    draw=_geometry_draw,
    height=3.8,
)


def _bump_fit(n_features: int, width: float, lean: float) -> Fit:
    features = ct.rbf_features(N_STATES, n_features, width=width * N_STATES / n_features)
    return _fit(chain.optimal_values(), features, CHAIN.stationary(leaning(GOALS[0], lean)))


def _stacked(lower: str, goals: Sequence[int], figure: Figure) -> Any:
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    chain.value_panel(above, 55, goals=goals).label_outer()
    return above, chain.state_panel(below, lower, goals=goals, ylim=(0, 1.1))


def _fit_draw(axes: Any, fit: Fit) -> None:
    above, below = axes
    draw_fit(above, fit.values, fit.fitted)
    equal = fit._replace(weights=np.full(N_STATES, 1 / N_STATES))
    above.set_title(f"error {fit.error:.2f} under ν, {equal.error:.2f} under equal weights")
    centres = fit.features.argmax(axis=0)
    above.plot(centres, 0 * centres, "^", color=FIT.color, label="centres of bumps")
    heights = fit.weights / fit.weights.max()
    below.fill_between(np.arange(len(heights)), heights, label="weights", **style.MUTED, alpha=0.6)


fit = Explorer(
    title="The features set what can be fitted; the weights set where",
    alt="The optimal value function and its projection onto bumps, above the weights of the "
    "states. The fit is close where the weights are large.",
    controls={
        "n_features": IntSlider("features k", "How many bumps share the chain.", 1, 20, value=5),
        "width": Steps(
            "width / spacing",
            "A bump's width, as a share of the distance between centres.",
            [0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0],
            value=0.5,
        ),
        "lean": Steps(
            "lean",
            "ν is stationary for a policy that heads for state 100 with this probability.",
            [0.5, 0.505, 0.51, 0.52, 0.53, 0.55],
            value=0.52,
        ),
    },
    compute=_bump_fit,
    backdrop=partial(_stacked, "ν / max ν", GOALS),
    draw=_fit_draw,
    height=3.8,
)


def _thirds(n_states: int) -> tuple[int, int]:
    return round(n_states / 3), round(2 * n_states / 3)


def _printed_fit(n_states: int, printed: bool) -> Fit:
    features = ct.rbf_features(n_states, centres=[5, 15, 25, 35, 45], width=5)
    features = features if printed else ct.rbf_features(n_states)
    values = chain.optimal_values(n_states, _thirds(n_states))
    return _fit(values, features, np.full(n_states, 1 / n_states))


def _printed_draw(axes: Any, fit: Fit, n_states: int) -> None:
    above, below = axes
    for ax in axes:
        chain.mark_goals(ax, _thirds(n_states))
        ax.axvspan(n_states - 1, N_STATES, label="beyond the wall", color="#EEEEEE")
    draw_fit(above, fit.values, fit.fitted)
    above.set_title(f"error {fit.error:.2f}")
    for bump, colour in zip(fit.features.T, style.shades(5), strict=True):
        below.plot(bump, color=colour)


printed_features = Explorer(
    title="Features must reach the states that matter",
    alt="The optimal value function and its fit, above five bumps. On 300 states the printed "
    "bumps crowd the left end, and the fit is zero at both goals.",
    controls={
        "n_states": Steps(
            "states",
            "The goals stay a third and two thirds of the way along.",
            [50, 60, 75, 100, 150, 200, 300],
            value=300,
        ),
        "printed": Choice(
            "features",
            "The paper's centres and width, or ones that grow with the chain.",
            {"as printed": True, "scaled to the chain": False},
            value=True,
        ),
    },
    compute=_printed_fit,
    backdrop=partial(_stacked, "features", ()),
    draw=_printed_draw,
    height=3.8,
)


_ROUNDS = 8
_SMALL = ct.chain_walk(4, goals=(1, 2), discount=0.9)


class Round(NamedTuple):
    name: str  # such as "RRLL"
    fit: Fit


def _policy_iteration(equal_share: float, n_features: int) -> list[Round]:
    features = np.vander(np.arange(4.0), n_features, increasing=True)
    actions, rounds = np.ones(4, np.intp), []
    for _ in range(_ROUNDS + 2):  # the last round shown names its successor
        policy, name = np.eye(2)[actions], "".join("LR"[action] for action in actions)
        weights = (1 - equal_share) * _SMALL.stationary(policy) + equal_share / 4
        rounds.append(Round(name, _fit(_SMALL.value(policy), features, weights)))
        actions = _SMALL.action_values(rounds[-1].fit.fitted).argmax(axis=1)
    return rounds


def _swing_backdrop(figure: Figure) -> Any:
    left, right = figure.subplots(1, 2)
    chain.state_panel(left, "value", n_states=4, goals=(1, 2), xlim=(-0.3, 3.3), xticks=range(4))
    left.set_ylim(0, 10.5)
    right.set(xlim=(-0.5, _ROUNDS + 0.5), ylim=(0, 10.5), xlabel="round", ylabel="mean value")
    right.axhline(_SMALL.value(_SMALL.optimal_policy()).mean(), label="optimal", **style.OPTIMAL)
    return left, right


def _swing_draw(axes: Any, rounds: list[Round], shown: int) -> None:
    left, right = axes
    values, fitted, _, weights = rounds[shown].fit
    draw_fit(left, values, fitted)
    left.scatter(range(4), values, 8 + 500 * weights, color=style.EXACT.color, alpha=0.3, lw=0)
    left.plot([], [], "o", markersize=9, alpha=0.3, color=style.EXACT.color, label="weight")
    left.set_title(f"{rounds[shown].name} is fitted; greedy picks {rounds[shown + 1].name}")
    means = [each.fit.values.mean() for each in rounds[: shown + 1]]
    right.plot(means, "o", label="policy of each round", color=style.TARGET.color)
    for index, mean in enumerate(means):
        right.text(index, mean + 0.5, rounds[index].name, ha="center", fontsize=7.5)


swing = Explorer(
    title="Policy iteration with projected values can swing for ever",
    alt="Left, the true and fitted values of a policy on four states. Right, the policies of "
    "successive rounds, which alternate between RRRR and LLLL far below the optimum.",
    controls={
        "equal_share": Steps(
            "equal share",
            "0 weights states by the policy's own ν; 1 weights them equally.",
            [0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0],
            value=0.0,
        ),
        "n_features": Choice(
            "features",
            "The powers of the state that the fit may use.",
            {"1, s": 2, "1, s, s²": 3, "1, s, s², s³": 4},
            value=3,
        ),
        "shown": Play("round", "Play or scrub through the rounds.", _ROUNDS, value=4, interval=700),
    },
    compute=_policy_iteration,
    backdrop=_swing_backdrop,
    draw=_swing_draw,
    height=3.8,
)
