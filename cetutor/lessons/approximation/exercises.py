"""Exercises on SA-CE. The library's own parts are the worked solutions of all but the last."""

from statistics import NormalDist
from typing import Any

import numpy as np

import cetutor as ct
from cetutor._support.validate import Floats
from cetutor.exercises import Cases, draws, exercise


def _threshold_cases(rng: np.random.Generator) -> Cases:
    yield 2.0, 5.0, 0.25, 0.5
    yield 2.0, -1.0, 0.25, 0.5
    yield 2.0, 2.0, 0.25, 0.5
    yield 2.0, 2.0000001, 0.25, 0.5
    yield 2.0, 1.9999999, 0.25, 0.5
    yield -300.0, 400.0, 0.125, 2000.0
    yield 300.0, -400.0, 0.125, 2000.0
    for draw in draws(rng):
        step = draw.fraction() * draw.positive()
        yield draw.real(), draw.real(), draw.fraction(ends=False), step


def _score_ties(threshold: float, y: float, rho: float, step: float) -> bool:
    return y == threshold


next_threshold = exercise(
    cases=_threshold_cases,
    hints=[
        "In Python a comparison such as `y >= threshold` counts as 1 or 0 in arithmetic.",
        "Add `step * (1 - rho)` if `y >= threshold`. Subtract `step * rho` if `y <= threshold`.",
    ],
)(ct.Parts.next_threshold)

next_threshold.slip(
    "You swapped ρ and 1 - ρ. The rare move, up, must be the long one.",
    rho=lambda rho: 1 - rho,
    ignoring=_score_ties,
)
next_threshold.slip(
    "You moved away from the score. A high score must raise the threshold.",
    step=np.negative,
    ignoring=_score_ties,
)


@next_threshold.mistake("You returned the move. Add it to the old threshold.", ignoring=_score_ties)
def _(threshold: float, y: float, rho: float, step: float) -> float:
    return next_threshold(threshold, y, rho, step) - threshold


@next_threshold.mistake(
    "A low score must lower the threshold: ρ has a minus sign before it.", ignoring=_score_ties
)
def _(threshold: float, y: float, rho: float, step: float) -> float:
    return threshold + step * ((1 - rho) * (y >= threshold) + rho * (y <= threshold))


_TIE = "Nearly. When y equals the threshold, both indicators of eq. 6 are 1"


@next_threshold.mistake(f"{_TIE}, and you only moved up.")
def _(threshold: float, y: float, rho: float, step: float) -> float:
    return threshold + step * ((y >= threshold) - rho)


@next_threshold.mistake(f"{_TIE}, and you only moved down.")
def _(threshold: float, y: float, rho: float, step: float) -> float:
    return threshold + step * ((y > threshold) - rho)


@next_threshold.mistake(f"{_TIE}, and you did not move.")
def _(threshold: float, y: float, rho: float, step: float) -> float:
    return threshold if y == threshold else next_threshold(threshold, y, rho, step)


def _mean_cases(rng: np.random.Generator) -> Cases:
    yield np.array([1.0, 2.0]), np.array([3.0, 0.0]), 2.0, 0.125
    yield np.array([1.0, 2.0]), np.array([3.0, 0.0]), 0.0, 0.125
    for draw in draws(rng):
        d = draw.size(1, 4)
        yield draw.reals(d), draw.reals(d), draw.positive(), draw.fraction()


next_mean = exercise(
    cases=_mean_cases,
    hints=[
        "`weight` is g0, so g1 is `weight * x`.",
        "The move is `step * (weight * x - mean * weight)`. Add it to `mean`.",
    ],
)(ct.Parts.next_mean)

next_mean.slip("You left out the weight, so every candidate counts alike, elite or not.", weight=1)


@next_mean.mistake("The old mean needs the weight too. Yours tracks E[g1], not E[g1] / E[g0].")
def _(mean: Floats, x: Floats, weight: float, step: float) -> Floats:
    return mean + step * (weight * x - mean)


@next_mean.mistake("You added β g1 but did not subtract β ξ⁰ g0, so nothing holds the mean back.")
def _(mean: Floats, x: Floats, weight: float, step: float) -> Floats:
    return mean + step * weight * x


def _cov_cases(rng: np.random.Generator) -> Cases:
    yield np.eye(2), np.array([1.0, 2.0]), np.array([3.0, 1.0]), 2.0, 0.25
    yield np.eye(2), np.array([1.0, 2.0]), np.array([3.0, 1.0]), 0.0, 0.25
    for draw in draws(rng):
        d = draw.size(1, 4)
        yield draw.covariance(d), draw.reals(d), draw.reals(d), draw.positive(), draw.fraction()


next_cov = exercise(
    cases=_cov_cases,
    hints=[
        "With `gap = x - mean`, g2 is `weight * np.outer(gap, gap)`.",
        "The move is `step * (g2 - cov * weight)`. Use `mean` just as it is given.",
    ],
)(ct.Parts.next_cov)

next_cov.slip("Subtract the mean from x before you take the outer product.", mean=np.zeros_like)


@next_cov.mistake("You used the new mean. Eq. 8 measures x from ξ⁰ as it was before eq. 7.")
def _(cov: Floats, mean: Floats, x: Floats, weight: float, step: float) -> Floats:
    return next_cov(cov, next_mean(mean, x, weight, step), x, weight, step)


@next_cov.mistake("For a 1-D array, `gap @ gap.T` is a single number. Use `np.outer(gap, gap)`.")
def _(cov: Floats, mean: Floats, x: Floats, weight: float, step: float) -> Any:
    return cov + step * weight * ((x - mean) @ (x - mean) - cov)


@next_cov.mistake("`gap * gap` only squares each entry. Use `np.outer(gap, gap)`.")
def _(cov: Floats, mean: Floats, x: Floats, weight: float, step: float) -> Floats:
    return cov + step * weight * ((x - mean) ** 2 - cov)


@next_cov.mistake("The old covariance needs the weight too: eq. 8 subtracts ξ¹ g0.")
def _(cov: Floats, mean: Floats, x: Floats, weight: float, step: float) -> Floats:
    return next_cov(cov, mean, x, weight, step) - step * (1 - weight) * cov


def _mix_cases(rng: np.random.Generator) -> Cases:
    near = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    yield near, 10 * near, np.array([0.9, 0.1, 0.5]), 0.2
    yield near, 10 * near, np.array([0.25, 0.0, 0.5]), 0.25
    yield near, 10 * near, np.array([0.25, 0.0, 0.5]), 0.0
    for draw in draws(rng):
        n, d = draw.size(1, 6), draw.size(1, 3)
        yield draw.reals(n, d), draw.reals(n, d), rng.random(n).round(3), draw.fraction()


def _uniform_ties(from_model: Floats, from_initial: Floats, uniforms: Floats, zeta: float) -> bool:
    return bool(np.isclose(uniforms[:, np.newaxis], [zeta, 1 - zeta]).any())


mix = exercise(
    cases=_mix_cases,
    hints=[
        "Row i comes whole from `from_initial` if `uniforms[i] < zeta`, else from `from_model`.",
        "`np.where` can choose, once the condition is a column: `uniforms[:, np.newaxis] < zeta`.",
    ],
)(ct.Parts.mix)

mix.slip(
    "The shares are right, but take the initial row when `uniforms < zeta`.",
    uniforms=lambda uniforms: 1 - uniforms,
    ignoring=_uniform_ties,
)
mix.slip(
    "Nearly. Use `<`, not `<=`, so that ζ = 0 never takes the initial row.",
    zeta=lambda zeta: np.nextafter(zeta, np.inf),
)


@mix.mistake("You averaged the two draws, which gives one Gaussian. A mixture picks one of them.")
def _(from_model: Floats, from_initial: Floats, uniforms: Floats, zeta: float) -> Floats:
    return (1 - zeta) * from_model + zeta * from_initial


@mix.mistake(
    "You swapped the two. ζ is the share that comes from the initial model.", ignoring=_uniform_ties
)
def _(from_model: Floats, from_initial: Floats, uniforms: Floats, zeta: float) -> Floats:
    return mix(from_initial, from_model, uniforms, zeta)


@mix.mistake(
    "The condition must be a column, to choose whole rows: `uniforms[:, np.newaxis]`.",
    ignoring=_uniform_ties,
)
def _(from_model: Floats, from_initial: Floats, uniforms: Floats, zeta: float) -> Floats:
    return np.where(uniforms < zeta, from_initial, from_model)


def _gate_cases(rng: np.random.Generator) -> Cases:
    yield 0.5, 3.0, 2.0, 0.1
    yield 0.5, 1.0, 2.0, 0.1
    yield -0.8, -4.0, -0.5, 0.3
    yield 0.2, -7.0, -np.inf, 0.08
    yield 0.5, 2.0, 2.0, 0.1
    yield 0.5, 2.0000001, 2.0, 0.1
    yield 0.99, 3.0, 2.0, 0.5
    for draw in draws(rng):
        yield round(2 * draw.fraction() - 1, 3), draw.real(), draw.real(), draw.fraction()


def _thresholds_tie(gate: float, threshold: float, previous_threshold: float, step: float) -> bool:
    return threshold == previous_threshold


next_gate = exercise(
    cases=_gate_cases,
    hints=[
        "First find the vote: 1 if `threshold > previous_threshold`, and else -1.",
        "Then move `gate` the fraction `step` of the way to the vote.",
    ],
)(ct.Parts.next_gate)

next_gate.slip(
    "Nearly. A tie is no evidence of progress, so it votes -1.",
    threshold=lambda threshold: np.nextafter(threshold, np.inf),
)


@next_gate.mistake(
    "The vote is the wrong way round: +1 is for the present model being ahead.",
    ignoring=_thresholds_tie,
)
def _(gate: float, threshold: float, previous_threshold: float, step: float) -> float:
    return next_gate(gate, previous_threshold, threshold, step)


@next_gate.mistake("A lost or tied comparison votes -1, not 0.", ignoring=_thresholds_tie)
def _(gate: float, threshold: float, previous_threshold: float, step: float) -> float:
    return gate + step * ((threshold > previous_threshold) - gate)


@next_gate.mistake(
    "You added the votes up. Move T towards the vote, so that old votes fade.",
    ignoring=_thresholds_tie,
)
def _(gate: float, threshold: float, previous_threshold: float, step: float) -> float:
    return gate + next_gate(0, threshold, previous_threshold, step)


def _near_opening(gate: float, *rest: float) -> bool:
    return max(gate, next_gate(gate, *rest)) > 0.6


@next_gate.mistake(
    "Do not reset the gate here: the search must see T pass its level.", ignoring=_near_opening
)
def _(*case: float) -> float:
    return 0.0 if next_gate(*case) > 0.9 else next_gate(*case)


def _model_cases(rng: np.random.Generator) -> Cases:
    yield np.array([4.0, 8.0]), np.array([8.0, 0.0]), 0.25
    for draw in draws(rng):
        shape = (draw.size(1, 3),) * draw.size(1, 2)  # A mean or a covariance.
        yield draw.reals(*shape), draw.reals(*shape), draw.fraction()


next_model = exercise(
    cases=_model_cases,
    hints=["`xi - theta` is the whole way to the estimate.", "Add `step` times that to `theta`."],
)(ct.Parts.next_model)

next_model.slip(
    "You gave the weight β to the old model. It keeps 1 - β.", step=lambda step: 1 - step
)
next_model.slip("You moved away from the estimate: check the sign.", step=np.negative)


@next_model.mistake("You added β ξ. Add β times the gap from θ to ξ.")
def _(theta: Floats, xi: Floats, step: float) -> Floats:
    return theta + step * xi


def schedule_errors(first: float, power: float) -> Floats:
    """The errors of 200 runs of eq. 6 from 0, after 2,000 scores from N(20, 1), with ρ = 0.1."""
    thresholds = np.zeros(200)
    for t, y in enumerate(np.random.default_rng(0).normal(20, 1, (2000, 200)), start=1):
        thresholds += first / t**power * ((y >= thresholds) - 0.1)
    return thresholds - NormalDist(20, 1).inv_cdf(0.9)


def _arrives_and_settles(schedule: tuple[float, float]) -> str | None:
    first, power = schedule
    if not (first > 0 and 0.5 < power <= 1):
        return "The Robbins-Monro conditions need `first` > 0 and 1/2 < `power` ≤ 1."
    errors = schedule_errors(first, power)
    typical = np.sqrt(np.mean(errors**2))
    if typical < 0.06:
        return None
    if errors.mean() < -errors.std():
        return f"Too slow: the runs are still {-errors.mean():.3f} short of the quantile."
    if errors.mean() > errors.std():
        return (
            "Overshot: the first steps leap past the quantile, and the way down is only ρ β a "
            f"step. The runs are still {errors.mean():.3f} above it."
        )
    return f"Too noisy: the steps are still large, and the typical error is {typical:.3f}."


@exercise(
    judge=_arrives_and_settles,
    hints=[
        "The threshold must climb about 21, by 0.9 β a step. So the steps must add up to more "
        "than 24, with time to spare.",
        "The last step sets the noise, and should be about 0.01 or less. A large first step with "
        "a high power does both.",
    ],
)
def good_schedule() -> tuple[float, float]:
    """Return (first, power), so that the steps first / t**power leave an error below 0.06."""
    return 3.0, 0.8
