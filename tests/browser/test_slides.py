"""Slide shows in the real JupyterLab, worked with a mouse, a keyboard and a presenter's remote."""

import re

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell
from playwright.sync_api import expect

from cetutor.cli import main
from cetutor.course import masters
from cetutor.course.catalogue import lessons
from cetutor.course.slides import SHOW, slides
from tests.support.jupyterlab import PATIENCE, ExplorerView

PROJECTORS = [{"width": 1024, "height": 768}, {"width": 1280, "height": 720}]
SMALLEST_TEXT = 12  # pixels

# Wait until all is drawn, open every answer, wait for the fit, and list what cannot be seen.
# It is one script since each of Playwright's locators walks the whole notebook behind the show.
INSPECT = """async seconds => {
    const slide = document.querySelector('.cetutor-slide');
    const frame = () => new Promise(requestAnimationFrame);
    const all = selector => [...slide.querySelectorAll(selector)];
    const drawn = () => !slide.querySelector('[aria-busy=true]')
        && all('.jp-OutputArea:has(.cetutor-hint)')
            .every(each => each.querySelector('.cetutor-explorer img[src]'))
        && all('.jp-RenderedMarkdown').every(each => !each.innerText.includes('$'));
    for (const deadline = Date.now() + 1000 * seconds; !drawn(); await frame())
        if (Date.now() > deadline) throw Error(`never drawn: ${slide.innerText}`);
    all('details').forEach(each => each.open = true);
    await Promise.all(all('img[src]').map(each => each.decode()));
    await document.fonts.ready;
    for (let i = 0; i < 3; i++) await frame();
    const lost = [], walker = document.createTreeWalker(slide), range = document.createRange();
    while (walker.nextNode()) {
        const node = walker.currentNode, parent = node.parentElement;
        const seen = node.data?.trim() ?? node.matches('img, input, mjx-c');
        const unseen = 'mjx-assistive-mml, mjx-c, mjx-stretchy-v, mjx-stretchy-h';
        if (!seen || parent.closest(unseen)) continue;
        range.selectNode(node);
        const shown = range.getBoundingClientRect();
        for (let box = parent; shown.width && box !== document.body; box = box.parentElement) {
            if (getComputedStyle(box).overflow === 'visible') continue;
            const edge = box.getBoundingClientRect();
            const beyond = [edge.left - shown.left, edge.top - shown.top,
                            shown.right - edge.right, shown.bottom - edge.bottom];
            if (Math.max(...beyond) > 2) lost.push(node.data ?? node.alt ?? node.nodeName);
        }
    }
    const text = slide.querySelector('.jp-RenderedMarkdown');
    return {
        step: parseInt(document.querySelector('.cetutor-show nav span').textContent),
        lost,
        size: parseFloat(getComputedStyle(text).fontSize) * text.currentCSSZoom,
    };
}"""
SETTINGS = """async () => {
    const {settings} = await (await fetch('/lab/api/settings')).json();
    return Object.fromEntries(settings.map(each => [each.id, each.raw]));
}"""


class Show:
    def __init__(self, notebook):
        self.notebook, self.page = notebook, notebook.page
        self.slide = self.page.locator(".cetutor-slide")
        self.heading = self.slide.locator("h1, h2").first

    def start(self):
        self.page.get_by_role("button", name="Present", exact=True).click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def end(self):
        self.press("Escape")
        expect(self.slide).to_have_count(0)

    def position(self):
        """The number of this step, and of the last."""
        count = self.page.locator(".cetutor-show nav span").inner_text()
        return tuple(map(int, count.split("/")))

    def faults(self):
        """What is cut off or too small to read, on each step and projector."""
        found = []
        for projector in PROJECTORS:
            self.page.set_viewport_size(projector)
            self.press("Home")
            for step in range(1, self.position()[1] + 1):
                seen = self.page.evaluate(INSPECT, PATIENCE)
                assert seen["step"] == step
                if seen["lost"] or seen["size"] < SMALLEST_TEXT:
                    found.append((projector["width"], step, self.heading.inner_text(), seen))
                self.press("PageDown")
        return found


def write_show(path, *cells):
    """A notebook of these pairs, of a Slide Type and a cell."""
    for slide_type, cell in cells:
        cell.metadata.slideshow = {"slide_type": slide_type}
    ending = new_code_cell(SHOW, metadata={"slideshow": {"slide_type": "skip"}})
    nbformat.write(masters.notebook_of([*(cell for _, cell in cells), ending]), path)


def test_nothing_is_cut_off_on_any_slide_of_any_lesson(lab):
    """Only the explorers run. Other cells show the outputs of the built notebooks."""
    cells, to_run = [], []
    for lesson in lessons():
        built = [c for c in nbformat.read(lesson.notebook, 4).cells if c.cell_type == "code"]
        outputs = {cell.source: cell.outputs for cell in built}
        to_run.append(len(cells))
        cells.append(("skip", new_code_cell(built[0].source)))  # its imports
        for cell in slides(lesson).cells:
            if (slide_type := cell.metadata.slideshow.slide_type) == "skip":
                continue
            if cell.cell_type == "code" and re.search(r"explorers\.\w+\.", cell.source):
                to_run.append(len(cells))
            elif cell.cell_type == "code":
                cell.outputs = outputs[cell.source]
            cells.append((slide_type, cell))
    write_show(lab.folder / "course.ipynb", *cells)
    with lab.open("course.ipynb") as notebook:
        # A show draws its own slides. Laying out the whole course behind it would only take time.
        notebook.page.add_style_tag(content=".jp-Notebook { content-visibility: hidden }")
        for index in [*to_run, len(cells)]:
            notebook.select(index)
            notebook.command("notebook:run-cell")
        assert notebook.errors.all_text_contents() == []
        show = Show(notebook)
        show.start()
        assert show.position()[1] > 10 * len(lessons())
        assert show.faults() == []


def test_two_shows_in_one_window_with_a_mouse_and_a_remote(lab):
    main(["slides", str(lab.folder / "talks"), "03"])
    with lab.open("talks/03_ideal_cross_entropy-slides.ipynb") as notebook:
        page, show = notebook.page, Show(notebook)
        page.set_viewport_size(PROJECTORS[0])
        notebook.run_all()
        show.start()
        assert show.position()[0] == 1  # though Run All ends on the last cell
        show.end()
        page.locator("strong", has_text="Predict, then slide").first.click()
        show.start()
        expect(show.slide).to_contain_text("Predict, then slide")
        explorer = ExplorerView(show.slide)
        expect(explorer.picture).to_have_count(0)  # The class has yet to commit itself.
        show.press("PageDown")
        page.evaluate(INSPECT, PATIENCE)
        at = show.position()

        slider = explorer.sliders.first
        slider.press("Home")
        track, y = (box := slider.bounding_box())["width"], box["y"] + box["height"] / 2
        page.mouse.move(box["x"] + 5, y)
        page.mouse.down()
        page.mouse.move(box["x"] + track, y, steps=4)
        page.mouse.up()
        expect(slider).to_have_value(slider.get_attribute("max"))
        for key in (None, "ArrowLeft"):  # The picture follows the mouse, and then the keys.
            show.press(*filter(None, [key]))
            explorer.expect_alt(f"= {re.escape(slider.get_attribute('aria-valuetext'))}\\b")
        assert show.position() == at

        show.press("PageDown")  # The slider still has the keyboard.
        expect(show.slide.locator("details[open]")).to_have_count(0)
        expect(show.slide.locator("details").first).to_be_visible()
        show.press("PageDown")
        expect(show.slide.locator("details[open]")).to_have_count(1)
        show.press("PageUp")
        expect(explorer.sliders.first).to_be_visible()
        show.end()

        show.start()  # With no click between, it carries on.
        assert show.position() == at
        show.end()
        page.locator("strong", has_text="To present:").click()  # a cell of type Skip
        show.start()
        expect(show.heading).to_contain_text("The ideal cross-entropy method")
        show.press("Space", "Space", "Shift+Space")
        assert show.position()[0] == 2


def test_own_cells_fit_and_a_show_left_open_changes_no_setting_or_layout(lab):
    dot = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="
    pasted = new_markdown_cell("![a dot](attachment:dot.gif)")
    pasted.attachments = {"dot.gif": {"image/gif": dot}}
    wide = new_markdown_cell(f"$$\\text{{{'unbroken' * 10}}} \\tag{{1}}$$")
    write_show(
        lab.folder / "own.ipynb",
        ("slide", new_markdown_cell("## Wide")),
        ("", wide),
        ("", pasted),
        ("notes", new_markdown_cell("Only for me")),
        ("subslide", new_markdown_cell("## Tall")),
        ("-", new_code_cell("print(*range(30), sep='\\n')")),
        ("slide", new_markdown_cell("## Endless\n\n" + "- again\n" * 200)),
    )
    with lab.open("own.ipynb") as notebook:
        page, show = notebook.page, Show(notebook)
        settings = page.evaluate(SETTINGS)
        notebook.run_all()
        notebook.save()
        show.start()
        expect(show.slide).not_to_contain_text("Only for me")
        expect(show.slide.get_by_alt_text("a dot")).to_have_js_property("naturalWidth", 1)
        faults = show.faults()
        assert [(step, set(seen["lost"])) for _, step, _, seen in faults] == [(3, {"again"})] * 2

        notebook.reload()
        expect(page.get_by_role("menuitem", name="File")).to_be_visible()
        expect(page.locator(".jp-FileBrowser")).to_be_visible()
        assert page.evaluate(SETTINGS) == settings
