"""No slip in a lecturer's file puts a private line in the release, and only needed files go out."""

import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest

from cetutor.course import catalogue, marking, releasing
from cetutor.course.catalogue import CourseError, lessons
from cetutor.course.marking import write_sheet
from cetutor.course.sheets import sheet
from cetutor.course.submissions import files_in
from tests.machinery.test_marking import nbgrader

pytestmark = pytest.mark.usefixtures("one_run_of_alembic")

EXAMPLE = (Path(__file__).parents[2] / "docs" / "my-questions.md").read_text(encoding="utf-8")
LINES = EXAMPLE.split("\n")
PAIRS = {
    "solution": ("    # BEGIN SOLUTION", "    # END SOLUTION"),
    "tests": ("### BEGIN HIDDEN TESTS", "### END HIDDEN TESTS"),
    "region": ('<!-- #region problem="one_answer" points=4 -->', "<!-- #endregion -->"),
    "details": ("<details><summary>Note to self</summary>", "</details>"),
}
PRIVATE = [
    line.strip()
    for first, last in PAIRS.values()
    for line in LINES[LINES.index(first) + 1 : LINES.index(last)]
    if line
]
NOTE = "The usual slip is to leave the weights out of the right-hand side."


@pytest.fixture(scope="module")
def blank_course(tmp_path_factory):
    """A course folder with its gradebook, which takes a second to make."""
    folder = tmp_path_factory.mktemp("blank")
    (folder / "nbgrader_config.py").write_text(marking.NBGRADER_CONFIG, encoding="utf-8")
    assert not marking.Course(folder, "week1").is_released()
    return folder


@pytest.fixture
def release(blank_course, tmp_path, monkeypatch):
    """Set a sheet from this text. Its run is left out: that could only refuse more."""
    monkeypatch.setattr(marking, "execute", lambda *_: None)
    monkeypatch.setattr(catalogue, "MASTERS", tmp_path / "no lessons")
    folder = tmp_path / "class [1]"

    def set_sheet(text, path=tmp_path / "mine.md", fresh=True, **saving):
        if fresh:
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(blank_course, folder)
        if text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, **{"encoding": "utf-8"} | saving)
        set_sheet.report = list(write_sheet([str(path)] if text else [], folder, "week1"))
        return files_in(folder / "release" / "week1")

    set_sheet.folder = folder
    return set_sheet


def handout(files):
    return "\n".join(cell.source for cell in nbformat.reads(files["week1.ipynb"], 4).cells)


def misspelt(marker, rng):
    at = rng.choice([i for i, letter in enumerate(marker) if letter != " "])
    return rng.choice(
        [
            marker[:at] + marker[at + 1 :],
            marker[:at] + rng.choice("aeS_ -") + marker[at + 1 :],
            marker[:at] + marker[at + 1 : at + 2] + marker[at] + marker[at + 2 :],
            rng.choice([str.lower, str.upper, str.title])(marker),
            marker.replace(*rng.choice([("#", ""), (" ", "_"), (" ", ""), ("--", "—")])),
            rng.choice(["> ", "- ", "    ", "x = 1  "]) + marker,
        ]
    )


def slips(first, last, rng):
    """Each marker misspelt, both misspelt, each on every other line, and the pair round others."""
    for _ in range(40):
        typo = {each: misspelt(each, rng) for each in rng.sample([first, last], rng.randint(1, 2))}
        yield [typo.get(line, line) for line in LINES]
    for marker in (first, last):
        rest = [line for line in LINES if line != marker]
        yield rest
        yield from ([*rest[:at], marker, *rest[at:]] for at in range(len(LINES)))
    for _ in range(40):
        start = rng.randrange(len(LINES))
        stop = min(start + rng.choice([0, 1, 2, 3, 8, 30]), len(LINES))
        yield [*LINES[:start], first, *LINES[start:stop], last, *LINES[stop:]]


@pytest.mark.parametrize("kind", PAIRS)
def test_no_marker_misspelt_moved_or_nested_releases_a_private_line(release, kind):
    released = 0
    for lines in slips(*PAIRS[kind], random.Random(kind)):
        try:
            text = handout(release("\n".join(lines)))
        except CourseError:
            assert not (release.folder / "release").exists()
        else:
            released += 1
            assert not [line for line in PRIVATE if line in text], "\n".join(lines)
    assert released > 2  # Some slips are harmless, so the search above had something to search.


@pytest.mark.parametrize(
    "block",
    [
        f"```python\nx = '{NOTE}'\n```",
        f"## Heading\n\n{NOTE}",
        f"First.\n\n\n{NOTE}",
        f"<details><summary>Inner</summary>\nFirst.\n</details>\n\n{NOTE}",
        f"```text\n</details>\n```\n{NOTE}",
    ],
    ids=["fence", "heading", "blank lines", "another block", "a quoted tag"],
)
@pytest.mark.parametrize("tag", ["details", "DETAILS"])
def test_a_folded_block_is_hidden_whatever_it_holds(release, block, tag):
    text = EXAMPLE.replace(f"\n{NOTE}\n", block)
    assert handout(release(text.replace("details", tag))) == handout(release(EXAMPLE))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("</details>", "", "lies inside the <details> of line"),
        ("HIDDEN TESTS", "HIDDEN TEST", "looks like a marker"),
        ("(BEGIN|END) HIDDEN TESTS", lambda m: m[0].capitalize(), "looks like a marker"),
        ("SOLUTION\n```", "SOLUTION\n    # begin solution\n    # end solution\n```", "looks like"),
        ("#(end)?region", r"\1region", "looks like a marker"),
        ("#endregion -->", "#endregion -->\n\n### Mark scheme\n\n1: all.", "looks like a marker"),
        ("#endregion -->", "#endregion -->\n\n- 1: neatness.", "follows a model answer"),
        ("the features\\.", "the features.\n\n**Solution.** It is convex.", "or an answer"),
        ("the features\\.", "the features. <!-- it is convex -->", "looks like a marker"),
        ("<details>", "Why? <details>", "share no line"),
        ("    # BEGIN", "    k = 1\n    # BEGIN", "'k = 1', goes with hidden code"),
        ("the features\\.", f"the features.\n\n{NOTE}", "would show the private 'The usual"),
        ("without `ct.project`", "with weighted = features.T * weights", "would show the private"),
        ("without `ct.project`", "as in [this](mine.md)", "mine.md would show the private"),
        ("without `ct.project`", "as in ![this](../fig.png)", "cannot find the picture ../fig"),
        ('problem="one_answer"', 'problme="one_answer"', "looks like a marker"),
        (" points=4", "", "number of points"),
        ('"points": 3}', '"points": -3}', "number of points"),
        ('"points": 3}', '"points": 3', "cannot understand|number of points"),
        (" nbgrader=.*", "", "belongs to no question"),
        ('"ct.project"', '"ct.porject"', "no such function"),
        (r"weights, alpha\):", "weights, alpha)", r"line \d+ is not Python"),
        ('"one_answer"', '"ridge_fit"', "two questions"),
        ("(?s).+", "# Notes", "holds no question"),
    ],
    ids=lambda text: text[:20] if isinstance(text, str) else "",
)
def test_a_slip_is_named_and_nothing_is_written(release, old, new, complaint):
    with pytest.raises(CourseError, match=complaint):
        release(re.sub(old, new, EXAMPLE))
    assert not [*release.folder.glob("release"), *release.folder.glob("source")]


def test_what_only_resembles_a_slip_goes_out(release):
    prose = "Answer in two lines. The solution is unique; begin with `<details>` or a --> b."
    text = EXAMPLE.replace("Prove that", f"{prose}\n\nProve that")
    text = text.replace(
        "    # BEGIN", "    k = 1  # given\n    # the solution is short\n    # BEGIN"
    )
    text = text.replace("rng = ", "assert np.allclose(fit, [1.0]), 'Twice.'\nrng = ")
    shown = handout(
        release(text.replace("\nassert np.allclose(fit", "  # given\nassert np.allclose(fit", 1))
    )
    assert prose in shown and "k = 1  # given" in shown


def test_a_file_saved_on_windows_gives_the_same_release(release):
    assert release(EXAMPLE, encoding="utf-8-sig", newline="\r\n") == release(EXAMPLE)


def test_spare_blank_lines_change_nothing(release):
    assert release(EXAMPLE.replace("```\n\n```", "```\n\n \n\n\n```") + "\n\n\n") == release(
        EXAMPLE
    )


def test_only_the_files_that_the_handout_names_go_out(release):
    release(EXAMPLE)
    shutil.rmtree(source := release.folder / "source" / "week1")
    names = "my fig.png", "data/x.csv", "helper.py", "expected.csv", "proof.png", "notes.txt"
    for name in names:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(name.encode())
    text = EXAMPLE.replace("Compute", "![A fit](my%20fig.png) Compute")
    text = text.replace("import numpy as np", "import helper\nopen('data/x.csv')")
    text = text.replace("rng = ", "open('expected.csv')\nrng = ")
    text = text.replace("**Mark", "![](proof.png)\n\n**Mark")
    files = release(text, source / "mine.md", fresh=False)
    assert files.keys() == {"week1.ipynb", *names[:3]} and files["my fig.png"] == b"my fig.png"
    assert "Kept back: expected.csv, mine.md, notes.txt, proof.png" in release.report


def test_the_lecturer_is_told_what_was_hidden_and_what_goes_out(release):
    release(EXAMPLE)
    told = "\n".join(map(str, release.report))
    assert "It asks for ridge_fit (3 points), one_answer (4 points)." in told
    for first, last in PAIRS.values():
        assert f"lines {LINES.index(first) + 1}-{LINES.index(last) + 1}, " in told


def test_a_sheet_that_is_set_already_is_not_set_otherwise(release):
    files = release(EXAMPLE)
    assert release(EXAMPLE, fresh=False) == files
    (release.folder / "source" / "week1" / "week1.ipynb").unlink()
    assert "Show that" in handout(release(EXAMPLE.replace("Prove that", "Show that"), fresh=False))
    for _ in range(2):
        with pytest.raises(CourseError, match="week1 is already set"):
            release(EXAMPLE.replace("one_answer", "another"), fresh=False)
        shutil.rmtree(release.folder / "release", ignore_errors=True)


def test_a_folder_whose_configuration_was_moved_away_is_checked_like_any_other(release):
    files = release(EXAMPLE)
    (release.folder / "nbgrader_config.py").unlink()
    with pytest.raises(CourseError, match="week1 is already set"):
        release(EXAMPLE.replace("Prove that", "Show that"), fresh=False)
    (other := release.folder / "source" / "week1" / "draft.ipynb").touch()
    with pytest.raises(CourseError, match="already holds draft.ipynb"):
        release(EXAMPLE, fresh=False)
    other.unlink()
    assert release(EXAMPLE, fresh=False) == files


def test_an_edited_source_goes_out_with_its_new_points_and_is_checked_too(release):
    release(EXAMPLE)
    source = release.folder / "source" / "week1" / "week1.ipynb"
    text = source.read_text(encoding="utf-8").replace('"points": 3', '"points": 1')
    source.write_text(text, encoding="utf-8")
    files = release("", fresh=False)
    for words in ("5 points in all", "penalised fit (1 point)", "one answer (4 points)"):
        assert words in handout(files)
    source.write_text(text.replace("HIDDEN TESTS", "hidden tests"), encoding="utf-8")
    with pytest.raises(CourseError, match="looks like a marker"):
        release("", fresh=False)
    assert files_in(release.folder / "release" / "week1") == files


def test_nbgraders_own_command_also_states_the_new_points(release):
    release(EXAMPLE)
    folder = release.folder.rename(release.folder.with_name("plain"))
    source = folder / "source" / "week1" / "week1.ipynb"
    source.write_bytes(source.read_bytes().replace(b'"points": 3', b'"points": 2.5'))
    source.with_name("mine.md").write_text(EXAMPLE, encoding="utf-8")
    nbgrader(folder, "generate_assignment", "week1", "--force")
    files = files_in(folder / "release" / "week1")
    assert "6.5 points in all" in handout(files) and "fit (2.5 points)" in handout(files)
    assert list(files) == ["week1.ipynb"]


def test_the_last_check_stands_even_if_nbgrader_hides_nothing(release):
    with suppress(CourseError):
        release("#")
    with (release.folder / "nbgrader_config.py").open("a", encoding="utf-8") as config:
        config.write("c.ClearHiddenTests.begin_test_delimeter = 'OTHER'\n")
    with pytest.raises(CourseError, match="week1.ipynb would show the private"):
        release(EXAMPLE, fresh=False)


def test_a_sheet_of_the_whole_course_passes_the_last_check():
    notebook = sheet([lesson.name for lesson in lessons()], "all")
    source = {"all.ipynb": nbformat.writes(notebook).encode()}
    shown = releasing.shown(source, marking.Config())
    releasing.refuse_leak(shown, notebook, [])
    assert b"SOLUTION" not in shown["all.ipynb"] and b"Mark scheme" not in shown["all.ipynb"]
