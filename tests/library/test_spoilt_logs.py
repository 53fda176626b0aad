"""Logs as people really keep them: each gets the right verdict, "cannot tell" or a refusal."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pytest import approx

import cetutor as ct
from cetutor.evaluation import importance_sampling
from tests.support.spoilt_logs import SPOILS, Episodic, covers, judge


def informed(propensities=(0.9, 0.1, 0.9, 0.1)):
    """A logger that knows, nine times in ten, which action will pay."""
    actions, rewards, chances = (
        np.repeat(column, [540, 60, 360, 40])
        for column in (["call", "mail", "mail", "call"], [1, 0, 1, 0], propensities)
    )
    return ct.from_log(["lead"] * 1000, actions, rewards, ended=True, propensities=chances)


def test_the_logger_is_worth_what_it_earned():
    judged = ct.evaluate(informed(), {"lead": "call"})
    assert (judged.verdict, judged.value, judged.gain) == ("loss", approx(0.6), approx(-0.3))


@pytest.mark.parametrize("propensities", [(1, 1, 1, 1), (0.9, 0.9, 0.1, 0.1)])
@pytest.mark.parametrize("action", ["call", "mail"])
def test_a_logger_that_never_strayed_or_whose_propensities_lie_shows_no_gain(propensities, action):
    assert ct.evaluate(informed(propensities), {"lead": action}).verdict != "gain"


@pytest.mark.parametrize("seed", range(10))
def test_propensities_that_are_a_little_wrong_in_many_states_show_no_gain(seed):
    rng, one = np.random.default_rng(seed), informed()
    regions, rows = rng.integers([[40], [1000]], size=(2, 40_000))
    path = ct.from_log(regions, one.actions[rows], one.rewards[rows], ended=True, propensities=0.5)
    assert ct.evaluate(path, [[1, 0]] * 40).verdict == "cannot tell"  # in truth it loses 0.3


def test_given_propensities_are_kept():
    assert (set(informed().propensities), informed().counted) == ({0.1, 0.9}, False)
    assert ct.from_log([0] * 4, [0, 0, 0, 1], [0] * 4, ended=True).counted


@pytest.mark.parametrize("states", [["shop"] * 200, np.arange(200.0)[:, None]])
def test_open_rows_that_nothing_stands_in_for_are_refused(states):
    rewards = np.repeat([10, 0, 20, 0], [50, 50, 5, 95])
    about = {"episodes": range(200), "ended": rewards > 0, "propensities": 0.5}
    with pytest.raises(ValueError, match="145 rows .* `ended` .* next_states"):
        ct.from_log(states, np.repeat(["cheap", "dear"], 100), rewards, **about)


@pytest.mark.parametrize("states", [[0] * 200, [0, 1] * 100, np.arange(200.0)[:, None]])
def test_last_rows_that_hold_the_rewards_are_not_dropped(states):
    about = {"episodes": np.arange(200) // 2, "propensities": 1}
    with pytest.raises(ValueError, match="100 rows .* `ended`"):
        ct.from_log(states, [0] * 200, [0, 100] * 100, **about)


def test_rows_that_are_set_aside_are_counted_and_their_episodes_still_start():
    states, episodes = ["a", "a", "b", "b", "a", None], [0, 0, 1, 1, 2, None]
    actions, rewards, ended = [0] * 5 + [None], [1] * 5 + [None], [0, 1, 0, 1, 0, None]
    path = ct.from_log(states, actions, rewards, episodes=episodes, ended=ended)
    assert "1 set aside as blank; 1 set aside for want of a next state" in repr(path)
    assert path.starts() == approx([2 / 3, 1 / 3])
    assert "aside" not in repr(path.head(2))


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("n_boards", [1, 1000])  # in a game, hardly any final position repeats
def test_unmarked_endings_are_refused(n_boards, shuffled):
    rows = []
    for game in range(200):
        result, reward = [("won", 1), ("lost", -1)][game % 2]
        rows += [("start", "go", 0, "mid"), ("mid", "go", reward, f"{result}{game % n_boards}")]
    log = pd.DataFrame(rows).sample(frac=1, random_state=0) if shuffled else pd.DataFrame(rows)
    with pytest.raises(ValueError, match="No row acts in '(won|lost).*`ended`"):
        ct.from_log(*(log[column] for column in log))


def vector_rows(name, **options):
    envs, rng, rows = gymnasium.make_vec(name, 1, **options), np.random.default_rng(0), []
    [state], _ = envs.reset(seed=0)
    for action in rng.integers(envs.single_action_space.n, size=(2000, 1)):
        [after], [reward], [terminated], *_ = envs.step(action)
        rows.append((state, action[0], reward, after, terminated))
        state = after
    return list(map(np.array, zip(*rows, strict=True)))


@pytest.mark.parametrize(
    ("name", "n_columns"), [("FrozenLake-v1", 4), ("FrozenLake-v1", 3), ("CartPole-v1", 4)]
)
def test_a_vector_environments_false_steps_are_refused(name, n_columns):
    *columns, ended = vector_rows(name, max_episode_steps=10 if "Lake" in name else 500)
    with pytest.raises(ValueError, match="where episodes end; drop the rows"):
        ct.from_log(*columns[:n_columns], ended=ended, propensities=0.25)


def test_an_ending_may_name_the_next_episodes_start():
    path = ct.from_log([0, 1] * 50, [0] * 100, [0, 1] * 50, [1, 0] * 50, ended=[0, 1] * 50)
    assert path.starts().tolist() == [1, 0]


def test_a_labelled_policy_is_aligned_by_its_labels():
    states, actions = ["cold", "cold", "keen", "keen"] * 50, ["mail", "call"] * 100
    path = ct.from_log(states, actions, [1, 0, 0, 5] * 50, ["gone"] * 200, ended=True)
    table = pd.DataFrame({"mail": [0, 1], "call": [1, 0]}, ["keen", "cold"])
    for policy in table, table.idxmax(axis=1), {"keen": "call", "cold": "mail"}, path.table(table):
        assert ct.evaluate(path, policy).gain == approx(1.5)
        assert_array_equal(path.supported(policy)[[0, 2]], [[0, 1], [1, 0]])
        assert ct.empirical_mdp(path).value(policy)[[0, 2]] == approx([1, 5])
    assert path.table(table).loc["keen"].to_dict() == {"call": 1, "mail": 0}
    assert_array_equal(path.aligned(pd.DataFrame(path.behaviour)), path.behaviour)
    with pytest.raises(ValueError, match="no row for 'cold'"):
        ct.evaluate(path, table[:1])
    with pytest.raises(ValueError, match="takes 'Call', which the log never did"):
        ct.evaluate(path, table.rename(columns={"call": "Call"}))


def test_a_table_of_states_with_parts_goes_out_and_comes_back():
    states = pd.DataFrame({"region": ["b", "a", "b", "a"], "size": [10, 9, 9, 10]})
    path = ct.from_log(states, [3, 7, 7, 3], [0] * 4, ended=True)
    table = path.table(path.behaviour)
    assert table.idxmax(axis=1).to_dict() == {("a", 9): 7, ("a", 10): 3, ("b", 9): 7, ("b", 10): 3}
    assert_array_equal(path.aligned(table.iloc[::-1, ::-1]), path.behaviour)


def test_an_ordered_categorical_keeps_its_order():
    bins = pd.cut([20, 1, 7, 3], [0, 2, 5, 10, 30])
    doses = pd.Categorical(["high", "low"] * 2, ["none", "low", "high"], ordered=True)
    path = ct.from_log(bins, doses, [0] * 4, [*bins[1:], "out"], ended=[0, 0, 0, 1])
    assert path.state_labels.tolist() == [*bins.categories, "out"]
    assert (path.states[:-1].tolist(), path.action_labels.tolist()) == (
        [3, 0, 2, 1],
        ["low", "high"],
    )
    parts = ct.from_log(pd.DataFrame({"dose": doses, "bin": bins}), doses, [0] * 4, ended=True)
    assert parts.states[:-1].tolist() == [3, 0, 2, 1]


@pytest.mark.parametrize("arms", [np.arange(400) < 150, np.arange(400) % 2])
def test_a_split_is_fair_to_a_sorted_or_alternating_file(arms):
    for half in ct.from_log([0] * 400, arms, arms, ended=True).split():
        assert half.habits[0, 1] == approx(arms.mean(), abs=0.08)
        assert ct.evaluate(half, [[0, 1]]).verdict == "gain"


def test_a_split_never_cuts_an_episode():
    episodes = np.repeat(np.arange(30), np.arange(1, 31))
    path = ct.from_log(episodes, 0 * episodes, episodes, episodes, episodes=episodes)
    first, second = path.split(0.3)
    assert not set(first.rewards) & set(second.rewards)
    assert (len(first) + len(second), len(first)) == (465, approx(140, abs=15))
    with pytest.raises(ValueError, match="single episode"):
        ct.from_log([0, 1], [0, 0], [0, 1], ended=[0, 1]).split()


def test_episodes_are_spelt_in_one_way_like_any_label():
    with pytest.raises(ValueError, match="Row 1 has 'acme ' among the episodes"):
        ct.from_log([0, 1, 2], [0] * 3, [0] * 3, episodes=["Acme", "acme ", "Acme"])


@pytest.mark.parametrize("labels", [["AA", "Aa"], ["5MW", "5mW"]])
def test_labels_that_differ_only_in_case_can_be_declared(labels):
    with pytest.raises(ValueError, match=r"pd.Categorical\(column, ordered=True\)"):
        ct.from_log(labels, labels, [0, 0], ended=True)
    declared = pd.Categorical(labels, ordered=True)
    path = ct.from_log(declared, declared, [0, 0], labels[::-1], ended=True)
    assert path.state_labels.tolist() == path.action_labels.tolist() == labels


def test_a_state_is_the_same_in_either_precision():
    levels = np.array([0.1, 0.2, 0.3])
    path = ct.from_log(levels.astype(np.float32), [0] * 3, [0] * 3, np.roll(levels, -1))
    assert (path.n_states, path.breaks.any()) == (3, False)


def test_measurements_with_decimal_commas_are_refused():
    readings = [f"{x:.4f}".replace(".", ",") for x in np.random.default_rng(0).random(5000) * 99]
    with pytest.raises(ValueError, match="hardly ever repeat"):
        ct.from_log(readings, [0] * 5000, [0] * 5000)


def test_too_many_states_are_refused():
    states = np.arange(1_100_000)
    with pytest.raises(ValueError, match="number of states is 1100000"):
        ct.from_log(states, 0 * states, 0 * states, ended=True)
    with pytest.raises(ValueError, match="number of states is 1100000"):
        ct.SamplePath([0, 1], [0], [0], np.ones((1_100_000, 1)))


def test_with_no_discount_values_are_totals():
    cliff = ct.from_gymnasium(gymnasium.make("CliffWalking-v1"), discount=1, episodic=True)
    assert cliff.value(cliff.optimal_policy())[36] == approx(-13, rel=1e-12)
    assert cliff.value(np.tile([1, 0, 0, 0], (48, 1)))[36] == -np.inf  # up, for ever
    firm = gymnasium.make("FrozenLake-v1", is_slippery=False)  # where dawdling ties with arriving
    lake = ct.from_gymnasium(firm, discount=1, episodic=True)
    assert lake.value(lake.optimal_policy())[0] == approx(1)
    path = lake.sample_path(lake.uniform_policy(), 20_000)
    assert ct.evaluate(path, ct.empirical_mdp(path).optimal_policy()).value == approx(1)
    assert ct.evaluate(path, np.tile([1, 0, 0, 0], (16, 1))).verdict != "gain"


def test_with_no_discount_the_logger_is_worth_its_mean_total():
    log = Episodic(0, informed=True).log(np.random.default_rng(0), 300, limit=999)
    about = {"ended": log.ended, "propensities": log.chance, "discount": 1}
    path = ct.from_log(log.state, log.action, log.reward, **about)
    judged = ct.evaluate(path, path.behaviour)
    assert judged.value - judged.gain == approx(log.reward.sum() / 300)


def test_importance_sampling_equals_its_definition():
    rng, chain, horizon = np.random.default_rng(0), ct.chain_walk(6, [2], 0.9), 7
    policy, behaviour = rng.dirichlet([3, 3], (2, 6))
    path = chain.sample_path(behaviour, 100)
    ratios = (policy / behaviour)[path.states[:-1], path.actions]
    w, rewards = ratios[:98].reshape(-1, horizon).cumprod(axis=1), path.rewards[:98].reshape(-1, 7)
    found = importance_sampling(path, policy, horizon=horizon)
    assert found.value == approx(0.9 ** np.arange(7) @ np.average(rewards, 0, w))
    assert found.effective_size == approx(w[:, -1].sum() ** 2 / (w[:, -1] ** 2).sum())
    assert found.mean_weight == approx(w[:, -1].mean())


def trial(seed, n):
    """Treatment adds x to the outcome, and doctors lean towards it where x is high."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    chance = np.where(x > 0, 0.7, 0.3)
    treated = rng.random(n) < chance
    outcome, chances = treated * x + rng.normal(size=n), np.where(treated, chance, 1 - chance)
    covariates = pd.DataFrame({"x": x, "age": rng.integers(20, 90, n)})
    path = ct.from_log(covariates, treated, outcome, ended=True, propensities=chances)
    return path, np.eye(2)[1 * (x > 0)]


def test_a_trial_with_continuous_covariates_gets_a_verdict():
    judged, best = [ct.evaluate(*trial(seed, 2000)) for seed in range(100)], (2 * np.pi) ** -0.5
    assert {each.verdict for each in judged} == {"gain"}
    assert 0.83 <= np.mean([covers(each.interval, best) for each in judged]) <= 0.98
    assert 0.83 <= np.mean([covers(each.gain_interval, 0.6 * best) for each in judged]) <= 0.98
    assert judged[0].effective_size == approx(1400, rel=0.05)


def test_too_small_an_effective_sample_cannot_tell():
    judged = ct.evaluate(*trial(0, 30))
    assert (judged.verdict, judged.untried) == ("cannot tell", 1)
    assert "effective sample size is" in repr(judged)


def test_spoilt_logs_are_covered_or_refused():
    rng, rows = np.random.default_rng(0), []
    for seed in range(1000):
        spoils = {name for name in SPOILS if rng.random() < 0.25}
        outcome = judge(seed, spoils) or [np.nan] * 4
        rows += [(name, *outcome) for name in (*spoils, "all")]
    columns = "spoil", "value", "gain", "wrong", "told"
    by_spoil = pd.DataFrame(rows, columns=columns).set_index("spoil").astype(float).groupby("spoil")
    shares = by_spoil.mean()  # among the logs that were not refused
    assert shares[["value", "gain"]].min(axis=None) >= 0.85, shares
    assert shares.wrong.max() <= 1 / 20
    assert shares.wrong["all"] <= shares.told["all"] / 20
    # Refusing everything, or never telling, must not pass.
    assert by_spoil.count().told["all"] > 400
    assert shares.told["all"] > 0.5
