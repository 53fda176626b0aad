import subprocess
import sys
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tqdm import tqdm

import cetutor as ct
from cetutor._support import records
from tests.support import problems

from .plain import UNSEEN_SEEDS, chain_task

SMALL = ct.chain_walk(40, (13,))
SMALL_TASK = chain_task(SMALL, 10_000)


def shares(problem, n_seeds):
    return np.array([problem.share(problem.search(seed).policy) for seed in UNSEEN_SEEDS[:n_seeds]])


@pytest.mark.slow
def test_the_default_search_finds_both_goals():
    # The rate is 0.88. Another processor rounds differently and so draws anew, and then falls
    # short of 14 once in 150 times.
    chain = problems.chain()
    values = np.array([chain.mdp.value(chain.search(seed).policy).mean() for seed in UNSEEN_SEEDS])
    assert np.sum(values >= 27) >= 14
    assert values.min() > 12


@pytest.mark.slow
@pytest.mark.parametrize("name", list(problems.SUITE)[1:])
def test_the_default_search_gains_and_does_no_harm(name):
    problem = problems.SUITE[name]()
    floor = {"Grid": 0.1, "Thermostat": 0.45, problems.THIN_BUSES: 0.1}.get(name, 0.65)
    assert np.median(shares(problem, 3)) > floor
    for variant in problem.nearly_optimal(), problem.tenth():
        assert shares(variant, 2).min() > -0.2


@pytest.mark.slow
@pytest.mark.parametrize("make", ["queue", "servers", "fishery", "reservoir"])
def test_a_nearly_optimal_logger_comes_to_no_harm(make):
    assert shares(getattr(problems, make)().nearly_optimal(), 8).min() > -0.2


@pytest.mark.slow
def test_the_servers_come_to_no_harm_from_a_short_log():
    assert shares(replace(problems.servers(), n_steps=1500), 10).min() > -0.05


def test_a_random_policy_wins_in_the_short_corridor():
    corridor = problems.corridor()
    values = [corridor.mdp.value(corridor.search(seed).policy)[0] for seed in UNSEEN_SEEDS[:5]]
    assert corridor.mdp.value(corridor.logger)[0] == pytest.approx(-11.0, abs=0.05)
    assert_allclose(values, -10.7, atol=0.06)


@pytest.mark.slow
def test_tables_give_the_optimum():
    chain = problems.table_chain()
    values = [chain.mdp.value(chain.search(seed).policy).mean() for seed in UNSEEN_SEEDS[:3]]
    assert_allclose(values, 42.2, atol=0.3)


@pytest.mark.slow
def test_blackjack_from_2000_rows():
    game = problems.blackjack()
    values = [game.mdp.starts @ game.mdp.value(game.search(s).policy) for s in UNSEEN_SEEDS[:7]]
    assert np.median(values) > -0.11  # the logger has -0.39


@pytest.mark.slow
def test_the_same_defaults_work_on_random_chains():
    assert np.median([shares(problems.random_chain(s), 1) for s in UNSEEN_SEEDS[:7]]) >= 0.8


@pytest.mark.slow
def test_thin_states_give_the_same_answer_through_from_log():
    rng = np.random.default_rng(0)
    states, actions = rng.integers(3000, size=4001), rng.integers(2, size=4000)
    rewards = actions == (states[:-1] >= 1000)
    given = ct.SamplePath(states, actions, rewards, np.full((3000, 2), 0.5), discount=0.5)
    read = ct.from_log(states[:-1], actions, rewards, states[1:], propensities=0.5, discount=0.5)
    scores = []
    for path in given, read:
        line = np.vander(path.state_labels, 2)
        policies = ct.SoftmaxPolicies(ct.action_features(line))
        found = ct.policy_search(path, line, policies, n_steps=8000)
        assert found.policy[np.arange(len(line)), 1 * (path.state_labels >= 1000)].mean() > 0.995
        scores.append(found.score)
    assert scores[0] == pytest.approx(scores[1], rel=1e-3)


@pytest.mark.parametrize("propensities", [True, False])
def test_a_log_scores_the_same_through_from_log(propensities):
    queue = problems.queue(0.7)
    given = queue.path(0, 3000)
    more = {"propensities": given.propensities} if propensities else {}
    columns = given.states[:-1], given.actions, given.rewards, given.next_states
    read = ct.from_log(*columns, discount=given.discount, **more)
    seen, target = read.state_labels, queue.mdp.optimal_policy()
    ours = ct.CautiousScore(read, queue.features[seen])(target[seen])
    assert ours == pytest.approx(ct.CautiousScore(given, queue.features)(target))


@pytest.mark.parametrize("observations", [False, True])
def test_when_nothing_scores_above_the_logger_it_is_the_answer(observations):
    rng = np.random.default_rng(0)
    states = rng.random((400, 1)) if observations else np.zeros(400, int)
    path = ct.from_log(
        states, rng.integers(2, size=400), rng.random(400), ended=True, propensities=0.5
    )
    ones = np.ones((path.n_states, 1))
    found = ct.policy_search(path, ones, ct.SoftmaxPolicies(ct.action_features(ones)), n_steps=500)
    assert not found.improved
    assert found.policy is path.behaviour
    assert "the answer is the logger" in repr(found)


def test_a_log_with_no_reward_shows_nothing():
    path = SMALL.sample_path(SMALL.uniform_policy(), 20, start=39)
    assert not ct.policy_search(path, *SMALL_TASK[1:], n_steps=200).improved


def test_the_result_gives_its_gain_its_error_and_what_follows_the_log():
    # Action 1 pays in state 0, and was never tried in state 1, where half of the steps start.
    states, actions = [0, 1] * 200 + [0], [0, 0, 1, 0] * 100
    path = ct.SamplePath(states, actions, actions, np.full((2, 2), 0.5), discount=0)
    alike = ct.SoftmaxPolicies(ct.action_features(np.ones((2, 1))))
    found = ct.policy_search(path, np.eye(2), alike, n_steps=500)
    assert_allclose(found.policy, [[0, 1], [1, 0]], atol=1e-6)
    error = np.sqrt(200) * 0.5 / 400
    assert_allclose([found.gain, found.standard_error, found.followed], [0.25, error, 0.5], 1e-5)
    assert found.score == pytest.approx(0.25 - 3 * error)
    assert "gain 0.25, standard error 0.018\n  50.0% of its choices follow the log" in repr(found)


def test_one_lucky_try_does_not_decide_the_policy():
    # Gambling pays -1 on average, but this log tried it twice and won both times.
    rewards, actions = [5, 5] + [0] * 498, [1, 1] + [0] * 498
    path = ct.SamplePath([0] * 501, actions, rewards, [[0.99, 0.01]])
    task = path, [[1]], ct.SoftmaxPolicies([[[0], [1]]])
    assert ct.policy_search(*task, n_steps=2000).policy[0, 1] <= 0.01
    assert ct.policy_search(*task, n_steps=2000, caution=0).policy[0, 1] > 0.99


def test_a_mean_between_two_good_regions_is_not_the_answer():
    def at_either_end(policies):
        return abs(policies[:, 0, 0] - 0.5)

    found = ct.policy_search(*SMALL_TASK, objective=at_either_end, gate_level=1, n_steps=200)
    assert_array_equal(found.history.means[-1], 0)
    assert found.score == pytest.approx(0.5)


def test_a_default_search_asks_for_40000_scores(monkeypatch):
    sizes, score = [], ct.PolicySearch.score
    monkeypatch.setattr(ct.PolicySearch, "score", lambda s, w: sizes.append(len(w)) or score(s, w))
    for _ in ct.PolicySearch(*SMALL_TASK):
        pass
    assert sum(sizes) == 40_000


def test_the_steps_scale_with_the_dimension():
    table = ct.SoftmaxPolicies(ct.action_features(np.eye(40)))
    search = ct.PolicySearch(SMALL_TASK[0], np.eye(40), table)
    assert (search.n_steps, search.rounds.search.settings.moment_step) == (40_000, 1 / 40)


def test_the_paper_preset_is_sa_ce_applied_to_predict():
    path, features, policies = SMALL_TASK
    literal = {"scale_threshold": False, "normalise_weights": False, "moment_step": 0.1}
    predict = ct.PathEvaluator(path, features)
    direct = ct.sa_ce(lambda w: predict(policies(w)), np.zeros(10), 1, 400, **literal)
    result = ct.policy_search(*SMALL_TASK, preset="paper", n_steps=400)
    assert_allclose(result.history.scores, direct.history.scores - predict(path.behaviour), 1e-3)
    assert_allclose(result.mean, direct.mean)


def test_the_default_search_builds_no_model(monkeypatch):
    monkeypatch.setattr(ct.MDP, "_store", None)  # every MDP, counted or given, is made by this
    with pytest.raises(TypeError):
        ct.policy_search(*SMALL_TASK, objective="empirical")
    assert SMALL.value(ct.policy_search(*SMALL_TASK).policy).mean() > 35


def test_streaming_with_restarts_keeps_the_best_and_repeats():
    settings = {"rng": 3, "n_steps": 503, "restarts": 4, "keep_best": True}
    search = ct.PolicySearch(*SMALL_TASK, **settings)
    scores = [search.result().score] + [search.result().score for _ in search]
    result = ct.policy_search(*SMALL_TASK, **settings)
    assert_array_equal(search.result().mean, result.mean)
    assert scores[-1] == result.score >= result.history.scores.max() - 1e-12
    assert len(result.history.scores) == 503
    assert_array_equal(result.round_starts, [0, 101, 202, 303, 403])
    assert (np.diff(result.history.update_steps) >= 0).all()


def test_every_objective_finds_a_good_policy():
    exact = ct.ExactEvaluator(SMALL, SMALL_TASK[1], SMALL.uniform_policy(), lam=0, damping=1)
    best = SMALL.value(SMALL.optimal_policy()).mean()
    for objective in ("empirical", exact):
        result = ct.policy_search(*SMALL_TASK, objective=objective, n_steps=3000)
        assert SMALL.value(result.policy).mean() > 0.9 * best


def test_a_path_length_schedule_scores_on_the_head_and_judges_on_the_whole():
    path, features, policies = SMALL_TASK
    result = ct.policy_search(*SMALL_TASK, path_length=lambda t: 3000 * t, n_steps=7, r=0)
    start = {"cov": result.history.covs[0], "n_steps": 7, "r": 0}
    on_head = ct.policy_search(path.head(3000), features, policies, **start)
    assert_allclose(result.history.scores, on_head.history.scores)
    growing = ct.policy_search(*SMALL_TASK, path_length=lambda t: 2 + 10 * t, n_steps=5000)
    assert growing.score == pytest.approx(ct.CautiousScore(path, features)(growing.policy))
    assert SMALL.value(growing.policy).mean() > 35


def test_the_search_copes_with_tiny_budgets_and_one_parameter():
    assert len(ct.policy_search(*SMALL_TASK, n_steps=2).history.scores) == 2
    path, features, _ = chain_task(ct.chain_walk(10, (9,)), 5000)
    lean = ct.SoftmaxPolicies(np.tile([[0], [1]], (10, 1, 1)))
    assert ct.policy_search(path, features, lean).policy[:, 1].min() > 0.99


def test_episodes_need_no_discount():
    corridor = problems.corridor()
    found = ct.policy_search(corridor.path(0), corridor.features, corridor.policies, discount=1)
    assert found.policy[0, 1] == pytest.approx(2 - np.sqrt(2), abs=0.05)


@pytest.mark.parametrize("in_a_notebook", [False, True])
def test_a_long_search_shows_its_progress(in_a_notebook, monkeypatch, capsys):
    monkeypatch.setattr(records, "tqdm", partial(tqdm, disable=False))
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if in_a_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", None)
    for patience in 3000, 0:
        monkeypatch.setattr(records, "PATIENCE", patience)
        ct.policy_search(*SMALL_TASK, n_steps=200)
        assert ("Searching" in capsys.readouterr()[not in_a_notebook]) == (patience == 0)


def test_help_explains_every_setting():
    for function, kind in (
        (ct.policy_search, ct.PolicySearchSettings),
        (ct.sa_ce, ct.SearchSettings),
    ):
        explained = {word for line in function.__doc__.splitlines() if ": " in line
                     for word in line.strip().split(": ")[0].split(", ")}  # fmt: skip
        assert {field.name for field in fields(kind)} <= explained


def test_the_maths_imports_no_drawing_and_compiles_nothing():
    script = """
import sys, cetutor as ct
for name in ct.__all__: getattr(ct, name)
assert not {"matplotlib", "ipywidgets"} & set(sys.modules)
from cetutor._support import sums
assert not any(getattr(kernel, "signatures", None) for kernel in vars(sums).values())
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("unit", [1e-3, 1e4])
def test_the_policy_features_units_do_not_matter(unit):
    queue = problems.queue()
    policies = ct.SoftmaxPolicies(queue.policies.features * [1, unit, 1, unit])
    assert np.median(shares(replace(queue, policies=policies), 3)) > 0.9


def test_a_table_on_a_thin_log_claims_nothing():
    game = problems.blackjack()
    for seed in range(5):
        path, table = game.path(seed, 60), np.eye(game.mdp.n_states)
        assert not ct.policy_search(path, table, game.policies, n_steps=1000).improved


def test_a_state_that_the_log_never_left_is_not_free():
    rows = ["home"] * 600, ["stay", "leave", "pay"] * 200, [-1, -1, -5] * 200
    path = ct.from_log(*rows, ["home", "away", "home"] * 200, ended=False, discount=0.5)
    policies = ct.SoftmaxPolicies(ct.action_features(np.eye(2), 3))
    found = ct.policy_search(path, np.eye(2), policies, n_steps=1000, caution=0)
    assert path.table(found.policy).loc["home", "stay"] > 0.99
