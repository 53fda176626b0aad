"""The declaration of an explorer: its controls, its computation and its artists."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cetutor.explorers.controls import Control, Play, Settings
from cetutor.figures import style


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Declaration:
    """What an explorer is made of.

    Each of the three functions receives the settings that it names as parameters, and runs again
    only when it has to:

    - `compute(...)` returns the numbers, and depends on nothing but its settings. A slow one is a
      generator of `(fraction done, numbers so far)`. With `**settings` it receives them all.
    - `backdrop(figure, ...)` makes the axes, with their labels, limits and fixed artists, and
      returns them.
    - `draw(axes, numbers, ...)` plots on those axes. What it adds is gone before the next frame.

    `height` is in inches. `on_release` waits for a slider's release before computing, as a
    generator always does.
    """

    title: str
    alt: str
    controls: Mapping[str, Control]
    compute: Callable[..., Any]
    backdrop: Callable[..., Any]
    draw: Callable[..., None]
    height: float = style.HEIGHT
    on_release: bool = False

    def __post_init__(self) -> None:
        named = {*self.compute_names, *self.backdrop_names, *self.draw_names}
        if odd := named ^ self.controls.keys():
            raise ValueError(
                f"{self.title}: {sorted(odd)} must be both a control and a parameter of compute, "
                "backdrop or draw."
            )
        if any(isinstance(self.controls[name], Play) for name in self.compute_names):
            raise ValueError(f"{self.title}: compute the whole run; only draw takes the iteration.")

    def numbers(self, **overrides: Any) -> Any:
        """The finished numbers behind the picture. No widget is made, so no range applies."""
        return deque(self.frames(self.settings(overrides)), maxlen=1)[0][1]

    def settings(self, overrides: Settings) -> dict[str, Any]:
        """The opening settings, with some of them replaced."""
        if unknown := overrides.keys() - self.controls.keys():
            raise TypeError(
                f"This explorer has no setting {', '.join(sorted(unknown))}; "
                f"its settings are {', '.join(self.controls)}."
            )
        return {name: overrides.get(name, c.value) for name, c in self.controls.items()}

    def frames(self, settings: Settings) -> Iterator[tuple[float, Any]]:
        """The computation as `(fraction done, numbers)` pairs: one pair, unless it streams."""
        result = self.compute(**{name: settings[name] for name in self.compute_names})
        yield from result if self.streams else [(1.0, result)]

    @property
    def streams(self) -> bool:
        return inspect.isgeneratorfunction(self.compute)

    @property
    def compute_names(self) -> list[str]:
        parameters = inspect.signature(self.compute).parameters
        takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        return list(self.controls if takes_all else parameters)

    @property
    def backdrop_names(self) -> list[str]:
        return list(inspect.signature(self.backdrop).parameters)[1:]

    @property
    def draw_names(self) -> list[str]:
        return list(inspect.signature(self.draw).parameters)[2:]
