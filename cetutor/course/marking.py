"""What a lecturer does: write solutions, set an assignment for nbgrader, and mark it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat
from traitlets.config import Config

from cetutor.course import grades, markers, releasing
from cetutor.course.autograding import Course
from cetutor.course.catalogue import CourseError, Lesson
from cetutor.course.copying import Placed, Report, place
from cetutor.course.masters import exercises_of, in_words, nbgrader_copy, solved_copy
from cetutor.course.running import CELL_SECONDS, execute, serialise
from cetutor.course.sheets import OWN_FILE, sheet
from cetutor.course.submissions import files_in, label
from cetutor.exercises.source import STUB

NBGRADER_CONFIG = f"""\
c = get_config()
c.CourseDirectory.course_id = "cetutor"
c.CourseDirectory.ignore.append("*.md")  # A file of questions is never handed out.
c.GenerateAssignment.preprocessors.prepend(["cetutor.course.releasing.state_points"])
c.ClearSolutions.code_stub = {{"python": "{STUB}"}}
c.Execute.timeout = {CELL_SECONDS}  # seconds a cell; the searches can outlast nbgrader's default
"""


def write_solutions(lessons: Sequence[Lesson], folder: Path, run: bool = False) -> Report:
    """Write the solved notebooks; with their outputs and pictures if `run`."""
    for lesson in lessons:
        notebook = execute(solved_copy(lesson)) if run else solved_copy(lesson)
        yield place(folder / lesson.notebook.name, serialise(notebook))


def write_assignment(lessons: Sequence[Lesson], folder: Path, assignment: str) -> Report:
    """Make `folder` an nbgrader course, with these lessons as the source of one assignment."""
    _check_name(assignment)
    if not any(map(exercises_of, lessons)):
        raise CourseError("there is nothing to mark: these lessons have no exercises")
    yield place(folder / "nbgrader_config.py", NBGRADER_CONFIG.encode("utf-8"))
    for lesson in lessons:
        path = folder / "source" / assignment / lesson.notebook.name
        yield place(path, serialise(nbgrader_copy(lesson)))


def write_sheet(choices: Sequence[str], folder: Path, assignment: str) -> Report:
    """Make `folder` an nbgrader course, with one sheet as an assignment, ready to hand out.

    With no choices, the sheet is the one already in `source`, as the lecturer has edited it.
    """
    _check_name(assignment)
    name, config = f"{assignment}.ipynb", folder / "nbgrader_config.py"
    course = Course(folder, assignment) if config.exists() or not choices else None
    files = files_in(course.path("source") if course else folder / "source" / assignment)
    if others := [each for each in files if each.endswith(".ipynb") and each != name]:
        raise CourseError(f"{assignment} already holds {others[0]}: choose another name")
    new, hidden = {name: serialise(sheet(choices, assignment))} if choices else {}, []
    for own in [Path(each).expanduser() for each in choices if each.lower().endswith(OWN_FILE)]:
        hidden += markers.hidden_in(text := own.read_text(encoding="utf-8-sig"))
        beside = [n for n in releasing.names_in(markers.vetted(text)) if (own.parent / n).is_file()]
        new |= {each: (own.parent / each).read_bytes() for each in sorted(beside)}
    if changed := [each for each in new if files.get(each, new[each]) != new[each]]:
        raise CourseError(
            f"{assignment} is already set, with another {changed[0]} in source/. To replace that, "
            "move it away. To hand out your edits of it, name no questions."
        )
    if name not in (files := files | new):
        raise CourseError(f"there is no sheet {assignment} yet: name its questions")

    shown = releasing.shown(files, course.config if course else Config())
    notebook = nbformat.reads(files[name], as_version=4)
    releasing.refuse_leak(shown, notebook, hidden)
    for link in re.findall(
        r'(?:!\[.*?\]\(<?|<img[^>]* src=")([^:)">]+)[)">]', shown[name].decode()
    ):
        if not releasing.names_in(f"({link})") & {*files}:
            raise CourseError(f"cannot find the picture {link}: keep it beside the questions")
    try:
        execute(notebook, files)
    except CourseError as error:
        raise CourseError(f"the sheet fails with its own model answers.\n{error}") from None
    yield place(config, NBGRADER_CONFIG.encode("utf-8"))
    course = Course(folder, assignment)
    marks = {label(cell): cell.metadata.get("nbgrader", {}) for cell in notebook.cells}
    points = {each: marks[each]["points"] for each in marks if marks[each].get("grade")}
    with course.gradebook() as book:
        if {grade.name for grade in course.grades(book)} not in (set(), {*points}):
            raise CourseError(f"{assignment} was marked with other questions: choose another name")
    yield from (place(course.path("source") / each, new[each]) for each in new)
    source, handout = course.path("source") / name, course.path("release") / name
    current = course.is_released() and handout.stat().st_mtime >= source.stat().st_mtime
    if stale := not (choices and current):
        course.release()
    yield from ((course.path("release") / n, Placed.WROTE if stale else Placed.SAME) for n in shown)
    worth = [f"{each.removesuffix('-check')} ({in_words(points[each])})" for each in points]
    yield f"Hand out what is in {course.path('release')}. It asks for {', '.join(worth)}."
    heading = " Hidden in your file:" if hidden else ""
    yield f"It has no solution, hidden test or model answer.{heading}"
    for each in hidden:
        opening = next(filter(None, map(str.strip, each.lines)), "")[:50]
        yield f"  lines {each.first + 1}-{each.last + 1}, {each.kind}: {opening}"
    if kept := sorted(files.keys() - shown.keys()):
        yield f"Kept back: {', '.join(kept)}"


def mark(folder: Path, assignment: str, seconds: int, run: bool = True) -> Iterator[str]:
    """Mark every submission, write the feedback and grades.csv, and yield the lines of a report.

    Unless `run`, a submission that has been marked as it stands is not run again.
    """
    _check_name(assignment)
    course = Course(folder, assignment, seconds)
    if not any(course.path("source").glob("*.ipynb")):
        known = sorted({path.parent.name for path in folder.glob("source/*/*.ipynb")})
        raise CourseError(f"{folder} has no assignment {assignment!r}; it has {known}")
    entries = sorted((folder / course.layout.submitted_directory).glob("[!.]*"))
    everyone = [path.name for path in entries if path.is_dir() and path.name != "__MACOSX"]
    students = [each for each in everyone if course.path("submitted", each).is_dir()]
    if not students:
        raise CourseError(f"put each student's work in {course.path('submitted', 'STUDENT')}")
    if not course.is_released():
        course.release()

    notes = {path.name: ["is in no student's folder"] for path in entries if not path.is_dir()}
    with course.gradebook() as book:
        for student in everyone:
            book.update_or_create_student(student)
        notes |= {each.id: [f"has no folder {assignment}, so got 0"] for each in book.students}
        for work in book.assignment_submissions(assignment):
            notes[work.student.id] = ["was marked earlier, but has no folder now: was it renamed?"]
    unmarked = 0
    for number, student in enumerate(students, start=1):
        yield f"{number}/{len(students)}  {student}"
        try:
            notes[student] = course.mark(student, run)
        except (CourseError, OSError, ValueError) as error:
            notes[student], unmarked = [f"could not be marked, so waits: {error}"], unmarked + 1

    with course.gradebook() as book:
        table = grades.rows(book)
    grades.write(table, folder / "grades.csv")
    yield f"The marks are in {folder / 'grades.csv'}, and the feedback in {folder / 'feedback'}."
    if waiting := sum(row["to_mark_by_hand"] for row in table if row["assignment"] == assignment):
        yield f"Answers to mark by hand, in JupyterLab's Formgrader: {waiting}."
        yield "Afterwards, run this command again with --no-run."
    source = b"".join(files_in(course.path("source")).values())
    if b"assert exercises." in source and b".is_right(" in source:
        yield f"The tests of {assignment} let an answer call the worked solution. To mend that, see"
        yield '"Older course folders" in docs/marking.md.'
    if any(notes.values()):
        yield "To look at:"
        lines = [f"  {student}: {note}" for student in sorted(notes) for note in notes[student]]
        yield from (re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line) for line in lines)
    if unmarked:
        raise CourseError(f"{unmarked} of {len(students)} could not be marked, as listed above")


def _check_name(assignment: str) -> None:
    if not re.fullmatch(r"\w[\w-]*", assignment):
        raise CourseError(f"name the assignment with letters, digits, _ and -, not {assignment!r}")
