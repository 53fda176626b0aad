"""Writing into a user's folder without ever replacing what is there."""

import enum
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from cetutor.course.catalogue import Lesson


class Placed(enum.StrEnum):
    """What became of a file that was to be written."""

    WROTE = "wrote"
    SAME = "up to date"
    KEPT = "kept yours"


Report = Iterator[tuple[Path, Placed]]


def place(path: Path, content: bytes) -> tuple[Path, Placed]:
    """Create `path` with this content, unless something of that name exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_symlink() or path.exists():
        return path, Placed.SAME if path.is_file() and path.read_bytes() == content else Placed.KEPT
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # Half a file would be kept next time, as if it were the student's.
        raise
    return path, Placed.WROTE


def copy_lessons(lessons: Sequence[Lesson], folder: Path, fresh: Sequence[Lesson] = ()) -> Report:
    """Copy the student notebooks. Those in `fresh` also get a new copy beside an edited one."""
    for lesson in lessons:
        content = lesson.notebook.read_bytes()
        for name in _names(lesson):
            path, placed = place(folder / f"{name}.ipynb", content)
            yield path, placed
            if placed is not Placed.KEPT or lesson not in fresh:
                break


def _names(lesson: Lesson) -> Iterator[str]:
    yield lesson.name
    yield f"{lesson.name}-fresh"
    for number in itertools.count(2):
        yield f"{lesson.name}-fresh-{number}"
