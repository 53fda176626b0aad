"""Stills for why LSTD(λ) converges, and to what: its fixed point, the triad and its noise."""

import itertools

import numpy as np

import cetutor as ct
from cetutor._support.validate import Floats
from cetutor.figures import Picture, curves, still, style
from cetutor.lessons.off_policy.figures import N_PATHS, SHORT_CHAIN

# Two states. Action a leads to state a, and every step pays 1. The target tosses a coin.
PAIR = ct.MDP([np.eye(2)] * 2, np.ones((2, 2)), 0.9)
COIN, SLOPE = PAIR.uniform_policy(), np.array([[1.0], [2.0]])


def look_ahead(v: Floats, lam: float) -> Floats:
    """T_λ v = v + (I - γλP)⁻¹(Tv - v), for the pair's target."""
    ahead = PAIR.discount * PAIR.chain(COIN).toarray()
    return v + np.linalg.solve(np.eye(2) - lam * ahead, 1 + ahead @ v - v)


def rounds(features: Floats, q: float, lam: float, n_rounds: int = 30) -> Floats:
    """The pair's estimated values under v <- Π T_λ v, from zero. Shape (n_rounds + 1, 2)."""
    values = [np.zeros(2)]
    for _ in range(n_rounds):
        values.append(features @ ct.project(look_ahead(values[-1], lam), features, [q, 1 - q]))
    return np.array(values)


@style.applied()
def fixed_point() -> Picture:
    """Rounds of ΠT in the plane of lesson 2, on-policy, and a close-up of where they end."""
    value, fits = PAIR.value(COIN), rounds(SLOPE, 0.5, 0)
    zigzag = np.array([point for v in fits for point in (v, look_ahead(v, 0))])
    limit = SLOPE @ ct.lstd_limit(PAIR, SLOPE, COIN, COIN, lam=0)
    best = SLOPE @ ct.project(value, SLOPE, [0.5, 0.5])
    figure = style.figure(height=3.9)
    whole, near = figure.subplots(1, 2)
    for ax in (whole, near):
        ax.axline((0, 0), SLOPE[:, 0], label="every fit Φx", **style.MUTED)
        ax.set(aspect="equal", xlabel="value of state 0", ylabel="value of state 1")
    whole.plot(*zigzag.T, linewidth=0.9, label="T, Π, T, Π, ...", **style.SAMPLED)
    whole.plot(*np.transpose([value, best]), ":o", linewidth=1, color=style.EXACT.color)
    for name, point, offset in [("V", value, 8), ("ΠV", best, -24), ("LSTD", limit, -40)]:
        whole.annotate(name, point, (offset, 0), textcoords="offset points", va="center")
    whole.set(xlim=(0, 13), ylim=(0, 13), title="From zero, the rounds stop short of ΠV")

    moved = look_ahead(limit, 0)
    near.plot(*moved, "o", color=style.SAMPLED.color)
    arrow = {"arrowstyle": "->", "color": style.SAMPLED.color, "connectionstyle": "arc3,rad=-0.2"}
    for start, end in itertools.permutations([limit, moved]):
        near.annotate("", end, start, arrowprops=arrow | {"shrinkA": 6, "shrinkB": 6})
    for name, shift in [("T", (12, 22)), ("Π", (-12, -22))]:
        near.annotate(name, (limit + moved) / 2, shift, textcoords="offset points", ha="center")
    near.annotate("LSTD", limit, (-40, 0), textcoords="offset points", va="center")
    near.set(xlim=(2, 6), ylim=(4, 8), title="Close-up: there, Π undoes T")
    for ax in (whole, near):
        ax.plot(*limit, "o", markersize=8, color=style.OBJECTIVE_B.color, markeredgecolor="k")
    return still(
        figure,
        alt="A zigzag leaves the line of possible fits and returns to it, climbing until it stops "
        "at LSTD's answer, about halfway to the projection of the true value. From that point, "
        "the Bellman operator moves at a right angle to the line and the projection moves back.",
    )


def triad_runs() -> dict[str, Floats]:
    """`rounds` with the whole of the deadly triad, and without each member in turn."""
    return {
        "all three": rounds(SLOPE, 0.9, 0),
        "on-policy (q = 0.5)": rounds(SLOPE, 0.5, 0),
        "no bootstrapping (λ = 1)": rounds(SLOPE, 0.9, 1),
        "a feature for each state": rounds(np.eye(2), 0.9, 0),
    }


def triad() -> Picture:
    """A chart of `triad_runs`."""
    return curves(
        {name: run[:, 0] for name, run in triad_runs().items()},
        xlabel="round",
        ylabel="estimated value of state 0",
        ylim=(0, 30),
        looks={"all three": style.SAMPLED},
        alt="With all three members of the triad the estimate grows ever faster and leaves the "
        "picture. Without any one of them it levels off, at or below the true value of 10.",
    )


HIGH_LAM = 0.8


def products_and_traces(n_steps: int, seed: int = 0) -> tuple[Floats, Floats]:
    """For ratios that are 2 or 0: c_1 ··· c_t, and the trace of 1 over its mean. Both (runs, N)."""
    agrees = np.random.default_rng(seed).random((N_PATHS, n_steps)) < 0.5
    steps, fading = np.arange(1, n_steps + 1), SHORT_CHAIN.discount * HIGH_LAM
    # After a run of j agreements, e <- 2 (γλ e + 1) has summed j terms of a geometric series.
    run = steps - np.maximum.accumulate(np.where(agrees, 0, steps), axis=1)
    traces = 2 * ((2 * fading) ** run - 1) / (2 * fading - 1)
    return np.cumprod(2.0 * agrees, axis=1), traces * (1 - fading)


@style.applied()
def averages(n_steps: int = 100_000) -> Picture:
    """The running averages of `products_and_traces`."""
    figure = style.figure(height=3.0)
    axes = figure.subplots(1, 2, sharey=True)
    lengths = np.unique(np.geomspace(1, n_steps, 400).astype(int))
    titles = "The product of the ratios", f"The trace at λ = {HIGH_LAM}, divided by its mean"
    for ax, title, terms in zip(axes, titles, products_and_traces(n_steps), strict=True):
        running = terms.cumsum(axis=1)[:, lengths - 1] / lengths
        ax.plot(lengths, running.T, lw=0.7, label=f"{N_PATHS} paths", **style.SAMPLED)
        ax.axhline(1, linewidth=1.2, label="the mean", **style.EXACT)
        ax.set(title=title, xscale="log", xlim=(1, n_steps), xlabel="path length N")
    axes[0].set(ylabel="average of N steps", ylim=(-0.1, 3))
    return still(
        figure,
        alt="On every path the average of the product falls to zero, though its mean is 1. The "
        "average of the trace closes on its mean, with sudden jumps on the way.",
    )
