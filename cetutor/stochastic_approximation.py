"""SA-CE: the cross-entropy method by stochastic approximation (eqs. 6-8).

`Search.__iter__` is the algorithm: five steps in one loop. Before it stand the parts that it is
made of, each a line or two of the paper, and its settings. A candidate is x, and its score y.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._support import validate
from ._support.gaussian import Gaussian, Objective, evaluate, gaussian
from ._support.records import Recorder, SearchResult, finished
from ._support.validate import Floats, Seed

StepSize: TypeAlias = float | Callable[[int], float]

HEAVIEST = 4.0  # the most that one elite may weigh, once normalised


def next_threshold(threshold: float, y: float, rho: float, step: float) -> float:
    """Eq. 6: up by step (1 - ρ) after a score above the threshold, down by step ρ after one below.

    >>> next_threshold(0.0, y=5.0, rho=0.25, step=1.0)
    0.75
    """
    up = 1.0 - rho if y >= threshold else 0.0
    down = rho if y <= threshold else 0.0
    return threshold + step * (up - down)


def next_mean(mean: Floats, x: Floats, weight: float, step: float) -> Floats:
    """Eq. 7: ξ⁰ + β (g1 - ξ⁰ g0), where `weight` is g0 = S(y) 1{y ≥ threshold}."""
    return mean + step * weight * (x - mean)


def next_cov(cov: Floats, mean: Floats, x: Floats, weight: float, step: float) -> Floats:
    """Eq. 8: ξ¹ + β (g2 - ξ¹ g0), where `mean` is ξ⁰ before eq. 7 has moved it."""
    gap = x - mean
    gain = step * weight
    return (1 - gain) * cov + gain * gap[:, np.newaxis] * gap


def next_gate(gate: float, threshold: float, previous_threshold: float, step: float) -> float:
    """T moves towards 1 while the model's threshold beats the previous model's, else towards -1."""
    return gate + step * ((1.0 if threshold > previous_threshold else -1.0) - gate)


def next_model(theta: Floats, xi: Floats, step: float) -> Floats:
    """θ + β (ξ - θ), for the mean or for the covariance."""
    return (1 - step) * theta + step * xi


def mix(from_model: Floats, from_initial: Floats, uniforms: Floats, zeta: float) -> Floats:
    """Draws from (1 - ζ) f_θ + ζ f_θ0, given (n, d) draws from each and n uniform numbers."""
    return np.where(uniforms[:, np.newaxis] < zeta, from_initial, from_model)


@dataclass(frozen=True)
class Parts:
    """The functions that SA-CE is made of. Replace any with your own: `Parts(next_gate=mine)`."""

    mix: Callable[[Floats, Floats, Floats, float], Floats] = mix
    next_threshold: Callable[[float, float, float, float], float] = next_threshold
    next_mean: Callable[[Floats, Floats, float, float], Floats] = next_mean
    next_cov: Callable[[Floats, Floats, Floats, float, float], Floats] = next_cov
    next_gate: Callable[[float, float, float, float], float] = next_gate
    next_model: Callable[[Floats, Floats, float], Floats] = next_model

    def __post_init__(self) -> None:
        for name in ("mix", "next_mean", "next_cov", "next_model"):
            if (part := getattr(self, name)) is not getattr(Parts, name):
                object.__setattr__(self, name, validate.on_copies(part))


@dataclass(frozen=True)
class Decay:
    """The schedule β_t = first / (1 + (t - 1)/delay)^power, for steps t = 1, 2, ...

    Theorem 1's conditions, Σβ_t = ∞ and Σβ_t² < ∞, hold for 1/2 < power ≤ 1.

    >>> [Decay(1.0, power=1)(t) for t in (1, 2, 4)]
    [1.0, 0.5, 0.25]
    """

    first: float
    power: float = 0.6
    delay: float = 1.0

    def __post_init__(self) -> None:
        validate.positive("first", self.first)
        validate.number("power", self.power, 0, math.inf, "[)")
        validate.positive("delay", self.delay)

    def __call__(self, t: int) -> float:
        return float(self.first * (1 + (t - 1) / self.delay) ** -self.power)


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """The settings of SA-CE in d dimensions.

    A step size is a number or a schedule, such as `Decay`. The schedules of the model and its
    average count the model's updates; the others count steps.

    n_steps: how many candidates the model is asked for. By default max(20,000, 6,000 d, 250 d²).
    rho: ρ, the share of the candidates that are elite.
    zeta: ζ, the share of the candidates that are drawn from the initial model.
    r: an elite with score y weighs S(y) = exp(r y).
    threshold_step: β in eq. 6.
    moment_step: β in eqs. 7 and 8. By default min(0.1, 0.2/d, 5/d²).
    model_step: how far an update moves the model θ towards ξ.
    average_step: how far it moves the averaged model towards θ.
    gate_step: how far one vote moves the gate T; c in lesson 4, and κ in lesson 6.
    gate_level: ε, the level that T must pass. At 1 the model never moves.
    bounds: the box 𝕎, to which candidates and μ_0 are clipped. Either a tuple (low, high) of
        numbers or arrays, or SciPy's list with a tuple (low, high) for each variable.
    scale_threshold: eq. 6 steps in units of the scores' spread. False is the paper's.
    first_threshold: where the threshold starts. By default, at the first block's quantile.
    normalise_weights: S(y) is divided by a constant that keeps Σ positive. False is the paper's.
    block: how many steps' candidates are scored in one call.
    parts: your own functions in place of the library's; see `Parts`.
    """

    n_steps: int | None = None
    rho: float = 0.1
    zeta: float = 0.05
    r: float = 0.0
    threshold_step: StepSize = 0.3
    moment_step: StepSize | None = None
    model_step: StepSize = 0.5
    average_step: StepSize = 0.1
    gate_step: StepSize = 0.08
    gate_level: float = 0.9
    bounds: Any = None
    scale_threshold: bool = True
    first_threshold: float | None = None
    normalise_weights: bool = True
    block: int = 48
    parts: Parts = field(default_factory=Parts)

    def __post_init__(self) -> None:
        validate.number("rho", self.rho, 0, 1, "()")
        validate.number("zeta", self.zeta, 0, 1)
        validate.number("r", self.r, 0, math.inf, "[)")
        validate.number("gate_level", self.gate_level, 0, 1)
        validate.count("block", self.block, 8, 10_000)
        validate.instance("parts", self.parts, Parts)
        if self.first_threshold is not None:
            validate.number("first_threshold", self.first_threshold, -math.inf, math.inf, "()")


class Search:
    """A search in progress. Iterate over it to advance a block of steps at a time.

    It takes the arguments of `sa_ce`.

    >>> search = Search(lambda x: -abs(x[:, 0] - 3), mean=0, cov=4, n_steps=2000)
    >>> for step in search:
    ...     so_far = search.result()
    >>> step, round(float(so_far.mean[0]), 1)
    (2000, 3.0)
    """

    def __init__(
        self,
        objective: Objective,
        mean: ArrayLike,
        cov: ArrayLike,
        n_steps: int | None = None,
        rho: float = SearchSettings.rho,
        zeta: float = SearchSettings.zeta,
        rng: Seed = 0,
        **settings: Any,
    ) -> None:
        validate.setting_names(settings, SearchSettings)
        self.objective, self.rng, start = objective, validate.generator(rng), gaussian(mean, cov)
        d = len(start.mean)
        # Σ has d² entries to learn, and collapses unless it remembers many more than d elites.
        if settings.get("moment_step") is None:
            settings["moment_step"] = min(0.1, 0.2 / d, 5 / d**2)
        if n_steps is None:
            n_steps = min(max(20_000, 6_000 * d, 250 * d**2), validate.MAX_SEARCH_STEPS)
        self.settings = SearchSettings(n_steps=n_steps, rho=rho, zeta=zeta, **settings)
        self.box = validate.box(self.settings.bounds, d)
        self.initial = replace(start, mean=start.mean.clip(*self.box))
        self.step, self._record = 0, Recorder()
        self.restart(n_steps)

    def restart(self, n_steps: int) -> None:
        """Start from θ_0, for `n_steps` more steps. The history and the step count carry on."""
        own = self.settings
        self.n_steps = self.step + validate.count("n_steps", n_steps, 1, validate.MAX_SEARCH_STEPS)
        self._per_step = zip(
            validate.schedule("threshold_step", own.threshold_step, math.inf),
            validate.schedule("moment_step", own.moment_step),
            validate.schedule("gate_step", own.gate_step),
            strict=True,
        )
        self._per_update = zip(
            validate.schedule("model_step", own.model_step),
            validate.schedule("average_step", own.average_step),
            strict=True,
        )
        self.model = self.previous = self.averaged = self.initial  # θ, θ^p and θ-bar
        self.elite_mean, self.elite_cov = self.model.mean, self.model.cov  # ξ⁰ and ξ¹
        self.threshold = math.nan if own.first_threshold is None else own.first_threshold
        self.previous_threshold, self.gate = -math.inf, 0.0
        self._unit = 0.0  # of the threshold's step
        self._log_unit = -math.inf  # of the weights
        self._record.add_model(self.step, self.model, self.averaged)

    def __iter__(self) -> Iterator[int]:
        """The five steps of Algorithm 2."""
        parts, rho = self.settings.parts, self.settings.rho
        while self.step < self.n_steps:
            # 1. Draw and score, a block at a time. An update is felt from the next block on.
            candidates, scores, rival_scores = self._draw_and_score()
            unit = self._calibrate(scores)
            for x, y, y_rival in zip(candidates, scores, rival_scores, strict=True):
                self.step += 1
                threshold_step, moment_step, gate_step = next(self._per_step)
                threshold_step *= unit

                # 2. Track the elite: its moments by eqs. 7 and 8, and its threshold by eq. 6.
                if y >= self.threshold:
                    news = x, self._weight(y, moment_step), moment_step
                    self.elite_cov = parts.next_cov(self.elite_cov, self.elite_mean, *news)
                    self.elite_mean = parts.next_mean(self.elite_mean, *news)
                self.threshold = parts.next_threshold(self.threshold, y, rho, threshold_step)

                # 3. Track the rival: the previous model's threshold, once there is one.
                if self.previous is not self.model:
                    self.previous_threshold = parts.next_threshold(
                        self.previous_threshold, y_rival, rho, threshold_step
                    )

                # 4. Vote. The thresholds often tie, and rounding must not pick the winner.
                to_beat = self.previous_threshold + 1e-6 * threshold_step
                self.gate = parts.next_gate(self.gate, self.threshold, to_beat, gate_step)
                self._record.add_step(y, self.threshold, self.previous_threshold, self.gate)

                # 5. Update, if the gate is open.
                if self.gate > self.settings.gate_level:
                    model_step, average_step = next(self._per_update)
                    self.previous, self.previous_threshold = self.model, self.threshold
                    self.model = self._moved(self.model, self.elite, model_step)
                    self.averaged = self._moved(self.averaged, self.model, average_step)
                    self.gate, self._log_unit = 0.0, -math.inf
                    self._record.add_model(self.step, self.model, self.averaged)
            yield self.step

    @property
    def elite(self) -> Gaussian:
        """ξ: the running estimate of the elite's mean and covariance."""
        return Gaussian(self.elite_mean, self.elite_cov)

    def result(self) -> SearchResult:
        """Where the search stands now."""
        history = self._record.history()
        return SearchResult(self.model.mean, self.model.cov, self.averaged, self.elite, history)

    def _draw_and_score(self) -> tuple[Floats, list[float], list[float]]:
        """n candidates from the model's mixture, their scores, and n of the previous model's."""
        n = min(int(self.settings.block), self.n_steps - self.step)
        models = [self.model] if self.previous is self.model else [self.model, self.previous]
        noise = self.rng.standard_normal((len(models) * n, len(self.model.mean)))
        own = np.concatenate([m.transform(noise[i * n : i * n + n]) for i, m in enumerate(models)])
        wide, uniforms = self.initial.transform(noise), self.rng.random(len(noise))
        candidates = self.settings.parts.mix(own, wide, uniforms, self.settings.zeta)
        candidates = candidates.clip(*self.box)
        scores = evaluate(self.objective, candidates).tolist()
        return candidates[:n], scores[:n], scores[-n:]

    def _calibrate(self, scores: list[float]) -> float:
        """The unit of eq. 6's step, from a block of scores: a running mean of their `_spread`.

        A threshold that lies over ten such units from the block is pulled in, or it would crawl.
        """
        ranked, rho = sorted(scores), self.settings.rho
        quantile = ranked[int((1 - rho) * len(ranked))]
        if math.isnan(self.threshold):
            self.threshold = quantile
        if not self.settings.scale_threshold:
            return 1.0
        if spread := _spread(ranked, rho):
            average = (spread + (self._unit or spread)) / 2
            self._unit = min(average, 100 * spread)  # keeps up with a sudden fall
            floor, ceiling = quantile - 10 * self._unit, ranked[-1] + 10 * self._unit
            self.threshold = min(max(self.threshold, floor), ceiling)
            self.previous_threshold = min(self.previous_threshold, ceiling)
        return self._unit

    def _weight(self, y: float, step: float) -> float:
        """S(y) = exp(r y), by default in a unit that keeps step × weight ≤ 1.

        A constant unit cancels in eq. 4. This one starts afresh with each model, at S(threshold),
        and rises only when a record score would weigh more than `HEAVIEST`, so it settles.
        """
        r = self.settings.r
        if not self.settings.normalise_weights:
            if r * y > 700:
                raise ValueError(f"exp(r y) overflows at r y = {r * y:.3g}; lower r.")
            return math.exp(r * y)
        if self._log_unit == -math.inf:
            self._log_unit = r * self.threshold
        self._log_unit = max(self._log_unit, r * y - math.log(min(HEAVIEST, 1 / step)))
        return min(math.exp(r * y - self._log_unit), 1 / step)

    def _moved(self, model: Gaussian, goal: Gaussian, step: float) -> Gaussian:
        move = self.settings.parts.next_model
        return Gaussian(move(model.mean, goal.mean, step), move(model.cov, goal.cov, step))


def _spread(ranked: list[float], rho: float) -> float:
    """The gap between sorted scores on either side of their (1 - ρ)-quantile."""
    high, low = (ranked[int(p * len(ranked))] for p in (1 - min(rho, 0.25), min(0.5, 1 - rho)))
    spread = high - low or (ranked[-1] - ranked[0]) / len(ranked)  # on a plateau, the mean gap
    # A huge penalty on most candidates says nothing about the elite.
    return min(spread, 100 * (ranked[-1] - high)) if ranked[-1] > high else spread


def sa_ce(
    objective: Objective,
    mean: ArrayLike,
    cov: ArrayLike,
    n_steps: int | None = None,
    rho: float = SearchSettings.rho,
    zeta: float = SearchSettings.zeta,
    rng: Seed = 0,
    **settings: Any,
) -> SearchResult:
    """Maximise `objective`, which maps (B, d) candidates to (B,) scores, from N(mean, cov).

    Each step scores one candidate from the model and one from the previous model. A number as
    `cov` means that multiple of the identity.

    >>> result = sa_ce(lambda x: -((x - [1, 2]) ** 2).sum(axis=1), mean=[0, 0], cov=4)
    >>> result.mean.round(3)
    array([1., 2.])
    """
    return finished(Search(objective, mean, cov, n_steps, rho, zeta, rng, **settings)).result()


sa_ce.__doc__ = f"{sa_ce.__doc__}\n    {SearchSettings.__doc__}"
