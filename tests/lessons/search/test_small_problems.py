"""What lesson 6 promises on its small problems, with the lesson's own code."""

import ast

import numpy as np
import pytest
from pytest import approx

import cetutor as ct
from cetutor import explorers
from cetutor.exercises import approximation
from cetutor.exercises import search as exercises
from cetutor.lessons.search.explorers import HABIT, WORTH
from cetutor.preparation import centred, counted, levelled
from tests.lessons.search.cells import STATEMENTS, defined

SHORT = defined("short")["short"]
OPTIMUM = SHORT.value(SHORT.optimal_policy()).mean()
HARM, LOGGER, USUAL, GOOD = range(4)


def on_path(seed, *names):
    return defined(*names, short_path=SHORT.sample_path(SHORT.uniform_policy(), 5000, rng=seed))


@pytest.mark.parametrize("seed", range(5))
def test_the_score_peaks_with_the_true_value_but_is_far_flatter(seed):
    lesson, angles = on_path(seed, "short_score"), np.linspace(-np.pi, np.pi, 361)
    weights = np.column_stack([0 * angles, 0 * angles, np.cos(angles), np.sin(angles)])
    scores = lesson["short_score"](weights)
    truth = SHORT.value(lesson["short_policies"](weights)).mean(axis=1)
    assert truth[scores.argmax()] == approx(OPTIMUM, abs=0.5)
    assert np.ptp(scores) < np.ptp(truth) / 3


@pytest.mark.parametrize("seed", range(6))
def test_the_loop_solves_the_short_chain(seed):
    lesson = on_path(seed, "algorithm_2", "short_score")
    w = lesson["algorithm_2"](lesson["short_score"], np.random.default_rng(seed))
    assert SHORT.value(lesson["short_policies"](w)).mean() == approx(OPTIMUM, abs=0.5)


@pytest.mark.parametrize(("level", "score"), [("threshold", "y"), ("to_beat", "y_rival")])
def test_the_loops_threshold_lines_pass_exercise_4_1(level, score):
    nodes = ast.walk(ast.parse("\n".join(STATEMENTS)))
    [line] = [n for n in nodes if isinstance(n, ast.AugAssign) and ast.unparse(n.target) == level]
    move = compile(ast.Expression(line.value), "lesson", "eval")

    def next_threshold(threshold, y, rho, step):
        return threshold + step * eval(move, {level: threshold, score: y, "rho": rho})

    assert approximation.next_threshold.is_right(next_threshold)


def test_the_search_picks_lucky_tries_until_it_is_cautious():
    lesson = defined("sales", "offers")
    assert np.array_equal([lesson["worth"], lesson["habit"]], [WORTH, HABIT])
    earned = {0: [], 3: []}
    for seed, caution in np.ndindex(20, 2):
        task = lesson["sales"](100, seed), [[1]], lesson["offers"]
        found = ct.policy_search(*task, caution=3 * caution, n_steps=3000)
        earned[3 * caution].append(found.policy[0] @ WORTH)
    assert np.median(earned[0]) < 0.1
    assert np.mean(np.isclose(earned[3], HABIT @ WORTH)) >= 0.9


@pytest.mark.parametrize(
    ("n_steps", "caution", "outcome", "least"),
    [
        (100, 0, HARM, 0.55),
        (100, 3, LOGGER, 0.95),
        (1000, 0, GOOD, 0.6),
        (1000, 3, USUAL, 0.75),
        (2000, 3, USUAL, 0.55),
        (5000, 3, GOOD, 0.6),
    ],
)
def test_the_answers_to_the_lucky_try(n_steps, caution, outcome, least):
    choices = explorers.search.lucky_try.numbers(n_steps=n_steps, caution=caution)
    assert np.mean(choices.outcomes == outcome) >= least


@pytest.mark.parametrize("seed", range(3))
def test_only_the_offers_that_were_made_have_a_dot(seed):
    sales = defined("sales")["sales"]
    session = explorers.search.lucky_try.open(seed=seed)
    [dots] = [x for x in session.picture.figure.axes[0].lines if x.get_label() == "estimated gain"]
    assert set(dots.get_xdata()) == set(sales(100, seed).actions)
    session.close()


@pytest.mark.slow
def test_each_step_that_prepares_the_log_prevents_some_ruin():
    true_gain = defined("true_gain")["true_gain"]
    for seeds in range(10), range(100, 110):
        assert min(true_gain(n_bumps, None, seed) for seed in seeds for n_bumps in (3, 5)) > 0
        for trial in (5, levelled), (5, counted), (3, centred):
            assert any(true_gain(*trial, seed) < -5 for seed in seeds)


@pytest.mark.slow
def test_a_trace_wins_where_the_features_are_blind():
    lesson = defined("blind")
    logs = [SHORT.sample_path(SHORT.uniform_policy(), 5000, rng=seed) for seed in range(10, 15)]
    task = lesson["blind"], lesson["free"]
    answers = [[ct.policy_search(log, *task, lam=lam).policy for log in logs] for lam in (0, 0.6)]
    without, traced = (SHORT.value(each).mean(axis=1) for each in answers)
    assert traced.mean() > 2 * without.mean()


@pytest.mark.parametrize("powers", [(0.55, 0.6, 0.3), (0.501, 0.999, 0.001), (0.6, 0.7, 0.2)])
def test_accepted_powers_converge_when_every_schedule_counts_steps(powers):
    assert exercises.theorem_powers.is_right(lambda: powers)
    for seed in range(3):
        run = defined("under_decay")["under_decay"](*powers, rng=seed)
        assert [run.mean[0], run.averaged.mean[0], run.cov.item()] == approx([2, 2, 0], abs=0.05)


def test_powers_with_a_finite_sum_of_products_leave_the_model_wide():
    assert not exercises.theorem_powers.is_right(lambda: (0.9, 1, 2))
    assert defined("under_decay")["under_decay"](0.9, 1, 2).cov.item() > 0.1
