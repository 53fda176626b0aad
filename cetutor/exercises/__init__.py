"""Self-checking exercises: one module for each lesson, all on the mechanism in `checking`."""

from cetutor.exercises.checking.exercise import Exercise, exercise
from cetutor.exercises.checking.verdict import Outcome, Verdict

__all__ = ["Exercise", "Outcome", "Verdict", "exercise"]
