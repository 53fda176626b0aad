"""The course's explorers: figures with controls. This folder holds the mechanism.

A lesson opens one with a line such as `explorers.topic.name(rho=0.2)`.
"""

from cetutor import lessons
from cetutor.explorers.controls import (
    Choice,
    IntSlider,
    LogSlider,
    Play,
    Seed,
    Slider,
    Steps,
    Toggle,
)
from cetutor.explorers.explorer import Explorer
from cetutor.explorers.progress_bar import progress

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
    "progress",
]
__getattr__, __dir__ = lessons.attach("explorers", __all__)


def discover() -> dict[str, Explorer]:
    """Every explorer of the course, by "topic.name"."""
    return {
        f"{topic}.{name}": value
        for topic in lessons.topics("explorers")
        for name, value in vars(lessons.load("explorers", topic)).items()
        if isinstance(value, Explorer)
    }
