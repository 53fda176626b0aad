"""grades.csv: the columns of `nbgrader export`, then what awaits marking, then each question."""

import itertools
from pathlib import Path
from typing import Any

import pandas as pd
from nbgrader.api import Gradebook

Row = dict[str, Any]


def rows(book: Gradebook) -> list[Row]:
    """One row for each assignment and student. A student who handed in nothing scores 0."""
    table = []
    for assignment in book.assignments:
        handed_in = {submission.student.id: submission for submission in assignment.submissions}
        for student in sorted(book.students, key=lambda each: each.id):
            work = handed_in.get(student.id)
            grades = [grade for each in work.notebooks for grade in each.grades] if work else []
            marked = [g for g in grades if (g.auto_score, g.manual_score) != (None, None)]
            score, penalty = (work.score, work.late_submission_penalty) if work else (0.0, 0.0)
            table.append(
                {
                    "assignment": assignment.name,
                    "duedate": assignment.duedate,
                    "timestamp": work and work.timestamp,
                    "student_id": student.id,
                    "last_name": student.last_name,
                    "first_name": student.first_name,
                    "email": student.email,
                    "raw_score": score,
                    "late_submission_penalty": penalty,
                    "score": max(0.0, score - penalty),
                    "max_score": assignment.max_score,
                    "to_mark_by_hand": len(grades) - len(marked),
                }
                | {f"points for {g.name.removesuffix('-check')}": g.score for g in marked}
            )
    return table


def write(table: list[Row], path: Path) -> None:
    """Write the table. A different one already there moves to `earlier-grades/`."""
    safe = [{column: _as_text(value) for column, value in row.items()} for row in table]
    content = pd.DataFrame(safe, dtype=object).to_csv(index=False, lineterminator="\r\n").encode()
    if path.exists() and path.read_bytes() != content:
        kept = (path.parent / "earlier-grades" / f"grades-{n}.csv" for n in itertools.count(1))
        free = next(each for each in kept if not each.exists())
        free.parent.mkdir(exist_ok=True)
        path.rename(free)
    path.write_bytes(content)


def _as_text(value: Any) -> Any:
    """A spreadsheet takes text that opens with = + - or @ for a formula, unless ' comes first."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
