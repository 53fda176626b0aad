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
