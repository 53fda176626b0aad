"""Run lessons and keep what reads well without a kernel.

`python -m cetutor.course.build [LESSON ...]` rebuilds the student notebooks of a checkout.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from cetutor.course.catalogue import PACKAGE, CourseError, Lesson, lessons
from cetutor.course.masters import student_copy

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
SIZE_LIMIT = 1_500_000


def execute(notebook: NotebookNode) -> NotebookNode:
    """Run every cell from an empty folder, in place. An error or any text on stderr fails."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        metadata = notebook.metadata.copy()
        client = NotebookClient(
            notebook,
            timeout=900,
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
        )
        try:
            client.execute(cwd=folder)
        except CellExecutionError as error:
            raise CourseError(str(error)) from None
    notebook.metadata = metadata  # The kernel adds its Python version, which differs by machine.
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # Controls and progress bars are dead without their kernel.
            cell.outputs = [out for out in cell.outputs if WIDGET_VIEW not in out.get("data", {})]
            for output in cell.outputs:
                if output.get("name") == "stderr":
                    raise CourseError(f"this cell wrote to stderr:\n{cell.source}\n\n{output.text}")
    return notebook


def serialise(notebook: NotebookNode) -> bytes:
    """The notebook's file, byte for byte the same on every platform."""
    nbformat.validate(notebook)
    text: str = nbformat.writes(notebook)
    return (text + "\n").encode("utf-8")


def build(lesson: Lesson) -> None:
    """Write the lesson's executed student notebook."""
    content = serialise(execute(student_copy(lesson)))
    if len(content) > SIZE_LIMIT:
        raise CourseError(f"{len(content):,} bytes is over the limit of {SIZE_LIMIT:,}")
    for folder in (PACKAGE, Path(sys.prefix)):
        if f"{folder.as_posix()}/".encode() in content:
            raise CourseError(f"an output shows a path of this machine, {folder}")
    lesson.notebook.parent.mkdir(exist_ok=True)
    lesson.notebook.write_bytes(content)


def main() -> None:
    """Build the lessons named on the command line."""
    parser = argparse.ArgumentParser(description="Build the student notebooks from their masters.")
    parser.add_argument("lessons", nargs="*", metavar="LESSON", help="such as 03 (default: all)")
    try:
        for lesson in lessons(parser.parse_args().lessons):
            print(f"Building {lesson.notebook.name}", flush=True)
            build(lesson)
    except CourseError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
