"""The course as linked HTML pages, for reading without Python."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from cetutor.course.catalogue import Lesson
from cetutor.course.copying import Report, place

COURSE_TITLE = "Policy search from a single sample path"
TEMPLATE = Path(__file__).with_name("page.html.j2")
FOR_READING = (
    "*These pages are for reading. The sliders and the exercises' checks need the notebooks, "
    "in JupyterLab.*"
)


def write_pages(lessons: Sequence[Lesson], folder: Path) -> Report:
    """Write one page for each lesson's student notebook, and `index.html`."""
    notebooks = [nbformat.read(lesson.notebook, as_version=4) for lesson in lessons]
    titles = [each.cells[0].source.partition("\n")[0].lstrip("# ") for each in notebooks]
    links = [
        f'<a href="{lesson.name}.html">{html.escape(title)}</a>'
        for lesson, title in zip(lessons, titles, strict=True)
    ]
    contents = f"# {COURSE_TITLE}\n\n{FOR_READING}\n\n" + "\n".join(f"- {link}" for link in links)
    index = new_markdown_cell(contents, id="contents")
    yield place(folder / "index.html", _page([index], COURSE_TITLE))

    names = "|".join(re.escape(lesson.name) for lesson in lessons)
    lesson_link = re.compile(rf"""(\]\(|\]: |href=["'])({names})\.ipynb""")
    for i, (lesson, notebook) in enumerate(zip(lessons, notebooks, strict=True)):
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = lesson_link.sub(r"\1\2.html", cell.source)
            elif cell.cell_type == "code" and cell.metadata.get("nbgrader", {}).get("grade"):
                cell.outputs = []  # A check's verdict on the empty exercise.
        steps = ['<a href="index.html">Contents</a>']
        steps += [f"Previous: {links[i - 1]}"] if i > 0 else []
        steps += [f"Next: {links[i + 1]}"] if i + 1 < len(links) else []
        bar = f"<nav>{' &middot; '.join(steps)}</nav>"
        top = new_markdown_cell(f"{bar}\n\n{FOR_READING}", id="top")
        cells = [top, *notebook.cells, new_markdown_cell(bar, id="bottom")]
        yield place(folder / f"{lesson.name}.html", _page(cells, titles[i]))


def _page(cells: list[NotebookNode], title: str) -> bytes:
    exporter = HTMLExporter(
        template_file=TEMPLATE.name,
        extra_template_paths=[str(TEMPLATE.parent)],
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    page, _ = exporter.from_notebook_node(new_notebook(cells=cells, metadata={"title": title}))
    return page.encode("utf-8")
