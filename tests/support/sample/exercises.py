"""Exercises on running averages."""

import numpy as np
from numpy.typing import NDArray

from cetutor.exercises import Cases, draws, exercise

Array = NDArray[np.float64]


def _steps(rng: np.random.Generator) -> Cases:
    yield np.array([1.0, 2.0]), np.array([3.0, 0.0]), 0.25
    for draw in draws(rng):
        size = draw.size()
        yield draw.reals(size), draw.reals(size), draw.fraction()


@exercise(cases=_steps, hints=["How far away is `sample`?", "Add `step` times that gap."])
def track(mean: Array, sample: Array, step: float) -> Array:
    """Move `mean` the fraction `step` of the way to `sample`."""
    return mean + step * (sample - mean)


track.slip("You moved away from the sample: check the sign.", step=np.negative)
track.slip("You gave the weight `step` to the old mean.", step=lambda step: 1 - step)


@track.mistake("You added the sample, not its gap from the mean.")
def _(mean: Array, sample: Array, step: float) -> Array:
    return mean + step * sample


def _forgets_in_time(step: float) -> str | None:
    if not 0 < step < 1:
        return "A step lies between 0 and 1."
    left = (1 - step) ** 10
    if left > 0.2:
        return f"Too small: {left:.0%} of the start is left."
    return f"Too large: only {left:.0%} is left." if left < 0.1 else None


@exercise(judge=_forgets_in_time, hints=["Try a few.", "Each update keeps `1 - step` of it."])
def forgetful_step() -> float:
    """Return a step that leaves 10-20% of the starting mean after ten updates."""
    return float(1 - 0.15 ** (1 / 10))
