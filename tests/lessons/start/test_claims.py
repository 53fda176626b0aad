"""The numbers that the opening lesson promises."""

import re

import numpy as np
import pytest
from pytest import approx

import cetutor as ct
from cetutor import figures
from cetutor.course.catalogue import lessons
from cetutor.exercises import start as exercises
from cetutor.lessons.start.explorers import first_look
from cetutor.paper_chain import CHAIN, FEATURES, POLICIES, logged_path
from tests.support.layout import layout_faults


def test_the_replay_starts_from_a_coin_toss():
    first = first_look.numbers()[0]
    assert first == approx(0.5)
    assert CHAIN.value(first).mean() == approx(0.7, abs=0.05)


def test_every_search_beats_the_coin_and_most_find_one_goal_and_then_the_other():
    runs = np.array([CHAIN.value(first_look.numbers(seed=seed)) for seed in range(12)]).mean(axis=2)
    both = runs[:, -1] > 25
    assert runs[:, -1].min() > 13.5 and runs[both, -1] == approx(28, abs=0.6)
    assert both[:8].any() and both.mean() > 0.5
    before = [means[: np.argmax(means > 25)] for means in runs[both]]
    assert np.mean([((means > 13.5) & (means < 20)).any() for means in before]) > 0.8


@pytest.mark.parametrize("seed", range(4))
def test_the_replay_ends_on_the_answer_that_the_lesson_prints(seed):
    found = ct.policy_search(logged_path(seed), FEATURES, POLICIES, rng=seed)
    assert first_look.numbers(seed=seed)[-1] == approx(found.policy)


@pytest.mark.parametrize(("step", "word"), [(0, "guess"), (19_750, "guess"), (20_000, "answer")])
def test_only_the_last_frame_is_called_the_answer(step, word):
    session = first_look.open(step=step)
    assert session.picture.figure.axes[0].get_title().endswith(word)
    session.close()


def test_the_map_lists_every_lesson_with_the_sittings_that_it_states():
    first, *others = lessons()
    rows = first.master.read_text(encoding="utf-8").splitlines()
    for lesson in others:
        [row] = [row for row in rows if row.startswith("|") and f"({lesson.notebook.name})" in row]
        stated = re.search(r"\*\*Time:\*\*(.*?)minutes", lesson.master.read_text(encoding="utf-8"))
        assert re.findall(r"\d+", row.split("|")[-2]) == re.findall(r"\d+", stated[1]), lesson.name


def test_the_worked_total():
    assert exercises.discounted_return(np.array([1, 0, 2]), 0.5) == 1.5
    assert "plain sum" in exercises.discounted_return.verdict(lambda r, _: r.sum()).reason


def test_the_picture_of_the_log_is_well_laid_out():
    assert not layout_faults(figures.start.the_log(logged_path(0)).figure)
