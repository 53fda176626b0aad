"""The sliders that several lessons show, so that a setting has one name and one set of stops."""

from collections.abc import Iterable

from cetutor.explorers.controls import LogSlider, Steps

LAMS = (0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 1)

_GATE = "A larger step opens the gate on less evidence."
_STEP_SIZES = {
    "threshold": ("threshold step", "β in eq. 6, in units of the scores' spread."),
    "moment": ("moment step", "β in eqs. 7 and 8: how far one elite moves ξ."),
    "model": ("model step", "How far an update moves the model towards ξ."),
    "average": ("averaging step", "How far an update moves the averaged model."),
    "gate": ("gate step c", _GATE),
    "gate κ": ("gate step κ", _GATE),  # for a lesson in which c is a ratio
}


def rho(value: float, stops: Iterable[float] = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)) -> Steps:
    """The elite fraction ρ."""
    return Steps("elite fraction ρ", "The share of candidates that are elite.", stops, value=value)


def r(value: float, stops: Iterable[float] = (0, 1, 2, 5, 10, 20)) -> Steps:
    """The sharpness r."""
    return Steps("sharpness r", "An elite with score y has weight exp(r y).", stops, value=value)


def zeta(value: float, stops: Iterable[float] = (0, 0.01, 0.05, 0.1, 0.2, 0.5, 1)) -> Steps:
    """The mixture weight ζ."""
    tooltip = "The share of candidates drawn from the initial model."
    return Steps("mixture weight ζ", tooltip, stops, value=value)


def lam(value: float, stops: Iterable[float] = LAMS) -> Steps:
    """The trace decay λ."""
    return Steps("trace decay λ", "How far back the trace remembers.", stops, value=value)


def step_size(kind: str, value: float, low: float = 0.01, high: float = 1.0) -> LogSlider:
    """The search's "threshold", "moment", "model", "average", "gate" or "gate κ" step."""
    return LogSlider(*_STEP_SIZES[kind], low, high, value=value)
