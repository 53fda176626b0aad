"""Still figures of values fitted by features."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from cetutor.figures import chain, style
from cetutor.figures.picture import Picture, still
from cetutor.validate import Floats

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


@style.applied()
def objective_and_value(shares: Floats, lines: Mapping[str, tuple[Floats, Floats]]) -> Picture:
    """J beside the mean value, along blends of the uniform policy into two named policies."""
    figure = style.figure(height=3.0)
    panels = figure.subplots(1, 2, sharey=True)
    for (name, curves), look in zip(lines.items(), (style.TARGET, style.OPTIMAL), strict=True):
        for ax, curve in zip(panels, curves, strict=True):
            ax.plot(shares, curve, label=f"blended into {name}", **look)
    for ax, title in zip(panels, ("true objective J", "mean value"), strict=True):
        ax.set(xlabel="share of the blend (0 is uniform)", ylabel="value", title=title)
        ax.label_outer()
    return still(
        figure,
        alt="As the uniform policy is blended into the one-goal or the optimal policy, J rises "
        "along the same curve for both, while the mean value rises higher for the optimal one.",
    )
