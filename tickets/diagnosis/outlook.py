"""What is said of a ticket, and how sure it is to go on by itself."""

from enum import IntEnum
from typing import NamedTuple


class Outlook(IntEnum):
    """From best to worst. Of several things said about one ticket, the worst counts."""

    CALM = 0
    """It goes on with nobody's help. Only then is it said that nothing needs doing."""
    OPEN = 1
    """Nothing is known to be wrong, but Usher cannot promise that it goes on."""
    STUCK = 2
    """Something has failed, or somebody must act."""


class Verdict(NamedTuple):
    summary: str
    next_step: str = ""
    outlook: Outlook = Outlook.STUCK

    def plus(self, other: "Verdict") -> "Verdict":
        """Both together. Advice about a fault goes first."""
        advice = [self.next_step, other.next_step]
        if other.outlook is Outlook.STUCK:
            advice.reverse()
        return Verdict(
            f"{self.summary} {other.summary}".strip(),
            " ".join(filter(None, advice)),
            max(self.outlook, other.outlook),
        )
