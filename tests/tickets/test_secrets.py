from blocks.contract import Event, Field, Operation, Status, TicketType
from tickets.declaring.secrets import context_has_secrets, shown_context

TYPE = TicketType(
    "account",
    (Status("NEW"),),
    context=(Field("account.token", secret=True), Field("account.name")),
    events=(Event("code", (Field("pin", secret=True), Field("by"))),),
    operations=(Operation("log-in", result=(Field("session", secret=True),)),),
)


def context(token, waiting, taken, session):
    return {
        "account": {"token": token, "name": "Ada"},
        "events": [{"id": 1, "name": "code", "payload": {"pin": waiting, "by": "sms"}}],
        "memory": {"link": f"https://example.org/{token}", "count": 2},
        "stay_memory": {
            'event "code"': {"event": "code", "value": {"pin": taken}},
            'call "log-in"': {"operation": "log-in", "value": {"session": session}},
            'once "greet"': {"done": True, "kept": {"copy": session}},
            'spawned "a"': 3,
        },
    }


def test_a_secret_is_hidden_wherever_a_context_holds_it():
    given = context("hush-1", "123", "hush-2", "hush-3")
    assert context_has_secrets(TYPE)
    assert shown_context(TYPE, given) == context(*["(secret)"] * 4)
    assert given == context("hush-1", "123", "hush-2", "hush-3")
