"""The opening lesson's picture of its data."""

import numpy as np

from cetutor.figures import Picture, chain, still, style
from cetutor.logs import SamplePath


@style.applied()
def the_log(path: SamplePath) -> Picture:
    """A path along the paper's chain, with its rewards marked."""
    figure = style.figure(height=2.8)
    ax = figure.subplots()
    ax.plot(path.states, label="the walker", color=style.BEHAVIOUR.color, linewidth=0.5)
    paid = np.flatnonzero(path.rewards) + 1
    ax.plot(paid, path.states[paid], ".", label="reward", color=style.GOAL.color)
    chain.mark_goals(ax, horizontal=True)
    ax.set(xlim=(0, len(path)), xlabel="step of the path", ylabel="state")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    alt = "A random walk drifts up and down the corridor, and is paid when it crosses a goal."
    return still(figure, alt=alt)
