"""What a sheet holds."""

import re
import shutil
from pathlib import Path

import pytest

from cetutor.cli import main
from cetutor.course import catalogue
from cetutor.course.catalogue import CourseError
from cetutor.course.masters import solved_copy, student_copy
from cetutor.course.needs import needed
from cetutor.course.sheets import sheet

pytestmark = pytest.mark.usefixtures("one_run_of_alembic")

EXAMPLE = (Path(__file__).parents[2] / "docs" / "my-questions.md").read_text(encoding="utf-8")


def text_of(notebook):
    return "\n".join(cell.source for cell in notebook.cells)


@pytest.fixture
def sample(sample_lesson, monkeypatch):
    """A course of the sample alone."""
    monkeypatch.setattr(catalogue, "MASTERS", sample_lesson.master.parents[1])
    return sample_lesson


def test_a_sheet_holds_the_chosen_questions_and_the_equation_that_they_cite(sample):
    text = text_of(sheet(["p99.1", "track", "99.1"], "week1"))
    assert text.count("def track(") == 1 and "no overshoot (2 points)" in text
    assert "3 points in all" in text and r"\tag{1}" in text and "import numpy" in text
    for unwanted in ("forgetful_step", "Predict", "<details", "print("):
        assert unwanted not in text
    assert r"\tag{1}" not in text_of(sheet(["99.2"], "week1"))
    assert "5 points in all" in text_of(sheet(["99"], "week1"))


def test_a_lesson_folds_the_model_answer_and_only_the_solved_copy_has_the_scheme(sample):
    student, solved = text_of(student_copy(sample)), text_of(solved_copy(sample))
    assert re.search(r"<details><summary>Model answer</summary>\s+It is", student)
    assert "weighted average" in solved and "weighted average" not in student


def test_only_the_statements_that_a_name_needs_are_kept():
    lesson = [
        "import math",  # 0
        "scale = 1",
        "scale = 2",  # 2
        "table = {}",  # 3
        "for k in range(3):\n    table[k] = scale * k",  # 4
        "unused = slow(table)",
        "print(table)",
        "table.pop(0)",  # 7
        "def score(unused):\n    return math.sqrt(table[unused])",  # 8
    ]
    assert needed(lesson, {"score"}) == {0, 2, 3, 4, 7, 8}


@pytest.mark.parametrize(
    ("choice", "complaint"), [("99.7", "no question"), ("no.md", "cannot read")]
)
def test_an_unknown_choice_is_named(sample, choice, complaint):
    with pytest.raises(CourseError, match=f"{complaint}.*{choice}"):
        sheet([choice], "week1")


def test_a_sheet_whose_own_solution_fails_is_not_written(sample, tmp_path):
    (tmp_path / "mine.md").write_text(EXAMPLE.replace("+ penalty", "+ 1"), encoding="utf-8")
    with pytest.raises(SystemExit, match="(?s)own model answers.*gradient is not zero"):
        main(["sheet", str(tmp_path / "class"), str(tmp_path / "mine.md")])
    assert not (tmp_path / "class").exists()


def test_a_private_notebook_is_never_copied_even_under_a_name_with_brackets(tmp_path, monkeypatch):
    copied, copy = [], shutil.copy
    monkeypatch.setattr(shutil, "copy", lambda *paths: copied.append(paths[0]) or copy(*paths))
    folder = tmp_path / "class [2027]"
    main(["sheet", str(folder), "2.1", "--assignment", "week1"])
    assert list((folder / "release" / "week1").glob("*.ipynb"))
    assert [name for name in copied if str(name).endswith(".ipynb")] == []
