"""The verdict from a log, against the true values."""

import gymnasium
import numpy as np
import pytest
from pytest import approx

import cetutor as ct
from tests.support import problems
from tests.support.spoilt_logs import covers

from .plain import for_many_seeds, random_problem


def record(mdp, logger, paths):
    """On each path: are the optimum's value and gain in their intervals, and is a gain shown?"""
    best = mdp.optimal_policy()
    values, usual = mdp.value([best, logger])
    for path in paths:
        judged, starts = ct.evaluate(path, best), path.starts()
        in_gain = covers(judged.gain_interval, starts @ (values - usual))
        yield covers(judged.interval, starts @ values), in_gain, judged.verdict == "gain"


@pytest.mark.parametrize("n_steps", [500, 20_000])
def test_intervals_cover_the_truth_and_long_logs_show_the_gain(n_steps):
    shares = {}
    for name, make in problems.TUNING.items():
        problem = make()
        paths = (problem.path(seed, n_steps) for seed in range(7000, 7040))
        shares[name] = np.mean(list(record(problem.mdp, problem.logger, paths)), axis=0)
    covered = np.array(list(shares.values()))[:, :2]
    assert covered.mean(axis=0).min() >= 0.88
    assert covered.min() >= 0.75  # three standard errors below 0.9
    if n_steps == 20_000:
        # That logger keeps the queue full, and half its logs never see where the optimum lives.
        assert shares.pop("Queue, logger admits 90%")[2] >= 0.3
        assert min(shown for *_, shown in shares.values()) >= 0.75


def test_true_propensities_of_many_rare_actions_do_not_hide_a_gain():
    buses = problems.buses()
    paths = (buses.path(seed) for seed in range(7000, 7100))
    assert np.mean(list(record(buses.mdp, buses.logger, paths)), axis=0)[2] >= 0.87


def test_intervals_cover_the_value_of_an_episode():
    lake = ct.from_gymnasium(gymnasium.make("FrozenLake-v1"), episodic=True)
    uniform = lake.uniform_policy()
    for n_steps in 500, 20_000:
        paths = (lake.sample_path(uniform, n_steps, seed) for seed in range(80))
        assert np.mean(list(record(lake, uniform, paths)), axis=0)[:2].min() >= 0.8


def test_one_step_episodes_get_the_textbook_interval():
    rng = np.random.default_rng(0)
    arms, rewards = rng.integers(2, size=4000), rng.normal(size=4000)
    judged = ct.evaluate(ct.from_log([0] * 4000, arms, rewards, ended=True), [[0, 1]])
    mine, others = rewards[arms == 1], rewards[arms == 0]
    error = 1.645 * mine.std() / np.sqrt(len(mine))
    assert judged.interval == approx((mine.mean() - error, mine.mean() + error), abs=1e-4)
    assert judged.gain == approx(mine.mean() - rewards.mean())
    difference = 1.645 * np.sqrt(mine.var() / len(mine) + others.var() / len(others))
    assert np.ptp(judged.gain_interval) == approx(difference, rel=0.03)  # half of it, on each side


@for_many_seeds
def test_the_logger_gains_nothing_and_rewards_may_be_shifted_and_scaled(seed):
    _, _, mdp, _, policy, behaviour = random_problem(seed)
    path = mdp.sample_path(behaviour, 3000, seed)
    assert ct.evaluate(path, path.behaviour).verdict == "cannot tell"
    moved = ct.SamplePath(path.states, path.actions, 5 * path.rewards - 40, behaviour, mdp.discount)
    plain, judged = ct.evaluate(path, policy), ct.evaluate(moved, policy)
    assert judged.value == approx(5 * plain.value - 40 / (1 - mdp.discount))
    assert judged.gain_interval == approx(5 * np.array(plain.gain_interval), abs=1e-5)


def test_the_untried_future_runs_from_the_worst_reward_to_the_best():
    # "go" leads from A to B, where it was never tried. So γ of the future is unknown.
    path = ct.from_log(list("AB" * 500), ["go", "back"] * 500, [1, -3] * 500, discount=0.75)
    judged = ct.evaluate(path, [[0, 1], [0, 1]])
    at_a, at_b = path.frequencies()
    assert judged.untried == approx(0.75 * at_a + at_b)
    assert judged.value == approx(at_a - 3 * 4 * judged.untried)
    assert judged.interval == approx((judged.value, 4), abs=0.1)
    assert "cannot tell" in repr(judged)
    assert "87.5% of its future is untried" in repr(judged)


def test_a_reward_that_only_endings_pay_is_paid_once():
    actions, rewards = ["wait", "quote"] * 50, [0, 1, 0, 0] * 25
    path = ct.from_log(list("AB" * 50), actions, rewards, ended=[False, True] * 50)
    judged = ct.evaluate(path, [[1, 0], [1, 0]])  # never tried in A
    assert (judged.untried, *judged.interval) == approx((1, 0, 1), abs=1e-6)
    assert ct.empirical_mdp(path).value([[0.5, 0.5], [1, 0]])[0] == approx(0.5 * 0.99 * 0.5)


def test_a_lone_try_that_stayed_put_is_untried_and_no_trap():
    rows = [("usual", "new", 1, None), ("usual", "old", 0, None)] * 500
    rows += [("rare", "new", 0, "rare"), ("rare", "old", 1, None)]
    *columns, after = zip(*rows, strict=True)
    path = ct.from_log(*columns, after, ended=[x is None for x in after], discount=0.9999)
    judged = ct.evaluate(path, {"usual": "new", "rare": "new"})
    assert (judged.verdict, judged.untried) == ("gain", approx(1 / 1001))


def test_a_log_that_never_paid_bounds_nothing():
    mdp = ct.chain_walk()
    judged = ct.evaluate(mdp.sample_path(mdp.uniform_policy(), 50, start=0), mdp.optimal_policy())
    assert judged.interval == (-np.inf, np.inf)
    assert "cannot tell" in repr(judged)


@pytest.mark.parametrize("seed", range(10))
def test_the_cliffs_optimum_is_not_free(seed):
    cliff = ct.from_gymnasium(gymnasium.make("CliffWalking-v1"))
    path, best = cliff.sample_path(cliff.uniform_policy(), 20_000, seed), cliff.optimal_policy()
    judged = ct.evaluate(path, best)
    assert path.starts() @ cliff.value(best) == approx(-93.2, abs=0.1)
    if judged.untried > 0.01:  # as with seed 5, whose log never reaches the goal
        assert judged.verdict == "cannot tell"
    else:
        assert judged.value == approx(-93.2, abs=0.1) or covers(judged.interval, -93.2)
    assert judged.value < -93


@pytest.mark.parametrize("seed", range(10))
def test_always_ordering_five_is_never_approved(seed):
    shop, always = problems.shop(less=10), np.tile([0, 0, 1], (12, 1))
    judged = ct.evaluate(shop.path(seed), always)
    assert shop.value(always) == approx(-263, abs=1)
    assert judged.verdict != "gain"
    assert judged.value < -240


def test_the_verdict_is_said_in_words():
    machine = problems.machine()
    path = machine.path(0)
    assert "shows a gain" in repr(ct.evaluate(path, machine.mdp.optimal_policy()))
    assert "shows a loss" in repr(ct.evaluate(path, np.tile([0, 1], (12, 1))))
