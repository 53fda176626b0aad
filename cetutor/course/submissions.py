"""From whatever a student handed in to a notebook that nbgrader can mark. The files are only read.

Questions are found by their labels, and failing that by the name of the function.
"""

import copy
import hashlib
import html
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell

from cetutor.course import needs

Cells = list[NotebookNode]
NEW_CELL = {"code": new_code_cell, "markdown": new_markdown_cell}  # Any other is raw.


@dataclass
class Submission:
    """A student's files, and what marking finds out about them."""

    notebooks: dict[str, Cells] = field(default_factory=dict)
    others: dict[str, bytes] = field(default_factory=dict)  # Any of them may hold an answer.
    marked: set[str] = field(default_factory=set)  # the notebooks that answers were taken from
    untried: set[str] = field(default_factory=set)
    unsure: set[str] = field(default_factory=set)  # untried here, but perhaps answered elsewhere
    notes: list[str] = field(default_factory=list)


def answers(notebook: Path, issued: Sequence[NotebookNode]) -> dict[str, str]:
    """Each exercise that a student has tried, by name: the answer, after the code that it needs.

    `issued` is the lesson's cells, whose own code is left out. A damaged file is a ValueError.
    """
    cells = _checks_emptied(_read(notebook.read_bytes()), issued)
    blanks = {label(cell): "" for cell in cells if cell.cell_type == "code"}
    blanks |= {label(cell): cell.source for cell in issued if cell.cell_type == "code"}
    names = [name for name in blanks if f"{name}-check" in blanks]
    chosen = {n: cell for n in names if (cell := _attempt(cells, n, blanks[n], is_code=True))}
    given = {each for cell in issued for each in needs.statements(cell.source)}
    found = {}
    for name, answer in chosen.items():
        at = cells.index(answer)  # What lies above an answer overrides what lies below it.
        rest = [cell for cell in cells[at:] + cells[:at] if cell not in chosen.values()]
        code = [
            s for cell in rest if cell.cell_type == "code" for s in needs.statements(cell.source)
        ]
        own = [each for each in code if each not in given and not needs.binds(each) & {*names}]
        used = needs.needed(own, needs.reads("\n".join(needs.statements(answer.source))))
        found[name] = "\n\n".join([*(own[i] for i in sorted(used)), answer.source])
    return found


def files_in(folder: Path) -> dict[str, bytes]:
    """The files anywhere in a folder, less those that a computer left there."""
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    own = [name for name in paths if not re.search(r"(^|/)(\.|__MACOSX|__pycache__)", name)]
    return {name: paths[name].read_bytes() for name in own if paths[name].is_file()}


def read_folder(folder: Path) -> Submission:
    """A student's notebooks, and their other files."""
    work = Submission()
    for name, content in files_in(folder).items():
        try:
            work.notebooks[name] = _read(content)
        except ValueError:
            work.others[name] = content
            work.notes += [f"{name} is damaged, or is not a notebook"] * (".ipynb" in name.lower())
    return work


def mend(work: Submission, handout: Path) -> Cells:
    """The cells to mark for one handout: the student's, with each question there exactly once."""
    given = nbformat.read(handout, as_version=4).cells
    labelled = {label(cell): cell for cell in given if label(cell)}
    blanks = {name: cell for name, cell in labelled.items() if cell.metadata.nbgrader.solution}
    files = {name: _checks_emptied(cells, given) for name, cells in work.notebooks.items()}
    added = {name: lines for name in files if (lines := _added(files[name], given, blanks))}
    ours = [*files_in(handout.parent).values()]
    others = {n: c for n, c in work.others.items() if c not in ours and n != "timestamp.txt"}
    homes = _homes(files, blanks, handout.name, work)
    used = {name: files[name] for name in homes.values()} or {"": [*map(_taken, given)]}
    last = [*used.values()][-1]

    for name, blank in blanks.items():
        cells, is_code = used[homes[name]] if name in homes else last, blank.cell_type == "code"
        if any(sum(label(c) == each for c in cells) > 1 for each in (name, f"{name}-check")):
            work.notes.append(f"the cells of {name} were copied; one answer was marked")
        if not _versions(cells, name, is_code):
            work.notes.append(f"there is no cell for {name}")
            cells.append(_taken(blank))
        if is_code:
            answer = _settle_code(cells, name, blank.source, labelled.get(f"{name}-check"))
        else:
            answer = _settle_written(cells, name, blank.source, given)
        if not _tried(answer, blank.source):
            work.untried.add(name)
            if others or (added and not (is_code and name in homes)):
                work.unsure.add(name)
                answer.source += "" if is_code else _directions(added | others)
        cells[cells.index(answer)] = _as_issued(answer, blank)
    result = [cell for cells in used.values() for cell in cells]
    kept = [cell for cell in result if "nbgrader" in cell.metadata or not _is_check(cell)]
    # Any other locked or graded cell is one that the lecturer added to the source by hand.
    for name in sorted(labelled.keys() - {label(c) for c in kept if "nbgrader" in c.metadata}):
        at = next((i for i, cell in enumerate(kept) if label(cell) == name), len(kept))
        kept[at : at + 1] = [labelled[name]]
    return kept


def label(cell: NotebookNode) -> str:
    """The name that nbgrader knows the cell by, or that it had when it was handed in."""
    metadata = cell.get("metadata") or {}
    marks = metadata.get("nbgrader")
    return str(marks.get("grade_id", "") if isinstance(marks, dict) else metadata.get("was", ""))


def digest(content: object) -> str:
    """A short text that changes when the content does."""
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:16]


def _read(content: bytes) -> Cells:
    try:
        return [_taken(from_dict(cell)) for cell in json.loads(content)["cells"]]
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("not a notebook") from error


def _taken(cell: NotebookNode) -> NotebookNode:
    """The cell's text and pictures. Its outputs, tags and points are never trusted."""
    text = "".join(cell.get("source") or "").encode(errors="replace").decode()
    new_cell: Callable[[str], NotebookNode] = NEW_CELL.get(cell.get("cell_type", ""), new_raw_cell)
    taken = new_cell(text)
    taken.metadata.was = label(cell)
    if cell.get("attachments") and taken.cell_type != "code":
        taken.attachments = {
            name: {kind: "".join(data) for kind, data in bundle.items()}
            for name, bundle in cell.attachments.items()
        }
    return taken


def _as_issued(cell: NotebookNode, given: NotebookNode) -> NotebookNode:
    """The student's text, in a cell of the handout's type and with its label."""
    issued = _taken(from_dict(cell | {"cell_type": given.cell_type}))
    issued.metadata = copy.deepcopy(given.metadata)
    return issued


def _is_check(cell: NotebookNode) -> bool:
    return label(cell).endswith("-check")


def _checks_emptied(cells: Cells, given: Sequence[NotebookNode]) -> Cells:
    """A check is put back as it was issued, so what a student typed there gets its own cell."""
    checks = {label(cell): needs.statements(cell.source) for cell in given if _is_check(cell)}
    result = []
    for cell in cells:
        if _is_check(cell):
            own = cell.source
            for statement in checks.get(label(cell), []):
                own = re.sub(rf"(?m)^{re.escape(statement)}$", "", own)
            result += [new_code_cell(own.strip())] if own.strip() else []
        result.append(copy.deepcopy(cell))
    return result


def _added(cells: Cells, given: Cells, blanks: dict[str, NotebookNode]) -> list[str]:
    """A student's pictures, what they wrote outside the answers, and the comments in their code."""
    issued = {line.strip() for cell in given for line in cell.source.split("\n")} | {""}
    return [digest(cell.attachments) for cell in cells if cell.get("attachments")] + [
        line
        for cell in cells
        for line in cell.source.split("\n")
        if line.strip() not in issued
        if label(cell) not in blanks or (cell.cell_type == "code" and re.search('#|"""', line))
    ]


def _directions(places: dict[str, list[str] | bytes]) -> str:
    """For a blank answer. nbgrader leaves a changed cell to a person, who reads this."""
    names = [
        f'<a href="{quote(name)}">{html.escape(name)}</a>'
        if isinstance(content, bytes)
        else f"the other cells of {html.escape(name)}"
        for name, content in places.items()
    ]
    # The digest lets a mark given here be listed if one of those places changes.
    return f"\n\n<p>Nothing was written here. See {', '.join(names)}.</p><!-- {digest(places)} -->"


def _homes(
    files: dict[str, Cells], blanks: dict[str, NotebookNode], handout: str, work: Submission
) -> dict[str, str]:
    """The file to mark each question from: of those that answer it, the one that answers most."""
    holds, tried = dict[str, set[str]](), dict[str, set[str]]()
    for file, cells in files.items():
        kinds = {name: blank.cell_type == "code" for name, blank in blanks.items()}
        holds[file] = {name for name in blanks if _versions(cells, name, kinds[name])}
        tried[file] = {n for n in blanks if _attempt(cells, n, blanks[n].source, kinds[n])}

    def merit(file: str) -> tuple[int, bool, list[int], int]:
        return len(tried[file]), file == handout, [*map(int, re.findall(r"\d+", file))], len(file)

    homes = {
        name: max(fitting, key=lambda file: (name in tried[file], merit(file)))
        for name in blanks
        if (fitting := [file for file in files if name in holds[file]])
    }
    used = sorted(set(homes.values()))
    work.marked.update(used)
    unused = ", ".join(file for file in files if holds[file] and file not in used)
    if not used:
        work.notes.append(f"no notebook holds the questions of {handout}")
    elif unused or used != [handout]:
        work.notes.append(f"marked from {', '.join(used)}" + f", and not {unused}" * bool(unused))
    return homes


def _versions(cells: Cells, name: str, is_code: bool) -> Cells:
    """The student's cells that may hold this answer."""
    word = re.escape(name)
    defines = re.compile(rf"^(def +{word} *\(|{word} *= *lambda\b|from .*\b{word}$)", re.M)
    code = [cell for cell in cells if is_code and cell.cell_type == "code"]
    return [c for c in cells if label(c) == name or (c in code and defines.search(c.source))]


def _tried(cell: NotebookNode, blank: str) -> bool:
    is_stub = "raise NotImplementedError" in cell.source and not re.search(
        r"(?m)^\s*return\b", cell.source
    )
    return not is_stub and cell.source.strip() not in ("", blank.strip())


def _attempt(cells: Cells, name: str, blank: str, is_code: bool) -> NotebookNode | None:
    """The answer that its last check would meet in Run All, passing over stubs; else the last."""
    tried = [cell for cell in _versions(cells, name, is_code) if _tried(cell, blank)]
    check = max((i for i, cell in enumerate(cells) if label(cell) == f"{name}-check"), default=0)
    return [None, *tried, *(cell for cell in tried if cells.index(cell) < check)][-1]


def _settle_code(cells: Cells, name: str, blank: str, check: NotebookNode | None) -> NotebookNode:
    """Put the check after the answer, with no stub in between. Returns the answer."""
    versions = _versions(cells, name, is_code=True)
    answer = _attempt(cells, name, blank, is_code=True) or versions[-1]
    places = [i for i, cell in enumerate(cells) if cell is answer or label(cell) == f"{name}-check"]
    if check:
        cells.insert(places[-1] + 1, check)
    for stub in (cell for cell in versions if cell is not answer and not _tried(cell, blank)):
        cells.remove(stub)
        if stub.source != blank:  # It may share its cell with an import or a helper.
            cells.insert(min(cells.index(c) for c in versions if c in cells), stub)
    return answer


def _settle_written(cells: Cells, name: str, blank: str, given: Cells) -> NotebookNode:
    """Gather into one cell all its copies, and the text that the student added just below them."""
    pieces = _versions(cells, name, is_code=False)
    openings = {cell.source.partition("\n")[0] for cell in given}
    for cell in cells[cells.index(pieces[-1]) + 1 :]:
        # A new cell is a code cell, and a student may write prose in it without noticing.
        is_python = cell.cell_type == "code" and needs.statements(cell.source)
        if label(cell) or cell.source.partition("\n")[0] in openings or is_python:
            break
        pieces.append(cell)
    texts = [cell.source for cell in pieces if cell.source.strip() not in ("", blank.strip())]
    whole = pieces[0]
    whole.source = "\n\n".join(dict.fromkeys(texts)) or blank
    whole.attachments = {k: v for cell in pieces for k, v in cell.get("attachments", {}).items()}
    for cell in pieces[1:]:
        cells.remove(cell)
    return whole
