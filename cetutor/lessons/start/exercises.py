"""The warm-up exercise."""

import numpy as np

from cetutor._support.validate import Floats
from cetutor.exercises import Cases, draws, exercise


def _rewards(rng: np.random.Generator) -> Cases:
    yield np.array([1.0, 0.0, 2.0]), 0.5
    for draw in draws(rng):
        yield draw.reals(draw.size()), draw.fraction()
    yield rng.normal(size=300).round(1), 0.999  # long, but within reach of a recursion


@exercise(
    cases=_rewards,
    hints=[
        "The weights are 1, `discount`, `discount**2` and so on, one for each reward.",
        "`discount ** np.arange(len(rewards))` gives the weights. Multiply and add up.",
    ],
)
def discounted_return(rewards: Floats, discount: float) -> float:
    """Return rewards[0] + discount * rewards[1] + discount**2 * rewards[2] + ..."""
    return float(rewards @ discount ** np.arange(len(rewards)))


discounted_return.slip(
    "Your weights run backwards: the last reward should count least.", rewards=np.flip
)


@discounted_return.mistake("The first reward counts in full: the powers start from 0, not 1.")
def _(rewards: Floats, discount: float) -> float:
    return discount * discounted_return(rewards, discount)


@discounted_return.mistake("That is the plain sum. Later rewards should count for less.")
def _(rewards: Floats, discount: float) -> float:
    return float(rewards.sum())


@discounted_return.mistake("You discounted every reward once. Reward k needs `discount**k`.")
def _(rewards: Floats, discount: float) -> float:
    return float(discount * rewards.sum())
