"""Algorithm 2: prepare the log, make the score, make the first model, and run SA-CE.

The score is `CautiousScore`, which `plain_score` beside it spells out. The five steps are
`Search.__iter__`, and the defaults are in `settings.py`.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._support import sums, validate
from ._support.gaussian import gaussian
from ._support.records import PolicySearchResult, finished
from ._support.validate import Floats, Seed
from .features import SoftmaxPolicies
from .logs import SamplePath
from .prediction import CautiousScore
from .preparation import Log, as_logged, prepared
from .restarts import Rounds
from .settings import WIDTH, PolicySearchSettings, chosen
from .stochastic_approximation import SearchSettings


class PolicySearch:
    """A policy search in progress: iterate over it for the steps done, and ask for its `result()`.

    It takes the arguments of `policy_search`, and asks for two scores in each of its `n_steps`.
    """

    def __init__(
        self,
        path: SamplePath | Log,
        features: ArrayLike,
        policies: SoftmaxPolicies,
        discount: float | None = None,
        rng: Seed = 0,
        *,
        preset: str = "full",
        **settings: Any,
    ) -> None:
        log, path = (path, path.path) if isinstance(path, Log) else (None, path)
        self.settings = own = chosen(preset, settings, path, policies)
        self.policies, paper, rng = policies, preset == "paper", validate.generator(rng)

        # Prepare the log, unless the caller has.
        self.log = log or (as_logged(path) if paper else prepared(path, features))

        # Make the score.
        self.cautious = CautiousScore(
            self.log, features, discount, own.lam, damping=own.damping, caution=own.caution
        )
        self.score_policies = own.objective_beside(self.cautious, features)

        # Make the first model, which is as wide in each direction that changes the policy.
        axes = WIDTH * policies.directions(path.frequencies())
        k2, self.dimension = axes.shape
        mean = np.zeros(k2) if own.mean is None else validate.array("mean", own.mean, parameters=k2)
        self.initial = gaussian(mean, axes @ axes.T if own.cov is None else own.cov)

        # Make the search, which runs when iterated. A block of scores from θ_0 gives r its unit.
        search: Any = own.for_rounds(self.dimension) | {"mean": mean, "cov": self.initial.cov}
        self._rounding = 1e-9 * abs(path.rewards).max() or 1e-100
        if own.r:
            pilot = self.score(self.initial.transform(rng.standard_normal((int(own.block), k2))))
            search["r"] /= max(pilot.std(), self._rounding)
        n_noted = None if own.keep_best else 0 if paper else 1  # blocks whose best is a finalist
        self.rounds = Rounds(self._score_now, n_noted=n_noted, rng=rng, **search)
        self.n_steps = self.rounds.n_steps

        # For `path_length`: the same score on the first n steps. Only its `score` is used.
        rest: Any = settings | {"discount": discount, "preset": preset, "r": 0}
        self._on_head = functools.lru_cache(1)(
            lambda n: PolicySearch(path.head(n), features, policies, **rest)
        )

    def __iter__(self) -> Iterator[int]:
        return iter(self.rounds)

    def policy(self, w: ArrayLike) -> Floats:
        """π_w, but doing as the logger did in place of an untried action. Shape (..., S, A)."""
        return self.log.supported(self.policies(w))

    def score(self, candidates: ArrayLike) -> Floats:
        """What the search maximises, for (B, k2) candidates. Shape (B,)."""
        w, size = np.asarray(candidates), self.cautious.fit.white.size + self.log.logger.size
        with sums.one_blas_thread():
            return sums.in_pieces(lambda w: self.score_policies(self.policy(w)), w, size)

    def result(self) -> PolicySearchResult:
        """The best finalist so far, or the logger if that scores as high."""
        log, finalists, run = self.log, self.rounds.finalists(), self.rounds.search.result()
        scores = self.score(finalists)
        w, score = finalists[scores.argmax()], scores.max()
        course = w, run.cov, run.averaged, run.history, np.array(self.rounds.starts)
        a_gain = self.settings.objective == "traces"
        to_beat = 0.0 if a_gain else self.score_policies(log.logger[None])[0]
        if score <= to_beat + self._rounding:
            return PolicySearchResult(False, log.path.behaviour, to_beat, 0.0, 0.0, 0.0, *course)
        gain, error = self.cautious.gain(policy := self.policy(w))
        followed = float(log.path.frequencies() @ self.policies(w).sum(axis=1, where=~log.usable))
        return PolicySearchResult(True, policy, score, gain, error, followed, *course)

    def _score_now(self, candidates: Floats) -> Floats:
        n = self.settings.length_at(self.rounds.search.step + 1, len(self.log.path))
        return (self if n == len(self.log.path) else self._on_head(n)).score(candidates)


def policy_search(
    path: SamplePath | Log,
    features: ArrayLike,
    policies: SoftmaxPolicies,
    discount: float | None = None,
    rng: Seed = 0,
    *,
    preset: str = "full",
    **settings: Any,
) -> PolicySearchResult:
    """Algorithm 2: search for the w whose policy scores best on one logged path.

    features is the (S, k) Φ that Predict uses, and the discount is by default the path's. If no
    policy scores above the logger, the answer is the logger. `preset="paper"` takes the log as it
    is, has neither damping nor caution, and starts from the defaults of `sa_ce`.
    """
    search = PolicySearch(path, features, policies, discount, rng, preset=preset, **settings)
    return finished(search).result()


policy_search.__doc__ = "\n    ".join(
    str(each.__doc__) for each in (policy_search, PolicySearchSettings, SearchSettings)
)
