"""Explorers of caution, and of Algorithm 2 on the paper's chain."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from cetutor._support.gaussian import Gaussian
from cetutor._support.records import History, PolicySearchResult
from cetutor._support.validate import Floats
from cetutor.algorithm_2 import PolicySearch
from cetutor.explorers import Explorer, LogSlider, Seed, Slider, Steps, sliders
from cetutor.figures import style
from cetutor.figures.chain import answer_panels, draw_answer
from cetutor.logs import SamplePath
from cetutor.paper_chain import CHAIN, FEATURES, POLICIES, logged_path
from cetutor.prediction import CautiousScore
from cetutor.settings import MOMENT_STEP, N_STEPS, PolicySearchSettings

WORTH, HABIT = np.array([1.0, 2.0] + 14 * [0.0]), np.array([0.85] + 15 * [0.01])
N_LOGS = 40
_DEFAULTS = vars(PolicySearchSettings(moment_step=MOMENT_STEP))
OUTCOMES = "a worthless\noffer", "the logger", "the usual\noffer", "the good\noffer"
THINNING = 20  # a threshold is drawn at every so many steps


@functools.lru_cache(32)
def _offers(n_steps: int) -> Floats:
    """For each log, each offer's estimated gain and its standard error. Shape (40, 2, 16)."""

    def estimates(seed: int) -> Floats:
        rng = np.random.default_rng(seed)
        made = rng.choice(16, n_steps, p=HABIT)
        path = SamplePath(np.zeros(n_steps + 1, int), made, rng.normal(WORTH[made], 2), [HABIT], 0)
        return CautiousScore(path, [[1]]).gain(np.eye(16)[:, np.newaxis])

    return np.array([estimates(seed) for seed in range(N_LOGS)])


class Choices(NamedTuple):
    """Each log's (16,) gains and scores, and which of the `OUTCOMES` scores highest on it."""

    gains: Floats
    scores: Floats
    outcomes: Floats


def _choices(n_steps: int, caution: float) -> Choices:
    gains, errors = _offers(n_steps).transpose(1, 0, 2)
    scores = gains - caution * errors
    worth = WORTH[scores.argmax(axis=1)]
    return Choices(gains, scores, np.where(scores.max(axis=1) > 1e-9, worth + (worth > 0), 1))


def _offers_backdrop(figure: Figure) -> Any:
    one, many = axes = figure.subplots(1, 2, width_ratios=[5, 4])
    one.axhline(0, label="the logger", **style.BEHAVIOUR)
    one.plot(WORTH - HABIT @ WORTH, "_", markersize=11, label="true gain", color="black")
    one.set(ylim=(-6, 6), xlabel="offer: 0 is the usual one, 1 the good one", ylabel="gain")
    one.set_xticks(range(16))
    many.set(xlim=(-0.6, 3.6), ylim=(0, N_LOGS), xlabel="answer", ylabel="logs")
    many.set_xticks(range(4), OUTCOMES)
    return axes


def _draw_offers(axes: Any, choices: Choices, seed: int) -> None:
    (one, many), gains, scores = axes, choices.gains[seed], choices.scores[seed]
    one.vlines(range(16), scores, gains, color=style.SAMPLED.color, linewidth=1.4)
    tried = np.flatnonzero(abs(gains) > 1e-9)  # in place of any other, a policy is the logger
    one.plot(
        tried, gains[tried], "o", label="estimated gain", color=style.SAMPLED.color, markersize=4
    )
    winner = [scores.argmax()] * int(choices.outcomes[seed] != 1)
    one.plot(winner, scores[winner], "*", label="top score", color=style.LEARNED.color, ms=12)
    one.set_title("this log's answer: " + OUTCOMES[int(choices.outcomes[seed])].replace("\n", " "))
    counts = np.bincount(choices.outcomes.astype(int), minlength=4)
    many.vlines(range(4), 0, counts, color=style.LEARNED.color, linewidth=30)
    many.set_title(f"{counts[0]} of {N_LOGS} logs' answers do harm")


lucky_try = Explorer(
    title="Caution keeps a lucky try from winning",
    alt="Sixteen offers' estimated gains, each with a bar down to its score; beside them, how "
    "often the answer is a worthless offer, the logger, the usual offer or the good one.",
    controls={
        "caution": Slider("caution", "Standard errors taken off.", 0, 5, step=0.25, value=0),
        "n_steps": LogSlider("customers", "The length of the log.", 100, 10_000, value=100),
        "seed": Seed(),
    },
    compute=_choices,
    backdrop=_offers_backdrop,
    draw=_draw_offers,
)


def _search(
    seed: int, **settings: Any
) -> Iterator[tuple[float, tuple[PolicySearchResult, Floats]]]:
    """The result so far, and the policy at the averaged model's mean."""
    search, due = PolicySearch(logged_path(seed), FEATURES, POLICIES, rng=seed, **settings), 0
    for step in search:
        if step >= due:
            due, result = min(step + 1000, search.n_steps), search.result()
            yield step / search.n_steps, (result, search.policy(result.averaged.mean))


def _step_axis(ax: Any, ylabel: str, **more: Any) -> None:
    ax.set(xlim=(0, N_STEPS), xlabel="step of the search", ylabel=ylabel, **more)
    ax.set_xticks(np.linspace(0, N_STEPS, 3))
    ax.xaxis.set_major_formatter("{x:,.0f}")


def _search_backdrop(figure: Figure) -> Any:
    (policy, value), (thresholds, spreads) = axes = figure.subplots(2, 2)
    answer_panels(policy, value)
    _step_axis(thresholds, "score")
    _step_axis(spreads, "standard deviation", yscale="log", ylim=(1e-4, 10))
    spreads.set_title("spread of the model, relative to the first")
    spreads.minorticks_off()
    spreads.yaxis.set_major_formatter("{x:g}")
    return axes.ravel()


def _round_up(x: float) -> float:
    """The next of 2, 5, 10, 20, 50, ... so that an axis seldom changes while a run streams."""
    decade = 10.0 ** math.floor(math.log10(max(x, 2)))
    return next(decade * digit for digit in (1, 2, 5, 10) if decade * digit >= max(x, 2))


def _draw_thresholds(ax: Any, result: PolicySearchResult) -> None:
    history = result.history
    thresholds, updates = history.thresholds, history.update_steps[1:]
    top = _round_up(1.1 * np.quantile(abs(thresholds), 0.99))  # with room for the ticks
    ax.set_ylim(-top if np.quantile(thresholds, 0.01) < -0.1 * top else 0, top)
    steps = np.arange(0, len(thresholds), THINNING)
    ax.plot(steps, history.scores[steps], ".", label="candidate", color="#999999", markersize=2)
    ax.plot(steps, thresholds[steps], label="threshold", linewidth=1.2, **style.THRESHOLD)
    look = {"transform": ax.get_xaxis_transform(), "color": style.MODEL.color, "markersize": 7}
    ax.plot(updates, np.full(len(updates), 0.96), "|", label="model update", **look)
    ax.set_title(f"{len(updates):,} updates; the answer scores {result.score:,.2f}")


def _draw_spreads(ax: Any, history: History) -> None:
    """Each model's standard deviations along its five axes, over the first model's."""
    per_unit = np.linalg.pinv(Gaussian(history.means[0], history.covs[0]).root, rcond=1e-6)
    variances = np.linalg.eigvalsh(per_unit @ history.covs @ per_unit)[:, -FEATURES.shape[1] :]
    spreads = np.sqrt(np.maximum(variances, 1e-20))
    steps = np.append(history.update_steps, len(history.scores))
    ax.step(steps, [*spreads, spreads[-1]], where="post", linewidth=1.1, **style.MODEL)


def _draw_search(axes: Any, numbers: tuple[PolicySearchResult, Floats]) -> None:
    (policy, value, thresholds, spreads), (result, averaged) = axes, numbers
    draw_answer(policy, value, result.policy)
    value.plot(CHAIN.value(averaged), label="averaged model", lw=1.2, zorder=1.9, **style.ELITE)
    _draw_thresholds(thresholds, result)
    _draw_spreads(spreads, result.history)


algorithm_2 = Explorer(
    title="Algorithm 2 turns one sample path into a policy",
    alt="The learned policy and its true value against the optimal ones, above the search's "
    "scores and threshold and the spread of its model, step by step.",
    controls={
        "rho": sliders.rho(_DEFAULTS["rho"], [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.8]),
        "zeta": sliders.zeta(_DEFAULTS["zeta"], [0, 0.005, 0.05, 0.1, 0.2, 0.5, 0.9]),
        "r": sliders.r(_DEFAULTS["r"], [0, 0.3, 1, 3, 10, 30, 100]),
        "lam": sliders.lam(_DEFAULTS["lam"], [0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.99, 1]),
        "threshold_step": sliders.step_size("threshold", _DEFAULTS["threshold_step"], 1e-4, 10.0),
        "moment_step": sliders.step_size("moment", _DEFAULTS["moment_step"], 5e-4),
        "model_step": sliders.step_size("model", _DEFAULTS["model_step"]),
        "average_step": sliders.step_size("average", _DEFAULTS["average_step"], 1e-3),
        "gate_step": sliders.step_size("gate κ", _DEFAULTS["gate_step"], 1e-3),
        "damping": Steps(
            "damping",
            "How much is added to A. 0 leaves the paper's poles.",
            [0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10],
            value=_DEFAULTS["damping"],
        ),
        "seed": Seed(),
    },
    compute=_search,
    backdrop=_search_backdrop,
    draw=_draw_search,
    height=4.6,
)
