"""A lesson's class version: its headings, equations, figures, predictions and explorers.

The lesson's other code stays in the notebook, out of sight, so that every picture is the one that
the students get.
"""

import enum
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from cetutor.course import masters
from cetutor.course.catalogue import Lesson
from cetutor.course.copying import Report, place
from cetutor.course.masters import EQUATION, HEADING, QUESTION, Kind, Part
from cetutor.course.running import serialise
from cetutor.exercises import source

HOW_TO_START = (
    "**To present:** choose *Run ▸ Run All Cells*, and press *Present* when it appears at the "
    "foot of the window. Space or a presenter's remote turns the pages, and Esc ends the show."
)
SHOW = "from cetutor.course.show import Show\n\nShow()"
PICTURE = re.compile(r"\b(figures|explorers)\.\w+\.\w+\(")
NUMBER = re.compile(r"## \w+\.\d+ ")
LIST = re.compile(r"(- |1\. )")
LINK = re.compile(r"\[([^\]]*)\]\([^)]*\.ipynb[^)]*\)")
BLOCK = re.compile(r"<details\b.*?</details>|\$\$.*?\$\$|\S.*?(?=\n\n|\n\$\$|\Z)", re.DOTALL)
SENTENCE_END = re.compile(r"(?:(?<=[.?])|(?<=\.\*\*)) (?=[A-Z*])")
POINTS_BACK = re.compile(r"(That|Those|They|It|So|But|Then)\b|Th(is|ese) (is|are)|.*\babove[.,]")
ROOM, LINE = 16, 90  # A slide holds about this many lines, of this many characters.


class Item(enum.Enum):
    """What can go on a slide."""

    TEXT = enum.auto()
    CAPTION = enum.auto()  # shares a slide with the code after it
    PREDICTION = enum.auto()  # the same, but the code waits for the next key
    ANSWER = enum.auto()  # a prediction's question again, over its folded answer
    PICTURE = enum.auto()  # the output of a figure or an explorer
    LISTING = enum.auto()  # code and its output
    UNSEEN = enum.auto()  # code that only has to run


def write_slides(lessons: Sequence[Lesson], folder: Path) -> Report:
    """Write one notebook of slides for each lesson."""
    for lesson in lessons:
        yield place(folder / f"{lesson.name}-slides.ipynb", serialise(slides(lesson)))


def slides(lesson: Lesson) -> NotebookNode:
    """The lesson as slides."""
    cells = [_typed(new_markdown_cell(HOW_TO_START), "skip")]
    for heading, parts in _sections(masters.read(lesson.master)):
        cells += _laid_out(heading, _items(heading, parts))
    return masters.notebook_of([*cells, _code(SHOW, "skip", shown=True)])


def _sections(parts: Sequence[Part]) -> Iterator[tuple[str, list[Part]]]:
    """Each heading, under its section's number, with its parts. Of a question, only the code."""
    heading, under, in_question = "", list[Part](), False
    for part in parts:
        if part.kind is Kind.PROSE and (found := HEADING.match(part.text)):
            in_question = bool(QUESTION.match(found[0])) or "further reading" in found[2].lower()
            if not in_question:
                yield heading, under
                number = NUMBER.match(heading) if found[1] == "###" else None
                heading, under = f"{number[0]}{found[2]}" if number else found[0], []
                part = replace(part, text=part.text[found.end() :])
        if part.kind in (Kind.CHECK, Kind.WRITTEN):
            in_question = False
        elif part.kind is not Kind.PROSE or not in_question:
            under.append(part)
    yield heading, under


def _items(heading: str, parts: Sequence[Part]) -> Iterator[tuple[Item, str]]:
    """What the slides take from one section."""
    questions: list[str] = []
    caption = ""
    for part in parts:
        is_picture = part.kind is Kind.CODE and PICTURE.search(part.text)
        if "no-slide" in part.tags and (is_picture or part.kind is Kind.PROSE):
            continue
        if part.kind is not Kind.PROSE:
            unmarked = Item.PICTURE if is_picture else Item.UNSEEN
            item = Item.LISTING if "slide" in part.tags else unmarked
            if caption and item is not Item.UNSEEN and not POINTS_BACK.match(caption):
                yield Item.CAPTION, caption
            yield item, masters.lesson_cell(part, source.stub).source
            caption = ""
            continue
        text = LINK.sub(r"\1", part.text).strip()
        if "slide" in part.tags:
            yield Item.TEXT, text
            continue
        blocks = BLOCK.findall(text)
        caption = _lead(blocks[-1]) if blocks and "**Predict" not in text else ""
        padded = ["", "", *blocks, ""]
        for earlier, before, block, after in (padded[i : i + 4] for i in range(len(blocks))):
            if block.startswith("**Predict"):
                listed = after if LIST.match(after) else ""
                questions = re.split(r"(?m)^\d+\. ", listed)[1:] or [block]
                yield Item.PREDICTION, f"{block}\n\n{listed}".strip()
            elif block.startswith("<details><summary>Answer") and questions:
                yield Item.ANSWER, f"{questions.pop(0).strip()}\n\n{block}"
            elif block.startswith("$$"):
                leads = [_lead(earlier) if POINTS_BACK.match(before) else "", _lead(before)]
                yield Item.TEXT, "\n\n".join(filter(None, [*leads, block, _tail(after)]))
            elif LIST.match(block) and heading.endswith("Summary"):
                yield from ((Item.TEXT, point) for point in re.split(r"\n(?=- )", block))
            elif LIST.match(block) and heading.startswith("# ") and before.endswith(":"):
                yield Item.TEXT, f"{before}\n\n{block}"


def _lead(paragraph: str) -> str:
    """The paragraph that leads into an equation or a picture. A part of it might not make sense."""
    if paragraph.startswith(("$$", "<details", "|")) or LIST.match(paragraph):
        return ""
    return paragraph.removeprefix(_tail(paragraph)).strip()  # The equation before has taken that.


def _tail(paragraph: str) -> str:
    """The rest of an equation's sentence, such as "where ...", unless it leads into another."""
    first = SENTENCE_END.split(paragraph)[0]
    return first if first[:1].islower() and first.endswith(".") else ""


def _laid_out(heading: str, items: Iterator[tuple[Item, str]]) -> list[NotebookNode]:
    """Fill slides in turn, each under the heading."""
    cells: list[NotebookNode] = []
    slide, room, last = new_markdown_cell(), 0, None
    for item, text in items:
        if item is Item.UNSEEN:
            cells.append(_code(text, "skip"))
            continue
        is_code = item in (Item.PICTURE, Item.LISTING)
        size = _size(text) if item in (Item.TEXT, Item.ANSWER) else ROOM
        opened = is_code and last in (Item.CAPTION, Item.PREDICTION)
        if not (opened or (item is last and size <= room)):
            slide, room = _typed(new_markdown_cell(heading), "slide"), ROOM
            cells.append(slide)
        if is_code:
            slide_type = "fragment" if last is Item.PREDICTION else "-"
            cells.append(_code(text, slide_type, shown=item is Item.LISTING))
        else:
            slide.source += f"\n\n{text}"
        room, last = room - size, item
    return cells


def _size(text: str) -> int:
    """Roughly the lines that the text takes on a slide."""
    prose = re.sub(r"\\[a-zA-Z]+|[${}_^]", "", EQUATION.sub("", text))
    equations = sum(3 + each.count(r"\\") for each in EQUATION.findall(text))
    return equations + sum(1 + len(line) // LINE for line in prose.splitlines() if line)


def _code(text: str, slide_type: str, shown: bool = False) -> NotebookNode:
    return _typed(
        new_code_cell(text, metadata={"jupyter": {"source_hidden": not shown}}), slide_type
    )


def _typed(cell: NotebookNode, slide_type: str) -> NotebookNode:
    cell.metadata.slideshow = {"slide_type": slide_type}
    return cell
