"""The checking mechanism, on the sample exercises."""

import math
import re
import sys
import types
import warnings

import numpy as np
import pytest
from bs4 import BeautifulSoup

import cetutor as ct
from cetutor.exercises import Outcome, approximation, draws, exercise, off_policy, source, start
from cetutor.exercises.verdict import HEADINGS, Verdict
from tests.support.sample.exercises import forgetful_step, track


@exercise(cases=lambda rng: [(rng, 2), (rng, 3), (rng, 4)], hints=["a", "b"])
def draw(rng: np.random.Generator, size: int = 2) -> tuple[float, list[float]]:
    """Draw, and return the mean and the sample."""
    sample = rng.normal(size=size)
    # BEGIN SOLUTION
    mean: np.float64 = sample.mean()  # Over the whole sample.
    # END SOLUTION
    return mean, sample


class Awkward:
    def __repr__(self):
        raise RuntimeError

    def __array__(self, *args, **kwargs):
        raise RuntimeError


def test_a_wrong_answer_sees_the_smallest_case_worked():
    verdict = track.verdict(lambda mean, sample, step: mean + step * sample)
    assert verdict == Verdict(
        Outcome.WRONG,
        "You added the sample, not its gap from the mean.",
        "mean = [1., 2.]\nsample = [3., 0.]\nstep = 0.25\n\n"
        "yours:    [1.75, 2.  ]\nexpected: [1.5, 1.5]",
    )


def test_an_answer_right_on_the_first_case_alone_is_wrong():
    verdict = track.verdict(lambda mean, sample, step: mean + 0.25 * (sample - mean))
    assert (verdict.outcome, verdict.reason) == (Outcome.WRONG, "Work through this case by hand.")


def test_a_crash_shows_the_students_line_and_not_numpys():
    def answer(mean, sample, step):
        return np.linalg.inv(mean)

    verdict = track.verdict(answer)
    assert verdict.outcome is Outcome.CRASHED
    assert "in answer:\n    return np.linalg.inv(mean)\nnumpy.linalg.LinAlg" in verdict.evidence


def test_an_endless_recursion_is_explained():
    def answer(*case):
        return answer(*case)

    assert "base case" in track.verdict(answer).reason


def test_a_shortened_array_says_how_long_it_is():
    verdict = start.discounted_return.verdict(lambda r, g: np.polyval(r[:100][::-1], g))
    assert "rewards = of shape (300,):" in verdict.evidence and "..." in verdict.evidence


def test_working_in_place_spoils_no_later_check():
    def answer(mean, sample, step):
        mean += step * (sample - mean)
        sample[:] = math.nan
        return mean

    assert track.is_right(answer) and track.is_right(answer)


def test_each_call_draws_from_the_same_generator_state():
    assert draw.is_right(lambda rng, n: [sum(x := rng.standard_normal(n)) / n, x])


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda rng, n: 1.0, "Return 2 values"),
        (lambda rng, n: (1.0, np.ones((n, 1))), "value 2 has shape (2, 1), but should be an array"),
        (lambda rng, n: ([1.0], np.ones(n)), "value 1 has shape (1,), but should be a single"),
        (lambda rng, n: (math.nan, np.ones(n)), "NaN"),
        (lambda rng, n: (1.0, np.full(n, 1j)), "value 2 should hold real numbers"),
        (lambda rng, n: [np.round(part, 4) for part in draw(rng, n)], "precision of 1e-06"),
        (lambda rng, n: None, "`return` missing"),
        (3.0, "without calling it"),
    ],
)
def test_slips_of_form_are_explained(answer, reason):
    assert reason in draw.verdict(answer).reason


@pytest.mark.parametrize("checked", [track, forgetful_step, draw], ids=lambda each: each.name)
@pytest.mark.parametrize(
    "value", [Awkward(), "text", {}, [[1], [1, 2]], 1j, iter([]), 10**5000, print], ids=type
)
def test_any_result_is_judged_without_raising(checked, value, capsys):
    checked.check(lambda *case: value)
    assert capsys.readouterr().out.startswith("Not right yet.")


@pytest.mark.parametrize("answer", [lambda: 0, lambda *_: sys.exit(), lambda *_: 1 / 0])
def test_any_crash_is_reported_without_raising(answer):
    assert track.verdict(answer).outcome is Outcome.CRASHED


def test_a_noisy_right_answer_leaves_stderr_empty(capsys):
    def answer(mean, sample, step):
        warnings.warn("noise", stacklevel=1)
        print("debugging", np.ones(1) / 0, file=sys.stderr)
        return track(mean, sample, step)

    with np.errstate(all="raise"):
        track.check(answer)
    out, err = capsys.readouterr()
    assert out.count("debugging") == 1 and "Right." in out and err == ""


def test_only_the_case_shown_has_its_printing_shown(capsys):
    def answer(mean, sample, step):
        print("lowest", mean.min())
        return track(mean.clip(-500), sample, step)

    track.check(answer)
    [lowest] = re.findall(r"lowest (.*)", capsys.readouterr().out)
    assert float(lowest) < -500


def test_a_mistake_is_not_named_for_an_answer_that_shares_only_some_of_its_results():
    def answer(mean, sample, step):
        return mean + step * (sample if mean[0] < 500 else sample - mean)

    assert track.verdict(answer).reason == "Work through this case by hand."


def test_a_slip_is_the_solution_with_an_argument_or_the_result_changed():
    @exercise(cases=lambda rng: [(3.0,), (5.0,), (0.0,)], hints=["a", "b"])
    def scale(x, factor=2.0):
        """Multiply."""
        return factor * x

    scale.slip("replaced", factor=1)
    scale.slip("changed", factor=np.negative, ignoring=lambda x: x == 0)
    scale.slip("squared", result=np.square)
    answers = lambda x: x, lambda x: -2 * x or 1, lambda x: 4 * x**2
    assert [scale.verdict(each).reason for each in answers] == ["replaced", "changed", "squared"]
    with pytest.raises(TypeError, match="fatcor"):
        scale.slip("misspelt", fatcor=1)


def test_an_overflow_further_on_does_not_hide_a_mistake():
    assert "its gap" in track.verdict(lambda m, x, b: m + b * x + 0 * np.exp(x)).reason


def test_two_errors_of_one_type_are_not_one_mistake():
    verdict = off_policy.importance_ratios.verdict(lambda t, b, s, a: (t / b)[s[:-1], a + 1])
    assert (verdict.outcome, verdict.reason) == (Outcome.CRASHED, "")


def test_draws_hold_every_awkward_kind_of_value():
    cases = list(draws(np.random.default_rng(0)))
    rows = np.array([each.reals(4) for each in cases])
    assert rows.min() < -1e6 and rows.max() > 1e6 and (abs(rows).max(axis=1) < 0.01).any()
    assert (rows.max(axis=1) < -900).any() and any(len(set(row)) <= 2 for row in rows)
    assert {0, 1} <= {each.fraction() for each in 3 * cases}
    assert all(0 < each.fraction(ends=False) < 1 for each in 3 * cases)
    assert {each.distributions(5).sum() for each in cases} == {1}


def test_guarded_parts_give_the_librarys_search():
    def mix(from_model, from_initial, uniforms, zeta):
        from_model[uniforms < zeta] = from_initial[uniforms < zeta]
        return from_model.tolist()

    def next_threshold(threshold, y, rho, step):
        tie = 1 - ((y > threshold) - (y < threshold)) ** 2  # NumPy cannot subtract its booleans.
        threshold += step * ((y >= threshold) - rho * (1 + tie))
        return np.array(threshold)

    def next_mean(mean, x, weight, step):
        x -= mean
        mean += step * weight * x
        return list(mean)

    guarded = {}
    for part in (mix, next_threshold, next_mean):
        checked = getattr(approximation, part.__name__)
        assert checked.is_right(part)
        guarded[part.__name__] = checked.guarded(part)
    own, library = (
        ct.sa_ce(lambda x: -(x**2).sum(axis=1), [2, 1], 4, n_steps=500, parts=parts)
        for parts in (ct.Parts(**guarded), ct.Parts())
    )
    assert own.mean == pytest.approx(library.mean) and abs(own.mean).sum() < 2


def test_the_hint_command_runs_in_the_notebook_that_shows_it(monkeypatch, capsys):
    notebook = types.ModuleType("__main__")
    vars(notebook).update(_=approximation, exercises=off_policy, approximation=approximation)
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    approximation.next_mean.check(lambda *case: 0)
    for heading in ("Hint 1", "Hint 2", "One solution"):
        [command] = re.findall(r"Run `(approximation\..*?)`", capsys.readouterr().out)
        exec(command, vars(notebook))
        sys.stdout.write(shown := capsys.readouterr().out)
        assert shown.startswith(heading)


def test_an_interrupt_stops_the_check():
    def answer(*case):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        track.check(answer)


def test_hints_come_one_at_a_time_and_lead_to_the_solution(capsys):
    track.hint()
    first = capsys.readouterr().out
    assert track.hints[0] in first and track.hints[1] not in first and "hint(2)" in first
    track.hint(7)
    assert "solution()" in capsys.readouterr().out
    track.solution()
    assert "return mean + step * (sample - mean)" in capsys.readouterr().out


def test_the_stub_keeps_the_given_lines_and_drops_annotations():
    assert source.stub(draw.reference).splitlines() == [
        "def draw(rng, size=2):",
        '    """Draw, and return the mean and the sample."""',
        "    sample = rng.normal(size=size)",
        f"    {source.STUB}",
        "    return mean, sample",
    ]
    solved = source.solved(draw.reference)
    assert "SOLUTION" not in solved and "    mean = sample.mean()  # Over the whole" in solved


def test_a_students_text_stays_text():
    markup = "<script>alert(1)</script> `<img src=x>`"
    for verdict in track.verdict(lambda *_: markup), Verdict(Outcome.WRONG, markup):
        page = BeautifulSoup(verdict.note()._repr_html_(), "html.parser")
        assert not page.find_all(["script", "img"])
        assert "<script>alert(1)</script>" in page.text


@pytest.mark.parametrize("outcome", Outcome)
def test_notes_take_their_colours_from_the_theme(outcome):
    page = Verdict(outcome, "why", "case").note("help")._repr_html_()
    assert HEADINGS[outcome][0] in page
    assert "color" not in page and page.count("background") == page.count("background: none")
