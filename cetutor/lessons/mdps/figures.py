"""Still figures of the chain walk and its policies."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from cetutor._support.validate import Floats
from cetutor.figures import Picture, chain, still, style
from cetutor.mdp import MDP
from cetutor.paper_chain import GOALS


def _state(ax: Axes, x: float, y: float, name: str, *, goal: bool = False) -> None:
    face, edge = ("#FBEFB4", style.GOAL.color) if goal else ("white", "#555555")
    ax.add_patch(Circle((x, y), 0.36, facecolor=face, edgecolor=edge, linewidth=1.5, zorder=3))
    ax.text(x, y, name, ha="center", va="center_baseline", fontsize=9, zorder=4)


def _corridor(ax: Axes, y: float) -> None:
    names = ["0", "1", "…", "99", "100", "101", "…", "199", "200", "201", "…", "298", "299"]
    places = np.linspace(1, 15, len(names))
    ax.plot([0.4, 15.6], [y, y], **style.MUTED)
    for x, name in zip(places, names, strict=True):
        if name == "…":
            ax.text(x, y, name, ha="center", va="baseline", backgroundcolor="white")
            continue
        goal = int(name) in GOALS
        _state(ax, x, y, name, goal=goal)
        if goal:
            ax.text(x, y + 0.55, "goal: entering pays 1", ha="center")
    for x in (0.4, 15.6):
        ax.plot([x, x], [y - 0.4, y + 0.4], color="#555555", linewidth=4)
        ax.text(x, y + 0.55, "wall", ha="center")


def _action(ax: Axes, x: float, y: float, name: str, meant: int, colour: str) -> None:
    for step, label in ((-1, "s−1"), (0, "s"), (1, "s+1")):
        _state(ax, x + 2.2 * step, y, label)
    for step in (-1, 1):
        chance = 0.9 if step == meant else 0.1
        bend, width = f"arc3,rad={-0.4 * step}", 0.7 + 2.5 * chance
        arrow = {"arrowstyle": "-|>", "connectionstyle": bend, "lw": width, "color": colour}
        ax.annotate("", (x + 1.95 * step, y + 0.3), (x + 0.25 * step, y + 0.3), arrowprops=arrow)
        ax.text(x + 1.1 * step, y + 0.8, f"{chance}", ha="center", color=colour)
    ax.text(x, y - 0.85, name, ha="center", color=colour, fontweight="bold")


@style.applied()
def chain_walk() -> Picture:
    """The paper's Fig. 1: the whole corridor, and what each action does in one state."""
    figure = style.figure(height=2.5)
    ax = figure.subplots()
    ax.set(xlim=(0, 16), ylim=(0, 4.7), aspect="equal")
    ax.set_axis_off()
    _corridor(ax, 3.6)
    _action(ax, 4.2, 1.1, "action 0: L", -1, style.SERIES[1].color)
    _action(ax, 11.8, 1.1, "action 1: R", 1, style.SERIES[0].color)
    return still(
        figure,
        alt="A row of states from 0 to 299 between two walls, with goals at 100 and 200. Action L "
        "moves left with probability 0.9 and right with 0.1; action R does the opposite.",
    )


@style.applied()
def landmarks(mdp: MDP, policies: Mapping[str, Floats]) -> Picture:
    """A column for each named policy of the paper's chain: the policy above, its value below."""
    figure = style.figure(height=3.8)
    columns = figure.subplots(
        2, len(policies), sharex=True, sharey="row", squeeze=False, height_ratios=(2, 3)
    ).T
    best = mdp.value(mdp.optimal_policy())
    for (above, below), (name, policy) in zip(columns, policies.items(), strict=True):
        values = mdp.value(policy)
        chain.policy_panel(above).plot(np.asarray(policy)[:, 1], **style.TARGET)
        chain.value_panel(below).plot(values, label="this policy", **style.TARGET)
        below.plot(best, label="optimal value", linewidth=1, **style.OPTIMAL)
        above.set_title(f"{name}\nmean value {values.mean():.2f}")
        above.label_outer()
        below.label_outer()
    return still(
        figure,
        alt=f"The policies {', '.join(policies)}, each above its value function. Value peaks at "
        "every goal that a policy walks to, and is close to zero for the uniform policy.",
    )


@style.applied()
def bumps(features: Floats) -> Picture:
    """Each column of the (S, k) features as a curve over the states."""
    figure = style.figure(height=2.3)
    ax = chain.state_panel(figure.subplots(), "feature", n_states=len(features))
    for i, colour in enumerate(style.shades(features.shape[1])):
        ax.plot(features[:, i], color=colour, label=f"$\\phi_{{{i}}}$")
    return still(figure, alt=f"{features.shape[1]} overlapping bell-shaped features of the state.")
