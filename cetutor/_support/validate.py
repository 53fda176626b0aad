"""Argument checks. Compiled loops trust their indices, so everything is checked here first.

Each function returns the argument in the one form the library computes with, or raises an error
that names the argument, the cause and the cure.
"""

import difflib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import fields
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
Scorer: TypeAlias = Callable[[Floats], Floats]  # from a batch to a result for each
Seed: TypeAlias = int | np.random.Generator | None

MAX_STATES = 1_000_000
MAX_PATH_STEPS = 20_000_000
MAX_FEATURES = 2_000
MAX_SEARCH_PAIRS = 500_000  # every candidate of a policy search is a table this large
MAX_SEARCH_STEPS = 10_000_000
MAX_NUMBERS = 300_000_000  # in any one working array: 2.4 GB
SUM_TOLERANCE = 1e-5  # lets float32 probabilities through


def number(name: str, value: object, low: float, high: float, ends: str = "[]") -> float:
    """A finite number between `low` and `high`; `ends` is "[]", "[)", "(]" or "()"."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}.")
    x = float(value)
    above = x >= low if ends[0] == "[" else x > low
    below = x <= high if ends[1] == "]" else x < high
    if not (above and below and math.isfinite(x)):
        raise ValueError(
            f"{name} is {x:g}; choose a finite value in {ends[0]}{low:g}, {high:g}{ends[1]}."
        )
    return x


def positive(name: str, value: object) -> float:
    """A finite number above zero."""
    return number(name, value, 0, math.inf, "()")


def count(name: str, value: object, low: int, high: int) -> int:
    """A whole number from `low` to `high`. Floats such as 2e5 count as whole."""
    x = number(name, value, -math.inf, math.inf, "()")
    if not x.is_integer() or not low <= x <= high:
        raise ValueError(f"{name} is {value}; choose a whole number from {low:,} to {high:,}.")
    return int(x)


def fits(what: str, n_numbers: int, cure: str) -> None:
    """Refuse a job before it allocates more than `MAX_NUMBERS` numbers."""
    if n_numbers > MAX_NUMBERS:
        raise ValueError(
            f"{what} would take {n_numbers:,} numbers, past the limit of {MAX_NUMBERS:,}; {cure}."
        )


def instance(name: str, value: object, kind: type) -> None:
    """Catch arguments given in the wrong order."""
    if not isinstance(value, kind):
        raise TypeError(
            f"{name} must be a cetutor.{kind.__name__}, not {type(value).__name__}; "
            "check the order of the arguments."
        )


def setting_names(given: Iterable[str], kind: type) -> None:
    """Every name must be a field of the dataclass `kind`."""
    known = [field.name for field in fields(kind)]
    for name in given:
        if name not in known:
            [closest] = difflib.get_close_matches(name, known, n=1, cutoff=0)
            raise TypeError(
                f"There is no setting called {name!r}; did you mean {closest!r}? "
                f"The settings are {', '.join(known)}."
            )


def schedule(name: str, size: object, high: float = 1.0) -> Iterator[float]:
    """A step size's values at t = 1, 2, ..., each above 0 and at most `high`."""

    def checked(value: object) -> float:
        if type(value) is float and 0 < value < high:  # a schedule comes here at every step
            return value
        return number(name, value, 0, high, "(]")

    if callable(size):
        return map(checked, map(size, itertools.count(1)))
    return itertools.repeat(checked(size))


def box(bounds: Any, d: int) -> tuple[Floats, Floats]:
    """The (d,) lower and upper ends, from (low, high) or from SciPy's pair for each variable."""
    forms = (
        f"give a tuple (low, high), each a number or an array of {d}, with low below high; or a "
        f"list of {d} tuples, one (low, high) for each variable"
    )
    try:
        ends = (-math.inf, math.inf) if bounds is None else bounds
        in_pairs = len(ends) == d and all(np.shape(end) == (2,) for end in ends)
        ambiguous = False
        if in_pairs and d == 2:  # both forms have this shape, so the brackets must tell
            in_pairs = all(isinstance(end, tuple) for end in ends)
            ambiguous = not isinstance(ends, list if in_pairs else tuple)
        ends = zip(*ends, strict=True) if in_pairs else ends
        low, high = (np.broadcast_to(np.asarray(end, float), d) for end in ends)
    except (TypeError, ValueError):
        raise ValueError(f"bounds is {bounds!r}; {forms}.") from None
    if ambiguous:
        raise ValueError(f"bounds is {bounds!r}, which can be read in two ways; {forms}.")
    if not (low < high).all():
        raise ValueError(f"bounds is {bounds!r}; {forms}.")
    return low, high


def generator(rng: Seed) -> np.random.Generator:
    """A `Generator` from a seed, a `Generator`, or None for fresh entropy."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng must be a seed from 0 up or a Generator, not {rng!r}.") from None


def numeric(name: str, value: ArrayLike) -> NDArray[Any]:
    """An array of real numbers, of any shape and dtype."""
    try:
        values = np.asarray(value)
        if values.dtype == object and values.ndim:
            values = values.astype(float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a rectangular array of numbers: {error}") from None
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {values.dtype.name} values.")
    return values


def array(name: str, value: ArrayLike, *, batch: bool = False, **axes: int | None) -> Floats:
    """A finite, contiguous float64 array with the named axes; None allows any length.

    With `batch`, one more axis may stand in front.
    """
    values = numeric(name, value)
    sizes = list(axes.values())
    shape = values.shape[1:] if batch and values.ndim == len(sizes) + 1 else values.shape

    def matches(shape: tuple[int, ...]) -> bool:
        return len(shape) == len(sizes) and all(
            wanted in (None, actual) for wanted, actual in zip(sizes, shape, strict=True)
        )

    if not matches(shape):
        wanted = ", ".join(axis if n is None else f"{n} {axis}" for axis, n in axes.items())
        cure = "its axes look swapped, so transpose it" if matches(shape[::-1]) else "reshape it"
        raise ValueError(f"{name} has shape {values.shape} but needs ({wanted}); {cure}.")
    if not values.size:
        raise ValueError(f"{name} is empty, with shape {values.shape}; give it some entries.")
    fits(name, values.size, "use a smaller one")
    values = np.ascontiguousarray(values, dtype=np.float64)
    if not np.isfinite(values).all():
        where = first(~np.isfinite(values))
        raise ValueError(f"{name}{where} is {values[*where]}; replace it with a finite number.")
    return values


def indices(name: str, value: ArrayLike, n: int, of: str) -> Ints:
    """A fresh 1-D array of whole numbers in 0..n-1; `of` says where `n` comes from."""
    values = numeric(name, value)
    if values.dtype.kind not in "iu" or values.ndim != 1:
        values = array(name, values, entries=None)
        bad = values % 1 != 0
        if bad.any():
            raise ValueError(f"{name}{first(bad)} is {values[bad][0]}; use whole numbers.")
    if values.size and (values.min() < 0 or values.max() >= n):
        bad = (values < 0) | (values >= n)
        raise ValueError(
            f"{name}{first(bad)} is {values[bad][0]:g}, outside the {n} {of}; "
            f"number them from 0 to {n - 1}."
        )
    return values.astype(np.intp)


def policy(
    name: str, value: ArrayLike, shape: tuple[int | None, int | None], *, batch: bool = False
) -> Floats:
    """An (S, A) array, or a batch of them, whose rows are probability distributions."""
    values = numeric(name, value)
    if values.ndim == 1:
        raise ValueError(
            f"{name} has shape {values.shape}, but a policy has a row for each state and a column "
            "for each action; for weights w pass policies(w), and for one action in each state "
            "pass np.eye(n_actions)[actions]."
        )
    values = array(name, values, batch=batch, states=shape[0], actions=shape[1])
    if values.min() < 0:
        raise ValueError(f"{name}{first(values < 0)} is negative; use probabilities from 0 to 1.")
    sums = values @ np.ones(values.shape[-1])
    if (bad := abs(sums - 1) > SUM_TOLERANCE).any():
        raise ValueError(
            f"{name}{first(bad)} sums to {sums[bad][0]:g}, not 1; each row holds one state's "
            "action probabilities, so divide it by its sum."
        )
    return values


def features(value: ArrayLike, n_states: int | None) -> Floats:
    """An (S, k) feature matrix Φ."""
    values = array("features", value, states=n_states, features=None)
    count("the number of columns of features", values.shape[1], 1, MAX_FEATURES)
    return values


def policy_features(value: ArrayLike, shape: tuple[int | None, int | None]) -> Floats:
    """An (S, A, k2) array of state-action features ψ."""
    values = array("policy_features", value, states=shape[0], actions=shape[1], features=None)
    count("the last axis of policy_features", values.shape[2], 1, MAX_FEATURES)
    return values


def covered(name: str, value: ArrayLike, allowed: Flags) -> Floats:
    """A policy or a batch that keeps to the (S, A) actions which the behaviour takes (A2)."""
    targets = policy(name, value, allowed.shape, batch=True)
    if not allowed.all() and (bad := (targets > 0) & ~allowed).any():
        *_, state, action = first(bad)
        raise ValueError(
            f"{name} takes action {action} in state {state}, which behaviour never does "
            "(assumption A2), so no path can tell what follows; use a behaviour that gives "
            "every action some probability."
        )
    return targets


def on_copies(
    function: Callable[..., Any], convert: Callable[[Any], Any] = np.asarray
) -> Callable[..., Any]:
    """A student's `function`, made safe to build on: it may work in place, or return a list."""

    def call(*arguments: Any) -> Any:
        return convert(
            function(*(a.item() if isinstance(a, np.generic) else copy(a) for a in arguments))
        )

    return call


def first(mask: NDArray[np.bool_]) -> list[int]:
    """The index of the first true entry, as a list, which prints like a subscript."""
    return [int(i) for i in np.unravel_index(mask.argmax(), mask.shape)]
