"""One call that draws a reader's own arrays in the course's look."""

import itertools
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cetutor.figures import style
from cetutor.figures.picture import Picture, still


@style.applied()
def curves(
    lines: Mapping[str, ArrayLike],
    x: ArrayLike | None = None,
    *,
    xlabel: str,
    ylabel: str,
    alt: str,
    looks: Mapping[str, style.Look] | None = None,
    xscale: Literal["linear", "log"] = "linear",
    yscale: Literal["linear", "log"] = "linear",
    ylim: tuple[float, float] | None = None,
) -> Picture:
    """Draw labelled curves on one pair of axes.

    `lines` maps each label to a number (a level line), to `(n,)` values, or to `(runs, n)` values
    (one thin curve a run). `x` is `(n,)` and defaults to 0, 1, 2, ... `looks` gives chosen labels
    the look of a concept, such as `style.OPTIMAL`. `alt` describes the picture in a sentence.
    """
    if not isinstance(lines, Mapping):
        raise TypeError('lines must map labels to values, as in curves({"value": values}, ...).')
    looks = looks or {}
    if unknown := looks.keys() - lines.keys():
        raise ValueError(f"looks names {sorted(unknown)}, but the curves are {list(lines)}.")
    taken = {look.color for look in looks.values()}
    spare = itertools.cycle([s for s in style.SERIES if s.color not in taken] or style.SERIES)

    figure = style.figure()
    ax = figure.subplots()
    ax.set(xlabel=xlabel, ylabel=ylabel, xscale=xscale, yscale=yscale)
    for label, values in lines.items():
        look = looks.get(label) or next(spare)
        y = np.asarray(values, dtype=float)
        if y.ndim == 0:
            ax.axhline(float(y), label=label, **look)
            continue
        positions = np.arange(y.shape[-1]) if x is None else np.asarray(x)
        if y.ndim > 2 or positions.shape != y.shape[-1:]:
            raise ValueError(
                f"The curve {label!r} has shape {y.shape} and x has shape {positions.shape}: "
                "give one value for each x, or one row of such values for each run."
            )
        thin: dict[str, Any] = {"linewidth": 0.9, "alpha": 0.6} if y.ndim == 2 else {}
        ax.plot(positions, y.T, **look, **thin)[0].set_label(label)
    ax.set_ylim(ylim)
    return still(figure, alt=alt)
