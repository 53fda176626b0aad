"""Reading a log's columns: what each form means, and what is refused."""

import copy
import doctest
import enum
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cetutor as ct

from .plain import for_many_seeds

CSV = """lead,stage,action,profit,next,closed
a,new,call,-1,keen,False
b,new,email,0,new,False
a,keen,quote,20,won,True
b,new,call,-1,keen,False
c,new,drop,0,lost,True
"""
LOG = pd.read_csv(io.StringIO(CSV))


def read(log, **changes):
    columns = {"states": log.stage, "actions": log.action, "rewards": log.profit}
    columns |= {"next_states": log.next, "episodes": log.lead, "ended": log.closed}
    return ct.from_log(**columns | changes)


def told(path):
    """Each step in the log's own words."""
    after = np.append(path.state_labels, "end")[path.following]
    words = path.state_labels[path.states[:-1]], path.action_labels[path.actions], after
    return list(zip(*words, path.rewards, path.breaks, strict=True))


STEPS = [
    ("new", "call", "keen", -1, False),
    ("keen", "quote", "end", 20, True),
    ("new", "email", "new", 0, False),
    ("new", "call", "keen", -1, True),
    ("new", "drop", "end", 0, True),
]


@pytest.mark.parametrize(
    "form",
    [
        lambda log: log,
        lambda log: log.convert_dtypes(),
        lambda log: log.astype(object),
        lambda log: log.astype({"stage": "category", "action": "category", "closed": int}),
        lambda log: log.set_index([[9, 3, 7, 1, 0]]),
        lambda log: log.assign(next=log.next.mask(log.closed)),
        lambda log: log.to_records(),
        lambda log: type("Lists", (), log.to_dict("list")),
    ],
)
def test_interleaved_episodes_in_words_become_steps(form):
    assert told(read(form(LOG))) == STEPS


def test_without_next_states_a_row_leads_to_its_episodes_next_row():
    assert told(read(LOG, next_states=None)) == [
        *STEPS[:2],
        ("new", "email", "new", 0, True),
        STEPS[4],
    ]
    one_run = ct.from_log([10, 30, 20], ["a", "b", None], [1, 2, np.nan])
    assert (one_run.state_labels.tolist(), one_run.states.tolist()) == ([10, 20, 30], [0, 2, 1])
    assert not one_run.breaks.any()


def test_without_episodes_a_jump_is_a_break():
    assert told(read(LOG.sort_values("lead", kind="stable"), episodes=None)) == STEPS


def test_labels_may_be_cells_and_stay_whole_numbers_beside_gaps():
    cells = ct.from_log([(0, 1), (0, 0)], [0, 1], [0, 1], [(0, 0), None], ended=[0, 1])
    assert cells.states_repeat
    assert (cells.state_labels.tolist(), cells.following.tolist()) == ([[0, 0], [0, 1]], [0, 2])
    numbers = ct.from_log([1, 2], [0, 0], [0, 0], np.array([10**9, np.nan]), ended=[0, 1])
    assert numbers.state_labels.tolist() == [1, 2, 10**9]
    assert numbers.state_labels.dtype.kind == "i"


def test_labels_of_any_kind_are_sorted_and_a_table_keeps_its_own_index():
    light = enum.Enum("Light", ["red", "green"])
    log = pd.DataFrame({"s": [10, "off", 9], "a": [light.red, light.green, light.red]}, [7, 8, 9])
    path = ct.from_log(log[["s"]], log.a, [0] * 3, ["off", 9, 10])
    assert path.state_labels.tolist() == [9, 10, "off"]
    assert path.action_labels.tolist() == [light.green, light.red]
    assert log.index.tolist() == log.a.index.tolist() == [7, 8, 9]


def test_long_numbers_stay_apart():
    assert ct.from_log([2**63 + 1, 2**63 + 2, 5], [0, 0, 0], [1, 1, 1]).n_states == 3


def test_a_counted_zero_is_untried_and_not_forbidden():
    path = read(LOG)
    rows = dict(zip(path.state_labels, range(4), strict=True))
    assert path.action_labels.tolist() == ["call", "drop", "email", "quote"]
    assert_allclose(path.behaviour[[rows["new"], rows["won"]]], [[0.5, 0.25, 0.25, 0], [0.25] * 4])
    assert path.allowed.all()
    supported = path.supported(np.tile([0.2, 0, 0, 0.8], (3, 4, 1)))[2]
    assert_allclose(supported[[rows["new"], rows["won"]]], [[0.6, 0.2, 0.2, 0], [0.2, 0, 0, 0.8]])


@pytest.mark.parametrize("next_given", [True, False])
@pytest.mark.parametrize("form", [np.array, list, pd.DataFrame, lambda x: pd.Series(list(x))])
def test_each_observation_is_a_state_of_its_own(form, next_given):
    seen = np.random.default_rng(0).normal(size=(7, 2)).astype(np.float32)
    starts, ends = [0, 1, 3, 4, 5], [1, 2, 4, 5, 6]
    path = ct.from_log(
        form(seen[starts]),
        [0, 1, 2, 0, 1],
        np.ones(5),
        form(seen[ends]) if next_given else None,
        episodes=[0, 0, 1, 1, 1],
        ended=[0, 1, 0, 0, 0],
        propensities=[0.2, 0.5, 0.5, 0.5, 0.5],
    )
    assert not path.states_repeat
    assert len(path) == 4 + next_given
    assert_array_equal(path.state_labels[:5], seen[starts])
    going_on = ~path.ended
    assert_array_equal(
        path.state_labels[path.next_states][going_on], seen[ends][: len(path)][going_on]
    )
    assert path.breaks.tolist() == [False, True, False, False, False][: len(path)]
    assert_allclose(path.behaviour[0], [0.2, 0.4, 0.4])
    assert path.usable.all()
    with pytest.raises(ValueError, match="observations, which never repeat"):
        ct.empirical_mdp(path)


def spoilt(column, row, value):
    log = LOG.astype({column: object})
    log.loc[row, column] = value
    return lambda: read(log)


REFUSED = {
    "states is missing in row 2": spoilt("stage", 2, None),
    "states is missing in row 1": lambda: ct.from_log(["a", float("nan")], [0, 0], [0, 0]),
    "actions is missing in row 3": spoilt("action", 3, " "),
    "rewards is missing in row 4": spoilt("profit", 4, pd.NA),
    "rewards is missing in row 0": lambda: read(
        LOG, rewards=np.ma.masked_less(LOG.profit.values, 0)
    ),
    "rewards is '1,5' in row 1": spoilt("profit", 1, "1,5"),
    "rewards is inf in row 1": spoilt("profit", 1, np.inf),
    "next_states is missing in row 0": spoilt("next", 0, np.nan),
    "episodes is missing in row 3": spoilt("lead", 3, pd.NaT),
    "ended is missing in row 1": spoilt("closed", 1, None),
    "ended is 'no' in row 0; use True and False": spoilt("closed", 0, "no"),
    "ended is 2 in row 0": spoilt("closed", 0, 2),
    "Row 3 has 'Call ' among the actions": spoilt("action", 3, "Call "),
    "Row 3 has 'ｃａｌｌ.' among the actions": spoilt("action", 3, "ｃａｌｌ."),
    "Row 0 has '2' among the states": lambda: ct.from_log([1, 2], [0, 0], [0, 0], ["2", "won"]),
    "Row 1 leads to 'keen', but .* row 3, starts in 'new'": lambda: read(LOG.iloc[[0, 3, 2, 1]]),
    "Episode 'a' ended in row 0 but goes on in row 2": lambda: read(LOG.iloc[[2, 1, 0]]),
    "states has 5 rows and rewards has 4, so row 4": lambda: read(LOG, rewards=LOG.profit[:4]),
    "propensities is 50 in row 0": lambda: read(LOG, propensities=[50] * 5),
    "propensities is 0 in row 2": lambda: read(LOG, propensities=[1, 1, 0, 1, 1]),
    "states is empty": lambda: read(LOG[:0]),
    "give a list, an array or a table's column": lambda: read(LOG, episodes="lead"),
    "No row leads anywhere": lambda: ct.from_log([0, 0], [0, 1], [1, 1], episodes=[0, 1]),
    "give propensities": lambda: ct.from_log(np.eye(3), [0, 1, 0], [0, 0, 0]),
    r"observations of shape \(N, 1\)": lambda: ct.from_log(np.arange(99) / 7, [0] * 99, [0] * 99),
    "actions are fractions": lambda: ct.from_log([0] * 99, np.arange(99) / 7, [0] * 99),
    "equally long rows": lambda: ct.from_log([(0, 1), (0,)], [0, 0], [0, 0]),
    "write the two in the same way": lambda: ct.from_log([(0, 1)], [0], [0], [3]),
    r"needs \(4 states, 4 actions\)": lambda: read(LOG).supported(np.eye(3)),
    "discount is 1": lambda: read(LOG, ended=False, discount=1),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_log_is_refused_with_its_row_and_cause(words):
    with pytest.raises(ValueError, match=words):
        REFUSED[words]()


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copied_path_is_read_only(clone):
    mdp = ct.chain_walk(5, (2,))
    for original in mdp.sample_path(mdp.uniform_policy(), 9), read(LOG):
        assert original.following.size  # now cached, so copied too
        path = clone(original)
        assert_array_equal(path.pairs(), original.pairs())
        for name in "states", "actions", "next_states", "following", "behaviour", "usable":
            with pytest.raises(ValueError, match="read-only"):
                getattr(path, name)[1] = 10**9


def test_a_split_falls_between_episodes_and_keeps_the_labels():
    first, second = read(LOG).split(0.7)
    assert sorted(told(first) + told(second)) == sorted(STEPS)
    assert first.opens.sum() + second.opens.sum() == 3
    assert second.counts().shape == first.counts().shape == (4, 4)
    run = ct.SamplePath([0, 1, 2, 1, 0], [0] * 4, [1, 2, 3, 4], np.ones((3, 1)))
    assert [part.states.tolist() for part in run.split()] == [[0, 1, 2], [2, 1, 0]]
    assert np.isfinite(ct.evaluate(run.split()[1], run.behaviour).interval).all()


def test_a_path_keeps_its_own_copy_of_the_columns():
    seen, rewards = np.eye(3), np.ones(3)
    path = ct.from_log(seen, [0, 1, 0], rewards, ended=True, propensities=0.5)
    seen[:], rewards[:] = 7, 7
    assert (path.state_labels.sum(), path.rewards.sum()) == (3, 3)


@for_many_seeds
def test_a_sampled_path_survives_a_trip_through_its_columns(seed):
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet(np.ones(4), (4, 2))
    mdp = ct.MDP(transitions, rng.normal(size=(4, 2)), 0.9, terminal=[3], starts=[1, 1, 0, 0])
    sampled, n = mdp.sample_path(mdp.uniform_policy(), 400, seed), rng.integers(1, 400)
    columns = sampled.states[:-1], sampled.actions, sampled.rewards, sampled.next_states
    whole = ct.from_log(*columns, ended=sampled.ended, discount=0.9)
    assert whole.weights.size  # a head must not inherit what was derived from the whole
    path, shorter = whole.head(n), mdp.sample_path(mdp.uniform_policy(), n, seed)
    for name in "states", "following", "breaks", "rewards", "weights", "usable", "discount":
        assert_allclose(getattr(path, name), getattr(shorter, name))


def test_the_example_in_the_docs():
    page = Path(__file__).parents[2] / "docs" / "logs.md"
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted
    assert not outcome.failed
