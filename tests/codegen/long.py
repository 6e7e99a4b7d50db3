"""Short ways to write the blocks of long processes, and a contract that has something for each."""

from blocks.contract import (
    CANCEL,
    CHILDREN_FIELDS,
    DEFERRED_RECHECK,
    TICKET_FIELDS,
    Action,
    Calendar,
    Contract,
    Event,
    Field,
    Message,
    Operation,
    Setting,
    Status,
    TicketType,
)
from tests.codegen import build
from tests.codegen.build import attempt, block

SALE = TicketType(
    "sale",
    statuses=(Status("OPEN"), Status("REJECTED", resting=True), Status("DONE", final=True)),
    actions=(
        Action("finish", ("OPEN",), "DONE", "sale.finish", ("unpaid",), outcome="sold"),
        Action("reject", ("OPEN",), "REJECTED", "sale.reject", outcome="rejected"),
        Action("release", ("REJECTED",), "DONE", "sale.release", outcome="released"),
        Action("touch", ("OPEN",), None, "sale.touch", ("busy",)),
        Action("lock", ("OPEN",), None, "sale.lock", arguments=(Field("pin", secret=True),)),
    ),
    context=(*TICKET_FIELDS, *CHILDREN_FIELDS, Field("card", secret=True), Field("extra", "json")),
    settings=(DEFERRED_RECHECK, Setting("RETRY_SECONDS", 7)),
    events=(
        Event(CANCEL),
        Event(
            "reserved",
            (Field("shelf"), Field("until", "datetime"), Field("price", "money")),
            ("OPEN", "REJECTED"),
        ),
        Event("refused", (Field("why", values=("sold_out", "closed")),)),
        Event("released", statuses=("REJECTED",)),
    ),
    messages=(Message("reserve", "warehouse", (Field("item", optional=True),)),),
    operations=(
        Operation("look", result=(Field("state"), Field("total", "money")), changes=False),
        Operation(
            "ship",
            arguments=(Field("note", optional=True), Field("pin", optional=True, secret=True)),
            result=(Field("parcel.number", "number"), Field("token", secret=True)),
            errors=("conflict",),
            retries=(1, "RETRY_SECONDS"),
            key="stay",
        ),
    ),
    children=("line",),
    calendars=(Calendar("office"),),
)
LINE = TicketType("line", (Status("NEW"),), inputs=(Field("n", "number", optional=True),))
CONTRACT = Contract((SALE, LINE))

NOW = block("usher_now")


def handler(*statements, beside=(), status="OPEN"):
    return build.handler(*statements, beside=beside, queue=f"sale:{status}")


def _chain(arguments):
    return attempt("", **arguments).get("inputs", {}).get("ARGUMENTS", {}).get("block", ())


def entered_plus(seconds):
    return block("usher_entered_plus", SECONDS=seconds)


def now_plus(seconds):
    return block("usher_date_plus", TIME=NOW, SECONDS=seconds)


def working_after(amount, unit, time):
    fields = {"UNIT": unit, "CALENDAR": "office"}
    return block("usher_working_after", fields, AMOUNT=amount, TIME=time)


def is_working_time(time):
    return block("usher_is_working_time", {"CALENDAR": "office"}, TIME=time)


def wait_until(time):
    return block("usher_wait_until", TIME=time)


def wait_for(event, arrived=(), timeout=(), deadline=(), key=()):
    inputs = {"ARRIVED": arrived, "TIMEOUT": timeout, "DEADLINE": deadline, "KEY": key}
    return block("usher_wait_event", {"EVENT": event}, **inputs)


def wait_either(event, other, first=(), second=(), timeout=(), deadline=()):
    inputs = {"ARRIVED": first, "OTHER_ARRIVED": second, "TIMEOUT": timeout, "DEADLINE": deadline}
    return block("usher_wait_either", {"EVENT": event, "OTHER": other}, **inputs)


def take(event, key=()):
    return block("usher_take_event", {"EVENT": event}, KEY=key)


def payload(field):
    return block("usher_payload", {"FIELD": field})


def remember(name, value, **options):
    return block("usher_remember", {"NAME": name}, VALUE=value, **options)


def recall(name, default=()):
    return block("usher_recall", {"NAME": name}, DEFAULT=default)


def once(name, *body, key=()):
    return block("usher_once", {"NAME": name}, KEY=key, DO=body)


def first_value(name, value, key=()):
    return block("usher_first_value", {"NAME": name}, VALUE=value, KEY=key)


def progress(percent, text=()):
    return block("usher_progress", PERCENT=percent, TEXT=text)


def attach(reference):
    return block("usher_attach", REFERENCE=reference)


def outside(operation, ok=(), error=(), failed=(), key=(), id=None, **arguments):
    inputs = {"OK": ok, "ERROR": error, "FAILED": failed, "KEY": key}
    inputs["ARGUMENTS"] = _chain(arguments)
    return block("usher_call", {"OPERATION": operation}, id=id, **inputs)


def answer(field):
    return block("usher_result", {"FIELD": field})


def send(message="reserve", **fields):
    return block("usher_send", {"MESSAGE": message}, ARGUMENTS=_chain(fields))


def spawn(key, type="line", **inputs):
    return block("usher_spawn", {"TYPE": type}, KEY=key, ARGUMENTS=_chain(inputs))


def wait_children(ended=(), timeout=(), deadline=(), key=()):
    return block("usher_wait_children", ENDED=ended, TIMEOUT=timeout, DEADLINE=deadline, KEY=key)


def end(outcome="sold"):
    return block("usher_end", {"OUTCOME": outcome})


def on_cancel(*body, **options):
    return block("usher_on_cancel", DO=body, **options)


def on_failure(*body, **options):
    return block("usher_on_failure", DO=body, **options)


def count(name, first, last, *body):
    return block("controls_for", build.var(name), FROM=first, TO=last, BY=1, DO=body)
