"""What each ingredient that is not in the paper is worth: `python -m benchmarks.ablation`.

Each row is the default search without one of them, on every problem of the suite as it is, with a
nearly optimal logger and with a tenth of its log; and on more paths of the paper's chain.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import numpy as np

import cetutor as ct
from cetutor import algorithm_2, prediction, preparation, settings
from cetutor.restarts import Rounds
from tests.library.plain import UNSEEN_SEEDS
from tests.support import problems

from .measure import print_table

N_SEEDS = 2
DECAY = partial(ct.Decay, power=0.6, delay=500)


def unchanged(log):
    return log


def round_in_w(policies, frequencies):
    return np.eye(policies.n_parameters) * policies.temperature


def also_for_a_table(L, shares, damping, fading, full=prediction.damping_matrix):
    return full(L, np.ones(10**6), damping, fading)


def free_where_unvisited(log, full=preparation.counted):
    log = full(log)
    return replace(log, usable=log.usable | (log.shares == 0)[:, None])


def always_counted(path, features):
    log = preparation.centred(preparation.levelled(preparation.as_logged(path)))
    return preparation.counted(log)


def means_only(rounds):
    return [rounds.search.model.mean]


def even_below_the_logger(search, full=ct.PolicySearch.result):
    result = full(search)
    return replace(result, policy=search.policy(result.mean))


#: Each row's settings, and the (owner, name, value) of anything that it replaces.
ROWS = {
    "**The default**": ({},),
    "No damping": ({"damping": 0},),
    "Damping without its factor 1 − k/S": ({}, (prediction, "damping_matrix", also_for_a_table)),
    "No caution": ({"caution": 0},),
    "Never answering with the logger": ({}, (ct.PolicySearch, "result", even_below_the_logger)),
    "States weighed by their visits": ({}, (preparation, "levelled", unchanged)),
    "Nothing counted": ({}, (preparation, "counted", unchanged)),
    "Thin logs counted too": ({}, (algorithm_2, "prepared", always_counted)),
    "Any action in an unvisited state": ({}, (preparation, "counted", free_where_unvisited)),
    "Rewards not centred": ({}, (preparation, "centred", unchanged)),
    "Σ₀ round in w": ({}, (ct.SoftmaxPolicies, "directions", round_in_w)),
    "First logits of 1": ({}, (algorithm_2, "WIDTH", 1)),
    "First logits of 10⁶": ({}, (algorithm_2, "WIDTH", 1e6)),
    "Answering with the mean alone": ({}, (Rounds, "finalists", means_only)),
    "Steps that ignore the dimension": ({"n_steps": settings.N_STEPS, "moment_step": 0.06},),
    "Eq. 6 in the score's own units": ({"scale_threshold": False},),
    "Weights not normalised": ({"normalise_weights": False},),
    "The threshold starts at 0": ({"first_threshold": 0},),
    "Decaying steps": ({"threshold_step": DECAY(0.05), "moment_step": DECAY(0.06)},),
    "r = 0": ({"r": 0},),
    "λ = 0.6": ({"lam": 0.6},),
}


@cache
def tasks():
    """The suite and its variants; then those that only some ingredients are for."""
    suite = {name: make() for name, make in problems.SUITE.items()}
    suite |= {f"{name}, good logger": p.nearly_optimal() for name, p in suite.items()} | {
        f"{name}, a tenth": p.tenth() for name, p in suite.items()
    }
    return suite | {name: make() for name, make in problems.AWKWARD.items()}


def share(problem, seed, more):
    try:
        return problem.share(problem.search(seed, **more).policy)
    except ValueError:  # the search broke down, which leaves us with the logger
        return 0.0


def measured(name):
    more, *patches = ROWS[name]
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(patch.object(*each))
        chain = [share(tasks()["Paper's chain"], seed, more) for seed in UNSEEN_SEEDS]
        seeds = UNSEEN_SEEDS[:N_SEEDS]
        return np.array([[share(p, seed, more) for seed in seeds] for p in tasks().values()]), chain


def rows(names):
    with ProcessPoolExecutor() as pool:
        for name, (shares, chain) in zip(names, pool.map(measured, names), strict=True):
            if name == names[0]:
                default = shares.mean(axis=1)
            worst = (shares.mean(axis=1) - default).argmin()
            fall = f"{list(tasks())[worst]}: {default[worst]:.2f} to {shares[worst].mean():.2f}"
            counts = np.sum(shares < -0.2), np.sum(np.array(chain) > 0.95)
            yield name, f"{shares.clip(-1, 1).mean():.2f}", *counts, fall * (name != names[0])


def main():
    """Any arguments choose the rows that contain them."""
    first, *others = ROWS
    names = [name for name in others if any(word in name for word in sys.argv[1:] or [""])]
    header = f"Harmful runs of {len(tasks()) * N_SEEDS}", "Both goals of 20", "The largest fall"
    print_table(["Search", "Mean share", *header], rows([first, *names]))


if __name__ == "__main__":
    main()
