"""The course's explorers: figures with controls, in one module per topic.

A lesson opens one with a line such as `explorers.topic.name(rho=0.2)`.
"""

import importlib
import pkgutil

import lazy_loader

from cetutor.explorers.mechanism.controls import (
    Choice,
    IntSlider,
    LogSlider,
    Play,
    Seed,
    Slider,
    Steps,
    Toggle,
)
from cetutor.explorers.mechanism.explorer import Explorer

_TOPICS = [module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg]
__getattr__, _, _ = lazy_loader.attach(__name__, submodules=_TOPICS)

__all__ = [
    "Choice",
    "Explorer",
    "IntSlider",
    "LogSlider",
    "Play",
    "Seed",
    "Slider",
    "Steps",
    "Toggle",
    "discover",
]


def __dir__() -> list[str]:
    return [*__all__, *_TOPICS]


def discover() -> dict[str, Explorer]:
    """Every explorer of the course, by "topic.name"."""
    return {
        f"{topic}.{name}": value
        for topic in _TOPICS
        for name, value in vars(importlib.import_module(f"{__name__}.{topic}")).items()
        if isinstance(value, Explorer)
    }
