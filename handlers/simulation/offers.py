"""The answers that try-it offers: one for each that the search for scenarios tries."""

from msgspec import Struct

from blocks.contract import Action, Operation
from handlers.record import Answer, Reply
from handlers.simulation.scenarios.answers import answers_to, refusals_of


class Offer(Struct):
    label: str
    answer: Answer | Reply


def offers_for_action(action: Action) -> list[Offer]:
    return [
        Offer("succeeds", Answer("ok")),
        *(Offer(f"refused: {code}", Answer("refused", code)) for code in refusals_of(action)),
        Offer("is stale", Answer("stale")),
        Offer("fails", Answer("error", "transport")),
    ]


def offers_for_call(operation: Operation) -> list[Offer]:
    def offer(said: str, code: str) -> Offer:
        return {
            "ok": Offer("succeeds", Reply("ok")),
            "error": Offer(f"answers: {code}", Reply("error", code=code)),
            "retry": Offer("fails, and may be retried", Reply("failed", code="timeout")),
            "failed": Offer("fails for good", Reply("failed", code="rejected", permanent=True)),
        }[said]

    return [offer(*each) for each in answers_to(operation)]
