"""The soft-max class of policies."""

import numpy as np
from numpy.typing import ArrayLike

from . import validate
from .validate import Floats

LOWEST_LOGIT = -300.0  # exp of less would round a possible action to an impossible one


class SoftmaxPolicies:
    """π_w(a|s) ∝ exp(wᵀψ(s, a) / τ), for features ψ of shape (S, A, k2) and temperature τ.

    Call it with one w of shape (k2,) for an (S, A) policy, or a (B, k2) batch for (B, S, A).

    >>> SoftmaxPolicies([[[0.0], [1.0]]], temperature=1)([np.log(3)])
    array([[0.25, 0.75]])
    """

    def __init__(self, policy_features: ArrayLike, temperature: float = 0.01) -> None:
        self.features = validate.policy_features(policy_features, (None, None)).copy()
        self.temperature = validate.positive("temperature", temperature)
        self.n_states, self.n_actions, self.n_parameters = self.features.shape

    def __repr__(self) -> str:
        return (
            f"SoftmaxPolicies({self.n_states:,} states, {self.n_actions} actions, "
            f"{self.n_parameters} parameters, temperature {self.temperature:g})"
        )

    def contrasts(self) -> Floats:
        """ψ(s, a) less its mean over the actions: all of ψ that affects a policy. (S, A, k2)."""
        return np.asarray(self.features - self.features.mean(axis=1, keepdims=True))

    def __call__(self, w: ArrayLike) -> Floats:
        w = validate.array("w", w, batch=True, parameters=self.n_parameters)
        size = w.size // self.n_parameters * self.n_states * self.n_actions
        validate.fits("These policies", size, "pass fewer w at a time")
        # Actions go first while we work: NumPy is slow to reduce a short last axis.
        scale = np.maximum(abs(w).max(axis=-1, keepdims=True), 1)  # so no finite w overflows
        logits = (w / scale) @ self.features.transpose(1, 2, 0)
        logits -= logits.max(axis=0)
        with np.errstate(over="ignore"):
            logits *= scale
            logits /= self.temperature
        odds = np.exp(logits.clip(LOWEST_LOGIT, None, out=logits), out=logits)
        odds /= odds.sum(axis=0)
        return np.stack(list(odds), axis=-1)
