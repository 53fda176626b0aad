"""The explorer mechanism, without a browser."""

import asyncio
import dataclasses
import gc
import io
import re
import signal
import sys
import time
import warnings
import weakref
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from cetutor.course.running import is_lasting
from cetutor.explorers import Choice, Explorer, IntSlider, LogSlider, Play, Slider, Steps, progress
from cetutor.explorers.interrupts import Interrupted
from cetutor.figures import style
from tests.lessons.test_explorers import assert_sound, assert_uses_typed_numbers, split
from tests.support import page
from tests.support.explorer_samples import walk, wave

TIP = "What the control does."


def square(figure):
    ax = figure.subplots()
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="x", ylabel="y")
    return ax


def tiny(compute=lambda level: level, backdrop=square, draw=None):
    return Explorer(
        title="A level",
        alt="A level line.",
        controls={"level": Slider("level", TIP, 0, 1, step=0.1, value=0.5)},
        compute=compute,
        backdrop=backdrop,
        draw=draw or (lambda ax, level: ax.plot([0, 1], [level, level])),
    )


def test_the_guide_runs():
    guide = Path(__file__).parents[2] / "docs" / "adding-an-explorer.md"
    names = {}
    for block in re.findall(r"```python\n(.*?)```", guide.read_text(encoding="utf-8"), re.S):
        exec(block, names)
    assert_sound(names["running_mean"].open())
    assert names["harmonic_steps"]().png.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("control", "stops"),
    [
        (Slider("x", TIP, -0.3, 0.3, step=0.15, value=0), [-0.3, -0.15, 0.0, 0.15, 0.3]),
        (Slider("x", TIP, 0, 0.99, step=0.3, value=0.5), [0.0, 0.3, 0.5, 0.6, 0.9, 0.99]),
        (IntSlider("x", TIP, 1, 6, step=2, value=3), [1, 3, 5, 6]),
        (LogSlider("x", TIP, 0.4, 2, value=1, zero=True), [0.0, 0.4, 0.5, 0.7, 1.0, 1.5, 2.0]),
        (LogSlider("x", TIP, 50, 200, value=100), [50, 70, 100, 150, 200]),
        (Steps("x", TIP, [0.99, 0.5], value=0.5), [0.5, 0.99]),
        (Choice("x", TIP, {"none": None, "two": 2}, value=None), [None, 2]),
    ],
)
def test_controls_stop_at_exact_values(control, stops):
    assert repr(list(control.stops)) == repr(stops)
    assert [control.read(text) for text in control.describe()["stops"]] == stops


def test_keywords_set_the_opening_and_reset_returns_to_it():
    session = wave.open(frequency=np.float32(1.25), seed=np.int64(3))
    first = session.picture
    assert "frequency f = 1.25;" in first.alt
    session.set(frequency=3.0, shape="cosine")
    np.testing.assert_allclose(session.numbers[0], np.cos(6 * np.pi * np.linspace(0, 1, 101)))
    page.reset(session)
    assert session.picture == first


@pytest.mark.parametrize(
    ("overrides", "error", "message"),
    [
        ({"frequncy": 1}, TypeError, "no setting frequncy; its settings are frequency, noise"),
        ({"frequency": 11}, ValueError, "from 0.5 to 10.0, not 11"),
        ({"frequency": float("nan")}, ValueError, "must be a number"),
        ({"frequency": "2"}, ValueError, "must be a number"),
        ({"seed": 1.5}, ValueError, "whole number"),
        ({"shape": "square"}, ValueError, "one of"),
    ],
)
def test_bad_keywords_are_named(overrides, error, message):
    with pytest.raises(error, match=message):
        wave(**overrides)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("frequency", "3.14", 3.14),
        ("frequency", "3", 3.0),
        ("frequency", "3.14159265", 3.14159),  # as the picture prints it
        ("noise", "2.5e-2", 0.025),
        ("seed", "7.0", 7),
        ("shown", "35", 35),
    ],
)
def test_a_typed_number_is_applied(name, text, value):
    session = wave.open()
    page.ask(session, **{name: text})
    assert repr(session.panel.settings[name]) == repr(value)
    assert split(wave, session.picture)[1].tobytes() == (
        split(wave, wave.open(**{name: value}).picture)[1].tobytes()
    )


@pytest.mark.parametrize("minus", ["-", "−", "–"])
def test_a_minus_sign_is_read_as_the_lessons_print_it(minus):
    assert walk.controls["drift"].read(f"{minus}0.07") == -0.07
    assert walk.controls["drift"].read(f"7e{minus}2") == 0.07


@pytest.mark.parametrize(
    ("stops", "typed", "used"),
    [([300, 1000, 3000, 10_000], 5000, 3000), ([0.7, 0.71, 0.72], 0.7114, 0.71)],
)
def test_a_slider_that_only_draw_takes_goes_to_a_stop_and_says_so(stops, typed, used):
    drawn, control = [], Steps("level", TIP, stops, value=stops[0])
    explorer = dataclasses.replace(
        tiny(),
        controls={"level": control},
        compute=lambda: None,
        draw=lambda ax, _, level: drawn.append(level),
    )
    session = explorer.open()
    page.ask(session, level=str(typed))
    for answer in (page.frame(session), page.frame(explorer.open(level=typed))):
        assert answer["texts"] == {"level": control.text(used)}
        assert answer["picture"]["alt"].endswith(f"level = {control.text(used)}.")
        assert answer["message"] == f"level is at its nearest stop, {control.text(used)}."
    assert set(drawn) == {stops[0], used}


@pytest.mark.parametrize(
    ("compute", "fault"),
    [
        (lambda level: round(level, 1), "level = 0.455 is taken as 0.5"),
        (lambda level: np.interp(level, [0, 1], [0, 1]), "level is interpolated"),
    ],
)
def test_an_explorer_that_does_not_compute_at_a_typed_number_fails_the_checks(compute, fault):
    with pytest.raises(AssertionError, match=fault):
        assert_uses_typed_numbers(tiny(compute), tiny(compute).open())


def test_a_comma_is_read_only_between_thousands():
    length = LogSlider("length", TIP, 10, 10**7, value=100)
    assert [length.read(text) for text in ("1,234,567", "1 234", "2e3")] == [1234567, 1234, 2000]
    for control, text in [(length, "12,5"), (Slider("x", TIP, 0, 500, step=1, value=0), "0,125")]:
        with pytest.raises(ValueError, match="must be a number"):
            control.read(text)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("frequency", "77", "from 0.5 to 10.0, not 77."),
        ("frequency", "fast", "not 'fast'."),
        ("frequency", "", "not ''."),
        ("frequency", "nan", "must be a number"),
        ("seed", "1e999", "must be a number"),
        ("seed", "1.5", "whole number"),
    ],
)
def test_a_typed_mistake_is_named_and_changes_nothing(name, text, message):
    session = wave.open()
    first = page.frame(session)
    page.ask(session, **{name: text})
    answer = page.frame(session)
    assert message in answer["message"]
    assert (answer["texts"], answer["picture"]) == (first["texts"], first["picture"])


def test_an_opening_value_keeps_the_digits_that_are_not_printed():
    session = wave.open(frequency=np.pi)
    page.ask(session, seed="1")
    assert session.panel.settings["frequency"] == np.pi


def test_fifty_changes_leave_one_picture_of_the_same_height():
    pyplot_figures = getattr(sys.modules.get("matplotlib.pyplot"), "get_fignums", list)
    session = tiny().open()
    before, first, figure = pyplot_figures(), session.picture, session.canvas.figure
    with mock.patch("cetutor.explorers.session.display") as display:
        session.show()
        for level in ["0.9", "0.5"] * 25:
            page.ask(session, level=level)
            assert session.picture.height == first.height
    assert display.call_count == 3  # the controls, the line that stands in for them, the still
    assert session.picture.png == first.png
    assert session.canvas.figure is figure
    assert pyplot_figures() == before


def test_bad_declarations_are_refused():
    with pytest.raises(ValueError, match="'level'.*must be both a control and a parameter"):
        tiny(compute=lambda: 0)
    with pytest.raises(ValueError, match="only draw takes the iteration"):
        dataclasses.replace(tiny(), controls={"level": Play("k", TIP, 5, value=0)})


def test_a_compute_with_open_keywords_receives_every_setting():
    controls = {name: Slider(name, TIP, 0, 1, step=0.1, value=0.5) for name in ("level", "tilt")}
    explorer = dataclasses.replace(
        tiny(), controls=controls, compute=lambda level, **settings: (level, settings)
    )
    assert explorer.numbers(tilt=0.2) == (0.5, {"tilt": 0.2})


def test_only_what_changed_is_done_again():
    compute = mock.create_autospec(wave.compute, side_effect=wave.compute)
    session = dataclasses.replace(wave, compute=compute).open()
    full_redraws = ["the first"]
    session.canvas.figure.canvas.mpl_connect("draw_event", full_redraws.append)

    def work_after(**settings):
        session.set(**settings)
        return compute.call_count, len(full_redraws)

    assert work_after(shown=50) == (1, 1)
    assert work_after(frequency=3.0, seed=1) == (2, 1)
    assert work_after(zoom=2) == (2, 2)
    assert work_after(fit=True) == (2, 3)
    assert work_after(shown=10) == (2, 3)


def test_a_blitted_frame_equals_a_plain_drawing():
    def draw(ax, level):
        ax.plot([0.2, 0.8], [level, 0.5], label="line")
        ax.set_title(f"level {level}")

    explorer = tiny(draw=draw)
    session = explorer.open()
    session.set(level=0.2)
    plain = io.BytesIO()
    with style.applied():
        session.canvas.figure.savefig(plain)
    expected = np.asarray(Image.open(plain).convert("RGB"))
    np.testing.assert_array_equal(split(explorer, session.picture)[1], expected)


def test_no_kind_of_artist_outlives_its_frame():
    def backdrop(figure):
        ax = square(figure)
        return ax, ax.inset_axes((0.6, 0.6, 0.3, 0.3)), ax.twinx()

    def draw(axes, level):
        grid = np.linspace(0, 1, 9)
        for ax in axes:
            ax.clabel(ax.contour(grid, grid, level * grid * grid[:, None]))
            ax.bar([level], [level], width=0.1, label="bar")
            ax.errorbar([level], [0.5], yerr=0.1, label="error bar")
            ax.fill_between(grid, level * grid, alpha=0.2)
            ax.annotate("here", (level, level), (0.1, 0.9), arrowprops={})

    session = tiny(backdrop=backdrop, draw=draw).open()
    first = session.picture
    session.set(level=0.8)
    assert_sound(session)
    session.set(level=0.5)
    assert session.picture == first


def test_a_failure_is_escaped_and_passes():
    session = wave.open()
    first = session.picture
    session.set(frequency=10.0)
    assert "<b>below" in page.frame(session)["message"]
    assert "<b>" not in session.picture._repr_html_()
    assert session.picture.height == first.height
    page.reset(session)
    assert (session.picture, page.frame(session)["message"]) == (first, "")


@pytest.mark.parametrize(
    "compute",
    [
        lambda level: 1 / 0,
        lambda level: np.ones(2) + np.ones(3),
        lambda level: np.linalg.inv(np.zeros((2, 2))),
        lambda level: warnings.warn("careful", stacklevel=1) or level,
        lambda level: np.inf,
        lambda level: np.nan,
    ],
)
def test_a_bug_stays_off_the_page_but_fails_the_checks(compute, capsys):
    session = tiny(compute).open()
    assert capsys.readouterr() == ("", "")
    assert "Traceback" not in page.frame(session)["message"]
    with pytest.raises(AssertionError):
        assert_sound(session)


def test_slow_controls_wait_for_release():
    def waiting(explorer):
        return {name for name, c in page.controls(explorer.open()).items() if c["onRelease"]}

    assert waiting(walk) == {"drift", "seconds"}
    assert waiting(wave) == {"zoom"}
    slow = dataclasses.replace(wave, on_release=True)
    assert waiting(slow) == {"zoom", "frequency", "noise", "shape", "seed"}


def test_a_stream_draws_its_first_frame_its_last_and_few_between():
    clock, drawn = [0.0], []

    def compute(level):
        for step in range(101):
            yield step / 100, step
            clock[0] += 0.01

    with mock.patch.object(time, "perf_counter", lambda: clock[0]):
        session = tiny(compute, draw=lambda ax, step: drawn.append(step)).open()
    assert (drawn[0], drawn[-1]) == (0, 100)
    assert 5 <= len(set(drawn)) <= 10
    assert "unfinished" not in session.picture.alt


def test_an_interrupted_computation_runs_again_on_reset():
    compute = mock.create_autospec(lambda level: level, side_effect=[0.5, KeyboardInterrupt, 0.5])
    session = tiny(compute).open()
    first = session.picture
    session.set(level=0.9)
    assert "Stopped" in page.frame(session)["message"]
    page.reset(session)
    assert (session.picture, compute.call_count) == (first, 3)


class InterruptedFinaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


def interrupt_reported_as_an_error():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise TypeError("compiled code could not call back") from None


@pytest.mark.parametrize("interrupt", [InterruptedFinaliser, interrupt_reported_as_an_error])
def test_an_interrupt_that_python_drops_still_ends_the_cell(interrupt, capsys):
    steps = []

    def compute(level):
        interrupt()
        for step in range(100):
            steps.append(step)
            yield step / 100, level

    before = signal.getsignal(signal.SIGINT), sys.unraisablehook
    with pytest.raises(Interrupted):
        tiny(compute)()
    assert len(steps) <= 1
    assert capsys.readouterr().err == ""
    assert (signal.getsignal(signal.SIGINT), sys.unraisablehook) == before
    tiny()()  # the next cell owes nothing


def endless(level):
    while level > 0.8:
        yield 0.5, level
    yield 1.0, level


def test_stop_before_the_first_frame_leaves_no_picture_of_other_settings():
    session = tiny(endless).open()
    page.ask(session, level="0.9", stop=True)
    assert page.frame(session)["picture"]["alt"].startswith("Nothing to draw. Stopped")


@pytest.mark.parametrize(
    ("request_", "alt"), [({"stop": True}, "0.9. unfinished: 50%"), ({"level": "0.1"}, "0.1.")]
)
def test_stop_or_a_newer_setting_ends_a_stream(request_, alt):
    session = tiny(endless).open()

    async def drive():
        page.send(session, level="0.9")
        while page.frame(session)["progress"] is None:
            await asyncio.sleep(0.001)
        page.send(session, **request_)
        await page.answer(session)

    asyncio.run(drive())
    assert session.picture.alt.endswith(alt)


def test_stop_after_the_end_changes_nothing():
    session = tiny(endless).open()
    first = session.picture
    page.ask(session, stop=True)
    assert (session.picture, page.frame(session)["message"]) == (first, "")


def test_closing_frees_the_figure():
    session = wave.open()
    figure = weakref.ref(session.canvas.figure)
    session.close()
    del session
    gc.collect()  # the first pass only runs the finalisers
    gc.collect()
    assert figure() is None


def test_a_progress_bar_counts_and_goes_even_if_the_loop_is_left():
    with mock.patch("cetutor.explorers.progress_bar.DisplayHandle") as handle:
        for letter in progress("abc", "<letters>"):
            if letter == "b":
                break
    *bars, last = (call.args[0] for call in handle.return_value.update.call_args_list)
    assert [re.sub("<.*?>", "", bar["text/html"]).strip() for bar in bars] == [
        "0 of 3 &lt;letters&gt;",
        "1 of 3 &lt;letters&gt;",
    ]
    assert not is_lasting({"data": last})
