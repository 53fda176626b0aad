"""An explorer in which the pole is balanced by the logger and by what the search learns from it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cetutor.explorers import Choice, Explorer, Play, Seed, Steps
from cetutor.figures import style

from . import learners, simulator
from .figures import draw_cart, draw_track
from .simulator import TIME_LIMIT, TRACK, Episodes

_LENGTHS = 20, 30, 50, 100, 200, 500, 1000, 2000, 5000
_TERMS = learners.POLE, "1, α, ω", "v, α, ω", "1, p, v, α, ω"
_SCORES = {"default": {}, "no caution": {"caution": 0}, "no damping": {"damping": 0}}


class Trial(NamedTuple):
    """Both controllers from the same starts, and how far from the centre the logged cart got."""

    logger: Episodes
    answer: Episodes
    reach: float


def _learn(n_logged: int, terms: str, score: str, seed: int) -> Iterator[tuple[float, Trial]]:
    path, logger = learners.random_path(n_logged, seed), simulator.play(simulator.coin(seed))
    search = learners.start_search(path, terms, **_SCORES[score])
    reach, due = float(abs(path.state_labels[:, 0]).max()), 0
    for step in search:
        if step >= due:
            due, found = min(step + search.n_steps // 6, search.n_steps), search.result()
            answer = simulator.play(learners.rule(found.mean, terms)) if found.improved else logger
            yield step / search.n_steps, Trial(logger, answer, reach)


def _backdrop(figure: Figure) -> Any:
    axes = figure.subplot_mosaic([["logger", "answer"], ["trails"] * 2], height_ratios=[1, 1.6])
    draw_track(axes["logger"])
    draw_track(axes["answer"])
    axes["trails"].set(xlim=(0, TIME_LIMIT), ylim=(-TRACK, TRACK), yticks=[-TRACK, 0, TRACK])
    axes["trails"].set(xlabel="step", ylabel="position p")
    return axes


def _draw(axes: Any, trial: Trial, step: int) -> None:
    logger, answer, reach = trial
    sides = ("logger", logger, style.BEHAVIOUR), ("answer", answer, style.LEARNED)
    for name, episodes, look in sides:
        typical = np.argsort(episodes.lengths, kind="stable")[len(episodes.lengths) // 2]
        length = episodes.lengths[typical]
        over = length <= min(step, TIME_LIMIT - 1)
        ending = f"{'left the track' if episodes.off_track[typical] else 'fell'} at step {length}"
        draw_cart(axes[name], episodes.observations[step, typical], look.color)
        axes[name].set_title(f"{name}: {ending if over else 'still up'}")

    ax, colour, positions = axes["trails"], style.LEARNED.color, answer.observations[..., 0].T
    lines = [np.c_[: n + 1, p[: n + 1]] for n, p in zip(answer.lengths, positions, strict=True)]
    band = {"color": style.MUTED.color, "alpha": 0.35, "linewidth": 0}
    ax.axhspan(-reach, reach, label="as far as the logged cart went", **band)
    ax.add_collection(LineCollection([lines[typical], *lines[:15]], colors=colour, linewidths=0.7))
    ax.plot(*lines[typical][min(step, length)], "o", color=colour, markeredgecolor="black")
    ax.set_title(f"{'the answer is the logger' if answer is logger else 'answer'}, with {answer}")


balance = Explorer(
    title="The pole under the logger and under the search's answer",
    alt="Two carts on their tracks, one pushed at random and one by the search's answer. Below are "
    "the answer's mark, and the position of its cart at every step of several episodes.",
    controls={
        "n_logged": Steps("steps in the log", "How much play is logged.", _LENGTHS, value=1000),
        "terms": Choice("terms z", "What the features are made of.", _TERMS, value=learners.POLE),
        "score": Choice("score", "Leave out a part of the score.", list(_SCORES), value="default"),
        "seed": Seed(),
        "step": Play("step", "Play an episode.", TIME_LIMIT, value=10, step=2, interval=80),
    },
    compute=_learn,
    backdrop=_backdrop,
    draw=_draw,
    height=4.0,
)
