"""Panels for anything drawn along the chain walk. States run along the x axis."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib.axes import Axes

from cetutor._support.validate import Floats
from cetutor.figures import style
from cetutor.mdp import chain_walk
from cetutor.paper_chain import CHAIN, GOALS, N_STATES


@cache
def optimal_values(
    n_states: int = N_STATES, goals: tuple[int, ...] = GOALS, discount: float = CHAIN.discount
) -> Floats:
    """V* of a chain walk, by default the paper's. Shape (S,)."""
    mdp = chain_walk(n_states, goals, discount)
    return mdp.value(mdp.optimal_policy())


def mark_goals(ax: Axes, goals: Sequence[int] = GOALS, *, horizontal: bool = False) -> None:
    """A line at each goal; `horizontal` is for axes with the states along y."""
    line = ax.axhline if horizontal else ax.axvline
    for goal in goals:
        line(goal, label="goal", linewidth=1.4, zorder=1, **style.GOAL)


def state_panel(
    ax: Axes, ylabel: str, *, n_states: int = N_STATES, goals: Sequence[int] = GOALS, **more: Any
) -> Axes:
    """Axes for any function of the state, with the goals marked. `more` goes to `ax.set`."""
    ax.set(**{"xlim": (0, n_states - 1), "xlabel": "state s", "ylabel": ylabel} | more)
    mark_goals(ax, goals)
    return ax


def policy_panel(ax: Axes, **more: Any) -> Axes:
    """A `state_panel` for the probability of choosing R."""
    return state_panel(ax, "probability of R", ylim=(-0.05, 1.05), yticks=(0, 0.5, 1), **more)


def value_panel(ax: Axes, top: float = 48, **more: Any) -> Axes:
    """A `state_panel` for values from 0 to `top`; the default fits the paper's chain."""
    return state_panel(ax, "value V(s)", ylim=(-0.03 * top, top), **more)


def answer_panels(policy_ax: Axes, value_ax: Axes) -> None:
    """Panels for a learned policy and its true value, over the optimal and uniform ones."""
    policy_panel(policy_ax).set_title("the search's answer")
    policy_ax.plot(CHAIN.optimal_policy()[:, 1], linewidth=1.1, zorder=3, **style.OPTIMAL)
    value_panel(value_ax)
    value_ax.plot(optimal_values(), label="optimal", linewidth=1.1, **style.OPTIMAL)
    value_ax.plot(CHAIN.value(CHAIN.uniform_policy()), label="behaviour", **style.BEHAVIOUR)


def draw_answer(policy_ax: Axes, value_ax: Axes, policy: Floats) -> None:
    """Draw a learned (S, 2) policy and its true value on `answer_panels`."""
    value = CHAIN.value(policy)
    for ax, curve in ((policy_ax, policy[:, 1]), (value_ax, value)):
        ax.plot(curve, label="learned", **style.LEARNED)
        ax.fill_between(range(len(value)), curve, color=style.LEARNED.color, alpha=0.1, lw=0)
    value_ax.set_title(f"true mean value {value.mean():.1f}")
