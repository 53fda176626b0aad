"""Still figures. `figures.TOPIC` holds a lesson's; this folder, the look and parts they share."""

from cetutor import lessons
from cetutor.figures import style
from cetutor.figures.picture import Picture, still
from cetutor.figures.plot import curves

__all__ = ["Picture", "curves", "still", "style"]
__getattr__, __dir__ = lessons.attach("figures", __all__)
