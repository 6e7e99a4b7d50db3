"""The answers that one run of the search gives."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence

from handlers.simulation.scenarios.model import Fact, FactKind

MAX_FORKS = 60
MAX_SECONDS = 5


class Cut(BaseException):
    """A bound stops this run. Like `Ended`, it passes through the handler."""


class Choices:
    def __init__(self, route: Sequence[int], given: Mapping[str, str], deadline: float) -> None:
        """`route` has the option to take at each of the first forks. Later ones take the first."""
        self._route, self._given, self._deadline = route, given, deadline
        self._asked: Counter[str] = Counter()
        self.forks: list[tuple[int, int]] = []
        """The option taken, and how many there were."""
        self.story: list[Fact] = []
        self.block = ""

    def choose(
        self, kind: FactKind, question: str, options: Mapping[str, str], about: str = ""
    ) -> str:
        """One of the answers. `options` has the words for each."""
        self._asked[question] += 1
        if (times := self._asked[question]) > 1:
            question = f"{question} (time {times})"
        answers = list(options)
        if self._given.get(question) in options:
            answers = [self._given[question]]
        taken = self._fork(len(answers)) if len(answers) > 1 else 0
        answer = answers[taken]
        words = options[answer] + (f" (time {times})" if times > 1 else "")
        self.story.append(Fact(kind, words, question, answer, about, self.block))
        return answer

    def whether(self, kind: FactKind, yes: str, no: str, about: str = "") -> bool:
        return self.choose(kind, yes, {"yes": yes, "no": no}, about) == "yes"

    def does(self, words: str, about: str) -> None:
        fact = Fact("effect", words, about=about, block=self.block)
        if fact not in self.story[-10:]:  # A loop may do it a thousand times.
            self.story.append(fact)

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise Cut(f"The search was stopped after {MAX_SECONDS} seconds.")

    def _fork(self, count: int) -> int:
        depth = len(self.forks)
        if depth >= MAX_FORKS:
            raise Cut(f"Paths were followed through {MAX_FORKS} forks at most.")
        taken = self._route[depth] if depth < len(self._route) else 0
        self.forks.append((taken, count))
        return taken
