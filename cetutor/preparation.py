"""Three steps that prepare a log for a search, as in lesson 6. Each returns a new `Log`."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ._support import validate
from ._support.validate import Flags, Floats
from .logs import SamplePath, kept_to


@dataclass(frozen=True, eq=False)
class Log:
    """A path of N steps, and what a score makes of it.

    The (S,) `shares` weigh the states, and sum to 1. A target's ratio at step t is its probability
    of the logged action over `propensities[t]`. Wherever it would take an action outside the
    (S, A) `usable` ones, it does as the `logger` does.
    """

    path: SamplePath
    shares: Floats
    rewards: Floats
    propensities: Floats
    logger: Floats
    usable: Flags

    @property
    def weights(self) -> Floats:
        """Each step's part of its state's share. Shape (N,)."""
        visits = self.path.counts().sum(axis=1)
        return np.asarray(self.shares / visits.clip(1))[self.path.states[:-1]]

    def supported(self, policies: Floats) -> Floats:
        """The policies that are really followed. Shape (..., S, A)."""
        return policies if self.usable.all() else kept_to(self.usable, self.logger, policies)


def as_logged(path: SamplePath) -> Log:
    """The log as Algorithm 1 takes it: every step weighs 1/N, and the ratios are the logger's."""
    validate.instance("path", path, SamplePath)
    usable = path.usable if path.counted else path.allowed
    propensities = path.propensities / path.stands_for
    return Log(path, path.frequencies(), path.rewards, propensities, path.behaviour, usable)


def levelled(log: Log) -> Log:
    """Weigh a state by the root of its visits, so that where the logger lingered is not all."""
    return replace(log, shares=np.sqrt(log.shares) / np.sqrt(log.shares).sum())


def counted(log: Log) -> Log:
    """Take the ratios against what the log did, and follow it in place of an untried action."""
    path, states = log.path, log.path.states[:-1]
    visits = np.bincount(states, path.stands_for)[states]
    habitual = path.counts().take(path.pairs()) / visits / path.weights
    # In a state that no step starts from, the logger's favourites stand in for the actions tried.
    usable = (path.counts() > 0) | (path.habits == path.habits.max(axis=1, keepdims=True))
    return replace(log, propensities=habitual, logger=path.habits, usable=usable)


def centred(log: Log) -> Log:
    """Set the mean reward aside, which features without a constant cannot draw.

    Where episodes end, the rewards' zero is part of the problem, and stays.
    """
    return log if log.path.ended.any() else replace(log, rewards=log.rewards - log.rewards.mean())


def prepared(path: SamplePath, features: ArrayLike) -> Log:
    """The log that a default search scores on, with the (S, k) features.

    If over a tenth of the steps are the only try of their state and action, about as many would
    next be new (the Good-Turing estimate). Counting would then leave much of a policy to the log,
    so it is left out, unless the features are a table and cannot pool the tries either.
    """
    log, tries = centred(levelled(as_logged(path))), path.counts()
    thin = np.count_nonzero(tries == 1) > len(path) / 10
    pooling = validate.features(features, path.n_states).shape[1] < tries.any(axis=1).sum()
    return log if thin and pooling else counted(log)
