"""The answers that one run of the search gives, and the story that they make."""

import time
from collections import Counter
from collections.abc import Hashable, Sequence

from handlers.simulation.scenarios import released
from handlers.simulation.scenarios.model import Fact
from handlers.simulation.scenarios.questions import (
    ANSWERS,
    Answer,
    Identity,
    PinnedAnswers,
    Question,
)

MAX_FORKS = 60
MAX_SECONDS = 5

_PLAIN_ANSWERS = {kind: [Answer(said) for said in every] for kind, every in ANSWERS.items()}


class SearchCut(BaseException):
    """One of the search's bounds has stopped a run. Its text says which.

    It is not an `Exception`, so that it is never taken for an error in the handler.
    """


class Choices:
    """Answers the questions of one run, by following a route through the forks."""

    def __init__(
        self,
        route: Sequence[int],
        pinned: PinnedAnswers,
        deadline: float,
        facts: dict[Hashable, Fact],
    ) -> None:
        """`route` has the number of the answer to take at each of the first forks. Later forks
        take their first answer. A question that `pinned` answers is not a fork. The runs of a
        search repeat each other's facts, so they share `facts` as a cache."""
        self._route, self._pinned, self._deadline = route, pinned, deadline
        self._facts = facts
        self._asked: Counter[Identity] = Counter()
        self.forks: list[tuple[int, int]] = []
        """For each fork so far, the number of the answer taken, and how many answers it had."""
        self.story: list[Fact] = []
        self.block = ""
        """The id of the statement block that is running."""

    def choose(
        self,
        question: Question,
        answers: Sequence[Answer] = (),
        about: str = "",
        sure: Answer | None = None,
    ) -> Answer:
        """Picks an answer, and adds it to the story. `answers` defaults to all of the question's
        kind, and `about` is for `Fact.about`. A `sure` answer is taken unless a pin has another."""
        self._asked[question.identity] += 1
        times = self._asked[question.identity]
        answers = self._pinned.narrow(question, times, answers or _PLAIN_ANSWERS[question.kind])
        answers = [sure] if sure and sure in answers else answers
        answer = answers[self._fork(len(answers)) if len(answers) > 1 else 0]
        made_from = (question.identity, answer, times, self.block)
        if made_from not in self._facts:
            self._facts[made_from] = Fact(
                "event" if question.kind == "cancel" else question.kind,
                question.words(answer, times),
                question.as_released(times),
                released.answer(*answer),
                about,
                self.block,
                question.supposition(answer, times),
            )
        self.story.append(self._facts[made_from])
        return answer

    def whether(self, question: Question) -> bool:
        """Picks one of a question's two answers, and returns whether it is the first."""
        return self.choose(question).said == ANSWERS[question.kind][0]

    def note_effect(self, words: str, about: str, *, of_task: bool = False) -> None:
        """Adds something that the pass does, such as a send, to the story."""
        fact = Fact("effect", words, about=about, block=self.block, of_task=of_task)
        if fact not in self.story[-10:]:  # A loop may repeat an effect a thousand times.
            self.story.append(fact)

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise SearchCut(f"The search was stopped after {MAX_SECONDS} seconds.")

    def _fork(self, count: int) -> int:
        depth = len(self.forks)
        if depth >= MAX_FORKS:
            raise SearchCut(f"Paths were followed through {MAX_FORKS} forks at most.")
        taken = self._route[depth] if depth < len(self._route) else 0
        self.forks.append((taken, count))
        return taken
