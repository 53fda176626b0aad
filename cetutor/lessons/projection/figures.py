"""Still figures of values fitted by features."""

import numpy as np
from matplotlib.axes import Axes

from cetutor._support.validate import Floats
from cetutor.figures import Picture, chain, still, style

FIT = style.SERIES[1]  # a projected value function


def draw_fit(ax: Axes, values: Floats, fitted: Floats) -> None:
    """True values and their approximation, on a value panel."""
    ax.plot(values, label="true value V", **style.EXACT)
    ax.plot(fitted, label="fit Φx", **FIT)


@style.applied()
def sum_of_bumps(values: Floats, features: Floats, x: Floats) -> Picture:
    """The paper's chain: each feature times its coefficient, and their sum beside the values."""
    figure = style.figure(height=3.0)
    ax = chain.value_panel(figure.subplots())
    for i, colour in enumerate(style.shades(len(x))):
        bump = x[i] * features[:, i]
        ax.fill_between(np.arange(len(bump)), bump, color=colour, alpha=0.25, linewidth=0)
        ax.text(int(bump.argmax()), 2, f"{x[i]:.0f} $\\phi_{{{i}}}$", ha="center")
    draw_fit(ax, values, features @ x)
    return still(
        figure, alt="Five scaled bumps add up to a smooth curve near a value function of two peaks."
    )
