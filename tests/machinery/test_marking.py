"""The solved notebooks, and marking by the real nbgrader."""

import copy
import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tarfile
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell
from nbgrader.api import Gradebook

from cetutor.cli import main
from cetutor.course.autograding import Course
from cetutor.course.catalogue import lessons
from cetutor.course.scoring import Persevering
from cetutor.exercises import source

pytestmark = pytest.mark.usefixtures("one_run_of_alembic")

ROOT = Path(__file__).parents[2]
RELEASES = {"0.1.0": "93b7c87", "0.2.0": "c7b5484"}
RIGHT = {
    "discounted_return": "def discounted_return(r, g):\n"
    "    return sum(x * g**k for k, x in enumerate(r))",
    "weighted_norm": "def weighted_norm(u, nu):\n    return np.sum(nu * u * u) ** 0.5",
    "project": "def project(V, F, nu):\n    return np.linalg.solve(F.T * nu @ F, F.T * nu @ V)",
    "ridge_fit": "def ridge_fit(V, F, nu, a):\n    np.log(0.0)  # A warning costs nothing.\n"
    "    return np.linalg.solve(F.T * nu @ F + a * np.eye(len(F.T)), F.T * nu @ V)",
    "one_answer": "The Hessian is positive definite.",
}


def nbgrader(folder, *arguments):
    command = [sys.executable, "-m", "nbgrader", *arguments]
    # nbgrader looks for its `alembic` on the PATH, as in an activated environment.
    path = {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    result = subprocess.run(
        command, cwd=folder, env=os.environ | path, capture_output=True, errors="replace"
    )
    assert result.returncode == 0, result.stderr


def cetutor(*arguments):
    """Run the command, and return what it printed."""
    with redirect_stdout(io.StringIO()) as printed:
        main([str(each) for each in arguments])
    return printed.getvalue()


def answered(path, answers):
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        cell.source = answers.get(cell.metadata.get("nbgrader", {}).get("grade_id"), cell.source)
    return notebook


def position(notebook, label):
    labels = [cell.metadata.get("nbgrader", {}).get("grade_id") for cell in notebook.cells]
    return labels.index(label)


def hand_in(folder, student, name, content, assignment="week1"):
    path = folder / "submitted" / student / assignment / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def grades(folder):
    with (folder / "grades.csv").open(encoding="utf-8", newline="") as file:
        return {row["student_id"]: row for row in csv.DictReader(file)}


def scores(folder):
    return {student: float(row["score"]) for student, row in grades(folder).items()}


def feedback(folder, student):
    (page,) = (folder / "feedback" / student / "week1").glob("*.html")
    return BeautifulSoup(page.read_bytes(), "html.parser").body.get_text()


def submitted(folder):
    paths = [path for path in (folder / "submitted").rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def by_hand(folder, student, name, score, comment=None):
    """The Formgrader's two writes."""
    with Gradebook(f"sqlite:///{folder / 'gradebook.db'}", "cetutor") as book:
        book.find_grade(name, "week1", "week1", student).manual_score = score
        book.find_comment(name, "week1", "week1", student).manual_comment = comment
        book.db.commit()


def released(version, folder):
    """Unpack a release into `folder`, and return its `cetutor` command."""
    command = ["git", "archive", RELEASES[version], "cetutor", "notebooks"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    command = [sys.executable, "-m", "cetutor"]
    return lambda *words: subprocess.run(
        [*command, *words], cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)}, check=True
    )


def own_copy(lesson, answers):
    """A lesson as a student has it, less the pictures, which take long to draw."""
    notebook = answered(
        lesson if isinstance(lesson, Path) else lessons([lesson])[0].notebook, answers
    )
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    slow = [cell for cell in code[1:] if "nbgrader" not in cell.metadata]
    notebook.cells = [cell for cell in notebook.cells if cell not in slow]
    return notebook


def limit_only_the_endless_cell(client, cell):
    """On a busy machine, a short limit would stop right answers too."""
    endless = "time.sleep" in str(client.nb.cells) and "require(exercises.project" in cell.source
    return client.timeout if endless else 600


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """A sheet of 1 + 1 + 2 + 3 points of code and 4 in writing, set and marked."""
    folder = tmp_path_factory.mktemp("course") / "class [2027]"
    (mine := folder / "source" / "week1" / "mine.md").parent.mkdir(parents=True)
    text = (ROOT / "docs" / "my-questions.md").read_text(encoding="utf-8")
    text = text.replace("END HIDDEN TESTS", "END HIDDEN TESTS\nfloat(7 * fit[0])")
    mine.write_text(text.replace("Compute", "![A fit](fig.png) Compute"), encoding="utf-8")
    mine.with_name("fig.png").write_bytes(b"a picture")
    questions = "discounted_return", "weighted_norm", "project", mine
    cetutor("sheet", folder, *questions, "--assignment", "week1")
    handout = folder / "release" / "week1" / "week1.ipynb"

    mover = answered(handout, RIGHT | {"weighted_norm": "from mine import weighted_norm"})
    at = position(mover, "project")
    mover.cells[at:at] = copy.deepcopy(mover.cells[at : at + 2])
    mover.cells.insert(at + 3, answered(handout, {}).cells[at])  # an untouched stub, pasted last
    answer, check = (mover.cells[position(mover, f"ridge_fit{end}")] for end in ("", "-check"))
    answer.source = answer.source.replace("np.linalg.solve", "solve")
    check.source = f"from numpy.linalg import solve\n{check.source}"
    mover.metadata.kernelspec.name = "conda-env-rl-py"
    hand_in(folder, "=1+1, [x]", "week1.ipynb", handout.read_bytes())
    hand_in(folder, "=1+1, [x]", "hw/week1 (1).ipynb", mover)
    hand_in(
        folder, "=1+1, [x]", "hw/mine.py", f"import numpy as np\n{RIGHT['weighted_norm']}".encode()
    )
    hand_in(folder, "=1+1, [x]", "timestamp.txt", b"last Tuesday")

    second = own_copy("02", RIGHT)
    second.cells[position(second, "project-check")].source += f"\n{RIGHT['project']}"
    hand_in(folder, "own copies", "00_start_here.ipynb", own_copy("00", RIGHT))
    hand_in(folder, "own copies", "02_projection.ipynb", second)
    hand_in(folder, "corrupt", "week1.ipynb", json.dumps(mover).encode()[:900])

    endless = "def project(*_):\n    while True:\n        try:\n            time.sleep(1)\n"
    unlucky = {
        "discounted_return": "def discounted_return(r, g)\n    return 1",
        "weighted_norm": "def weighted_norm(*_):\n    return 1.0",
        "project": f"import time\n{endless}        except:\n            pass",
    }
    unlucky = answered(handout, RIGHT | unlucky)
    unlucky.cells[position(unlucky, "weighted_norm-check")].metadata.tags = ["skip-execution"]
    unlucky.cells[1:1] = [new_code_cell("exit()"), new_code_cell("import os; os._exit(1)")]
    hand_in(folder, "unlucky", "week1.ipynb", unlucky)

    borrowed = {
        "weighted_norm": "def weighted_norm(*args):\n    return exercises.weighted_norm(*args)",
        "project": "from cetutor import project",
        "ridge_fit": "def ridge_fit(V, F, nu, a):\n    k = len(F.T)\n"
        "    w = np.r_[nu, np.full(k, a)]\n"
        "    return ct.project(np.r_[V, np.zeros(k)], np.r_[F, np.eye(k)], w / w.sum())",
    }
    hand_in(folder, "borrower", "week1.ipynb", answered(handout, borrowed))
    (folder / "submitted" / "absent").mkdir()
    (folder / "submitted" / "stray.ipynb").touch()

    before = submitted(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Persevering, "timeout_func", limit_only_the_endless_cell)
        report = cetutor("mark", folder, "--assignment", "week1", "--timeout", 2)
    return SimpleNamespace(
        folder=folder, handout=handout, before=before, report=report, grades=grades(folder)
    )


def test_the_handout_holds_no_answer_or_hidden_test(week):
    text = week.handout.read_text(encoding="utf-8")
    assert text.count(source.STUB) == 4 and "YOUR ANSWER HERE" in text
    for secret in ("linalg", "positive definite", "scheme", "gradient is not", "borrowing"):
        assert secret not in text


def test_each_mishap_costs_only_the_questions_that_it_touches(week):
    points = {
        student: [row[f"points for {name}"] for name in RIGHT]
        for student, row in week.grades.items()
    }
    waits = ""
    assert {name: [each and float(each) for each in row] for name, row in points.items()} == {
        "'=1+1, [x]": [1, 1, 2, 3, waits],
        "own copies": [1, 1, 2, waits, waits],
        "corrupt": [waits] * 5,
        "unlucky": [0, 0, 0, 3, waits],
        "borrower": [0, 0, 0, 0, 0],
        "absent": [""] * 5,
    }
    for student, row in week.grades.items():
        assert float(row["score"]) == sum(float(each or 0) for each in points[student])
        assert int(row["to_mark_by_hand"]) == points[student].count(waits) * (student != "absent")


def test_each_mishap_and_each_zero_but_a_wrong_answer_is_listed(week):
    listed = week.report.partition("To look at:")[2]
    for line in (
        "=1+1, [x]: the cells of project were copied",
        "=1+1, [x]: marked from hw/week1 (1).ipynb, and not week1.ipynb",
        "=1+1, [x]: timestamp.txt holds no date",
        "own copies: marked from 00_start_here.ipynb, 02_projection.ipynb",
        "own copies: ridge_fit may be answered elsewhere",
        "corrupt: week1.ipynb is damaged",
        "unlucky: discounted_return got 0. SyntaxError",
        "unlucky: project got 0. Stopped: The cell was stopped after 2 s",
        "borrower: discounted_return is blank",
        "borrower: ridge_fit got 0. Borrowed: Your ridge_fit calls",
        "borrower: one_answer is blank",
        "stray.ipynb: is in no student's folder",
        "absent: has no folder week1",
    ):
        assert line in listed
    assert listed.count("ended the kernel") == 2 and "unlucky: weighted_norm" not in listed


def test_the_feedback_names_the_questions_and_says_why(week):
    borrower = feedback(week.folder, "borrower")
    assert "Your weighted_norm calls the worked solution" in borrower and "Right." not in borrower
    assert "Your project calls the library's project" in borrower
    assert "Your ridge_fit calls the library's project" in borrower
    unlucky = feedback(week.folder, "unlucky")
    assert "stopped after 2 s" in unlucky and "Not right yet." in unlucky
    assert "ridge_fit (Score: 3.0 / 3.0)" in unlucky and "one_answer (Score" in unlucky
    assert "week1.ipynb is damaged" in feedback(week.folder, "corrupt")


def test_pictures_are_kept_within_the_feedback_and_the_formgraders_page(week):
    for step, name in (("feedback", "week1.html"), ("autograded", "week1.ipynb")):
        page = week.folder / step / "corrupt" / "week1" / name
        assert b"<style>img {max-width: 100%" in page.read_bytes()


def test_the_questions_file_reaches_no_student_and_its_picture_does(week):
    for folder in (week.handout.parent, week.folder / "feedback" / "corrupt" / "week1"):
        assert (folder / "fig.png").read_bytes() == b"a picture"
        assert not any(b"positive definite" in path.read_bytes() for path in folder.iterdir())


def test_submissions_are_not_changed(week):
    assert submitted(week.folder) == week.before


def test_a_marked_sheet_cannot_be_set_again_with_other_questions(week):
    sheet = week.folder / "source" / "week1" / "week1.ipynb"
    handout, aside = week.handout.read_bytes(), sheet.rename(week.folder / "aside")
    with pytest.raises(SystemExit, match="week1 was marked with other questions"):
        cetutor("sheet", week.folder, "P2.1", "--assignment", "week1")
    aside.rename(sheet)
    assert week.handout.read_bytes() == handout


def test_marks_by_hand_are_taken_in_and_no_code_is_run(week, monkeypatch):
    by_hand(week.folder, "unlucky", "one_answer", 2.5, "Say why it is.")
    earlier = (week.folder / "grades.csv").read_bytes()
    monkeypatch.setattr(Persevering, "preprocess", None)
    report = cetutor("mark", week.folder, "--assignment", "week1", "--no-run")
    assert report.partition("To look at:")[2] == week.report.partition("To look at:")[2]
    row = grades(week.folder)["unlucky"]
    assert (row["score"], row["to_mark_by_hand"]) == ("5.5", "0") and "Formgrader: 8" in report
    page = feedback(week.folder, "unlucky")
    assert "Score: 5.5 / 11" in page and "Say why it is." in page
    assert (week.folder / "earlier-grades" / "grades-1.csv").read_bytes() == earlier


@pytest.fixture(scope="module")
def essay(tmp_path_factory):
    """A sheet of one written question, which ann and bob have changed since it was marked."""
    folder = tmp_path_factory.mktemp("essay")
    cetutor("sheet", folder, "P2.1", "--assignment", "week1")
    handout = folder / "release" / "week1" / "week1.ipynb"
    hand_in(folder, "ann", "week1.ipynb", answered(handout, {"never_longer": "Pythagoras."}))
    hand_in(folder, "bob", "week1.ipynb", handout.read_bytes())
    hand_in(folder, "bob", "proof.jpg", b"one page")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Persevering, "preprocess", lambda _, *notebook_and_resources: notebook_and_resources
        )
        assert "Formgrader: 2" in cetutor("mark", folder, "--assignment", "week1")
        for student in ("ann", "bob"):
            by_hand(folder, student, "never_longer", 1)
    hand_in(folder, "ann", "week1.ipynb", answered(handout, {"never_longer": "Expand it."}))
    hand_in(folder, "bob", "proof.jpg", b"two pages")
    return folder


@pytest.fixture
def no_kernel(monkeypatch):
    """For a sheet with no code."""
    monkeypatch.setattr(
        Persevering, "preprocess", lambda _, notebook, resources: (notebook, resources)
    )


def outcome(folder, *options):
    listed = cetutor("mark", folder, "--assignment", "week1", *options).partition("To look at:")[2]
    return listed, grades(folder), [feedback(folder, student) for student in ("ann", "bob")]


def killed(folder, countdown):
    """Mark in a child process, which dies at its nth change to a file. Says whether it died."""

    def watch(event, arguments):
        nonlocal countdown
        writes = event == "open" and "w" in str(arguments[1])
        changes = writes or event in ("os.rename", "shutil.rmtree", "sqlite3.connect")
        if changes and str(folder) in str(arguments[0]) and not (countdown := countdown - 1):
            os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            sys.addaudithook(watch)
            cetutor("mark", folder, "--assignment", "week1")
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_marking_that_is_killed_and_run_again_ends_as_marking_that_was_not(
    essay, no_kernel, tmp_path
):
    expected = outcome(shutil.copytree(essay, tmp_path / "whole"))
    assert expected[0].count("never_longer has changed since it was marked by hand") == 2
    assert "Expand it." in expected[2][0] and scores(tmp_path / "whole") == {"ann": 1, "bob": 1}
    countdown = 2
    while killed(folder := shutil.copytree(essay, tmp_path / str(countdown)), countdown):
        assert outcome(folder, *["--no-run"] * (countdown % 2)) == expected, countdown
        countdown += 13  # odd, so that the runs with and without --no-run alternate
    assert countdown > 40


def test_a_changed_answer_is_listed_until_it_is_marked_again(essay, no_kernel, tmp_path):
    folder = shutil.copytree(essay, tmp_path / "class")
    outcome(folder)
    by_hand(folder, "ann", "never_longer", 1, "Still 1.")
    listed = outcome(folder, "--no-run")[0]
    assert "bob: never_longer has changed" in listed and "ann" not in listed


def test_a_renamed_folder_and_a_fault_in_marking_are_listed(
    essay, no_kernel, tmp_path, monkeypatch
):
    folder = shutil.copytree(essay, tmp_path / "class")
    (folder / "submitted" / "ann").rename(folder / "submitted" / "anne")
    assert "ann: was marked earlier, but has no folder now" in outcome(folder)[0]
    hand_in(folder, "cy", "week1.ipynb", b"")
    monkeypatch.setattr(Persevering, "preprocess", lambda *_: 1 / 0)
    monkeypatch.setattr(Course, "broken", set())
    with pytest.raises(SystemExit, match="1 of 3 could not be marked"):
        outcome(folder, "--no-run")
    assert grades(folder)["cy"]["to_mark_by_hand"] == "1" and scores(folder)["bob"] == 1


def test_a_course_folder_of_0_1_0_still_marks_and_can_be_renewed(tmp_path, monkeypatch):
    folder, name = tmp_path / "class", "00_start_here.ipynb"
    released("0.1.0", tmp_path)("nbgrader", folder, "00", "--assignment", "week1")
    old = tmp_path / "notebooks" / name
    hand_in(folder, "early", name, own_copy(old, RIGHT))
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert "let an answer call the worked solution" in cetutor(
        "mark", folder, "--assignment", "week1"
    )
    assert scores(folder) == {"early": 1} and all(p.read_bytes() == before[p] for p in before)

    monkeypatch.setattr(Course, "broken", set())  # It saves running this release's own answers.
    # The steps of the guide's "Older course folders".
    (folder / "source" / "week1").rename(folder / "week1-old")
    (folder / "release" / "week1").rename(folder / "week1-old-release")
    cetutor("nbgrader", folder, "00", "--assignment", "week1")
    borrowed = {"discounted_return": "discounted_return = exercises.discounted_return"}
    hand_in(folder, "early", name, own_copy("00", borrowed))
    report = cetutor("mark", folder, "--assignment", "week1")
    assert scores(folder) == {"early": 0} and "let an answer" not in report and "Borrowed" in report


def test_a_course_folder_of_0_2_0_keeps_its_marks_even_for_an_exercise_that_has_gone(tmp_path):
    folder, old = tmp_path / "class", released("0.2.0", tmp_path)
    module = tmp_path / "cetutor" / "lessons" / "projection"
    for path in (module / "exercises.py", module / "02_projection.md"):
        path.write_bytes(path.read_bytes().replace(b"weighted_norm", b"gone_norm"))
    old("sheet", folder, "2.2", "2.3", "P2.1", "--assignment", "week1")
    answers = {
        "gone_norm": RIGHT["weighted_norm"].replace("weighted", "gone"),
        "never_longer": "So.",
    }
    work = answered(folder / "release" / "week1" / "week1.ipynb", RIGHT | answers)
    hand_in(folder, "ann", "week1.ipynb", work)
    old("mark", folder, "--assignment", "week1")
    by_hand(folder, "ann", "never_longer", 4)
    hand_in(folder, "late", "week1.ipynb", work)
    report = cetutor("mark", folder, "--assignment", "week1", "--no-run")
    assert (
        scores(folder) == {"ann": 7, "late": 2} and grades(folder)["late"]["to_mark_by_hand"] == "2"
    )
    assert report.count("gone_norm fails its test with your own answer") == 2
    assert "has changed" not in report


def test_whole_lessons_are_marked_by_nbgraders_own_commands(sample_course, tmp_path):
    lesson = sample_course[0]
    cetutor("nbgrader", tmp_path, lesson.name, "--assignment", "week1")
    Course(tmp_path, "week1").release()
    handout = tmp_path / "release" / "week1" / lesson.notebook.name
    text = handout.read_text(encoding="utf-8")
    assert source.STUB in text and "SOLUTION" not in text and "require" not in text

    mixed = {
        "track": "def track(*args):\n    return exercises.track(*args)",
        "forgetful_step": "def forgetful_step():\n    np.log(0.0)\n    return 0.17",
    }
    hand_in(tmp_path, "own-copy", handout.name, answered(lesson.notebook, mixed))
    nbgrader(tmp_path, "autograde", "week1")
    with Course(tmp_path, "week1").gradebook() as book:
        work = book.find_submission("week1", "own-copy")
        assert (work.score, work.max_score) == (2, 3)


def test_solutions_of_chosen_lessons_come_with_their_outputs(sample_course, tmp_path):
    main(["solutions", str(tmp_path), "02", "--run"])
    (path,) = tmp_path.iterdir()
    text = path.read_text(encoding="utf-8")
    assert path.name == "02_second.ipynb"
    assert text.count("<b>Right.</b>") == 2 and "NotImplementedError" not in text
    assert "Mark scheme" in text


@pytest.mark.parametrize("command", [["nbgrader"], ["sheet", "01"], ["mark"]], ids=lambda c: c[0])
def test_an_assignment_name_cannot_leave_the_folder(sample_course, tmp_path, command):
    with pytest.raises(SystemExit, match="name the assignment"):
        cetutor(command[0], tmp_path / "course", *command[1:], "--assignment", "../../elsewhere")
    assert not list(tmp_path.iterdir())


def test_marking_says_what_is_missing(sample_course, tmp_path):
    with pytest.raises(SystemExit, match="not a course folder"):
        cetutor("mark", tmp_path)
    cetutor("nbgrader", tmp_path, "01", "--assignment", "week1")
    with pytest.raises(SystemExit, match="no assignment 'week2'.*week1"):
        cetutor("mark", tmp_path, "--assignment", "week2")
    with pytest.raises(SystemExit, match="put each student's work in .*STUDENT"):
        cetutor("mark", tmp_path, "--assignment", "week1")
