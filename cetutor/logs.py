"""A logged sample path: all that the estimators and the search ever see."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ._support import columns, validate
from ._support.validate import Flags, Floats, Ints, Seed

T = TypeVar("T")
# A part of a path takes a slice of the first attributes, and derives the others anew.
PER_STEP = *columns.Rows._fields, "stands_for"
RECOUNTED = "following", "weights", "usable", "habits", "_counts", "set_aside"


def _read_only(value: T) -> T:
    """Compiled loops trust a path's indices, so its arrays are locked."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value


def derived(compute: Callable[[Any], T]) -> "cached_property[T]":
    """A read-only attribute, computed on first use unless the path was made with it."""
    return cached_property(wraps(compute)(lambda self: _read_only(compute(self))))


@dataclass(frozen=True, init=False, repr=False, eq=False)
class SamplePath:
    """The log s_0, a_0, r_0, s_1, ..., s_N of one run of the behaviour policy.

    states is (N + 1,), actions and rewards are (N,), and behaviour is the (S, A) policy that chose
    the actions. The path keeps read-only copies. For labels, episodes or an unknown behaviour, use
    `from_log`: step t then starts in `states[t]` and leads to `next_states[t]`.

    >>> SamplePath([0, 1, 0], [1, 0], [1.0, 0.0], behaviour=[[0.5, 0.5], [0.5, 0.5]])
    SamplePath(2 steps, 2 of 2 states visited, total reward 1)
    """

    states: Ints
    actions: Ints
    rewards: Floats
    behaviour: Floats
    discount: float = 0.99
    states_repeat: bool = True  #: False for observations, where each row is a state of its own
    counted: bool = False  #: True if the propensities were not given, but counted from the log
    in_order: bool = True  #: False if the rows are so mixed that episodes' starts are unknown
    set_aside: dict[str, int] | None = None  #: how many of the log's rows are no step, by reason

    def __init__(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        behaviour: ArrayLike,
        discount: float = 0.99,
    ) -> None:
        behaviour = validate.policy("behaviour", behaviour, (None, None)).copy()
        n_states = validate.count("the number of states", len(behaviour), 1, validate.MAX_STATES)
        rewards = validate.numeric("rewards", rewards)
        validate.count("the number of rewards", rewards.size, 1, validate.MAX_PATH_STEPS)
        rewards = validate.array("rewards", rewards, steps=None).copy()
        states = validate.indices("states", states, n_states, "states (rows) of behaviour")
        actions = validate.indices("actions", actions, behaviour.shape[1], "columns of behaviour")
        if not len(states) - 1 == len(actions) == len(rewards):
            raise ValueError(
                f"There are {len(states)} states, {len(actions)} actions and {len(rewards)} "
                "rewards; give N actions, N rewards and N + 1 states, with the last one reached."
            )
        if not behaviour.all() and (bad := behaviour[states[:-1], actions] == 0).any():
            [t] = validate.first(bad)
            raise ValueError(
                f"actions[{t}] is {actions[t]}, to which behaviour gives probability 0 in state "
                f"{states[t]}; pass the policy that really logged this path."
            )
        known = {"states": states, "actions": actions, "rewards": rewards, "behaviour": behaviour}
        self.__setstate__(known | {"discount": checked_discount(discount, ends=False)})

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update({name: _read_only(value) for name, value in attributes.items()})

    @classmethod
    def unchecked(cls, **attributes: Any) -> "SamplePath":
        """A path from arrays that the library made itself, which need no check and no copy."""
        path = object.__new__(cls)
        path.__setstate__(attributes)
        return path

    # What follows holds for one unbroken run. `from_log` supplies what a log says instead.

    @derived
    def next_states(self) -> Ints:
        """Where each step leads. Shape (N,)."""
        return self.states[1:]

    @derived
    def ended(self) -> Flags:
        """True for a step after which nothing more is earned. Shape (N,)."""
        return np.zeros(len(self), bool)

    @derived
    def breaks(self) -> Flags:
        """True where the next step does not follow on: an ending or a time-out. Shape (N,)."""
        return self.ended

    @derived
    def opens(self) -> Floats:
        """How many episodes each step stands for the start of. Shape (N,)."""
        return np.append(1.0, self.breaks[:-1])

    @derived
    def propensities(self) -> Floats:
        """The probability with which each logged action was chosen. Shape (N,)."""
        return self.behaviour.take(self.pairs())

    @derived
    def stands_for(self) -> Floats:
        """How many rows each step speaks for: itself, and any like it that lead nowhere. (N,)."""
        return np.ones(len(self))

    @derived
    def allowed(self) -> Flags:
        """False where a given behaviour forbids the action. Shape (S, A)."""
        return self.behaviour > 0

    @derived
    def state_labels(self) -> NDArray[Any]:
        """The state that each row of a policy belongs to. Shape (S,), or (S, d)."""
        return np.arange(self.n_states)

    @derived
    def action_labels(self) -> NDArray[Any]:
        """The action that each column of a policy belongs to. Shape (A,)."""
        return np.arange(self.n_actions)

    # The rest holds for every path.

    @derived
    def following(self) -> Ints:
        """The next state, or S after an ending: pad a table with a zero row to look ahead. (N,)."""
        return np.where(self.ended, self.n_states, self.next_states)

    @derived
    def weights(self) -> Floats:
        """Each step's weight among those with its state and action, with mean 1. Shape (N,).

        It goes as 1 / propensity, so times when an action was in favour do not count for more.
        """
        pairs, raw = self.pairs(), self.stands_for / self.propensities
        return np.asarray(raw * self.counts().take(pairs) / np.bincount(pairs, raw)[pairs])

    @derived
    def usable(self) -> Flags:
        """The actions a policy may take: those tried in a state, or else those allowed. (S, A)."""
        tried = self.counts() > 0
        return np.where(tried.any(axis=1, keepdims=True) & self.states_repeat, tried, self.allowed)

    @property
    def n_states(self) -> int:
        return int(self.behaviour.shape[0])

    @property
    def n_actions(self) -> int:
        return int(self.behaviour.shape[1])

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        n_runs = 1 + np.count_nonzero(self.breaks[:-1])
        steps = f"{len(self):,} steps" + (f" in {n_runs:,} episodes" if n_runs > 1 else "")
        seen = f"{len(np.union1d(self.states, self.next_states))} of {self.n_states} states visited"
        if not self.states_repeat:
            seen = f"observations of size {self.state_labels.shape[1]}"
        aside = "".join(
            f"; {n:,} set aside {why}" for why, n in (self.set_aside or {}).items() if n
        )
        return f"SamplePath({steps}, {seen}, total reward {self.rewards.sum():g}{aside})"

    def head(self, n_steps: int) -> "SamplePath":
        """The first `n_steps` steps, as a path of their own with the same states and behaviour."""
        return self._part(np.arange(validate.count("n_steps", n_steps, 1, len(self))))

    def split(self, share: float = 0.5, rng: Seed = 0) -> tuple["SamplePath", "SamplePath"]:
        """About `share` of the steps to learn on, and the rest to judge on. Both keep all labels.

        Whole episodes are dealt at random, as a file may be sorted. An unbroken path is cut once.
        """
        wanted = validate.number("share", share, 0, 1, "()") * len(self)
        lengths = self.episodes(None if self.breaks.any() else 1)[1]
        if len(lengths) < 2:
            raise ValueError("This path is a single episode or step, so log more before splitting.")
        order = np.arange(len(lengths))
        if self.breaks.any():
            validate.generator(rng).shuffle(order)
        n_first = 1 + abs(lengths[order[:-1]].cumsum() - wanted).argmin()
        first = (order.argsort() < n_first).repeat(lengths)
        return self._part(np.flatnonzero(first)), self._part(np.flatnonzero(~first))

    def _part(self, steps: Ints) -> "SamplePath":
        kept = {name: getattr(self, name)[steps] for name in PER_STEP}
        kept["opens"][0] = max(kept["opens"][0], 1)  # the rest of an unbroken path starts too
        return self._but(**kept | {"states": np.append(kept["states"], kept["next_states"][-1])})

    def _but(self, **changes: Any) -> "SamplePath":
        kept = {name: value for name, value in vars(self).items() if name not in RECOUNTED}
        return self.unchecked(**kept | changes)

    def episodes(self, horizon: int | None = None) -> tuple[Ints, Ints]:
        """The first step and the length of each episode, or of each whole stretch of `horizon`."""
        firsts = np.flatnonzero(np.append(True, self.breaks[:-1]))
        lengths = np.diff(firsts, append=len(self))
        if horizon is None:
            return firsts, lengths
        horizon = validate.count("horizon", horizon, 1, lengths.max())
        ages = np.arange(len(self)) - firsts.repeat(lengths)
        lasts = np.flatnonzero((ages + 1) % horizon == 0)
        return lasts + 1 - horizon, np.full(len(lasts), horizon)

    def table(self, policy: Any) -> pd.DataFrame:
        """The policy as a DataFrame, with the log's labels on its rows and columns."""
        rows = self.state_labels if self.states_repeat else np.arange(self.n_states)
        index = pd.MultiIndex.from_arrays(rows.T) if rows.ndim > 1 else rows
        return pd.DataFrame(self.aligned(policy), index, self.action_labels.tolist())

    def aligned(self, policy: Any, *, batch: bool = False) -> Floats:
        """The (S, A) array of a policy: an array, a `table`, or a Series or dict of actions.

        Labels are matched by name. They may leave out actions, and states where the log never acts.
        """
        if isinstance(policy, dict | pd.Series):
            policy = pd.get_dummies(pd.Series(policy), dtype=float)
        if isinstance(policy, pd.DataFrame):
            usual = self.table(self.habits)
            policy = policy if self.states_repeat else policy.reset_index(drop=True)
            for axis, labels in enumerate(usual.axes):
                if policy.axes[axis].equals(pd.RangeIndex(len(labels))):  # it has no labels
                    policy = policy.set_axis(labels, axis=axis)
            unknown = policy.columns[policy.any()].difference(usual.columns).tolist()
            lacking = usual.index[self._counts.any(axis=1)].difference(policy.index).tolist()
            if unknown or lacking:
                raise ValueError(
                    f"policy takes {unknown[0]!r}, which the log never did; use its action_labels."
                    if unknown
                    else f"policy has no row for {lacking[0]!r}; give one for each of state_labels."
                )
            policy = policy.reindex(columns=usual.columns, fill_value=0).reindex(usual.index)
            policy = policy.fillna(usual[~self._counts.any(axis=1)])
        return validate.policy("policy", policy, (self.n_states, self.n_actions), batch=batch)

    def pairs(self) -> Ints:
        """Each step's state and action as one index, s A + a. Shape (N,)."""
        return self.states[:-1] * self.n_actions + self.actions

    def counts(self) -> Ints:
        """How often each action was taken in each state. Shape (S, A)."""
        return self._counts.copy()

    def frequencies(self) -> Floats:
        """The share of the steps that start in each state, which tends to ν_b. Shape (S,)."""
        return np.asarray(self._counts.sum(axis=1) / len(self))

    def starts(self) -> Floats:
        """The share of the episodes that start in each state; if unbroken, `frequencies`. (S,)."""
        if not self.breaks.any():
            return self.frequencies()
        firsts = np.bincount(self.states[:-1], self.opens, self.n_states)
        return np.asarray(firsts / firsts.sum())

    def discount_or(self, discount: float | None) -> float:
        """`discount`, checked, or the path's own if that is None."""
        return checked_discount(self.discount if discount is None else discount, self.ended.any())

    def supported(self, policies: Any) -> Floats:
        """A policy or a batch that does as the log did whenever it would leave `usable`."""
        return kept_to(self.usable, self.habits, self.aligned(policies, batch=True))

    @derived
    def _counts(self) -> Ints:
        return np.bincount(self.pairs(), minlength=self.behaviour.size).reshape(self.n_states, -1)

    @derived
    def habits(self) -> Floats:
        """The log's own action frequencies, and the behaviour in states it never left. (S, A)."""
        return columns.shares(self.counts(), self.behaviour)


def kept_to(usable: Flags, logger: Floats, policies: Floats) -> Floats:
    """(..., S, A) policies that do as the `logger` does in place of any action not `usable`."""
    handed_over = np.einsum("...sa,sa->...s", policies, 1.0 - usable)
    return np.asarray(policies * usable + handed_over[..., None] * logger)


def checked_discount(discount: float, ends: bool | np.bool_) -> float:
    """A discount factor γ in [0, 1], and below 1 unless episodes end."""
    if (discount := validate.number("discount", discount, 0, 1)) == 1 and not ends:
        raise ValueError("discount is 1; nothing ends here, so mark endings or choose from [0, 1).")
    return discount


def from_log(
    states: ArrayLike,
    actions: ArrayLike,
    rewards: ArrayLike,
    next_states: ArrayLike | None = None,
    *,
    episodes: ArrayLike | None = None,
    ended: ArrayLike | None = None,
    propensities: ArrayLike | None = None,
    discount: float = 0.99,
) -> SamplePath:
    """A path from the columns of a log, with one row for each step.

    states and actions are words or numbers; `state_labels` and `action_labels` list them, sorted
    or in an ordered categorical's order. An (N, d) array of floats is observations instead, and
    each is a state of its own.

    `ended` marks a step after which nothing more is earned. Any other end of one of the `episodes`
    is a time-out, and values carry on from the next state. Without `next_states`, a row leads to
    the next row of its episode, so a timed-out episode's last row is no step. `propensities` is the
    probability of each logged action; where states repeat, `behaviour` is counted.

    >>> path = from_log(["new", "keen", "new"], ["call", "quote", "drop"], [-1, 20, 0],
    ...                 ended=[False, True, True])
    >>> path, path.state_labels.tolist()
    (SamplePath(3 steps in 2 episodes, 2 of 2 states visited, total reward 19), ['keen', 'new'])
    """
    known = columns.read(
        states=states,
        actions=actions,
        rewards=rewards,
        next_states=next_states,
        episodes=episodes,
        ended=ended,
        propensities=propensities,
    )
    return SamplePath.unchecked(discount=checked_discount(discount, known["ended"].any()), **known)
