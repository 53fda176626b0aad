"""An explorer's one figure. What does not move is drawn once and kept as pixels."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from cetutor.explorers.controls import Settings
from cetutor.explorers.declaration import Declaration
from cetutor.explorers.header import Header
from cetutor.figures import style
from cetutor.figures.picture import Picture, encode, pixels


def _frame_of(ax: Axes) -> dict[str, Any]:
    """What `draw` may change about a panel, at the cost of a full redraw."""
    return {
        "xlim": ax.get_xlim(),
        "ylim": ax.get_ylim(),
        "xlabel": ax.get_xlabel(),
        "ylabel": ax.get_ylabel(),
    }


class _Panel:
    """One pair of axes, and the state that the backdrop left it in."""

    def __init__(self, ax: Axes) -> None:
        if ax.get_aspect() != "auto" and ax.get_adjustable() == "datalim":
            raise RuntimeError('Use set_aspect("equal"): axis("equal") would move the limits.')
        self.ax = ax
        self._frame = _frame_of(ax)
        ax.set_autoscale_on(False)
        self._title = ax.get_title()
        self._position = ax.get_position(original=True).frozen()
        self._fixed = set(ax.get_children())
        self._containers = list(ax.containers)

    def added(self) -> list[Artist]:
        return [artist for artist in self.ax.get_children() if artist not in self._fixed]

    def retitled(self) -> bool:
        return self.ax.get_title() != self._title

    def wipe(self) -> None:
        for artist in self.added():
            if artist.axes is not None:  # a contour takes its labels with it
                artist.remove()
        self.ax.containers[:] = self._containers
        self.ax.set_prop_cycle(None)
        self.ax.title.set(text=self._title, alpha=None)
        if _frame_of(self.ax) != self._frame:
            self.ax.set(**self._frame)

    def rewind_layout(self) -> None:
        """Go back to where the layout started, so that its result does not depend on history."""
        in_layout = self.ax.get_in_layout()
        self.ax.set_position(self._position)
        self.ax.set_in_layout(in_layout)


class Canvas:
    """Turns settings and numbers into a picture. Use it inside `style.applied()`."""

    def __init__(self, explorer: Declaration) -> None:
        self._explorer = explorer
        self._header = Header(explorer.title, explorer.controls)
        self.figure = style.figure(explorer.height)
        self.figure.set_layout_engine("none")
        self._agg: Any = self.figure.canvas
        self.clear()

    def clear(self) -> None:
        """Forget everything drawn so far."""
        self.figure.clear()
        self._panels: list[_Panel] = []
        self._axes: Any = None
        self._backdrop_settings: Settings | None = None
        self._background: Any = None
        self._background_key: Any = None

    def render(self, settings: Settings, numbers: Any, note: str = "") -> Picture:
        """Draw one frame. `note` goes beside the title."""
        self._plot(settings, numbers)
        key = (
            [(_frame_of(panel.ax), panel.retitled()) for panel in self._panels],
            [(label, _appearance(h)) for label, h in style.legend_entries(self.figure).items()],
        )
        if key != self._background_key:
            self._redraw_background()
            self._background_key = key
            self._plot(settings, numbers)  # some artists, such as contour labels, read the layout
        self._agg.restore_region(self._background)
        for artist in sorted([*self._moving(), *self._new_titles()], key=Artist.get_zorder):
            self.figure.draw_artist(artist)
        return self._picture(settings, note, self._explorer.alt)

    def render_failure(self, settings: Settings, message: str) -> Picture:
        """A picture of the usual size with no data on it, so that no stale result stays in view."""
        self.clear()
        self.figure.text(0.5, 0.5, "Nothing to draw at these settings.", ha="center")
        self._agg.draw()
        picture = self._picture(settings, "", f"Nothing to draw. {message}")
        self.clear()
        return picture

    def _moving(self) -> list[Artist]:
        """What the last call of `draw` added."""
        return [artist for panel in self._panels for artist in panel.added()]

    def _new_titles(self) -> list[Text]:
        return [panel.ax.title for panel in self._panels if panel.retitled()]

    def _plot(self, settings: Settings, numbers: Any) -> None:
        """Replace the last frame's artists by this one's; nothing is rendered yet."""
        explorer = self._explorer
        backdrop_settings = {name: settings[name] for name in explorer.backdrop_names}
        if backdrop_settings != self._backdrop_settings:
            self.clear()
            self.figure.set_layout_engine("constrained")  # colour bars ask for it when made
            self._axes = explorer.backdrop(self.figure, **backdrop_settings)
            self.figure.set_layout_engine("none")
            self._panels = [_Panel(ax) for ax in self.figure.findobj(Axes)]
            self._backdrop_settings = backdrop_settings
        for panel in self._panels:
            panel.wipe()
        explorer.draw(self._axes, numbers, **{name: settings[name] for name in explorer.draw_names})

    def _redraw_background(self) -> None:
        """Lay the figure out for the present frame, then render it with that frame hidden."""
        self.figure.legends.clear()
        style.add_legend(self.figure)
        for artist in self._moving():
            artist.set_visible(False)
        for title in self._new_titles():
            title.set(text="Åg", alpha=0)  # keeps a line free for any title
        for panel in self._panels:
            panel.rewind_layout()
        ConstrainedLayoutEngine().execute(self.figure)
        self._agg.draw()
        self._background = self._agg.copy_from_bbox(self.figure.bbox)

    def _picture(self, settings: Settings, note: str, alt: str) -> Picture:
        image = self._header.above(pixels(self._agg), settings, note)
        alt = f"{alt} Settings: {'; '.join(self._header.items(settings))}. {note}".strip()
        return Picture(encode(image, compress_level=1), alt, *image.size, self.figure)


def _appearance(handle: Any) -> list[str]:
    """Enough of a legend entry's look to notice when it changes under the same label."""
    getters = ("get_color", "get_facecolor", "get_linestyle", "get_marker")
    return [str(getattr(handle, name)())[:40] for name in getters if hasattr(handle, name)]
