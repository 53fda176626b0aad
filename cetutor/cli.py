"""The `cetutor` command. Heavy imports wait inside the commands, so that `--help` is instant."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from cetutor.course.catalogue import CourseError, lessons
from cetutor.course.copying import Placed, Report, copy_lessons
from cetutor.course.links import binder_link, check_branch, hub_link

Options = argparse.Namespace
HOME_FOLDER = "~/cetutor-course"


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line. A problem that the user can mend ends in one line and status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack a folder's letters.
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "lab")
    options = _parser().parse_args(words)
    try:
        options.command(options)
    except CourseError as error:
        sys.exit(f"cetutor: {error}")
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in ("jupytext", "nbgrader"):
            raise
        sys.exit('cetutor: this needs the teach extra: in the repository, pip install ".[teach]"')


def lab(options: Options) -> None:
    """copy the course and open its first lesson in JupyterLab (the default)"""
    if not os.path.exists(options.folder):  # noqa: PTH110 - Path.exists can raise
        _say("Starting a new copy. If you have one in another folder, run: cetutor lab DIR")
    settings = [
        f"--LabApp.default_url=/lab/tree/{copy(options).name}",
        f"--ServerApp.root_dir={options.folder}",
        "--ServerApp.ip=localhost",
        "--no-browser" if options.no_browser else "--log-level=WARN",  # or it buries our messages
    ]
    if options.port is not None:
        settings.append(f"--port={options.port}")
    if options.allow_root:
        settings.append("--allow-root")
    from jupyterlab.labapp import main as jupyterlab

    _say("Opening JupyterLab. To stop it, press Ctrl-C twice here.")
    jupyterlab(settings)  # type: ignore[no-untyped-call]


def copy(options: Options) -> Path:
    """copy the course to a folder, keeping every lesson that you have edited"""
    folder, fresh = options.folder, lessons(options.fresh) if options.fresh else []
    command = f'cetutor lab "{folder}" --fresh NUMBER'
    advice = "" if fresh else f"For a new copy with your answers in it: {command}"
    placed = _tell(copy_lessons(lessons(), folder, fresh), folder, advice)
    if fresh:  # It is the notebook to open: a lesson's last file in the report is its new one.
        return [path for path in placed if path.name.startswith(fresh[0].name)][-1]
    return placed[0]


def solutions(options: Options) -> None:
    """write the solved notebooks"""
    from cetutor.course.marking import write_solutions

    _tell(write_solutions(lessons(options.lessons), options.folder, options.run), options.folder)


def nbgrader(options: Options) -> None:
    """write an nbgrader course folder, with the lessons as one assignment"""
    from cetutor.course.marking import write_assignment

    report = write_assignment(lessons(options.lessons), options.folder, options.assignment)
    _tell(report, options.folder)


def sheet(options: Options) -> None:
    """set homework: a sheet of chosen questions, in an nbgrader course folder"""
    from cetutor.course.marking import write_sheet

    _tell(write_sheet(options.questions, options.folder, options.assignment), options.folder)


def mark(options: Options) -> None:
    """mark an assignment's submissions with nbgrader, and write grades.csv and the feedback"""
    from cetutor.course import marking

    report = marking.mark(options.folder, options.assignment, options.timeout, options.run)
    _tell(report, options.folder)


def slides(options: Options) -> None:
    """write lessons as slides, with live explorers"""
    from cetutor.course.slides import write_slides

    _tell(write_slides(lessons(options.lessons), options.folder), options.folder)


def html(options: Options) -> None:
    """export the course as linked HTML pages"""
    from cetutor.course.pages import write_pages

    _tell(write_pages(lessons(), options.folder), options.folder)


def links(options: Options) -> None:
    """print each lesson's Binder link, and its nbgitpuller link for a JupyterHub"""
    lines = []
    for lesson in lessons():
        lines += [lesson.name, f"  Binder: {binder_link(lesson, options.repository, options.ref)}"]
        if options.hub:
            lines += [f"  Hub:    {hub_link(lesson, options.repository, options.hub, options.ref)}"]
    if options.hub and options.ref and (doubt := check_branch(options.repository, options.ref)):
        print(f"cetutor: {doubt}", file=sys.stderr)
    _say("\n".join(lines))


def _tell(
    report: Report, folder: Path, advice: str = "To have a kept file written anew, move it away."
) -> list[Path]:
    """Write the files of `report`, saying what became of each. Returns their paths."""
    outcomes: dict[Path, Placed] = {}
    try:
        for item in report:
            if not isinstance(item, str):
                if not outcomes:
                    _say(f"In {folder}:")
                path, outcomes[path] = item
                item = f"  {outcomes[path]:<10}  {path.relative_to(folder)}"
            _say(item)
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise CourseError(f"cannot write to {error.filename or folder}: {cause}") from None
    if advice and Placed.KEPT in outcomes.values():
        _say(advice)
    return list(outcomes)


def _say(text: str) -> None:
    """Print. If the reader has gone, as in `cetutor copy DIR | head -1`, carry on in silence."""
    try:
        print(text, flush=True)
    except OSError as error:
        with Path(os.devnull).open("wb") as nowhere:  # Python flushes once more as it exits.
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise CourseError(f"cannot print: {error.strerror}") from None


def _whole(low: int, high: int, text: str) -> int:
    if not (text.isdecimal() and low <= int(text) <= high):
        raise argparse.ArgumentTypeError(f"give a whole number from {low} to {high}, not {text}")
    return int(text)


def _folder(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()  # Windows shells leave ~ to the program.
    except RuntimeError:
        raise argparse.ArgumentTypeError(f"there is no home folder for {text}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cetutor",
        description="An interactive course on policy search from a single sample path. "
        f"On its own, cetutor copies the course to {HOME_FOLDER} and opens it.",
        epilog="No command overwrites your work. For a command's options: cetutor COMMAND --help",
    )
    parser.add_argument("--version", action="version", version=f"cetutor {version('cetutor')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(command: Callable[[Options], object]) -> argparse.ArgumentParser:
        summary = command.__doc__
        subparser = commands.add_parser(command.__name__, help=summary, description=summary)
        subparser.set_defaults(command=command)
        return subparser

    opener, copier, solver, setter, assigner, marker, presenter, exporter, linker = map(
        add, (lab, copy, solutions, sheet, nbgrader, mark, slides, html, links)
    )
    opener.add_argument(
        "folder",
        metavar="DIR",
        type=_folder,
        nargs="?",
        default=HOME_FOLDER,
        help="where your copy lives (default: %(default)s)",
    )
    opener.add_argument("--port", type=partial(_whole, 0, 65535), help="default: 8888 or above")
    opener.add_argument("--no-browser", action="store_true", help="only print the address")
    opener.add_argument("--allow-root", action="store_true", help="run as root, as in a container")
    for each in (copier, solver, setter, assigner, presenter, exporter):
        each.add_argument("folder", metavar="DIR", type=_folder, help="made if need be")
    for each in (opener, copier):
        each.add_argument(
            "--fresh",
            metavar="LESSON",
            action="append",
            help="put a new copy of this lesson, such as 03, beside yours, with your answers in it",
        )
    for each in (solver, assigner, presenter):
        each.add_argument(
            "lessons", metavar="LESSON", nargs="+", default=[], help="such as 03 (default: all)"
        ).required = False  # Unlike nargs="*", this lets them follow an option.
    solver.add_argument("--run", action="store_true", help="run them, to include the outputs")
    setter.add_argument(
        "questions",
        metavar="QUESTION",
        nargs="+",
        default=[],
        help="an exercise (2.3), a problem (P2.1), a whole lesson (02) or your own file (mine.md); "
        "with none, hand out again a sheet whose source you have edited",
    ).required = False
    marker.add_argument("folder", metavar="DIR", type=_folder, help="the course folder")
    for each in (setter, assigner, marker):
        each.add_argument("--assignment", default="cetutor", help="its name (default: %(default)s)")
    marker.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=partial(_whole, 1, 86400),
        default=60,
        help="how long one cell may run (default: %(default)s)",
    )
    marker.add_argument(
        "--no-run",
        dest="run",
        action="store_false",
        help="take in the marks given by hand; run only new, changed or half-marked work",
    )
    linker.add_argument("repository", metavar="URL", help="the course's public git repository")
    linker.add_argument("--ref", help="a branch, if not the default; without --hub, a tag too")
    linker.add_argument("--hub", metavar="URL", help="the address of your JupyterHub")
    return parser
