"""SA-CE in one round or several, with a note of the candidates that may be the answer."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from ._support.validate import Floats, Scorer
from .stochastic_approximation import Search


class Rounds:
    """A `search` that starts `n_rounds` times, and notes each block's best candidate.

    Those of a round's last `n_noted` blocks, or of all if that is None, stand against its mean.
    """

    def __init__(
        self,
        score: Scorer,
        n_rounds: int,
        n_noted: int | None,
        n_steps: int,
        **settings: Any,
    ) -> None:
        self.score, self.n_steps, self.starts = score, n_steps, [0]
        self._lengths = [(n_steps + i) // n_rounds for i in range(n_rounds)]
        self.search = Search(self._noted, n_steps=self._lengths.pop(), **settings)
        self._earlier, self._champions = list[Floats](), deque[Floats](maxlen=n_noted)

    def __iter__(self) -> Iterator[int]:
        yield from self.search
        while self._lengths:
            self._earlier = self.finalists()
            self._champions.clear()
            self.starts.append(self.search.step)
            self.search.restart(self._lengths.pop())
            yield from self.search

    def finalists(self) -> list[Floats]:
        """Each round's last mean, and the candidates noted in it."""
        return [*self._earlier, self.search.model.mean, *self._champions]

    def _noted(self, candidates: Floats) -> Floats:
        scores = self.score(candidates)
        self._champions.appendleft(candidates[scores.argmax()].copy())
        return scores
