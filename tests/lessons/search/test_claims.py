"""What lesson 6 promises on the paper's chain. Every search here is run afresh."""

import functools

import numpy as np
import pytest
from pytest import approx

import cetutor as ct
from cetutor import explorers, figures
from cetutor.paper_chain import CHAIN, FEATURES, POLICIES, logged_path
from tests.lessons.search.cells import defined, run_cells
from tests.support.layout import layout_faults

pytestmark = pytest.mark.slow
BOTH, SEEDS = 27, range(5)
OWN_PARTS = "part = dict(library)", "kinds, repeats =", "def own_score("
path = functools.cache(logged_path)


@functools.cache
def search(seed, **settings):
    return ct.policy_search(path(seed), FEATURES, POLICIES, rng=seed, **settings)


def values(seeds=SEEDS, **settings):
    return CHAIN.value([search(seed, **settings).policy for seed in seeds]).mean(axis=1)


def test_the_first_models_width():
    first = ct.PolicySearch(path(0), FEATURES, POLICIES).initial
    w = first.transform(np.random.default_rng(0).normal(size=(2000, 10)))
    gaps = np.diff(POLICIES.features, axis=1)[:, 0] @ w.T / POLICIES.temperature
    assert np.sqrt(path(0).frequencies() @ (gaps**2).mean(axis=1)) == approx(1600, rel=0.05)
    assert np.mean(abs(gaps) < 5) < 0.01


def test_without_damping_the_search_climbs_a_pole():
    assert min(search(seed, damping=0, caution=0).score for seed in SEEDS) > 100
    assert values(damping=0, caution=0).max() < 0.67
    assert values(caution=0).min() > 12
    assert max(search(seed, caution=0).score for seed in SEEDS) < 5


def test_the_updates_beat_guessing_and_the_batch_method_lies_between():
    three_answers = defined("three_answers", paths=[path(s) for s in range(10)])["three_answers"]
    ours, batch, guessed = (
        CHAIN.value(each).mean(axis=1) for each in zip(*map(three_answers, range(10)), strict=True)
    )
    assert np.sum(ours > BOTH) >= 7 and np.sum(guessed > BOTH) < 5
    assert ours.mean() > batch.mean() > guessed.mean()


def test_most_runs_miss_the_second_goal_on_path_4():
    answers = [ct.policy_search(path(4), FEATURES, POLICIES, rng=seed).policy for seed in range(9)]
    assert np.median(CHAIN.value(answers).mean(axis=1)) < 21


@pytest.mark.parametrize("rho", [0.05, 0.8])
def test_the_threshold_stays_below_the_ticks_that_mark_the_updates(rho):
    session = explorers.search.algorithm_2.open(rho=rho)
    _, top = session.picture.figure.axes[2].get_ylim()
    assert session.numbers[0].history.thresholds[-1] < 0.93 * top
    session.close()


def test_the_explorer_runs_the_default_search():
    assert explorers.search.algorithm_2.numbers(seed=1)[0].score == search(1).score


def test_a_pole_gives_itself_away():
    scores = np.array([search(seed, damping=0).score for seed in SEEDS])
    assert scores[0] > 100 and np.mean(scores > 100) > 0.5


@pytest.mark.parametrize(
    "slow", [{"zeta": 0.9}, {"model_step": 0.01}, {"moment_step": 0.0005}, {"gate_step": 0.001}]
)
def test_a_search_that_cannot_build_on_its_model_finds_one_goal_at_best(slow):
    found = values(**slow)
    assert found[0] < 21 and np.mean(found < 21) > 0.5
    assert search(0, **slow).score < search(0).score
    if "zeta" not in slow:
        narrowest = [np.linalg.eigvalsh(search(0, **each).cov)[5] for each in (slow, {})]
        assert narrowest[0] > 100 * narrowest[1]


@pytest.mark.parametrize(
    ("better", "worse"), [({}, {"rho": 0.8}), ({"rho": 0.05}, {"rho": 0.05, "r": 0})]
)
def test_fewer_seeds_find_both_goals(better, worse):
    for seeds in SEEDS, range(5, 15):
        assert np.sum(values(seeds, **worse) > BOTH) < np.sum(values(seeds, **better) > BOTH)


def test_the_contest():
    methods, paths = defined("methods")["methods"], [path(seed) for seed in range(10, 16)]
    paper, lspi, greedy_gq, table = (
        CHAIN.value([method(each).policy for each in paths]).mean(axis=1)
        for method in methods.values()
    )
    assert values(range(10, 16)).mean() > 2 * paper.mean()
    assert paper.mean() > max(lspi.mean(), greedy_gq.mean())
    assert paper.min() < 1 and paper.max() < 21
    assert np.median(table) == approx(28.4, abs=0.1)


@pytest.mark.parametrize("n_steps", [200_000, 5_000])
def test_the_students_score_is_the_librarys(n_steps):
    rng = np.random.default_rng(0)
    for seed in range(3):
        log = CHAIN.sample_path(CHAIN.uniform_policy(), n_steps, rng=seed, start=100)
        own_score = run_cells(*OWN_PARTS, paths=[log], mine=[])["own_score"]
        targets = POLICIES(rng.normal(size=(5, 10)) * [[1], [1], [0.1], [0.01], [0.01]])
        expected = ct.CautiousScore(log, FEATURES)(targets)
        assert list(map(own_score, targets)) == approx(expected, rel=1e-3)


def test_the_figures_are_laid_out_well():
    pair = {"no damping": search(0, damping=0, caution=0), "damping 1": search(0, caution=0)}
    names = "Algorithm 2", "the paper's, λ = 0.9", "LSPI", "Greedy-GQ", "LSPI, a table"
    for picture in (
        figures.search.promise_and_truth(pair),
        figures.search.contest({name: [search(seed).policy for seed in SEEDS] for name in names}),
        figures.search.dots(dict.fromkeys(names, range(12)), "true gain", {"the logger": 0}),
    ):
        assert not layout_faults(picture.figure)
