"""The settings of a policy search, with their defaults, and the checks at its door."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from ._support import sums, validate
from ._support.gaussian import MAX_DIMENSION, Objective, evaluate
from ._support.validate import Scorer
from .exact import ExactEvaluator
from .features import SoftmaxPolicies
from .logs import SamplePath
from .mdp import empirical_mdp
from .prediction import LAM, CautiousScore
from .stochastic_approximation import SearchSettings, StepSize

N_STEPS, MOMENT_STEP = 20_000, 0.06  # until the dimension asks for more
WIDTH = 500.0  # the typical size of the first candidates' logits


@dataclass(frozen=True, kw_only=True)
class PolicySearchSettings(SearchSettings):
    """SA-CE's settings, with defaults for a score made of narrow ridges, and these besides.

    lam: λ, how far back the trace reaches. At 0, a score costs no pass along the path.
    damping: how much of a target's drift is added back to A, to remove the poles.
    caution: how many standard errors are taken off the estimated gain.
    objective: "traces" for that score, "empirical" for Lemma 1 on the model counted from the path,
        or your own function from (B, S, A) policies to (B,) scores.
    path_length: how many of the path's steps to score on; a number, or a function of t = 1, 2, ...
    mean, cov: θ_0. By default μ_0 = 0, and Σ_0 gives logits of about 500 in every direction.
    restarts: further rounds from θ_0, which share n_steps if that is given.
    keep_best: any block's best candidate may be the answer. Otherwise only the last block's
        stands against the model's mean, which can fall between two good regions.

    r is in units of 1 / (the standard deviation of the scores under θ_0). If d directions of w
    change the policy, a round has max(20,000, 1,000 d) steps, and moment_step is min(0.06, 1/d).
    """

    lam: float = 0.0
    damping: float = 1.0
    caution: float = 3.0
    objective: str | Objective = "traces"
    path_length: int | Callable[[int], float] | None = None
    mean: ArrayLike | None = None
    cov: ArrayLike | None = None
    restarts: int = 0
    keep_best: bool = False

    rho: float = 0.01
    zeta: float = 0.005
    r: float = 10.0
    threshold_step: StepSize = 0.05
    model_step: StepSize = 0.15
    gate_step: StepSize = 0.2
    block: int = 64

    def for_rounds(self, d: int) -> dict[str, Any]:
        """The settings of `Rounds`. ξ¹ must remember about d elites, or Σ loses directions."""
        given = {field.name: getattr(self, field.name) for field in fields(SearchSettings)}
        n_rounds = 1 + validate.count("restarts", self.restarts, 0, 100)
        n_steps = n_rounds * max(N_STEPS, 1000 * d) if self.n_steps is None else self.n_steps
        given["n_steps"] = validate.count("n_steps", n_steps, n_rounds, validate.MAX_SEARCH_STEPS)
        if self.moment_step is None:
            given["moment_step"] = min(MOMENT_STEP, 1 / d)
        return given | {"n_rounds": n_rounds}

    def objective_beside(self, cautious: CautiousScore, features: ArrayLike) -> Scorer:
        """The function of (B, S, A) policies that `objective` names."""
        if callable(self.objective):
            return partial(evaluate, self.objective)
        if self.objective == "traces":
            return sums.remembering(cautious.unchecked) if self.lam else cautious.unchecked
        if self.objective != "empirical":
            raise ValueError(
                f'objective is {self.objective!r}; choose "traces", "empirical", or a function of '
                "a batch of policies, such as an ExactEvaluator."
            )
        path = cautious.fit.log.path
        model, shares = empirical_mdp(path, cautious.fit.discount), path.frequencies()
        return ExactEvaluator(
            model, features, path.habits, self.lam, damping=self.damping, weights=shares
        )

    def length_at(self, step: int, whole: int) -> int:
        """How much of a path of `whole` steps this step of the search is scored on."""
        n = self.path_length(step) if callable(self.path_length) else self.path_length
        return (
            whole if n is None else min(whole, int(validate.number("path_length", n, 1, math.inf)))
        )


#: Algorithm 1's score, and a short search by eqs. 6-8 taken literally.
PAPER = vars(SearchSettings(n_steps=5_000, moment_step=0.1))
PAPER |= {"scale_threshold": False, "normalise_weights": False}
PAPER |= {"lam": LAM, "damping": 0.0, "caution": 0.0, "cov": 1.0}


def chosen(
    preset: str, given: dict[str, Any], path: SamplePath, policies: SoftmaxPolicies
) -> PolicySearchSettings:
    """The preset with the `given` settings on top, once the task has been checked."""
    validate.instance("path", path, SamplePath)
    validate.instance("policies", policies, SoftmaxPolicies)
    validate.count("the number of weights in policies", policies.n_parameters, 1, MAX_DIMENSION)
    validate.count("states × actions", path.behaviour.size, 1, validate.MAX_SEARCH_PAIRS)
    validate.policy_features(policies.features, path.behaviour.shape)
    validate.setting_names(given, PolicySearchSettings)
    if preset not in ("full", "paper"):
        raise ValueError(f'preset is {preset!r}; choose "full" or "paper".')
    return PolicySearchSettings(**PAPER | given if preset == "paper" else given)
