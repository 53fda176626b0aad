"""An exercise: a worked solution, the inputs to try, hints, and the mistakes it can name."""

import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from types import ModuleType
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np
from IPython.display import display

from cetutor._support.validate import on_copies
from cetutor.exercises import source
from cetutor.exercises.attempt import (
    Attempt,
    agree,
    attempt,
    crash_report,
    form_complaint,
    holds,
    quietly,
    shaped_like,
)
from cetutor.exercises.inputs import Case
from cetutor.exercises.verdict import Note, Outcome, Verdict, labelled

P = ParamSpec("P")
R = TypeVar("R")
Answer = Callable[..., Any]
MakeCases = Callable[[np.random.Generator], Iterable[Case]]
Judge = Callable[..., str | None]

CLOSE = 1e-3  # A result this near is more likely to be imprecise than mistaken.
TOO_DEEP = "Python allows about 1,000 nested calls. Check your base case, or use a loop."


class Mistake(NamedTuple):
    """A mistaken version of an exercise, as `Exercise.mistake` declares it."""

    diagnosis: str
    version: Answer
    ignoring: Callable[..., bool]


@dataclass(eq=False, repr=False)
class Exercise(Generic[P, R]):
    """One function for a student to write. Use `check`, `hint` and `solution` in a notebook."""

    reference: Callable[P, R]
    make_cases: MakeCases
    hints: Sequence[str]
    judge: Judge | None
    tolerance: float
    mistakes: list[Mistake] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The name of the function that the student writes."""
        return self.reference.__name__

    @cached_property
    def cases(self) -> list[Case]:
        """The argument tuples that an answer is tried on, the same at every check."""
        return list(self.make_cases(np.random.default_rng(0)))

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run the worked solution."""
        return self.reference(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<exercise {self.name}: use .check({self.name}), .hint() or .solution()>"

    def mistake(
        self, diagnosis: str, *, ignoring: Callable[..., bool] = lambda *case: False
    ) -> Callable[[Answer], Answer]:
        """Declare a mistaken version. An answer that behaves like it is told `diagnosis`.

        They must behave alike on every case, except those for which `ignoring(*case)` is true:
        ties, say, where an answer with this mistake may well have a second one.
        """

        def declare(version: Answer) -> Answer:
            self.mistakes.append(Mistake(diagnosis, version, ignoring))
            return version

        return declare

    def slip(
        self,
        diagnosis: str,
        *,
        result: Callable[[R], Any] = lambda result: result,
        ignoring: Callable[..., bool] = lambda *case: False,
        **changes: Any,
    ) -> None:
        """Declare a `mistake` that is the worked solution with an argument or its result changed.

        `discount=1` replaces that argument. `weights=np.square` applies a function to it.
        """
        signature = inspect.signature(self.reference)
        signature.bind_partial(**changes)  # A misspelt name fails here, and not in a check.

        @self.mistake(diagnosis, ignoring=ignoring)
        def _(*case: Any) -> Any:
            call = signature.bind(*case)
            call.apply_defaults()
            for name, change in changes.items():
                call.arguments[name] = change(call.arguments[name]) if callable(change) else change
            return result(self(*call.args, **call.kwargs))

    def check(self, answer: Answer) -> None:
        """Try your function on several inputs and say how it went."""
        verdict = self.verdict(answer)
        print(verdict.printed, end="")
        help_line = f"Stuck? Run {self._call('hint()')} in a new cell."
        display(verdict.note("" if verdict.outcome is Outcome.RIGHT else help_line))

    def hint(self, number: int = 1) -> None:
        """Show a hint. Each gives away more than the one before."""
        count = len(self.hints)
        number = min(max(number, 1), count)
        following = self._call(f"hint({number + 1})" if number < count else "solution()")
        heading = f"Hint {number} of {count}."
        display(Note(heading, self.hints[number - 1], footer=f"Still stuck? Run {following}."))

    def solution(self) -> None:
        """Show a worked solution."""
        display(Note("One solution.", listing=source.solved(self.reference)))

    def is_right(self, answer: Answer) -> bool:
        """Whether `check` would accept `answer`."""
        with quietly():
            return not any(self._fault(i, attempt(answer, c)) for i, c in enumerate(self.cases))

    def is_untried(self, answer: Answer) -> bool:
        """Whether `answer` is still the stub."""
        return self.verdict(answer).outcome is Outcome.UNTRIED

    def guarded(self, answer: Answer) -> Callable[..., R]:
        """A right `answer`, made safe to build on: run on copies, giving the solution's types."""
        return on_copies(answer, partial(shaped_like, model=self._expected[0].value))

    def verdict(self, answer: Answer) -> Verdict:
        """What `check` would say. No answer makes this raise or warn."""
        if not callable(answer):
            advice = f"Pass the function itself, without calling it: `check({self.name})`."
            return Verdict(Outcome.WRONG, advice)
        tried = cache(lambda index: attempt(answer, self.cases[index]))
        indices = range(len(self.cases))
        with quietly():
            if all(isinstance(tried(i).error, NotImplementedError) for i in indices):
                return Verdict(
                    Outcome.UNTRIED,
                    f"In `{self.name}`, put your code in place of `raise NotImplementedError`. "
                    "Then run that cell and this one again.",
                )
            for i in indices:
                if fault := self._fault(i, tried(i)):
                    verdict = self._failure(i, tried(i), fault)
                    return replace(verdict, reason=self._diagnose(tried, i) or verdict.reason)
        tried_on = f"all {len(indices)} inputs tried" if indices[1:] else "the test"
        return Verdict(Outcome.RIGHT, f"`{self.name}` passes {tried_on}.", printed=tried(0).printed)

    @cached_property
    def _expected(self) -> list[Attempt]:
        return [attempt(self.reference, case) for case in self.cases]

    def _fault(self, index: int, tried: Attempt) -> str:
        """What is wrong with the attempt at one case, or "" if nothing is."""
        if tried.error is not None:
            return crash_report(tried.error)
        if self.judge is None and agree(tried.value, self._expected[index].value, self.tolerance):
            return ""
        if tried.value is None:
            return "Your function returned nothing. Is a `return` missing?"
        if holds(tried.value, np.isnan):
            return "The result holds a NaN. Look for 0/0, an overflow or a negative logarithm."
        if self.judge is not None:
            judged = attempt(partial(self.judge, tried.value), self.cases[index])
            if judged.error is not None:
                return "That is not the kind of result the docstring asks for."
            return judged.value or ""
        expected = self._expected[index].value
        if agree(tried.value, expected, CLOSE):
            return (
                f"Close, but the check asks for a precision of {self.tolerance:g}. Look for "
                "rounding, a small added term, or a loop or optimiser where a formula is exact."
            )
        return form_complaint(tried.value, expected) or "Work through this case by hand."

    def _failure(self, index: int, tried: Attempt, fault: str) -> Verdict:
        """The verdict that shows one failing case."""
        arguments = zip(
            inspect.signature(self.reference).parameters, self.cases[index], strict=False
        )
        lines = [*(labelled(f"{name} = ", value) for name, value in arguments), ""]
        if tried.error is not None:
            why = TOO_DEEP if isinstance(tried.error, RecursionError) else ""
            return Verdict(Outcome.CRASHED, why, "\n".join([*lines, fault]).strip(), tried.printed)
        lines.append(labelled("yours:    ", tried.value))
        if self.judge is None:
            lines.append(labelled("expected: ", self._expected[index].value))
        return Verdict(Outcome.WRONG, fault, "\n".join(lines).strip(), tried.printed)

    def _diagnose(self, tried: Callable[[int], Attempt], shown: int) -> str:
        """Name the mistake that behaves like the answer, on the case shown and on the others."""

        def alike(mistake: Mistake, i: int) -> bool:
            return tried(i).resembles(attempt(mistake.version, self.cases[i]), self.tolerance)

        def excused(mistake: Mistake, i: int) -> bool:
            # An overflow further on is a second fault, and should not hide the first.
            second_fault = tried(i).overflowed and not tried(shown).overflowed
            return second_fault or mistake.ignoring(*self.cases[i])

        for mistake in self.mistakes:
            others = (i for i in range(len(self.cases)) if not excused(mistake, i))
            if alike(mistake, shown) and all(alike(mistake, i) for i in others):
                return mistake.diagnosis
        return ""

    def _call(self, method: str) -> str:
        """A command for the notebook, which has another name for another lesson's exercises."""
        names = (
            name
            for name, value in vars(sys.modules["__main__"]).items()
            if isinstance(value, ModuleType) and vars(value).get(self.name) is self
            if not name.startswith("_")  # IPython's names for recent outputs do not last.
        )
        return f"`{next(names, 'exercises')}.{self.name}.{method}`"


def exercise(
    *,
    hints: Sequence[str],
    cases: MakeCases = lambda rng: [()],
    judge: Judge | None = None,
    tolerance: float = 1e-6,
) -> Callable[[Callable[P, R]], Exercise[P, R]]:
    """Turn a worked solution into an exercise. Its docstring is the student's task.

    `cases(rng)` yields argument tuples, smallest first, since the first failure is the one shown.
    One that can be worked by hand comes first, and random ones from `draws(rng)` follow.
    An answer must match the solution on each, to the relative `tolerance`. An investigation has
    many right answers, so it gives `judge(result, *case)`, which returns a complaint or None.
    """
    return lambda reference: Exercise(reference, cases, hints, judge, tolerance)
