"""The `cetutor` command. Heavy imports wait inside the commands, so that `--help` is instant."""

import argparse
import io
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from cetutor.course.catalogue import CourseError, lessons
from cetutor.course.copying import Placed, Report, copy_lessons
from cetutor.course.links import binder_link, hub_link

DEFAULT_FOLDER = "~/cetutor-course"
Options = argparse.Namespace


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
        if error.name != "jupytext":
            raise
        sys.exit('cetutor: this needs the teach extra: in the repository, pip install ".[teach]"')


def lab(options: Options) -> None:
    """copy the course and open its first lesson in JupyterLab (the default)"""
    copy(options)
    from jupyterlab.labapp import main as jupyterlab

    settings = [
        f"--ServerApp.root_dir={options.folder}",
        "--ServerApp.ip=localhost",
        f"--LabApp.default_url=/lab/tree/{lessons()[0].notebook.name}",
    ]
    if options.port is not None:
        settings.append(f"--port={options.port}")
    jupyterlab(settings + options.switches)  # type: ignore[no-untyped-call]


def copy(options: Options) -> None:
    """copy the course to a folder, keeping every file already there"""
    fresh = lessons(options.fresh) if options.fresh else []
    advice = "For a new copy beside one of yours, add --fresh and the lesson's number."
    _tell(copy_lessons(lessons(), options.folder, fresh), options.folder, "" if fresh else advice)


def solutions(options: Options) -> None:
    """write the solved notebooks"""
    from cetutor.course.marking import write_solutions

    _tell(write_solutions(lessons(options.lessons), options.folder, options.run), options.folder)


def nbgrader(options: Options) -> None:
    """write an nbgrader course folder, with the lessons as one assignment"""
    from cetutor.course.marking import write_assignment

    report = write_assignment(lessons(options.lessons), options.folder, options.assignment)
    _tell(report, options.folder)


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
    print("\n".join(lines))


def _tell(
    report: Report, folder: Path, advice: str = "To have a kept file written anew, move it away."
) -> None:
    """Write the files of `report`, saying what became of each."""
    kept = False
    try:
        for number, (path, placed) in enumerate(report):
            if number == 0:
                print(f"In {folder}:")
            print(f"  {placed:<10}  {path.relative_to(folder)}", flush=True)
            kept |= placed is Placed.KEPT
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise CourseError(f"cannot write to {error.filename or folder}: {cause}") from None
    if kept and advice:
        print(advice, flush=True)


def _folder(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()  # Windows shells leave ~ to the program.
    except RuntimeError:
        raise argparse.ArgumentTypeError(f"there is no home folder for {text}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cetutor",
        description="An interactive course on policy search from a single sample path. "
        f"On its own, cetutor copies the course to {DEFAULT_FOLDER} and opens it.",
        epilog="No command ever overwrites a file. For a command's options: cetutor COMMAND --help",
    )
    parser.add_argument("--version", action="version", version=f"cetutor {version('cetutor')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(command: Callable[[Options], None]) -> argparse.ArgumentParser:
        summary = command.__doc__
        subparser = commands.add_parser(command.__name__, help=summary, description=summary)
        subparser.set_defaults(command=command)
        return subparser

    opener, copier, solver, marker, exporter, linker = map(
        add, (lab, copy, solutions, nbgrader, html, links)
    )
    opener.add_argument(
        "folder",
        metavar="DIR",
        type=_folder,
        nargs="?",
        default=DEFAULT_FOLDER,
        help="where your copy lives (default: %(default)s)",
    )
    opener.add_argument("--port", type=int, help="the port on localhost (default: 8888 or above)")
    for switch, meaning in (
        ("--no-browser", "only print the address"),
        ("--allow-root", "let JupyterLab run as root, as in a container"),
    ):
        opener.add_argument(
            switch, dest="switches", action="append_const", const=switch, default=[], help=meaning
        )
    for each in (copier, solver, marker, exporter):
        each.add_argument("folder", metavar="DIR", type=_folder, help="made if need be")
    for each in (opener, copier):
        each.add_argument(
            "--fresh",
            metavar="LESSON",
            action="append",
            help="put a new copy of this lesson, such as 03, beside your edited one (repeatable)",
        )
    for each in (solver, marker):
        each.add_argument(
            "lessons", metavar="LESSON", nargs="*", default=[], help="such as 03 (default: all)"
        )
    solver.add_argument("--run", action="store_true", help="run them, to include the outputs")
    marker.add_argument("--assignment", default="cetutor", help="its name (default: %(default)s)")
    linker.add_argument("repository", metavar="URL", help="the course's public git repository")
    linker.add_argument("--ref", help="a branch or tag (default: the default branch)")
    linker.add_argument("--hub", metavar="URL", help="the address of your JupyterHub")
    return parser
