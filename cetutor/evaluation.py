"""Is this policy better than what we did? The answer from the log alone, with its uncertainty.

Where states repeat, the estimate is the policy's value in the log's empirical MDP. Its error is, to
first order, a sum of one term for each step t:

    visits(s_t, a_t) / n(s_t, a_t) × (r_t + γV(s_{t+1}) - Q(s_t, a_t)),

where `visits` is the policy's discounted use of a pair and n is the log's count of it. These terms
are uncorrelated, so their squares add up to the variance. Observations never repeat, so there the
estimate is by `importance_sampling`, with one term for each episode.
"""

import math
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ._support import columns, validate
from ._support.validate import Floats
from .logs import SamplePath
from .mdp import MDP, empirical_mdp, value_range

DOUBT = 2  # a pair seen once shows no spread, so each gets this many typical surprises more
FEWEST_EPISODES = 30  # with a smaller effective sample, the error's own estimate is unreliable
HEADLINES = {
    "gain": "The log shows a gain over the logger, unless the policy was fitted to this log.",
    "loss": "The log shows a loss against the logger.",
    "cannot tell": "The log cannot tell whether this policy is better than the logger.",
}


class Reweighted(NamedTuple):
    """What `importance_sampling` finds."""

    value: float
    effective_size: float  #: (Σw)² / Σw²: how many episodes of the policy's own these are worth
    mean_weight: float  #: near 1, unless the log lacks episodes that the policy would have
    errors: Floats  #: each episode's term in the error; their squares add up to the variance


def importance_sampling(
    path: SamplePath, policy: ArrayLike, discount: float | None = None, horizon: int | None = None
) -> Reweighted:
    """The policy's mean return, by weighted per-decision importance sampling over whole episodes.

        value = Σ_k γ^k (Σ_i w_ik r_ik) / (Σ_i w_ik)

    w_ik is the product of episode i's ratios π / π_b up to its step k. An episode that has stopped
    keeps its weight and earns nothing. Once every weight is 0, nothing more is added. A `horizon`
    cuts the episodes, or one unbroken path, into stretches of that many steps, and drops the rest.

    >>> coin = SamplePath([0] * 9, [0, 0, 0, 1, 1, 0, 1, 1], [0, 0, 0, 1, 1, 0, 1, 1], [[0.5, 0.5]])
    >>> [importance_sampling(coin, [[0, 1]], 0.5, horizon)[:2] for horizon in (1, 2)]
    [(1.0, 4.0), (1.5, 1.0)]
    """
    validate.instance("path", path, SamplePath)
    discount = path.discount_or(discount)
    ratios = path.aligned(policy).take(path.pairs()) / path.propensities
    firsts, lengths = path.episodes(horizon)
    shares = np.full(len(firsts), 1 / len(firsts))  # w_ik / Σ_i w_ik
    value, mean_weight, errors = 0.0, 1.0, np.zeros(len(firsts))
    for k in range(lengths.max()):
        going, rewards = lengths > k, np.zeros(len(firsts))
        rewards[going] = path.rewards[firsts[going] + k]
        shares[going] *= ratios[firsts[going] + k]
        if not (total := float(shares.sum())):
            return Reweighted(value, 0.0, 0.0, errors)
        shares, mean_weight = shares / total, mean_weight * total
        value += discount**k * float(shares @ rewards)
        errors += discount**k * shares * (rewards - shares @ rewards)
        if discount ** (k + 1) < 1e-16:  # later steps would be lost in rounding
            break
    return Reweighted(value, float(1 / (shares @ shares)), mean_weight, errors)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A policy's `value` and its `gain` over the logger, each with a 90% interval.

    `untried` is the share of the policy's discounted future that the log does not show. `value`
    gives that future the worst logged reward at every step, and the intervals allow it anything
    from the worst to the best. Only observations have an `effective_size`, in episodes.
    """

    value: float
    interval: tuple[float, float]
    gain: float
    gain_interval: tuple[float, float]
    untried: float
    effective_size: float | None = None

    @property
    def verdict(self) -> str:
        """By the side of 0 on which `gain_interval` lies: "gain", "loss" or "cannot tell"."""
        low, high = self.gain_interval
        return "gain" if low > 0 else "loss" if high < 0 else "cannot tell"

    def __repr__(self) -> str:
        lines = [HEADLINES[self.verdict]]
        estimates = {
            "value": (self.value, *self.interval),
            "gain": (self.gain, *self.gain_interval),
        }
        for name, (middle, low, high) in estimates.items():
            scale = max(np.nan_to_num(high - low, posinf=0), 1e-4 * abs(self.value)) or 1
            form = f"z,.{max(0, 1 - math.floor(math.log10(scale)))}f"  # two digits of the width
            span = f"from {low:{form}} to {high:{form}}"
            lines.append(f"{name:5} {middle:{form}}, with a 90% interval {span}")
        if self.effective_size is not None:
            lines.append(f"The effective sample size is {self.effective_size:,.0f}.")
        if (share := self.untried) >= 0.0005:
            lines.append(f"{share:.1%} of its future is untried, and is valued at the worst.")
        return "\n  ".join(lines)


class _Estimate(NamedTuple):
    """A value, and the terms of its error. Two policies' terms subtract to give their gap's."""

    value: float
    untried: float
    errors: Floats  # one for each step or episode
    doubts: Floats  # for what so few steps cannot show, and for the sample of starts


def evaluate(path: SamplePath, policy: ArrayLike, discount: float | None = None) -> Evaluation:
    """Judge a policy, in any form that `path.aligned` takes, against what the logger earned.

    Values are averaged over `path.starts()`. The intervals are for a policy chosen without this
    log: one that was fitted to it looks better than it is, so use `path.split()`.

    >>> from cetutor import from_log
    >>> path = from_log(["lead"] * 200, ["call", "email"] * 100, [4, 1, 2, 1] * 50, ended=True)
    >>> evaluate(path, {"lead": "call"}).verdict
    'gain'
    """
    validate.instance("path", path, SamplePath)
    path = path if discount is None else path._but(discount=path.discount_or(discount))
    policy = path.aligned(policy)
    _refuse_if_misleading(path)
    worst, best = value_range(path, path.discount)
    ours, theirs = (_by_counts if path.states_repeat else _by_episodes)(path, policy, worst, best)

    def bound(side: int, estimate: _Estimate, limit: float) -> float:
        if worst == best and not (best and path.counts()[path.allowed].all()):
            return side * np.inf  # a log with one reward says nothing of what others there are
        squares = estimate.errors**2
        variance = squares.sum() + estimate.doubts @ estimate.doubts
        # Student's t widens the interval when a few steps make most of the variance.
        freedom = 1 / ((squares / (variance or 1)) ** 2).sum().clip(1e-9, 1)
        end = side * estimate.value + special.stdtrit(freedom, 0.95) * np.sqrt(variance)
        end = min(end, side * limit) if path.discount < 1 else end
        return float(side * (end + 1e-9 * max(-worst, best)))  # with room for rounding

    least, most = (_Estimate._make(map(operator.sub, ours[i], theirs[1 - i])) for i in (0, 1))
    return Evaluation(
        value=ours[0].value,
        interval=(bound(-1, ours[0], worst), bound(1, ours[1], best)),
        gain=ours[0].value - theirs[0].value,
        gain_interval=(bound(-1, least, worst - best), bound(1, most, best - worst)),
        untried=ours[0].untried,
        effective_size=None if path.states_repeat else importance_sampling(path, policy)[1],
    )


def _by_counts(path: SamplePath, policy: Floats, *futures: float) -> list[list[_Estimate]]:
    """The policy's estimates and the logger's, if what is untried is worth each of `futures`."""
    pairs, shape, model = path.pairs(), policy.shape, empirical_mdp(path)
    tried = shown = (path.counts() > 0).astype(np.float64)
    if path.ended.any():  # a few tries that all stayed put would trap a policy for ever
        left = np.bincount(pairs, path.following != path.states[:-1], policy.size).reshape(shape)
        shown = tried * ((left > 0) | (path.counts() > 5) | (policy < 0.99))
    given = not path.counted and (path.propensities == path.behaviour.take(pairs)).all()
    if given and not path.behaviour[~path.usable].any():  # else it is what it was seen to do
        logger = _in_model(path, model, path.behaviour, tried, futures)
        return [_in_model(path, model, policy, shown, futures), logger]
    plain, plain_model = path, model
    if not path.counted:
        # The logger may have known more than the state, so its steps count as they came.
        plain = path._but(propensities=np.ones(len(path)))
        plain_model = model if np.allclose(plain.weights, path.weights) else empirical_mdp(plain)
        n = path.counts().sum(axis=1, keepdims=True).clip(1)
        sums = [np.bincount(pairs, path.propensities**-k, policy.size) for k in (1, 2)]
        shown = shown * (1 - _unmatched(sums[0].reshape(shape) / n, sums[1].reshape(shape) / n, n))
    habits = columns.shares(np.bincount(pairs, path.stands_for, policy.size), path.behaviour)
    logger = _in_model(plain, plain_model, habits, tried, futures, counted=True)
    return [_in_model(path, model, policy, shown, futures), logger]


def _in_model(
    path: SamplePath,
    model: MDP,
    policy: Floats,
    shown: Floats,
    futures: tuple[float, ...],
    counted: bool = False,
) -> list[_Estimate]:
    """One policy in an empirical MDP. `shown` is the share of each pair that the log speaks for."""
    known, pairs, counts = policy * shown, path.pairs(), path.counts().ravel()
    gains = np.column_stack([(known * model.rewards).sum(axis=1), (policy - known).sum(axis=1)])
    earned, untried = model.discounted_sum(known, model.discount, gains).T
    visits = model.discounted_sum(known, model.discount, model.starts, transpose=True)
    leverage = (visits[:, None] * known).ravel() / counts.clip(1)
    weights, reliance = leverage[pairs] * path.weights, leverage / max(leverage.max(), 1e-300)

    def estimate(future: float) -> _Estimate:
        values = earned + untried * future
        value, share = float(model.starts @ values), float(np.clip(model.starts @ untried, 0, 1))
        targets = path.rewards + model.discount * np.append(values, 0)[path.following]
        surprises = targets - model.action_values(values).take(pairs)
        # A typical surprise where the policy goes, starting from one step's worth of a wide guess.
        guess = targets.var() + np.ptp(path.rewards) ** 2 / 4
        typical = (reliance[pairs] @ surprises**2 + guess) / (reliance @ (counts - 1).clip(0) + 1)
        starts = (values - value) * np.sqrt(model.starts / path.opens.sum()) * path.breaks.any()
        if counted:  # the logger's choices are a sample too
            surprises = targets - values[path.states[:-1]]
        doubts = np.append(leverage * np.sqrt(DOUBT * typical), starts)
        return _Estimate(value, share, weights * surprises, doubts)

    return list(map(estimate, futures)) if untried.any() else [estimate(0)] * len(futures)


def _by_episodes(path: SamplePath, policy: Floats, *futures: float) -> list[list[_Estimate]]:
    """As `_by_counts`. Untried here is what follows a time-out, and episodes that the log lacks."""
    timed_out = np.append(path.breaks[:-1], True) & ~path.ended

    def estimate(policy: Floats, future: float) -> _Estimate:
        paid = path._but(rewards=path.rewards + path.discount * future * timed_out)
        value, size, mean, errors = importance_sampling(paid, policy)
        if size < FEWEST_EPISODES:
            return _Estimate(future, 1.0, 0 * errors, np.zeros(1))
        lacking = float(_unmatched(mean, mean**2 * len(errors) / size, len(errors)))
        after = importance_sampling(path._but(rewards=path.discount * timed_out), policy).value
        doubt = np.sqrt([DOUBT]) * np.ptp(np.add.reduceat(path.rewards, path.episodes()[0])) / 2
        untried = after + lacking * (1 - after)
        return _Estimate(value + lacking * (future - value), untried, errors, doubt / size)

    return [[estimate(each, future) for future in futures] for each in (policy, path.behaviour)]


def _unmatched(mean: Any, mean_square: Any, n: Any) -> Floats:
    """How far the mean of n ratios is from 1, beyond what luck explains.

    It falls short where the logger never gave an action a chance, and strays if propensities lie.
    """
    error = np.sqrt(np.maximum(mean_square / np.maximum(mean, 1e-300) - 1, 0) / n)
    gap = abs(mean - 1) - 1e-9
    # Among many honest means a few stray by luck, so the smaller their share, the higher the bar.
    share = np.sum((mean > 0) & (gap > 3 * error)).clip(1) / np.sum(mean > 0).clip(1)
    return np.asarray(np.clip(gap - np.sqrt(9 - 2 * np.log(share)) * error, 0, 1))


def _refuse_if_misleading(path: SamplePath) -> None:
    if not path.in_order and path.ended.any():
        raise ValueError(
            "Many rows do not start where the row before led, so where episodes start is unknown; "
            "give from_log `episodes`, with each episode's rows in order of time."
        )
    active = np.flatnonzero((path.states[:-1] != path.states[-1]) | (path.rewards != 0))
    if not path.breaks.any() and active.size and len(path) - active[-1] > max(50, len(path) / 2):
        raise ValueError(
            f"From step {active[-1] + 1:,} on, this log stays in state "
            f"{path.state_labels[path.states[-1]]} and earns nothing, so every policy would look "
            "alike. If that ends an episode, say so with `terminal` in MDP or `ended` in from_log."
        )
