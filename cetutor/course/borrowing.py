"""Under marking, an answer earns nothing if it gets the course to do the work that was asked.

Calls are watched as they happen, so an alias or a helper in between makes no difference.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FrameType
from typing import Any

from IPython.display import display

from cetutor.exercises import Exercise, Outcome

# The library's functions and classes that do an exercise's work, besides any of the same name.
BARRED = {
    "policy_value": ["MDP.value", "discounted_sum"],
    "softmax_policy": ["SoftmaxPolicies"],
    "stationary_distribution": ["MDP.stationary", "stationary"],
    "bumps": ["rbf_features"],
    "objective": ["true_objective"],
    "trace_system": ["PathEvaluator"],
    "limit_system": ["lstd_limit", "ExactEvaluator"],
    "estimate_behaviour": ["from_log"],
}


class NoMarks(AssertionError):
    """An answer gives a wrong result."""

    def _render_traceback_(self) -> list[str]:
        return [f"No marks. {self}"]  # IPython shows this in place of a traceback.


class Borrowed(NoMarks):
    """The answer is not the student's own work."""


class Crashed(NoMarks):
    """The answer gives no result."""


def require(exercise: Exercise[..., Any], answer: Callable[..., Any]) -> None:
    """Raise `NoMarks` unless `answer` is right, and is the student's own work."""
    name = exercise.name
    namespace, barred = {name: answer}, [name, *BARRED.get(name, [])]
    with watching(namespace, name, barred, exercise.reference.__code__):
        right = exercise.verdict(namespace[name]).outcome is Outcome.RIGHT
    if not right:
        verdict = exercise.verdict(answer)  # Unwatched, so a crash names the student's line.
        display(verdict.note())
        if verdict.outcome is not Outcome.WRONG:
            raise Crashed(verdict.evidence.rpartition("\n")[2] or "It raises NotImplementedError.")
        raise NoMarks(f"Your {name} does not pass its check.")


@contextlib.contextmanager
def watching(
    namespace: dict[str, Any], name: str, barred: Sequence[str], solution: CodeType | None = None
) -> Iterator[None]:
    """Raise `Borrowed` at the end, if a barred function ran during a call of the function `name`.

    The tests that call it may themselves call what they like.
    """
    answer, borrowed = namespace[name], list[str]()

    def notice(frame: FrameType, event: str, _: object) -> None:
        if event != "call" or borrowed:
            return
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        caller = str(frame.f_back and frame.f_back.f_globals.get("__name__"))
        if code is solution:
            borrowed.append("the worked solution")
        # Another exercise's solution is allowed, whatever its name and whatever it calls.
        elif module.startswith("cetutor.") and "cetutor.lessons." not in module + caller:
            called = {code.co_qualname, code.co_qualname.partition(".")[0]}
            borrowed.extend(f"the library's {each}" for each in barred if each in called)

    def watched(*args: Any, **kwargs: Any) -> Any:
        earlier = sys.getprofile()
        sys.setprofile(notice)
        try:
            return answer(*args, **kwargs)
        finally:
            sys.setprofile(earlier)

    namespace[name] = watched
    try:
        yield
    finally:
        namespace[name] = answer
        if borrowed:
            raise Borrowed(
                f"Your {name} calls {borrowed[0]}, which does the very work that you were "
                "asked to write yourself."
            ) from None
