"""The fast form of `prediction.py`'s sums over a log, for B targets at once.

The compiled loops check nothing: callers pass contiguous arrays with valid indices. They allocate
nothing and call no NumPy routine either, which keeps each one's compile time under a second.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numba import config, njit, uint64
from scipy import sparse
from threadpoolctl import ThreadpoolController

from ..preparation import Log
from .validate import Floats, Ints, Scorer

#: For each step: its state, its pair s A + a, what follows, 1 / propensity, γλ or 0, its reward.
Steps: TypeAlias = tuple[Ints, Ints, Ints, Floats, Floats, Floats]

CORES: int = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
#: A context. On products this small BLAS's threads mostly spin, on cores that others need.
one_blas_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")
LANES = 8  # numbers in one vector instruction, and in one cache line


def in_pieces(function: Scorer, batch: Floats, size: int) -> Floats:
    """`function(batch)`, a few rows at a time, where each row needs `size` numbers of room."""
    piece = max(1, min(256, 2_000_000 // size))
    return np.concatenate([function(batch[i : i + piece]) for i in range(0, len(batch), piece)])


def remembering(score: Scorer) -> Scorer:
    """`score`, computed once for each policy to six decimals: many a sharp w repeats a policy."""
    known: dict[int, float] = {}

    def remembered(targets: Floats) -> Floats:
        keys = [hash(target.tobytes()) for target in (1e6 * targets + 0.5).astype(np.int32)]
        if new := {key: i for i, key in enumerate(keys) if key not in known}:
            known.update(zip(new, score(targets[list(new.values())]), strict=True))
        return np.array([known[key] for key in keys])

    return remembered


def summing(log: Log, white: Floats, discount: float, lam: float) -> "AlongPath | ByPair":
    """The sums for the (S, k) features: by pair, if λ = 0 and a table of the pairs fits."""
    size = np.count_nonzero(log.path.counts(), axis=1) @ np.count_nonzero(white, axis=1)
    if lam or size * white.shape[1] > 30_000_000:
        return AlongPath(log, white, discount, lam)
    return ByPair(log, white, discount)


class ByPair:
    """At λ = 0, each sum needs only totals for each state and action that the log tried."""

    def __init__(self, log: Log, white: Floats, discount: float) -> None:
        path, k = log.path, white.shape[1]
        self.log, self.tried = log, np.flatnonzero(path.counts())
        self.places = (np.cumsum(path.counts() > 0) - 1)[path.pairs()]
        self.phi, mass = white[self.tried // path.n_actions], log.weights / log.propensities
        moves = mass * ~path.ended, (self.places, path.next_states)
        ahead = sparse.csr_array(moves, (len(self.tried), len(white))) @ white
        change = self._total(mass)[:, None] * self.phi - discount * ahead
        sides: list[Any] = [self.phi, np.column_stack([change, self._total(mass * log.rewards)])]
        if 20 * np.count_nonzero(self.phi) < self.phi.size:  # a table
            sides = list(map(sparse.csc_array, sides))
        rows, columns = np.divmod(np.arange(k * (k + 1)), k + 1)
        self.terms = sides[0][:, rows] * sides[1][:, columns]  # each pair's [A | b], flattened

    def systems(self, targets: Floats) -> Floats:
        """[A | b] for (B, S, A) targets. Shape (B, k, k + 1)."""
        systems = self._chances(targets).T @ self.terms
        return np.asarray(systems).reshape(len(targets), self.phi.shape[1], -1)

    def gains(self, errors: Floats) -> Callable[[Floats, Floats], Floats]:
        """A function from targets and their (B, k) u to Σ g_t and Σ g_t². Shape (2, B)."""
        # g_t = uᵀφ (π y_t - z_t), and within a pair uᵀφ and π are constant.
        weighted = self.log.weights * errors
        y, z = weighted / self.log.propensities, weighted * self.log.path.stands_for
        y, z, yy, yz, zz = map(self._total, (y, z, y * y, 2 * y * z, z * z))

        def of(targets: Floats, u: Floats) -> Floats:
            worth = self.phi @ u.T
            both = self._chances(targets) * worth
            squares = yy @ both**2 - yz @ (both * worth) + zz @ worth**2
            return np.array([y @ both - z @ worth, squares])

        return of

    def _chances(self, targets: Floats) -> Floats:
        return targets.reshape(len(targets), -1).T[self.tried]

    def _total(self, per_step: Floats) -> Floats:
        return np.asarray(np.bincount(self.places, per_step), float)


class AlongPath:
    """The same sums for any λ, by passes along the path."""

    def __init__(self, log: Log, white: Floats, discount: float, lam: float) -> None:
        path, self.discount, self.own = log.path, discount, log.path.stands_for
        self.left = white.T * log.shares / path.counts().sum(axis=1).clip(1)
        self.phi = np.pad(white, [(0, 1), (0, 1)])  # zeros follow an ending, and b has no feature
        factors = 1 / log.propensities, np.where(path.breaks, 0.0, discount * lam)
        self.steps = path.states[:-1], path.pairs(), path.following, *factors, log.rewards

    def systems(self, targets: Floats) -> Floats:
        table, k = _side_by_side(targets.reshape(len(targets), -1)), len(self.left)

        def columns(chosen: Ints) -> Floats:
            z = _zeros(len(chosen), table.shape[1])
            totals = _zeros(len(chosen), len(self.phi) - 1, table.shape[1])
            phi, paid = self.phi.take(chosen, axis=1), 1.0 * (chosen == k)
            _backwards(self.steps, self.discount, phi, paid, table, z, totals)
            return np.asarray(self.left @ _finite(totals[..., : len(targets)]))

        # Groups of four stay in the cache, and let Ctrl-C through.
        return np.concatenate(self._on_cores(columns, k + 1, 4, table.shape[1])).T

    def gains(self, errors: Floats) -> Callable[[Floats, Floats], Floats]:
        def of(targets: Floats, u: Floats) -> Floats:
            def some(chosen: Ints) -> Floats:
                table = _side_by_side(targets[chosen].reshape(len(chosen), -1))
                work = _zeros(4, table.shape[1])
                worth = _side_by_side(u[chosen] @ self.left)
                _forwards(self.steps, self.own, errors, table, worth, work)
                return _finite(work[:2, : len(chosen)])

            return np.hstack(self._on_cores(some, len(u), len(u), 1))

        return of

    def every_step(self, target: Floats, ridge: float) -> Floats:
        """x_t = A_t⁻¹b_t after each of the N steps, where A starts from `ridge` I. Shape (N, k)."""
        n, k = len(self.steps[0]), len(self.left)
        inverse, work, x = np.eye(k) / ridge, np.zeros((3, k)), np.zeros((n + 1, k))
        stride = 1 + 20_000_000 // k**2  # Python hears Ctrl-C only between compiled calls
        for t in range(0, n, stride):
            some: Any = tuple(column[t : t + stride] for column in self.steps)
            _recursively(some, self.discount, self.phi, target.ravel(), inverse, work, x[t:])
        return _finite(x[1:])

    def _on_cores(self, job: Callable[[Ints], Floats], n: int, most: int, size: int) -> list[Any]:
        """The job's results for items 0 to n - 1, at `most` so many at a time."""
        threads = min(CORES, n, 1 + n * size * len(self.steps[0]) // 5_000_000)
        groups = np.array_split(np.arange(n), threads * math.ceil(n / threads / most))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(job, groups) if threads > 1 else map(job, groups))


def _side_by_side(rows: Floats) -> Floats:
    """B rows as the columns of a table, padded to whole vectors."""
    table = _zeros(rows.shape[1], -(-len(rows) // LANES) * LANES)
    table[:, : len(rows)] = rows.T
    table[abs(table) < 1e-40] = 0  # their products would be subnormal, which is very slow
    return table


def _zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, where vector instructions run fastest."""
    spare = np.zeros(math.prod(shape) + LANES)
    start = -spare.ctypes.data // 8 % LANES
    return spare[start : start - LANES].reshape(shape)


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError(
            "The eligibility traces overflowed: this path multiplies too many large importance "
            "ratios in a row. Lower lam, or use a target closer to the behaviour."
        )
    return values


@njit(cache=True, nogil=True, fastmath={"contract"})
def _backwards(
    steps: Steps, discount: float, phi: Floats, paid: Floats, pi: Floats, z: Floats, totals: Floats
) -> None:
    """[A | b] = Σ φ_t z_tᵀ, where z_t = c_t ([φ_t - γφ'_t | r_t] + γλ z_{t+1}) is a reversed trace.

    Adding z_t to a total for its state takes O(k) a step, against O(k²) for an outer product.
    """
    states, pairs, following, inverses, fading, rewards = steps
    for step in range(len(pairs) - 1, -1, -1):
        t = uint64(step)  # unsigned indices spare numba its test for negative ones
        state, pair, after = uint64(states[t]), uint64(pairs[t]), uint64(following[t])
        decay = inverses[t] * fading[t]
        for j in range(len(paid)):
            term = inverses[t] * (phi[state, j] - discount * phi[after, j] + paid[j] * rewards[t])
            for i in range(z.shape[1]):
                z[j, i] = trace = pi[pair, i] * (term + decay * z[j, i])
                totals[j, state, i] += trace


@njit(cache=True, nogil=True, fastmath={"contract"})
def _forwards(
    steps: Steps, own: Floats, errors: Floats, pi: Floats, worth: Floats, work: Floats
) -> None:
    """Given u, g_t needs only the scalar traces uᵀe_t of the target and of the logger."""
    states, pairs, _, inverses, fading, _ = steps
    total, squares, ours, theirs = work[0], work[1], work[2], work[3]
    for t in range(len(pairs)):
        state, pair = uint64(states[t]), uint64(pairs[t])
        inverse, ratio, error, fade = inverses[t], own[t], errors[t], fading[t]
        for i in range(len(total)):
            e = pi[pair, i] * inverse * (ours[i] + worth[state, i])
            e_b = ratio * (theirs[i] + worth[state, i])
            g = (e - e_b) * error
            total[i], squares[i] = total[i] + g, squares[i] + g * g
            ours[i], theirs[i] = fade * e, fade * e_b


@njit(cache=True, error_model="numpy")
def _recursively(
    steps: Steps, discount: float, phi: Floats, pi: Floats, inverse: Floats, work: Floats, x: Floats
) -> None:
    """Fill x[t + 1] from x[t], updating `inverse` = A⁻¹ by the Sherman-Morrison formula."""
    states, pairs, following, inverses, fading, rewards = steps
    k, trace, column, row = len(inverse), work[0], work[1], work[2]
    for t in range(len(pairs)):
        state, after, error, denominator = states[t], following[t], rewards[t], 1.0
        for i in range(k):
            trace[i] = pi[pairs[t]] * inverses[t] * (trace[i] + phi[state, i])
        for i in range(k):
            column[i] = row[i] = 0.0
            for j in range(k):
                column[i] += inverse[i, j] * trace[j]
                row[i] += (phi[state, j] - discount * phi[after, j]) * inverse[j, i]
            error -= (phi[state, i] - discount * phi[after, i]) * x[t, i]
            denominator += row[i] * trace[i]
        for i in range(k):
            x[t + 1, i] = x[t, i] + column[i] / denominator * error
            for j in range(k):
                inverse[i, j] -= column[i] / denominator * row[j]
            trace[i] *= fading[t]
