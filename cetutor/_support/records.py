"""What a search writes down as it runs, and what it returns."""

import sys
from array import array
from dataclasses import field
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from .gaussian import Gaussian
from .results import Result
from .validate import Floats, Ints

T = TypeVar("T", bound=Any)

PATIENCE = 3  # seconds, before a search shows its progress
KEPT_NUMBERS = 20_000_000  # in a history's covariances


class History(Result):
    """The course of a search of N steps with U model updates.

    Per step, shape (N,): the candidate's score, both thresholds and the gate T. The previous
    threshold is -inf until there is a previous model.
    Per model, from θ_0 on: the step at which it took over (U + 1,), its mean (U + 1, d), its
    covariance (U + 1, d, d) and the averaged mean (U + 1, d). If those covariances would take
    over 160 MB, only every second model is kept, or every fourth, and so on.
    """

    scores: Floats
    thresholds: Floats
    previous_thresholds: Floats
    gates: Floats
    update_steps: Ints
    means: Floats
    covs: Floats
    averaged_means: Floats

    def __repr__(self) -> str:
        return f"History({len(self.scores):,} steps, {len(self.means) - 1:,} model updates)"


class SearchResult(Result):
    """The model θ, whose `mean` is the answer; the averaged model; and the estimates (ξ⁰, ξ¹)."""

    mean: Floats
    cov: Floats
    averaged: Gaussian = field(repr=False)
    elite: Gaussian = field(repr=False)
    history: History


class PolicySearchResult(Result):
    """The answer, an (S, A) `policy` that is the logger unless `improved`; then the search.

    `gain` is its estimated gain over the logger, and `followed` the share of its choices in which
    it does as the log did for lack of tries. `mean` is the best w found, even if it is not the
    answer. With restarts, `cov` and `averaged` belong to the last round.
    """

    improved: bool
    policy: Floats
    score: float
    gain: float
    standard_error: float
    followed: float
    mean: Floats
    cov: Floats
    averaged: Gaussian
    history: History
    round_starts: Ints

    def __repr__(self) -> str:
        if not self.improved:
            return (
                "The log shows nothing better than the logger, so the answer is the logger.\n"
                "  Keep using it: the weights in .mean did not score above it."
            )
        return (
            f"The search found a policy that scores {self.score:.3g}, above the logger.\n"
            f"  estimated gain {self.gain:.3g}, standard error {self.standard_error:.2g}\n"
            f"  {self.followed:.1%} of its choices follow the log, for lack of tries"
        )


class Recorder:
    """Collects a `History`."""

    def __init__(self) -> None:
        self._steps, self._models = array("d"), list[Any]()
        self._n_models, self._stride = 0, 1

    def add_step(self, *row: float) -> None:
        """Store a step's score, its two thresholds and its gate."""
        self._steps.extend(row)

    def add_model(self, step: int, model: Gaussian, averaged: Gaussian) -> None:
        """Store a new model, or say why it is no Gaussian."""
        if not abs(model.cov).max() < 1e200:
            raise ValueError(
                "The model ran away to infinity. If objective has no maximum, give bounds; "
                "otherwise lower moment_step or r."
            )
        try:
            model.root  # noqa: B018 - computed now, so that a failure gets the message below
        except ValueError:
            raise ValueError(
                "Eq. 8 gave Σ a negative variance, as it can once moment_step × S(y) exceeds 1; "
                "lower moment_step or r, or leave normalise_weights on."
            ) from None
        if self._n_models % self._stride == 0:
            self._models.append((step, model.mean, model.cov, averaged.mean))
        self._n_models += 1
        if len(self._models) * model.cov.size > KEPT_NUMBERS:
            self._models, self._stride = self._models[::2], 2 * self._stride

    def history(self) -> History:
        per_step = np.array(self._steps).reshape(-1, 4).T
        return History(*per_step, *map(np.array, zip(*self._models, strict=True)))


def finished(search: T) -> T:
    """Run a search to its end. If that takes long, a bar shows how far it has come."""
    look: Any = {"file": sys.stdout} if "ipykernel" in sys.modules else {}  # stderr is red there
    with tqdm(desc="Searching", total=search.n_steps, delay=PATIENCE, leave=False, **look) as bar:
        for step in search:
            bar.update(step - bar.n)
    return search
