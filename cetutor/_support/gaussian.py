"""The search's model: a Gaussian θ = (μ, Σ) over candidates."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import validate
from .results import Result
from .validate import Floats

Objective: TypeAlias = Callable[[Floats], ArrayLike]

MAX_DIMENSION = 256


class Gaussian(Result):
    """A mean of shape (d,) and a positive semi-definite covariance of shape (d, d)."""

    mean: Floats
    cov: Floats

    @cached_property
    def root(self) -> Floats:
        """A matrix L with L Lᵀ = Σ. Unlike a Cholesky factor, it exists for a singular Σ too."""
        variances, axes = np.linalg.eigh(self.cov)
        if not variances[0] >= -1e-6 * abs(variances[-1]):
            raise ValueError(
                f"cov has the negative eigenvalue {variances[0]:.3g}, so it describes no Gaussian; "
                "use a positive semi-definite matrix, such as a multiple of the identity."
            )
        # The symmetric root moves smoothly with Σ, so rounding cannot send a search elsewhere.
        return np.asarray(axes * np.sqrt(np.maximum(variances, 0)) @ axes.T)

    def transform(self, noise: Floats) -> Floats:
        """Turn standard normal rows, (n, d), into draws from this Gaussian."""
        return np.asarray(self.mean + noise.dot(self.root))


def gaussian(mean: ArrayLike, cov: ArrayLike) -> Gaussian:
    """A checked Gaussian. A number as `mean` means d = 1; a number q as `cov` means q I."""
    mean = validate.array("mean", np.atleast_1d(validate.numeric("mean", mean)), dimensions=None)
    d = validate.count("the length of mean", len(mean), 1, MAX_DIMENSION)
    cov = validate.numeric("cov", cov)
    cov = np.diag(np.full(d, cov.item())) if cov.size == 1 and cov.ndim < 2 else cov
    cov = validate.array("cov", cov, rows=d, columns=d)
    if abs(cov - cov.T).max() > 1e-6 * abs(cov).max():
        raise ValueError("cov is not symmetric; use (cov + cov.T) / 2 if rounding is the cause.")
    model = Gaussian(mean.copy(), (cov + cov.T) / 2)
    model.root  # noqa: B018 - refuses an indefinite cov now, not at the first draw
    return model


def evaluate(objective: Objective, candidates: Floats) -> Floats:
    """The objective's checked scores, (B,), for (B, d) candidates."""
    if not callable(objective):
        raise TypeError(f"objective must be a function, not {type(objective).__name__}.")
    scores = validate.numeric("What objective returned", objective(candidates.copy()))
    n = len(candidates)
    if scores.shape != (n,) and not scores.shape == candidates.shape == (n, 1):
        raise ValueError(
            f"objective returned shape {scores.shape} for candidates of shape {candidates.shape}; "
            f"return one score per row, shape ({n},), for instance by summing with axis=1."
        )
    scores = scores.astype(float).ravel()
    if not np.isfinite(scores).all():
        [row] = validate.first(~np.isfinite(scores))
        raise ValueError(
            f"objective returned {scores[row]} at {np.round(candidates[row], 4)}; return a finite "
            "score everywhere, with a low one for candidates that make no sense."
        )
    return scores
