"""Off-policy LSTD(λ): Algorithm 1 (Predict), and the cautious score that a search maximises.

The first three functions are lessons 5 and 6 as a student writes them, for one target. The classes
below give the same numbers for many targets at once, with the fast sums of `_support/sums.py`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ._support import sums, validate
from ._support.results import Result
from ._support.validate import Floats, Scorer
from .features import whitening
from .logs import SamplePath
from .preparation import Log, as_logged, prepared

LAM = 0.6  # Predict's λ. A search has its own default.


def traces(phi: Floats, ratios: Floats, fading: Floats) -> Floats:
    """e <- c_t (γλ e + φ_t), for each step. `fading` holds γλ, or 0 before a break. (N, k)."""
    e, rows = np.zeros(phi.shape[1]), []
    for phi_t, c_t, fade in zip(phi, ratios, fading, strict=True):
        e = c_t * (e + phi_t)
        rows.append(e)
        e = fade * e
    return np.array(rows)


def plain_score(
    log: Log, features: Floats, target: Floats, lam: float, damping: float, caution: float
) -> float:
    """The target's estimated gain over the logger, less `caution` standard errors.

    At λ = 0 the trace e_t is m_t c_t φ_t and the logger's is m_t φ_t, which gives section 6.3.
    """
    path, discount, m = log.path, log.path.discount, log.weights[:, None]
    white, going_on = features @ whitening(features, log.shares), ~path.ended[:, None]
    phi, next_phi = white[path.states[:-1]], white[path.next_states] * going_on
    change, fading = phi - discount * next_phi, np.where(path.breaks, 0.0, discount * lam)
    c = log.supported(target).take(path.pairs()) / log.propensities
    ones = path.stands_for  # the logger's ratios: 1, or more where `from_log` set rows aside

    own = traces(phi, ones, fading)
    x_b = np.linalg.solve(own.T @ change, own.T @ log.rewards)  # the logger's own fit
    delta = log.rewards - change @ x_b

    e, e_b = traces(m * phi, c, fading), traces(m * phi, ones, fading)
    A = e.T @ change
    L = (m * going_on * (phi - next_phi)).T @ (phi - next_phi)
    K = damping_matrix(L, log.shares, damping, discount * lam)
    u = np.linalg.solve((A + K).T, (m * phi).sum(axis=0))
    g = (e - e_b) @ u * delta  # what each step says of the gain
    return float(g.sum() - caution * np.sqrt(g @ g))


def damping_matrix(L: Floats, shares: Floats, damping: float, fading: float) -> Floats:
    """K = damping (1 - k/S) L^½ / (1 - γλ), for S visited states and whitened features (ΦᵀDΦ = I).

    L is the logger's mean of (φ - φ')(φ - φ')ᵀ. A target's drift can cancel A, which is a pole, and
    K adds back about as much as a drift can take away. It is 0 for a table, which has no pole.
    """
    sizes, axes = np.linalg.eigh(L)
    root = axes * np.sqrt(sizes.clip(0)) @ axes.T
    return np.asarray(damping * (1 - len(L) / np.count_nonzero(shares)) * root / (1 - fading))


class LinearEvaluator(ABC):
    """Scores targets by (mean of φ)ᵀx, where x = x_b + Δ and (A + K) Δ = b - A x_b.

    x_b is the behaviour's own fit and K the `damping_matrix`. With no damping, x = A⁻¹b.
    """

    def __init__(
        self, features: ArrayLike, shares: Floats, discount: float, lam: float, damping: float
    ) -> None:
        features = validate.features(features, len(shares))
        self.shares, self.discount = shares, discount
        self.damping = validate.number("damping", damping, 0, math.inf, "[)")
        self.lam = validate.number("lam", lam, 0, 1, "[)" if damping and discount == 1 else "[]")
        self.whitening = whitening(features, shares)
        self.white = features @ self.whitening

    @abstractmethod
    def checked(self, name: str, targets: ArrayLike) -> Floats:
        """One (S, A) target or a batch, which the behaviour must cover."""

    @abstractmethod
    def systems(self, targets: Floats | None) -> Floats:
        """Whitened [A | b] for (B, S, A) targets, or for the behaviour. Shape (B, k, k + 1)."""

    @abstractmethod
    def flows(self) -> "sparse.csr_array[np.float64]":
        """The weight of the behaviour's steps from s to s'. Shape (S, S)."""

    def __call__(self, targets: ArrayLike) -> Floats:
        """The score of each target. Shape (B,), or a scalar for one (S, A) target."""
        scores: Floats = self.each(self._solve, "targets", targets) @ (self.shares @ self.white)
        return scores

    def solve(self, target: ArrayLike) -> Floats:
        """The weights x of the original features. Shape (k,), or (B, k) for a batch."""
        return self.each(self._solve, "target", target) @ self.whitening.T

    @cached_property
    def x_b(self) -> Floats:
        [system] = self.systems(None)
        return np.asarray(np.linalg.lstsq(system[:, :-1], system[:, -1])[0])

    @cached_property
    def K(self) -> Floats | float:
        if not self.damping:
            return 0.0
        flows = self.flows()
        links = flows + flows.T  # L = Σ flows(s, s') (φ - φ')(φ - φ')ᵀ, multiplied out
        L = self.white.T @ (links.sum(axis=1)[:, None] * self.white - links @ self.white)
        return damping_matrix(L, self.shares, self.damping, self.discount * self.lam)

    def each(self, function: Scorer, name: str, targets: ArrayLike) -> Floats:
        """A function of (B, S, A) targets, applied to a user's one target or many."""
        targets = self.checked(name, targets)
        batch = targets.reshape(-1, *targets.shape[-2:])
        results = sums.in_pieces(function, batch, self.white.size + batch[0].size)
        return results if targets.ndim == 3 else results[0]

    def _solve(self, targets: Floats) -> Floats:
        systems = self.systems(targets)
        A, b = systems[..., :-1], systems[..., -1:]
        if self.damping or np.linalg.cond(A).max() > 1e12:  # what A cannot see stays as in x_b
            residual = b - A @ self.x_b[:, None]
            return np.asarray(self.x_b + (np.linalg.pinv(A + self.K) @ residual)[..., 0])
        return np.asarray(np.linalg.solve(A, b)[..., 0])


class PathEvaluator(LinearEvaluator):
    """`predict`, prepared once: call it with (B, S, A) targets. It takes a `Log` as a path too."""

    def __init__(
        self,
        path: SamplePath | Log,
        features: ArrayLike,
        discount: float | None = None,
        lam: float = LAM,
        *,
        damping: float = 0.0,
    ) -> None:
        self.log = log = path if isinstance(path, Log) else as_logged(path)
        super().__init__(features, log.shares, log.path.discount_or(discount), lam, damping)
        self.sums = sums.summing(log, self.white, self.discount, self.lam)

    def checked(self, name: str, targets: ArrayLike) -> Floats:
        path = self.log.path
        targets = path.aligned(targets) if hasattr(targets, "loc") else targets
        return self.log.supported(validate.covered(name, targets, path.allowed))

    def systems(self, targets: Floats | None) -> Floats:
        if targets is not None:
            return self.sums.systems(targets)
        # Only with ratios of 1, and the states' true shares, is a fit on-policy and free of poles.
        path = self.log.path
        own = replace(self.log, shares=path.frequencies(), propensities=1 / path.stands_for)
        ones = np.ones((1, *path.behaviour.shape))
        return sums.summing(own, self.white, self.discount, self.lam).systems(ones)

    def flows(self) -> "sparse.csr_array[np.float64]":
        path, weights = self.log.path, self.log.weights * ~self.log.path.ended
        return sparse.csr_array(
            (weights, (path.states[:-1], path.next_states)), (path.n_states,) * 2
        )


class CautiousScore:
    """`plain_score` for (B, S, A) targets at once: a lower confidence bound on each one's gain.

    A path is `prepared` first, and a `Log` is taken as it is.
    """

    def __init__(
        self,
        path: SamplePath | Log,
        features: ArrayLike,
        discount: float | None = None,
        lam: float = 0.0,
        *,
        damping: float = 1.0,
        caution: float = 3.0,
    ) -> None:
        self.caution = validate.number("caution", caution, 0, math.inf, "[)")
        log = path if isinstance(path, Log) else prepared(path, features)
        if (discount := log.path.discount_or(discount)) == 1:
            discount -= 1 / len(log.path)  # a target may never end, so look only N steps ahead
        self.fit = fit = PathEvaluator(log, features, discount, lam, damping=damping)
        values = np.append(fit.white @ fit.x_b, 0)
        errors = log.rewards + discount * values[log.path.following] - values[log.path.states[:-1]]
        self._gains = fit.sums.gains(errors)

    def __call__(self, targets: ArrayLike) -> Floats:
        """The scores. Shape (B,), or a scalar for one (S, A) target."""
        return self.fit.each(self.unchecked, "targets", targets)

    def gain(self, targets: ArrayLike) -> Floats:
        """The estimated gains, then their standard errors. Shape (2, B), or (2,) for one target."""
        return self.fit.each(self._gain, "targets", targets).T

    def unchecked(self, targets: Floats) -> Floats:
        """The (B,) scores of a few targets that already keep to the log."""
        return self._gain(targets) @ [1, -self.caution]

    def _gain(self, targets: Floats) -> Floats:
        fit = self.fit
        transposed, mean_phi = (fit.systems(targets)[..., :-1] + fit.K).mT, fit.shares @ fit.white
        try:
            u = np.linalg.solve(transposed, mean_phi)
        except np.linalg.LinAlgError:  # a target may repeat none of the log's actions in a state
            u = np.linalg.pinv(transposed) @ mean_phi
        total, squares = self._gains(targets, np.asarray(u))
        return np.column_stack([total, np.sqrt(squares.clip(0))])


def predict(
    path: SamplePath,
    features: ArrayLike,
    targets: ArrayLike,
    discount: float | None = None,
    lam: float = LAM,
    *,
    damping: float = 0.0,
) -> Floats:
    """Algorithm 1: the path's estimate of J_b for (B, S, A) targets. Shape (B,).

    With the `traces` e_t, A = Σ e_t (φ_t - γφ'_t)ᵀ and b = Σ e_t r_t. The estimate is
    (mean of φ)ᵀA⁻¹b, which has the limit of eq. 9 and needs one solve.
    """
    return PathEvaluator(path, features, discount, lam, damping=damping)(targets)


def lstd(
    path: SamplePath,
    features: ArrayLike,
    target: ArrayLike,
    discount: float | None = None,
    lam: float = LAM,
    *,
    damping: float = 0.0,
) -> Floats:
    """Weights x = A⁻¹b such that Φx estimates the target's value function. Shape (k,)."""
    return PathEvaluator(path, features, discount, lam, damping=damping).solve(target)


class Trajectory(Result):
    """Algorithm 1 after each of the N steps: x_k as `weights` (N, k), and ℓ_k as `average` (N,)."""

    weights: Floats
    average: Floats


def predict_trajectory(
    path: SamplePath,
    features: ArrayLike,
    target: ArrayLike,
    discount: float | None = None,
    lam: float = LAM,
    *,
    ridge: float = 1.0,
) -> Trajectory:
    """Eq. 9 as printed: ℓ is the running mean of x_kᵀφ(s_{k+1}), with a new x at every step.

    So that the first few systems can be solved, A starts from `ridge` (1 - γ) times the mean of
    φφᵀ, which is about what `ridge` steps add to it. At γ = 1, 1/N stands for 1 - γ.
    """
    fit = PathEvaluator(path, features, discount, lam)
    target = validate.policy("target", fit.checked("target", target), path.behaviour.shape)
    validate.fits("The trajectory", len(path) * fit.white.shape[1], "use a shorter path")
    start = validate.positive("ridge", ridge) * (1 - fit.discount or 1 / len(path))
    x = sums.AlongPath(fit.log, fit.white, fit.discount, fit.lam).every_step(target, start)
    predictions = np.einsum("tk,tk->t", x, fit.white[path.next_states] * ~path.ended[:, None])
    return Trajectory(x @ fit.whitening.T, np.cumsum(predictions) / np.arange(1, len(path) + 1))
