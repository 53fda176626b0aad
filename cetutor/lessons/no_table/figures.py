"""Still figures of the task and of its log, and the explorer's cart. None needs Gymnasium."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from cetutor._support.validate import Floats
from cetutor.figures import Picture, still, style

from .simulator import TRACK, recorded


def draw_track(ax: Axes) -> None:
    """The track to scale, with a stop at each end."""
    ax.set(xlim=(-TRACK - 0.35, TRACK + 0.35), ylim=(-0.25, 1.15), aspect="equal")
    ax.set_axis_off()
    ax.plot([-TRACK, -TRACK, TRACK, TRACK], [0.1, -0.13, -0.13, 0.1], color="#555555", linewidth=1)


def draw_cart(ax: Axes, observation: Floats, colour: str) -> None:
    """The cart, and its pole of length 1."""
    position, _, angle, _ = observation
    ax.add_patch(Rectangle((position - 0.22, -0.11), 0.44, 0.2, color=colour))
    tip = position + np.sin(angle), np.cos(angle)
    ax.plot([position, tip[0]], [0, tip[1]], color=colour, linewidth=3.5, solid_capstyle="round")


@style.applied()
def the_task() -> Picture:
    """The cart with its four readings named, and the pole's angle in the log's first episodes."""
    figure = style.figure(height=2.7)
    scene, angles = figure.subplots(1, 2, width_ratios=[1.25, 1])
    draw_track(scene)
    draw_cart(scene, np.array([0.5, 0, 0.2, 0]), style.BEHAVIOUR.color)
    scene.set_ylim(-0.6, 1.3)
    scene.plot([0.5, 0.5], [0.1, 1.1], color="black", linestyle=":", linewidth=1)
    scene.text(0.85, 0.75, "angle α\nspin ω", va="center")
    scene.text(0.5, -0.25, "position p, velocity v", ha="center", va="top")
    scene.text(0.15, 0.12, "push left ←", ha="right")
    scene.text(0.85, 0.12, "→ or right")

    log = recorded()
    for steps in np.split(np.arange(len(log["ended"])), 1 + np.flatnonzero(log["ended"]))[:20]:
        angle = np.append(log["states"][steps, 2], log["next_states"][steps[-1], 2])
        angles.plot(np.degrees(angle), color=style.BEHAVIOUR.color, linewidth=0.9)
    for limit in -12, 12:
        angles.axhline(limit, linewidth=1.2, **style.THRESHOLD)
    angles.set(xlabel="step", ylabel="angle in degrees", yticks=[-12, 0, 12])
    angles.set_title("20 episodes of random pushes")
    return still(
        figure,
        alt="A cart on a track carries a leaning pole. Beside it, the pole's angle in twenty "
        "episodes of random pushes passes 12 degrees, mostly within 40 steps.",
    )


@style.applied()
def returns(observations: Floats, returns: Floats) -> Picture:
    """The (N,) returns of (N, 4) observations, against the pole's readings and the position."""
    figure = style.figure(height=3.0)
    dome, plane, track = figure.subplots(1, 3)
    position, _, angle, spin = observations.T
    for ax, readings in (dome, angle), (track, position):
        ax.plot(readings, returns, ".", markersize=2, color=style.MUTED.color)
        groups = np.array_split(np.argsort(readings), 20)
        means = np.array([(readings[group].mean(), returns[group].mean()) for group in groups])
        ax.plot(*means.T, marker="o", markersize=3, label="mean of 250 steps", **style.SAMPLED)
    for end in -TRACK, TRACK:
        track.axvline(end, linewidth=1.2, label="end of the track", **style.THRESHOLD)
    figure.colorbar(plane.scatter(angle, spin, 3, returns))
    dome.set(xlabel="angle α in radians", ylabel="return")
    plane.set(xlabel="angle α in radians", ylabel="spin ω", title="return, as a colour")
    track.set(xlabel="position p", ylabel="return")
    return still(
        figure,
        alt="The logged returns form a dome over the pole's angle, and look the same when angle "
        "and spin both change sign. All crowd into the middle third of the track.",
    )
