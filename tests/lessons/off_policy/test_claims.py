"""What lesson 5 says that the reader will see."""

import numpy as np
import pytest
from pytest import approx

import cetutor as ct
from cetutor.exercises import off_policy as exercises
from cetutor.figures import off_policy as stills
from cetutor.lessons.off_policy.explorers import (
    LAMS,
    LENGTHS,
    SHARES,
    TWO_FEATURES,
    TWO_VALUES,
    cliff,
    convergence,
    two_states,
)
from cetutor.lessons.off_policy.figures import FEATURES, SHORT_CHAIN, heading, paths
from tests.support.layout import layout_faults

TARGET, BEHAVIOUR, TABLE = heading(0.9), heading(0.5), np.eye(20)
SEEDS = range(8)
DEFAULT, HIGH, ONE = LAMS.index(0.6), LAMS.index(0.9), LAMS.index(1)
OPENING = LENGTHS.index(3_000)


def width(runs):
    low, high = np.percentile(runs, [10, 90], axis=0)
    return high - low


def shown_and_most(holds):
    """True for the opening seed and for at least three quarters of all."""
    return holds[0] and np.mean(holds) >= 0.75


def limit_system(features, target, behaviour, lam):
    chain, rewards = SHORT_CHAIN.chain(target).toarray(), (target * SHORT_CHAIN.rewards).sum(axis=1)
    nu = SHORT_CHAIN.stationary(behaviour)
    return exercises.limit_system(chain, rewards, features, nu, 0.99, lam)


@pytest.fixture(scope="module")
def logs():
    """Twenty paths like the lesson's, which is the first."""
    return [SHORT_CHAIN.sample_path(BEHAVIOUR, 100_000, rng=seed, start=0) for seed in range(20)]


def test_stills_are_well_laid_out():
    path = SHORT_CHAIN.sample_path(BEHAVIOUR, 200, start=0)
    for picture in [
        stills.two_policies(SHORT_CHAIN, TARGET, path),
        stills.credit(),
        stills.two_averages(SHORT_CHAIN, FEATURES, TARGET, BEHAVIOUR),
    ]:
        assert not layout_faults(picture.figure), picture


def test_the_pictured_weights_are_those_of_the_trace():
    # With one feature per step and a reward at the last step only, b is the last trace over N.
    ratios = np.array([1.8] * 4 + [0.2] + [1.8] * 4)
    for ax, c in zip(stills.credit(0.8).figure.axes, [np.ones(9), ratios], strict=True):
        _, b = exercises.trace_system(np.eye(10, 9), c, np.eye(9)[-1], 0.99, 0.8)
        assert [bar.get_height() for bar in ax.patches] == approx(9 * b)
    assert b[5] > b[6] > b[7] > b[8] > b[4]


def test_whole_returns_keep_up_for_a_few_steps_and_then_collapse(logs):
    horizons = np.array([1, 2, 5, 10, 20, 50, 100, 200, 500])
    found = [[ct.importance_sampling(log, TARGET, horizon=H)[:2] for H in horizons] for log in logs]
    estimates, sizes = np.transpose(found, (2, 0, 1))
    chain, rewards = SHORT_CHAIN.chain(TARGET), (TARGET * SHORT_CHAIN.rewards).sum(axis=1)
    returns = [np.zeros(20)]
    for _ in range(500):
        returns.append(rewards + 0.99 * chain @ returns[-1])
    shares = estimates / np.mean(returns, axis=1)[horizons]
    assert shown_and_most((abs(shares[:, horizons <= 20] - 1) < 0.15).all(axis=1))
    assert (shares[:, -1] < 0.7).all()
    assert np.median(sizes, axis=0)[:4] == approx((1e5 / horizons / 1.64**horizons)[:4], rel=0.1)
    assert shown_and_most((sizes[:, horizons >= 50] < 6).all(axis=1))
    assert 100 * 100 * 1.64**100 > 1e25
    # With five bumps LSTD(0) is no nearer the truth than they are; with a table it is right.
    bumps, table = ([ct.predict(log, f, TARGET, lam=0) for log in logs] for f in (FEATURES, TABLE))
    assert shown_and_most((np.array(bumps) > 2 * 5) & (bumps < estimates[:, -1]))
    assert table == approx([36.6] * 20, rel=0.02)


def test_td_wanders_about_lstd_and_a_small_step_is_steadier_and_slower(logs):
    states = np.transpose([log.states for log in logs])
    ratios = np.transpose([(TARGET / BEHAVIOUR).take(log.pairs()) for log in logs])
    rewards = np.transpose([log.rewards for log in logs])
    step_sizes, x, history = np.array([[0.1], [0.01]]), np.zeros((2, 20, 5)), []
    for t in range(100_000):
        phi, next_phi = FEATURES[states[t : t + 2]]
        errors = rewards[t] + np.einsum("bpk,pk->bp", x, 0.99 * next_phi - phi)
        x += (step_sizes * ratios[t] * errors)[..., None] * phi
        if t % 100 == 0:
            history.append(x @ FEATURES.mean(axis=0))
    shares = np.array(history) / [ct.predict(log, FEATURES, TARGET, lam=0) for log in logs]
    assert shares[500:].mean(axis=0) == approx(1, abs=0.2)
    (soon, late), (rough, steady) = (shares > 0.8).argmax(axis=0), shares[500:].std(axis=0)
    assert (2 * soon < late).all()
    assert (rough > 2 * steady).all()


def test_estimates_are_too_low_and_less_so_as_lambda_grows(logs):
    for log in logs:
        means = [(FEATURES @ ct.lstd(log, FEATURES, TARGET, lam=x)).mean() for x in (0, 0.3, 0.6)]
        assert (np.diff([*means, 36.6]) > 0).all()


def test_equation_9_and_one_solve_both_meet_lemma_1(logs):
    for log in logs:
        running = ct.predict_trajectory(log, FEATURES, TARGET, lam=0.6).average[-1]
        assert (running, ct.predict(log, FEATURES, TARGET)) == approx((22.24, 22.24), rel=0.12)


def test_the_bias_is_least_at_lambda_one_where_the_limit_is_the_projection():
    value, nu = SHORT_CHAIN.value(TARGET), SHORT_CHAIN.stationary(BEHAVIOUR)
    limits = [np.linalg.solve(*limit_system(FEATURES, TARGET, BEHAVIOUR, lam)) for lam in LAMS]
    assert limits[DEFAULT] == approx(ct.lstd_limit(SHORT_CHAIN, FEATURES, TARGET, BEHAVIOUR, 0.6))
    assert limits[ONE] == approx(ct.project(value, FEATURES, nu))
    assert (np.diff([nu @ (FEATURES @ x - value) ** 2 for x in limits]) < 0).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_more_data_closes_on_lemma_1(seed):
    found = convergence.numbers(seed=seed)
    assert (found.objective_b, found.truth) == approx((22.2, 36.6), abs=0.05)
    assert width(found.scores)[-1] < width(found.scores)[OPENING] / 2.5
    assert np.median(found.estimates[:, -1], axis=0) == approx(found.limit, rel=0.04)


@pytest.mark.parametrize(("typed", "shown"), [(5_000, 3_000), (9_000, 10_000)])
def test_the_convergence_explorer_computes_at_the_length_that_it_shows(typed, shown):
    session = convergence.open()
    session.set(n_steps=typed)
    assert session.panel.settings["n_steps"] == shown
    scores = [ct.predict(path, FEATURES, TARGET) for path in paths(BEHAVIOUR, shown, seed=0)]
    titles = "".join(ax.get_title() for ax in session.picture.figure.axes)
    assert f"after {shown:,} steps" in titles
    assert "Scores {:.1f} to {:.1f}".format(*np.percentile(scores, [10, 90])) in titles


def test_on_policy_bias_is_smaller_but_remains():
    found = convergence.numbers(target=0.5)
    assert (found.objective_b, found.truth) == approx((4.4, 5.0), abs=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_a_behaviour_that_stays_at_the_goal_knows_nothing_else(seed):
    found = convergence.numbers(behaviour=0.9, seed=seed)
    assert found.objective_b == approx(38.9, abs=0.05)
    assert found.objective_b == approx(found.value[13], rel=0.01)
    assert width(found.scores)[OPENING] < 0.1 * found.objective_b
    errors = np.median(abs(found.estimates[:, OPENING] - found.value), axis=0)
    assert errors[:4].mean() > 10 * errors[13]


@pytest.mark.parametrize("lam", [0, 0.6, 1])
@pytest.mark.parametrize("p", [0.4, 0.5, 0.8])
def test_one_feature_per_state_has_no_bias(p, lam):
    x = np.linalg.solve(*limit_system(np.eye(20), TARGET, heading(p), lam))
    assert x == approx(SHORT_CHAIN.value(TARGET))


def test_remark_1():
    targets = heading(np.linspace(0.5, 1, 6))
    J = [ct.true_objective(SHORT_CHAIN, FEATURES, target) for target in targets]
    J_b = ct.behaviour_objective(SHORT_CHAIN, FEATURES, targets, BEHAVIOUR, 0.6)
    assert (np.diff([J, J_b]) > 0).all()
    assert [J[0], J[-1], J_b[0], J_b[-1]] == approx([5.0, 44.4, 4.4, 23.6], abs=0.05)
    same = ct.behaviour_objective(SHORT_CHAIN, FEATURES, TARGET, TARGET, lam=1)
    assert same == approx(J[4])


def test_data_cures_scatter_below_the_cliff_only():
    short, long = (
        np.array([cliff.numbers(n_steps=n, seed=seed).scatter for seed in SEEDS])
        for n in (1_000, 100_000)
    )
    gains = short / long
    assert shown_and_most((gains[:, DEFAULT] > 6) & (gains[:, DEFAULT] < 15))
    assert shown_and_most((gains[:, ONE] > 1.4) & (gains[:, ONE] < 3))


@pytest.mark.parametrize("seed", SEEDS)
def test_past_the_cliff_scores_fall_short_yet_are_nearer_the_truth(seed):
    found = cliff.numbers(seed=seed)
    assert (np.median(found.scores, axis=0) < found.limits - 1)[HIGH:].all()
    assert (np.diff(found.bias) < 0).all()
    assert found.scatter[DEFAULT] < 1.3 * found.scatter[0]
    assert found.scatter[ONE] > 2 * found.scatter[DEFAULT]
    errors = np.median(abs(found.scores - found.truth), axis=0)
    assert errors[HIGH] < errors[DEFAULT]


def test_the_longest_run_of_agreement_is_about_log2_of_the_length():
    misses = [
        np.flatnonzero(p.actions != (p.states[:-1] < 13)) for p in paths(BEHAVIOUR, 10_000, 0)
    ]
    assert np.median([np.diff(steps).max() - 1 for steps in misses]) == approx(13, abs=1.5)


@pytest.mark.parametrize(
    ("target", "behaviour", "lam"), [(1, 0.5, 0.71), (0.7, 0.5, 0.94), (1, 0.8, 0.90)]
)
def test_where_the_cliff_is(target, behaviour, lam):
    found = cliff.numbers(n_steps=300, target=target, behaviour=behaviour)
    assert found.cliff == approx(lam, abs=0.005)
    # There, the matrix that carries the trace's mean square forward has spectral radius 1.
    squares = heading(target) ** 2 / heading(behaviour)
    moves = SHORT_CHAIN.transitions.toarray().reshape(20, 2, 20)
    carry = (0.99 * found.cliff) ** 2 * np.einsum("sa,sat->st", squares, moves)
    assert abs(np.linalg.eigvals(carry)).max() == approx(1)


def test_the_two_state_explorer_is_the_librarys_limit():
    rewards = np.outer(TWO_VALUES - 0.99 * TWO_VALUES.mean(), [1, 1])
    mdp, features = ct.MDP([np.eye(2)] * 2, rewards, 0.99), TWO_FEATURES[:, None]
    assert mdp.value(mdp.uniform_policy()) == approx(TWO_VALUES)
    for at, lam, damping in np.random.default_rng(0).random((30, 3)):
        q = SHARES[index := int(at * len(SHARES))]
        behaviour = [[q, 1 - q]] * 2
        [x] = ct.lstd_limit(mdp, features, mdp.uniform_policy(), behaviour, lam, damping=damping)
        found, curve = two_states.numbers(share=q, lam=lam, damping=damping)
        assert (found, curve[index]) == approx((x, x))


@pytest.mark.parametrize(("share", "error"), [(0.5, 0.002), (0.71, 2.8), (0.7114, 1535)])
def test_two_state_errors_are_computed_at_the_share_typed(share, error):
    session = two_states.open()
    session.set(share=share)
    title = session.picture.figure.axes[1].get_title()
    assert float(title.split()[-1].replace(",", "")) == approx(error, rel=0.02)


@pytest.mark.parametrize(
    ("lam", "damping", "poles"),
    [(0, 0, [0.7114]), (0.4, 0, [0.84]), (0.7, 0, []), (1, 0, []), (0, 1, [0.91])],
)
def test_the_two_state_pole_moves_right_and_leaves(lam, damping, poles):
    _, curve = two_states.numbers(lam=lam, damping=damping)
    assert SHARES[np.isnan(curve)] == approx(poles, abs=0.005)
    assert (np.nanmax(curve) - np.nanmin(curve) > 1) == bool(poles)
