"""Every number and claim in lesson 4 that no cell prints. Random ones are tried on many seeds."""

import numpy as np
import pytest
from pytest import approx

import cetutor as ct
from cetutor.figures import approximation as figures
from cetutor.figures.landscapes import ideal_on_ridge
from cetutor.landscapes import ridge, two_peaks
from cetutor.lessons.approximation.exercises import schedule_errors
from cetutor.lessons.approximation.explorers import gate, moments, threshold
from cetutor.lessons.approximation.explorers_runs import climb, stranded
from tests.support.layout import layout_faults


def over_seeds(explorer, n=10, **settings):
    return [explorer.numbers(seed=seed, **settings) for seed in range(n)]


def frozen_ideal(rho=0.2, r=0):
    return ct.ideal_update(two_peaks, 0, 9, rho, r=r)


def miss(mean):
    return np.linalg.norm(mean - [2, 1])


@pytest.mark.parametrize("still", [figures.averaging, figures.step_sizes, figures.units])
def test_stills_are_well_laid_out(still):
    assert not layout_faults(still().figure)


def test_only_one_of_the_three_schedules_arrives_and_settles():
    z = np.zeros((3, 200))
    for t, samples in enumerate(np.random.default_rng(0).normal(3, 1, (300, 200)), start=1):
        z += np.array([[0.2], [1 / t], [0.2 / t**2]]) * (samples - z)
    assert z.mean(axis=1) == approx([3, 3, 0.9], abs=0.1)
    assert z[0].std() > 4 * z[1].std()


@pytest.mark.parametrize(
    ("settings", "error"), [({}, 0.05), ({"step": 0.2}, 0.16), ({"step": 0.2, "power": 0.6}, 0.02)]
)
def test_the_thresholds_typical_error(settings, error):
    for runs in over_seeds(threshold, **settings):
        typical = np.sqrt(np.mean((runs[:, -500:] - frozen_ideal().threshold) ** 2))
        assert typical == approx(error, abs=0.015)


def test_summable_steps_never_arrive():
    for runs in over_seeds(threshold, step=0.2, power=2):
        assert runs.max() < 0.33 < frozen_ideal().threshold == approx(0.71, abs=0.005)
        assert np.ptp(runs[:, -500:], axis=1).max() < 1e-3


@pytest.mark.parametrize(("r", "mean", "variance"), [(0, 0.48, 3.79), (10, 1.54, 1.63)])
def test_the_moments_track_the_ideal_update(r, mean, variance):
    _, means, variances = np.stack(over_seeds(moments, r=r), axis=1)
    ideal = frozen_ideal(r=r)
    assert [ideal.mean.item(), ideal.cov.item()] == approx([mean, variance], abs=0.005)
    assert means[:, 100:].mean() == approx(mean, abs=0.1)
    assert variances[:, 100:].mean() == approx(variance, abs=0.15)


def test_a_moment_step_of_one_leaps_between_the_peaks():
    for _, means, variances in over_seeds(moments, step=1.0):
        assert abs(abs(means[50:]) - 2).max() < 0.8
        assert 0.2 < (means[50:] > 0).mean() < 0.8
        assert (variances > 10).mean() > 0.25


def test_rare_elites_slow_the_moments():
    ends = [means[-1] for _, means, _ in over_seeds(moments, rho=0.02)]
    covered = ends / frozen_ideal(rho=0.02).mean
    assert 0.4 < min(covered) < max(covered) < 0.85


def updates(runs):
    return np.median([len(run.means) - 1 for run in runs])


def test_a_slow_gate_costs_time():
    usual, slow = over_seeds(gate, 31), over_seeds(gate, 31, gate_step=0.02)
    assert {run.update_steps[1] for run in usual} == {28}
    assert {run.update_steps[1] for run in slow} == {114}
    assert updates(slow) / updates(usual) == approx(1 / 3, abs=0.1)
    assert np.mean([abs(run.means[-1, 0] - 2) > 0.2 for run in slow]) > 0.8
    assert np.mean([abs(run.means[-1, 0] - 2) < 0.2 for run in usual]) > 0.8


def test_a_fast_gate_arrives_sooner_and_a_slow_one_keeps_opening():
    def arrival(run):
        return min(run.update_steps[abs(run.means[:, 0] - 2) < 0.1], default=np.inf)

    usual, fast = over_seeds(gate, 31), over_seeds(gate, 31, gate_step=1.0)
    assert np.mean([arrival(a) < arrival(b) for a, b in zip(fast, usual, strict=True)]) > 0.9
    assert np.mean([run.update_steps[-1] > arrival(run) for run in usual]) > 0.7


def test_the_average_trails_and_does_not_steer():
    for usual, full in zip(over_seeds(gate), over_seeds(gate, average_step=1.0), strict=True):
        np.testing.assert_array_equal(usual.means, full.means)
        assert full.averaged_means == approx(full.means)
        assert usual.averaged_means[-1, 0] < usual.means[-1, 0]


def test_the_average_is_steadier_under_noisy_scores():
    runs = map(figures.noisy_run, range(10))
    closer = [np.mean((r.averaged_means - 2) ** 2) < np.mean((r.means - 2) ** 2) for r in runs]
    assert sum(closer) >= 9


def test_the_chase_takes_several_times_the_updates():
    runs = over_seeds(climb, 20)
    assert [miss(mean) < 0.1 for mean in ideal_on_ridge(0.1).means].index(True) == 3
    needed = [sum(miss(mean) >= 0.1 for mean in run.history.means) for run in runs]
    assert min(needed) > 3
    assert np.mean([8 <= count <= 16 for count in needed]) >= 0.75 and 8 <= needed[0] <= 16


def test_the_estimates_drawn_are_the_searchs_own_at_that_step():
    for seed, run in enumerate(over_seeds(climb, 3)):
        for step in 300, 1500:
            elite = ct.sa_ce(ridge, [-3, 1], 4, step, rng=seed, block=20).elite
            assert run.estimates[step].mean == approx(elite.mean)
            assert run.estimates[step].cov == approx(elite.cov)


def test_a_small_moment_step_leaves_the_estimates_behind():
    for run in over_seeds(climb, 6, moment_step=0.01):
        model, estimate = run.history.means[-1], run.estimates[max(run.estimates)].mean
        assert np.linalg.norm(estimate - model) < np.linalg.norm(estimate - run.targets[-1].mean)
        assert 1.5 < miss(model) < 2.8
        assert run.history.covs[-1].trace() > 4


def test_steps_of_one_collapse_short_of_the_top():
    runs = [run.history for run in over_seeds(climb, moment_step=1.0, model_step=1.0)]
    for run in runs:
        assert np.linalg.eigvalsh(run.covs[1])[0] == approx(0, abs=1e-9)
    assert np.median([run.covs[-1].trace() for run in runs]) < 1e-3
    assert np.mean([miss(run.means[-1]) > 0.1 for run in runs]) > 0.7


def trapped_runs(**settings):
    return [run for runs in over_seeds(stranded, 4, **settings) for run in runs]


def share_escaped(runs, within=0.5):
    return np.mean([abs(run.means[-1, 0] - 2) < within for run in runs])


def test_without_the_mixture_about_half_are_stranded_for_good():
    first = np.random.default_rng(0).normal(-2, np.sqrt(2), (200_000, 1))
    assert np.mean(two_peaks(first) > 0.801) < 0.01
    tens = over_seeds(stranded, 15)
    runs = [run for ten in tens for run in ten]
    assert 0.4 < share_escaped(runs) < 0.6  # so 3 to 7 of ten, more than four times in five
    assert 3 <= sum(run.means[-1, 0] < 0 for run in tens[0]) <= 7
    assert all(run.covs[-1].item() < 0.01**2 for run in runs if run.means[-1, 0] < 0)


def test_escape_needs_both_the_mixture_and_the_weights():
    assert share_escaped(trapped_runs(zeta=0.2)) >= 0.9
    assert share_escaped(trapped_runs(zeta=0.2, r=0)) <= 0.3


def test_with_nothing_but_the_mixture_the_means_wander_in_the_valley():
    runs = trapped_runs(zeta=1)
    assert share_escaped(runs, within=0.1) <= 0.1
    assert abs(np.mean([run.means[-1, 0] for run in runs])) < 1
    assert ct.ideal_update(two_peaks, -2, 2, r=30).mean[0] == approx(1.57, abs=0.01)


def test_the_width_tells_small_steps_from_large():
    distances, widths = (np.median(values, axis=1) for values in figures.step_size_runs())
    assert min(distances[0], distances[-1]) > 0.2 > 0.01 > distances.min()
    assert widths[0] > 1 > 0.05 > widths[-1]


@pytest.mark.parametrize("unit", figures.UNITS)
def test_only_the_default_is_free_of_units(unit):
    def misses(**settings):
        return [
            miss(ct.sa_ce(lambda x: unit * ridge(x), [-3, 1], 4, 3000, rng=seed, **settings).mean)
            for seed in range(15)
        ]

    printed = misses(scale_threshold=False, threshold_step=0.02, first_threshold=0)
    assert max(misses()) < 0.05
    assert max(printed) < 0.5 if unit == 1 else min(printed) > 3


def test_parts_that_work_in_place_give_the_same_search():
    def in_place(part):
        def mine(first, *others):
            first[...] = part(first, *others)
            for other in others:
                if isinstance(other, np.ndarray):
                    other[...] = np.nan
            return first

        return mine

    library = ct.Parts()
    names = ["mix", "next_mean", "next_cov", "next_model"]
    mine = ct.Parts(**{name: in_place(getattr(library, name)) for name in names})
    expected, got = (ct.sa_ce(ridge, [-3, 1], 4, 1000, parts=parts) for parts in (library, mine))
    np.testing.assert_array_equal(got.history.means, expected.history.means)


def test_the_printed_threshold_leaves_the_scores_behind():
    for seed in range(10):
        assert (figures.thresholds_in(0.001, seed)[0] > 0.001).mean() > 0.85
        assert figures.thresholds_in(1000, seed)[0].max() < 20


def test_heavy_weights_break_only_the_printed_recursion():
    def breaks(seed, **settings):
        try:
            ct.sa_ce(ridge, [-3, 1], 4, 3000, r=5, rng=seed, **settings)
        except ValueError:
            return True
        return False

    variance = ct.Parts().next_cov(np.eye(1), np.zeros(1), np.array([0.5]), np.exp(5), 0.1)
    assert variance.item() == approx(-10.1, abs=0.05)
    assert any(breaks(seed, normalise_weights=False) for seed in range(10))
    assert not any(breaks(seed) for seed in range(10))


def weighed(seed, **settings):
    """Each elite's weight in a search with r = 10, and the unit that S(y) was divided by."""
    seen = []

    def next_mean(mean, x, weight, step):
        seen.append((weight, np.exp(10 * two_peaks(x[np.newaxis]).item()) / weight))
        return ct.Parts().next_mean(mean, x, weight, step)

    ct.sa_ce(
        two_peaks, -6, 25, 4000, r=10, rng=seed, parts=ct.Parts(next_mean=next_mean), **settings
    )
    return np.transpose(seen)


@pytest.mark.parametrize("seed", range(5))
def test_the_weights_unit_settles_only_while_the_model_is_frozen(seed):
    weights, units = weighed(seed, gate_level=1)
    assert weights.max() == approx(4)
    assert (np.diff(np.log(units)) > -1e-9).all()
    assert units[len(units) // 2 :] == approx(units[-1], rel=0.05)
    assert weighed(seed, gate_level=1, moment_step=0.5)[0].max() == approx(2)
    assert (np.diff(np.log(weighed(seed)[1])) < -0.01).any(), "a new model starts it afresh"


def test_the_textbook_schedule_is_too_slow_for_the_exercise():
    assert ct.ideal_update(lambda x: x[:, 0], 20, 1).threshold == approx(21.28, abs=0.005)
    assert schedule_errors(1, 1).max() < -10
