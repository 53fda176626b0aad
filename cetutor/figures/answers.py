"""Panels for the answer of a policy search on a chain: the policy, and what it is truly worth."""

from matplotlib.axes import Axes

from cetutor._support.validate import Floats
from cetutor.figures import chain, style
from cetutor.paper_chain import CHAIN


def answer_panels(policy_ax: Axes, value_ax: Axes) -> None:
    """Panels for a learned policy and its true value, over the optimal and uniform ones."""
    chain.policy_panel(policy_ax).set_title("the search's answer")
    policy_ax.plot(CHAIN.optimal_policy()[:, 1], linewidth=1.1, zorder=3, **style.OPTIMAL)
    chain.value_panel(value_ax)
    value_ax.plot(chain.optimal_values(), label="optimal", linewidth=1.1, **style.OPTIMAL)
    value_ax.plot(CHAIN.value(CHAIN.uniform_policy()), label="behaviour", **style.BEHAVIOUR)


def draw_answer(policy_ax: Axes, value_ax: Axes, policy: Floats) -> None:
    """Draw a learned (S, 2) policy and its true value on `answer_panels`."""
    value = CHAIN.value(policy)
    for ax, curve in ((policy_ax, policy[:, 1]), (value_ax, value)):
        ax.plot(curve, label="learned", **style.LEARNED)
        ax.fill_between(range(len(value)), curve, color=style.LEARNED.color, alpha=0.1, lw=0)
    value_ax.set_title(f"true mean value {value.mean():.1f}")
