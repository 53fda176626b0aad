"""The course's first explorer: a finished search, to play through."""

import functools
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cetutor._support.validate import Floats
from cetutor.algorithm_2 import policy_search
from cetutor.explorers import Explorer, Play, Seed
from cetutor.figures.chain import answer_panels, draw_answer
from cetutor.paper_chain import FEATURES, POLICIES, logged_path
from cetutor.settings import N_STEPS

FRAME = 250  # steps between two frames


@functools.lru_cache(8)
def _replay(seed: int) -> Floats:
    """For each frame of the default search, the policy at the model's mean; at last, the answer."""
    found = policy_search(logged_path(seed), FEATURES, POLICIES, rng=seed)
    in_charge = np.searchsorted(found.history.update_steps, range(0, N_STEPS, FRAME), "right") - 1
    return np.array([*POLICIES(found.history.means[in_charge]), found.policy])


def _backdrop(figure: Figure) -> Any:
    policy, value = figure.subplots(1, 2)
    answer_panels(policy, value)
    return policy, value


def _draw(axes: Any, policies: Floats, step: int) -> None:
    draw_answer(axes[0], axes[1], policies[step // FRAME])
    axes[0].set_title(f"the search's {'final answer' if step == N_STEPS else 'present guess'}")


first_look = Explorer(
    title="From a log of coin tosses to a good policy",
    alt="The search's present guess and its true value, against the optimal ones. The value has "
    "a peak at each goal that the policy has learned to use.",
    controls={
        "step": Play(
            "step t", "Play or scrub through the search.", N_STEPS, value=N_STEPS, step=FRAME
        ),
        "seed": Seed(),
    },
    compute=_replay,
    backdrop=_backdrop,
    draw=_draw,
    on_release=True,
)
