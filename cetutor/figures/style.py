"""One look for every figure, and one colour for each concept through the whole course."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure

WIDTH = 8.0  # inches: 800 pixels fit a 1280-pixel JupyterLab window with its sidebar open
HEIGHT = 3.2
DPI = 100


@dataclass(frozen=True)
class Look:
    """How one concept is drawn. It unpacks into Matplotlib: `ax.plot(x, y, **style.OPTIMAL)`."""

    color: str
    linestyle: str = "-"

    def keys(self) -> tuple[str, ...]:
        return ("color", "linestyle")

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)


# Two concepts share a line style only if their colours stay apart for colour-blind readers.
EXACT = Look("#000000")  # an exact or ideal quantity
SAMPLED = Look("#E69F00")  # its estimate from samples
OPTIMAL = Look("#000000", "--")
BEHAVIOUR = Look("#777777", ":")
LEARNED = Look("#0072B2")  # the policy that a search returns
TARGET = LEARNED  # the policy being evaluated
THRESHOLD = Look("#D55E00", "--")
MODEL = Look("#882255")  # the Gaussian that proposes candidates
ELITE = Look("#009E73")
OBJECTIVE = Look("#332288", "-.")  # J
OBJECTIVE_B = Look("#56B4E9", "--")  # J_b
LSPI = Look("#CC79A7", "-.")
GREEDY_GQ = Look("#117733", "-.")
GOAL = Look("#C9A400", ":")
MUTED = Look("#BBBBBB")  # context: other seeds, rejected samples, a zero line

# For curves that stand for none of the concepts above.
SERIES = (
    Look("#0072B2"),
    Look("#D55E00", "--"),
    Look("#009E73", "-."),
    Look("#882255", ":"),
    Look("#E69F00"),
    Look("#000000", "--"),
)

# For contours and heat maps. It is pale, so that every concept's colour shows on top of it.
SURFACE = LinearSegmentedColormap.from_list("surface", ["#FFFFFF", "#9FB4C7"])

_RC: dict[str, Any] = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "figure.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=[look.color for look in SERIES]),
    "grid.color": "#ECECEC",
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 2.4,
    "legend.columnspacing": 1.5,
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.08,
}

# Matplotlib's settings and fonts are shared, and Jupyter may run widgets on another thread.
_LOCK = threading.RLock()


@contextmanager
def applied() -> Iterator[None]:
    """Draw in the course's look, then put the reader's own Matplotlib settings back.

    Use it as a decorator, `@style.applied()`, on every function that makes a figure.
    """
    with _LOCK, matplotlib.style.context(_RC, after_reset=True):
        yield


def figure(height: float = HEIGHT) -> Figure:
    """An empty figure of the course's width, `height` inches tall, that pyplot never sees."""
    if matplotlib.rcParams["grid.color"] != _RC["grid.color"]:
        raise RuntimeError("Decorate the function that makes this figure with @style.applied().")
    made = Figure(figsize=(WIDTH, height), dpi=DPI, layout="constrained")
    FigureCanvasAgg(made)
    return made


def shades(count: int) -> list[str]:
    """Colours from light to dark, for a family of curves that has an order."""
    return [to_hex(rgba) for rgba in matplotlib.colormaps["viridis"](np.linspace(0.8, 0, count))]


def legend_entries(figure: Figure) -> dict[str, Any]:
    """The labelled artists of all panels, by label; the first of each label stands for all."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    return entries


def add_legend(figure: Figure) -> None:
    """Put one legend for all panels under the figure, in the fewest rows that fit."""
    entries = legend_entries(figure)
    for rows in range(1, len(entries) + 1):
        columns = -(-len(entries) // rows)
        legend = figure.legend(
            list(entries.values()), list(entries), loc="outside lower center", ncols=columns
        )
        if columns == 1 or legend.get_window_extent().width < 0.98 * figure.bbox.width:
            return
        legend.remove()
