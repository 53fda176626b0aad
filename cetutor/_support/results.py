"""The base of every result: a frozen dataclass that prints in a line or two."""

from dataclasses import dataclass, field, fields
from typing import Any, dataclass_transform

import numpy as np


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
class Result:
    """Every subclass becomes a frozen dataclass, whose large arrays print as shapes."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, repr=False, eq=False)(cls)

    def __repr__(self: Any) -> str:
        shown = (f"{f.name}={_brief(getattr(self, f.name))}" for f in fields(self) if f.repr)
        return f"{type(self).__name__}({', '.join(shown)})"


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        if value.ndim == 1 and value.size <= 4:
            return f"[{', '.join(f'{x:.4g}' for x in value)}]"
        return f"<{'×'.join(map(str, value.shape))} array>"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)
