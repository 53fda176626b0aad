"""Explorers of policies, values and sample paths on the chain walk."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import cetutor as ct
from cetutor._support.validate import Floats, Ints
from cetutor.explorers import Explorer, LogSlider, Seed, Slider, Steps
from cetutor.figures import chain, style
from cetutor.paper_chain import CHAIN, FEATURES, GOALS, N_STATES, PATH_STEPS, leaning

_STATES = np.arange(N_STATES)


@cache
def _values_by_turn(discount: float) -> Floats:
    policies = np.array([leaning(turn) for turn in range(N_STATES + 1)])
    return ct.chain_walk(discount=discount).value(policies)


def _turning_backdrop(figure: Figure) -> Any:
    # Values grow as 1 / (1 - γ), so both axes show shares and need never change.
    left, right = figure.subplots(1, 2)
    chain.state_panel(left, "V(s) / highest optimal value", ylim=(-0.03, 1.08))
    chain.state_panel(right, "mean value / optimal", xlabel="turning state", ylim=(-0.03, 1.08))
    right.set_xlim(-5, 305)
    right.axhline(1, **style.OPTIMAL)
    return left, right


def _turning_draw(axes: Any, by_turn: Floats, turn: int, discount: float) -> None:
    left, right = axes
    best, values = chain.optimal_values(discount=discount), by_turn[turn]
    shares = by_turn.mean(axis=1) / best.mean()
    left.plot(best / best.max(), label="optimal", **style.OPTIMAL)
    left.plot(values / best.max(), label="this policy", **style.TARGET)
    left.set_title(f"R below state {turn}, L from there on")
    right.plot(shares, label="every turn", **style.EXACT)
    right.plot(turn, shares[turn], "o", markersize=8, color=style.TARGET.color)
    right.set_title(f"mean value {values.mean():.2f}, {shares[turn]:.0%} of optimal")


_TURNS = {*range(0, 301, 25), *range(95, 107), *range(195, 207)}

turning_point = Explorer(
    title="Value depends sharply on where the policy turns",
    alt="Left, the value of a policy that walks to one state. Right, its mean value against that "
    "state: almost zero except for a narrow spike at each goal.",
    controls={
        "turn": Steps("turning state", "The first state that chooses L.", _TURNS, value=100),
        "discount": Steps(
            "discount γ",
            "What a reward is worth if it comes one step later.",
            [0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999],
            value=0.99,
        ),
    },
    compute=_values_by_turn,
    backdrop=_turning_backdrop,
    draw=_turning_draw,
)


def _softmax(
    d0: float, d1: float, d2: float, d3: float, d4: float, shared: float, temperature: float
) -> tuple[Floats, Floats, Floats]:
    policies = ct.SoftmaxPolicies(ct.action_features(FEATURES), temperature)
    w = np.array([0, 0, 0, 0, 0, d0, d1, d2, d3, d4]) + shared
    return policies.features @ w, policies(w), CHAIN.value(policies(w))


def _softmax_backdrop(figure: Figure) -> Any:
    scores, policy, value = figure.subplots(1, 3)
    chain.state_panel(scores, "score wᵀψ(s, a)", ylim=(-2.7, 2.7))
    chain.policy_panel(policy)
    chain.value_panel(value).plot(chain.optimal_values(), label="optimal", **style.OPTIMAL)
    return scores, policy, value


def _softmax_draw(axes: Any, numbers: tuple[Floats, Floats, Floats]) -> None:
    (left, middle, right), (scores, policy, values) = axes, numbers
    left.plot(scores[:, 0], label="score of L", **style.SERIES[3])
    left.plot(scores[:, 1], label="score of R", **style.SERIES[2])
    middle.plot(policy[:, 1], label="this policy", **style.TARGET)
    right.plot(values, **style.TARGET)
    right.set_title(f"mean value {values.mean():.2f}")


softmax = Explorer(
    title="From ten weights to a policy and its value",
    alt="Three panels over the states: the scores of L and R, the probability of R, which "
    "switches where the scores cross, and the value of that policy beside the optimal one.",
    controls={
        **{
            f"d{i}": Slider(
                f"d{'₀₁₂₃₄'[i]}",
                f"How much more R scores than L near state {centre}.",
                -1,
                1,
                step=0.01,
                value=(1, 0.2, -1, -1, -1)[i],
            )
            for i, centre in enumerate(FEATURES.argmax(axis=0))
        },
        "shared": Slider("added to both", "Added to all ten weights.", -1, 1, step=0.1, value=0),
        "temperature": LogSlider(
            "temperature τ", "Higher means more random choices.", 0.001, 10.0, value=0.01
        ),
    },
    compute=_softmax,
    backdrop=_softmax_backdrop,
    draw=_softmax_draw,
)


_RAREST = 1e-5  # the foot of the logarithmic axis
_VISITS = style.SAMPLED.color, 0.7  # thin enough for the goals to show through


def _occupancy(lean: float, n_steps: int, seed: int) -> tuple[Floats, Floats]:
    policy = leaning(GOALS[0], lean)
    path = CHAIN.sample_path(policy, n_steps, seed)
    return CHAIN.stationary(policy), path.frequencies()


def _occupancy_backdrop(figure: Figure) -> Axes:
    return chain.state_panel(figure.subplots(), "share of time", yscale="log", ylim=(_RAREST, 1))


def _occupancy_draw(ax: Axes, shares: tuple[Floats, Floats]) -> None:
    exact, sampled = shares
    visits = np.maximum(sampled, _RAREST)
    ax.fill_between(_STATES, _RAREST, visits, step="mid", label="one path", fc=_VISITS)
    ax.plot(exact, label="stationary distribution ν", **style.EXACT)
    ax.set_title(f"{abs(exact - sampled).sum() / 2:.0%} of the visits are misplaced")


def _path_length(longest: int, value: int) -> LogSlider:
    return LogSlider("path length", "How many steps are logged.", 100, longest, value=value)


occupancy = Explorer(
    title="A long path's visits approach the stationary distribution",
    alt="The share of time that one path spends in each state, on a logarithmic axis, under the "
    "line of the exact stationary distribution.",
    controls={
        "lean": Steps(
            "lean",
            "The probability of choosing the action that heads for state 100.",
            [0.5, 0.505, 0.51, 0.52, 0.55, 0.6, 0.7, 0.8, 0.9, 1.0],
            value=0.52,
        ),
        "n_steps": _path_length(1_000_000, 10_000),
        "seed": Seed(),
    },
    compute=_occupancy,
    backdrop=_occupancy_backdrop,
    draw=_occupancy_draw,
)


_N_PATHS = 100


def first_entries(states: Ints) -> Floats:
    """The step at which a path first enters each goal; inf if it never does."""
    entered = states[1:] == np.array(GOALS)[:, None]
    return np.where(entered.any(axis=1), entered.argmax(axis=1) + 1, np.inf)


@cache
def _entries_by_seed() -> Floats:
    return np.array([first_entries(_uniform_states(PATH_STEPS, seed)) for seed in range(_N_PATHS)])


@cache
def _spectrum_avoiding(goals: tuple[int, ...]) -> tuple[Floats, Floats]:
    kept = np.delete(_STATES, goals)
    moves = CHAIN.chain(CHAIN.uniform_policy()).toarray()[np.ix_(kept, kept)]
    rates, modes = np.linalg.eigh(moves)  # the uniform policy's chain is symmetric
    return rates, modes.sum(axis=0) ** 2 / N_STATES


def chance_of_missing(goals: tuple[int, ...], n_steps: int) -> float:
    """The exact probability that a uniform path from a random start enters none of `goals`.

    With Q the chain less those states, it is 1ᵀQ^(N-1)1 / S: the first step lands uniformly.
    """
    rates, shares = _spectrum_avoiding(goals)
    return float(shares @ rates ** (n_steps - 1))


def chance_of_both(n_steps: int) -> float:
    missing_each = sum(chance_of_missing((goal,), n_steps) for goal in GOALS)
    return max(0.0, 1 - missing_each + chance_of_missing(GOALS, n_steps))


def share_meeting_both(n_steps: int) -> float:
    return float(np.mean(_entries_by_seed().max(axis=1) <= n_steps))


def _uniform_states(n_steps: int, seed: int) -> Ints:
    return CHAIN.sample_path(CHAIN.uniform_policy(), n_steps, seed).states


def _coverage_backdrop(figure: Figure) -> Any:
    left, right = figure.subplots(1, 2, width_ratios=(4, 3))
    left.set(xlim=(0, 100), ylim=(-5, 304), xlabel="progress along the path (%)", ylabel="state s")
    chain.mark_goals(left, horizontal=True)
    right.set(xscale="log", xlim=(100, PATH_STEPS), ylim=(-0.04, 1.04))
    right.set(xlabel="path length", ylabel="chance of meeting both goals")
    lengths = np.geomspace(100, PATH_STEPS, 120).round().astype(int)
    right.plot(lengths, [chance_of_both(n) for n in lengths], label="exact", **style.EXACT)
    shares = [share_meeting_both(n) for n in lengths]
    right.plot(lengths, shares, label=f"{_N_PATHS} paths", **style.SAMPLED)
    return left, right


def _coverage_draw(axes: Any, states: Ints, n_steps: int) -> None:
    left, right = axes
    met = [int(step) for step in first_entries(states) if step < np.inf]
    exact, sampled = chance_of_both(n_steps), share_meeting_both(n_steps)
    steps = np.union1d(np.linspace(0, n_steps, 1000), met).astype(int)  # as many as pixels allow
    left.plot(100 * steps / n_steps, states[steps], linewidth=0.8, label="one path", **style.TARGET)
    left.plot(100 * np.array(met) / n_steps, states[met], "k*", markersize=11, label="first entry")
    left.set_title(f"this path meets {('no goal', 'one goal', 'both goals')[len(met)]}")
    right.plot(n_steps, exact, "o", markersize=8, color=style.EXACT.color, clip_on=False)
    right.set_title(f"exact {exact:.1%}, sampled {sampled:.0%}")


coverage = Explorer(
    title="A short path can miss the goals",
    alt="Left, one random path wandering among the states, with the two goals marked. Right, the "
    "chance of meeting both goals, which rises from zero to one as paths grow to 200,000 steps.",
    controls={"n_steps": _path_length(PATH_STEPS, 1000), "seed": Seed()},
    compute=_uniform_states,
    backdrop=_coverage_backdrop,
    draw=_coverage_draw,
)
