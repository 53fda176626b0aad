"""Still figures of off-policy LSTD(λ), and the pieces that its explorers share with them."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

import cetutor as ct
from cetutor import paper_chain
from cetutor._support.validate import Floats
from cetutor.figures import Picture, chain, still, style

N_STATES, GOALS = 20, (13,)
SHORT_CHAIN = ct.chain_walk(N_STATES, GOALS)
FEATURES = ct.rbf_features(N_STATES)
N_PATHS = 20


def heading(p: ArrayLike) -> Floats:
    """On the short chain, step towards the goal with probability p. Shape (..., S, 2)."""
    return paper_chain.heading(p, N_STATES, GOALS)


def paths(behaviour: Floats, n_steps: int, seed: int) -> Iterator[ct.SamplePath]:
    """Independent paths on the short chain. With the same seed, longer ones continue them."""
    for rng in np.random.default_rng(seed).spawn(N_PATHS):
        yield SHORT_CHAIN.sample_path(behaviour, n_steps, rng)


def short_value_panel(ax: Axes, top: float = 48) -> Axes:
    """Axes for values on the short chain."""
    return chain.value_panel(ax, top, n_states=N_STATES, goals=GOALS, xticks=range(0, N_STATES, 5))


@style.applied()
def two_policies(mdp: ct.MDP, target: Floats, path: ct.SamplePath) -> Picture:
    """The start of the logged path beside one that the target would take, and both values."""
    figure = style.figure(height=2.9)
    walks, values = figure.subplots(1, 2, width_ratios=(3, 2))
    wanted = mdp.sample_path(target, 150, start=int(path.states[0]))
    walks.plot(path.states[:151], label="behaviour", **style.BEHAVIOUR)
    walks.plot(wanted.states, label="target", linewidth=1.2, **style.TARGET)
    chain.mark_goals(walks, GOALS, horizontal=True)
    walks.set(xlabel="step t", ylabel="state s", yticks=range(0, N_STATES, 5), ylim=(-1, N_STATES))
    walks.set_title("The path you have, and the one you would like")
    short_value_panel(values).set_title("Their true values")
    values.plot(mdp.value(path.behaviour), **style.BEHAVIOUR)
    values.plot(mdp.value(target), **style.TARGET)
    return still(
        figure,
        alt="The behaviour wanders over the chain while the target hovers at the goal. The "
        "target's value is several times the behaviour's in every state.",
    )


@style.applied()
def credit(lam: float = 0.8) -> Picture:
    """The weight that one step's trace gives each earlier step, on-policy and off-policy."""
    towards = np.array([1, 1, 1, 1, 0, 1, 1, 1, 1], dtype=bool)
    steps = np.arange(len(towards))
    fading = (SHORT_CHAIN.discount * lam) ** steps[::-1]
    figure = style.figure(height=2.7)
    panels = figure.subplots(1, 2, sharey=True)
    cases = {
        "Every ratio 1": np.ones(len(steps)),
        "Ratios 1.8 and 0.2": np.where(towards, 1.8, 0.2),
    }
    for ax, (name, ratios) in zip(panels, cases.items(), strict=True):
        weights = fading * np.cumprod(ratios[::-1])[::-1]
        ax.bar_label(ax.bar(steps, weights, color=style.SAMPLED.color), fmt="%.1f", fontsize=8)
        ticks = [f"{t}\n{ratio:g}" for t, ratio in zip(steps, ratios, strict=True)]
        ax.set_xticks(steps, ticks)
        ax.set(title=f"{name}, λ = {lam:g}", xlabel="step t, and below it its ratio")
        ax.margins(y=0.12)
    panels[0].set_ylabel("weight of φₜ in the trace e₈")
    return still(
        figure,
        alt="With every ratio 1, the weights fade smoothly into the past. With ratios of 1.8 they "
        "grow into the past, until one ratio of 0.2 cuts them down.",
    )


@style.applied()
def two_averages(mdp: ct.MDP, features: Floats, target: Floats, behaviour: Floats) -> Picture:
    """Remark 1: the function and the weights behind J, beside those behind J_b."""
    own, logs = mdp.stationary(target), mdp.stationary(behaviour)
    value = mdp.value(target)
    projected = features @ ct.project(value, features, own)
    limit = features @ ct.lstd_limit(mdp, features, target, behaviour, lam=0.6)
    sides = [
        ("J", "projection", projected, style.OBJECTIVE, "target", own, style.TARGET),
        ("$J_b$", "Lemma 1, λ = 0.6", limit, style.OBJECTIVE_B, "behaviour", logs, style.BEHAVIOUR),
    ]
    figure = style.figure(height=3.9)
    panels = figure.subplots(2, 2, sharex=True, sharey="row", height_ratios=(2, 1))
    for (above, below), side in zip(panels.T, sides, strict=True):
        name, label, fitted, look, whose, weights, bars = side
        short_value_panel(above).set(xlabel="", title=f"{name} = {weights @ fitted:.1f}")
        above.plot(value, label="true value", **style.EXACT)
        above.plot(fitted, label=label, **look)
        below.bar(np.arange(N_STATES), weights, color=bars.color, label=f"{whose}'s ν")
        below.set(xlabel="state s", ylabel="weight ν(s)", xlim=(-0.6, N_STATES - 0.4))
    return still(
        figure,
        alt="J averages a fit that is accurate near the goal, with weights piled on the goal. J_b "
        "averages a lower curve with equal weights.",
    )
