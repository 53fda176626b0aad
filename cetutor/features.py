"""Features of states and of state-action pairs."""

import numpy as np
from numpy.typing import ArrayLike

from . import validate
from .validate import Floats


def rbf_features(
    n_states: int,
    n_features: int = 5,
    centres: ArrayLike | None = None,
    width: float | None = None,
) -> Floats:
    """Bumps φ_i(s) = exp(-(s - m_i)² / 2v²). Shape (S, k).

    By default the centres m_i = (i + 1/2) S/k are evenly spread and the width is v = S/2k.
    Given centres set k themselves.

    >>> rbf_features(50).argmax(axis=0)
    array([ 5, 15, 25, 35, 45])
    """
    n_states = validate.count("n_states", n_states, 1, validate.MAX_STATES)
    k = validate.count("n_features", n_features, 1, validate.MAX_FEATURES)
    centres = (np.arange(k) + 0.5) * n_states / k if centres is None else centres
    centres = validate.array("centres", centres, features=None)
    width = n_states / (2 * len(centres)) if width is None else validate.positive("width", width)
    validate.fits("These features", n_states * len(centres), "use fewer states or features")
    return np.exp(-0.5 * ((np.arange(n_states)[:, None] - centres) / width) ** 2)


def action_features(features: ArrayLike, n_actions: int = 2) -> Floats:
    """ψ(s, a): φ(s) in the a-th of A blocks, zeros elsewhere. Shape (S, A, A k).

    >>> action_features([[1, 2]])[0]
    array([[1., 2., 0., 0.],
           [0., 0., 1., 2.]])
    """
    features = validate.features(features, None)
    n_actions = validate.count("n_actions", n_actions, 1, validate.MAX_FEATURES)
    validate.fits("These features", features.size * n_actions**2, "use fewer features")
    return np.asarray(np.kron(np.eye(n_actions), features[:, None, :]), float)


def whitening(features: Floats, weights: Floats) -> Floats:
    """A (k, rank) matrix W that makes the columns of Φ W orthonormal under the weights.

    Combinations of features that vanish wherever the weights are positive are dropped, which is how
    redundant features and unvisited states stop being special cases.
    """
    sizes = abs(features).max(axis=0)
    sizes[sizes == 0] = 1
    weighted = np.sqrt(weights)[:, None] * features / sizes  # a feature's units must not matter
    _, lengths, directions = np.linalg.svd(weighted, full_matrices=False)
    if not lengths[0] > 1e-150:
        raise ValueError(
            "features are zero in every state that carries weight, so they can describe nothing; "
            "use features that cover the visited states."
        )
    kept = lengths > 1e-9 * lengths[0]
    return np.asarray(directions[kept].T / lengths[kept] / sizes[:, None])
