"""How good the policies are, and what each departure adds: `python -m benchmarks.quality`.

No default was chosen by looking at these seeds. Each seeds a path and a search.
"""

import numpy as np

import cetutor as ct
from tests.library.plain import UNSEEN_SEEDS, chain_task, random_chain

from .measure import print_table


def searching(**settings):
    return lambda mdp, task, seed: ct.policy_search(*task, rng=seed, **settings)


def with_exact_objective(preset, smoothing):
    def method(mdp, task, seed):
        exact = ct.ExactEvaluator(mdp, task[1], task[0].behaviour, damping=0.3, smoothing=smoothing)
        return ct.policy_search(*task, rng=seed, preset=preset, objective=exact)

    return method


def greedy_gq(mdp, task, _):
    return ct.greedy_gq(task[0], task[2].features, score=lambda policy: mdp.value(policy).mean())


METHODS = {
    "**The default**": searching(),
    "without smoothing": searching(smoothing=0),
    "without damping or smoothing": searching(damping=0),
    "without restarts": searching(restarts=0),
    "with the model frozen in each round": searching(gate_level=1),
    "from Σ₀ = I": searching(cov=1),
    "without `keep_best`": searching(keep_best=False),
    "on the empirical model": searching(objective="empirical"),
    "on the exact objective": with_exact_objective("full", 5),
    '`preset="damped"`': searching(preset="damped"),
    "damped, on the exact objective": with_exact_objective("damped", 0),
    '`preset="paper"`': searching(preset="paper"),
    "LSPI, the same features": lambda mdp, task, _: ct.lspi(task[0], task[2].features),
    "Greedy-GQ, steps chosen by true value": greedy_gq,
    "LSPI, a feature per state and action": lambda mdp, task, _: ct.lspi(
        task[0], ct.action_features(np.eye(mdp.n_states))
    ),
}


def value(method, mdp, seed):
    """The mean value of the policy found. A path that met no goal leaves us with the behaviour."""
    task = chain_task(mdp, 200_000, seed)
    policy = method(mdp, task, seed).policy if task[0].rewards.any() else task[0].behaviour
    return mdp.value(policy).mean()


def rows():
    chains = {seed: random_chain(seed) for seed in UNSEEN_SEEDS}
    best = [mdp.value(mdp.optimal_policy()).mean() for mdp in chains.values()]
    for name, method in METHODS.items():
        values = [value(method, ct.chain_walk(), seed) for seed in UNSEEN_SEEDS]
        shares = np.divide([value(method, mdp, seed) for seed, mdp in chains.items()], best)
        median, worst = f"{np.median(values):.2f}", f"{min(values):.2f}"
        yield name, median, worst, f"{np.median(shares):.0%}", f"{shares.min():.0%}"


def main():
    print_table(
        ["Method", "Paper's chain: median", "worst", "Random chains: median", "worst"], rows()
    )


if __name__ == "__main__":
    main()
