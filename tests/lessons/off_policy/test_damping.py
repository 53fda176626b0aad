"""What section 5.10 says of damping: its bound, the bound's limits, its effect and its price."""

import numpy as np
import pytest
from pytest import approx
from scipy import linalg

import cetutor as ct
from cetutor import paper_chain
from cetutor.exercises import off_policy as exercises
from cetutor.lessons.off_policy.explorers import AIMS, mean_values, poles
from cetutor.lessons.off_policy.figures import FEATURES, SHORT_CHAIN, heading
from tests.support import problems


@pytest.mark.parametrize(("lam", "damping"), [(0, 0), (0, 1), (0.6, 1), (0.9, 0.3)])
def test_four_exercises_make_predict(lam, damping):
    path, target = SHORT_CHAIN.sample_path(heading(0.55), 3_000, rng=1), heading(0.9)
    phi, ones = FEATURES[path.states], np.ones(len(path))
    phi = phi @ np.linalg.inv(linalg.cholesky(phi[:-1].T @ phi[:-1] / len(path)))  # any whitening
    ratios = exercises.importance_ratios(target, path.behaviour, path.states, path.actions)
    A, b = exercises.trace_system(phi, ratios, path.rewards, 0.99, lam)
    x_b = np.linalg.solve(*exercises.trace_system(phi, ones, path.rewards, 0.99, lam))
    K = exercises.damping_matrix(phi[:-1], phi[1:], ones / len(path), len(set(path.states)))
    x = x_b + np.linalg.solve(A + damping * K / (1 - 0.99 * lam), b - A @ x_b)
    library = ct.predict(path, FEATURES, target, lam=lam, damping=damping)
    assert exercises.predict_score(phi, x) == approx(library)


def one_feature(seed, n_actions):
    """γ, the behaviour's A, the least A of any target, and L, under a uniform behaviour."""
    rng = np.random.default_rng(seed)
    moves = 0.999 * rng.dirichlet(np.full(4, 0.05), (4, n_actions)) + 0.001 / 4
    mdp = ct.MDP(moves, np.ones((4, n_actions)), rng.uniform(0.9, 0.999))
    nu, phi = mdp.stationary(mdp.uniform_policy()), 3 + rng.normal(size=4)
    phi /= np.sqrt(nu @ phi**2)
    terms = phi[:, None] * (phi[:, None] - mdp.discount * moves @ phi)
    L = nu @ (moves.mean(axis=1) * (phi[:, None] - phi) ** 2).sum(axis=1)
    return mdp.discount, nu @ terms.mean(axis=1), nu @ terms.min(axis=1), L


@pytest.mark.parametrize("m", [2, 8])
def test_the_one_feature_bound_holds_and_root_l_is_enough_only_for_a_coin(m):
    discount, own, least, L = np.transpose([one_feature(seed, m) for seed in range(300)])
    assert (own >= 1 - discount).all()
    assert (own - least <= discount * np.sqrt((m - 1) * L)).all()
    assert (least < 0).any()
    assert (least + np.sqrt(L) >= 1 - discount).all() == (m == 2)


@pytest.mark.parametrize("damping", [0.5, 1])
def test_half_the_damping_leaves_poles_on_the_thermostat_and_the_search_finds_them(damping):
    room = problems.thermostat(range(-3, 4))
    exact = ct.ExactEvaluator(room.mdp, room.features, room.logger, lam=0, damping=damping)
    w = np.random.default_rng(0).normal(size=(2_000, room.policies.n_parameters))
    # The behaviour's determinant is positive, so a negative one has a pole on the way to it.
    determinants = np.linalg.det(
        exact.systems(room.policies(w * ([10, 1] * 7)))[..., :-1] + exact.K
    )
    assert (determinants < 0).any() == (damping < 1)
    gains = [
        ct.policy_search(room.path(seed), room.features, room.policies, damping=damping).gain
        for seed in range(5)
    ]
    assert (np.median(gains) > 10 * np.ptp(room.ends)) == (damping < 1)


@pytest.mark.parametrize(("damping", "p"), [(0, 0.14), (0.05, 0.09)])
def test_a_pole_crowns_a_bad_policy_and_a_little_damping_only_moves_it(damping, p):
    best = poles.numbers(damping=damping).argmax()
    assert (AIMS[best], mean_values()[best]) == approx((p, 0.01), abs=0.005)
    assert mean_values()[-1] == approx(28.4, abs=0.05)
    finer = paper_chain.heading(AIMS[best] + np.linspace(-0.002, 0.002, 400))
    chain, bumps = paper_chain.CHAIN, paper_chain.FEATURES
    scores = ct.behaviour_objective(chain, bumps, finer, chain.uniform_policy(), 0, damping=damping)
    assert scores.max() > 500


def test_more_damping_orders_the_policies_and_closes_in_on_the_behaviours_score():
    scores = np.array([poles.numbers(damping=damping) for damping in (0, 0.3, 1, 3)])
    own = scores[0, AIMS == 0.5].item()
    assert own == approx(0.65, abs=0.005)
    assert scores[:, AIMS == 0.5] == approx(own)
    assert scores[[0, 2, 3], -1] == approx([3.8, 2.7, 1.7], abs=0.05)
    assert (np.diff(scores[1:]) > 0).all()
    assert (np.diff(abs(scores[1:, AIMS != 0.5] - own), axis=0) < 0).all()


@pytest.mark.parametrize("seed", range(10))
def test_damping_lowers_good_scores_raises_bad_ones_and_spares_a_table(seed):
    path = SHORT_CHAIN.sample_path(heading(0.5), 100_000, rng=seed, start=0)
    targets = heading([0.1, 0.3, 0.5, 0.7, 0.9])
    true = SHORT_CHAIN.value(targets).mean(axis=1)
    plain, damped, table, damped_table = (
        ct.predict(path, features, targets, lam=0, damping=damping)
        for features in (FEATURES, np.eye(20))
        for damping in (0, 1)
    )
    assert (damped > np.maximum(plain, true))[:2].all()
    assert (damped < plain)[3:].all()
    assert (np.diff(damped) > 0).all()
    assert damped_table == approx(table)
