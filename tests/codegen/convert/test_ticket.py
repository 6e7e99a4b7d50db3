"""Usher's own blocks, from what the compiler writes for them and from what people write."""

import textwrap
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

from blocks.catalogue import CATALOGUE, names
from blocks.contract import Contract
from blocks.tasks import people_fields
from codegen import CompileError, checks, compile_workspace, keeping
from codegen.convert import convert, vocabulary
from codegen.convert.advice import IN_PYTHON
from handlers.simulation.scenarios.search import explore
from tests.codegen import build, long
from tests.codegen.every_block import handlers_with
from tests.codegen.test_growth import random_handler
from tickets.declaring import registry
from tickets.publishing.sources import shipped_workspaces

PEOPLE = people_fields([], has_tasks=True)
SALE = replace(long.SALE, tasks=("OPEN",), context=(*long.SALE.context, *PEOPLE))
CONTRACT = Contract((SALE, long.LINE))


def handler(body, above="", queue="sale:OPEN"):
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return f"QUEUE = {queue!r}\n{above}\nasync def handle(ticket):\n{lines}\n"


def types(compiled):
    return [each.type for each in compiled.analysis.workspace.nodes()]


def written(body, above=""):
    """The body of `handle` as the compiler writes it, once it is seen to come back the same."""
    python = convert(handler(body, above), CONTRACT).compiled.python
    assert convert(python, CONTRACT).compiled.python == python
    return textwrap.dedent(python.partition("-> None:\n")[2]).strip()


@pytest.mark.parametrize("spec", CATALOGUE.values(), ids=CATALOGUE)
def test_every_block_can_be_read_back(spec):
    found = set()
    for text in handlers_with(spec, names(CONTRACT, "sale:OPEN")):
        drawn = compile_workspace(text, CONTRACT)
        read = convert(drawn.python, CONTRACT).compiled
        assert read.python == drawn.python
        found.update(types(read))
    if spec.needs_pass and spec.type != "usher_require":
        assert spec.type in found


@pytest.mark.parametrize("spare", [10**6, -(10**6)], ids=["lists", "groups"])
def test_a_once_keeps_its_variables_under_the_authors_names(spare, monkeypatch):
    monkeypatch.setattr(keeping, "_SPARE_NAMES", spare)
    for seed in range(12):
        body, functions = random_handler(Random(seed))
        python = compile_workspace(long.handler(*body, beside=functions), CONTRACT).python
        assert convert(python, CONTRACT).compiled.python == python, seed


def test_groups_that_an_edit_has_outdated_are_refused(monkeypatch):
    monkeypatch.setattr(keeping, "_SPARE_NAMES", -(10**6))
    body = long.once("o", build.put("a", 1)), build.say(build.get("a"))
    python = compile_workspace(long.handler(*body), CONTRACT).python
    with pytest.raises(CompileError, match="These groups are not"):
        convert(python.replace("a = 1", "a = b = 1") + "    ticket.log(b)\n", CONTRACT)


def test_the_annotation_tells_an_ending_from_a_require():
    python = handler('await ticket.require("finish")')
    assert types(convert(python, CONTRACT).compiled)[-1] == "usher_require"
    python = python.replace("(ticket)", "(ticket: LongPass)")
    assert types(convert(python, CONTRACT).compiled)[-1] == "usher_end"


def test_seconds_are_shown_in_their_unit():
    (defer,) = convert(
        handler("ticket.defer(3 * 86400)"), CONTRACT
    ).compiled.analysis.workspace.body
    assert defer.values["SECONDS"].fields == {"UNIT": "days"}


WAIT = 'ticket.wait_for("reserved", deadline=ticket.entered_plus(5))'
EITHER = 'ticket.wait_for("reserved", "refused", deadline=ticket.entered_plus(5))'
SHIP = 'await ticket.call("ship", handles=["error", "failed"])'


@pytest.mark.parametrize(
    "body",
    [
        f"if not {WAIT}:\n    ticket.defer(1)",
        f'{EITHER}\nif ticket.arrived == "refused":\n    ticket.log(1)\nelse:\n    ticket.log(2)',
        f'{EITHER}\n# Why.\nif ticket.arrived == "refused":\n    ticket.log(1)',
        f'{SHIP}\nif ticket.last_call.result == "ok":\n    ticket.log(1)\nelse:\n    ticket.log(2)',
        f'{SHIP}\nif ticket.last_call.result == "failed":\n    ticket.log(1)',
        f"{SHIP}\nticket.log(ticket.last_call.result)",
        'if ticket.refusal != "busy":\n    ticket.log(1)',
        'if ticket.refusal in ["busy", "unpaid"]:\n    ticket.log(1)',
        "if not ticket.refusal:\n    ticket.log(1)",
    ],
)
def test_what_stays_as_it_was_typed(body):
    assert written(body) == body


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("ticket.defer(seconds=5)", "ticket.defer(5)"),
        ("ticket.progress(5, 'a')", 'ticket.progress(5, text="a")'),
        ("await ticket.attempt('touch', {})", 'await ticket.attempt("touch")'),
        (
            "await ticket.attempt(arguments=dict(pin='1'), action='lock')",
            'await ticket.attempt("lock", {"pin": "1"})',
        ),
        (
            "ticket.remind(key=ticket.recall('n'), time=ticket.entered_plus(1))",
            'ticket.remind(ticket.entered_plus(1), key=ticket.recall("n"))',
        ),
        (
            "a = {'pin': '1'}\nawait ticket.attempt('lock', a)",
            'await ticket.attempt("lock", {"pin": "1"})',
        ),
        ("return ticket.defer(5)", "ticket.defer(5)\nreturn"),
        ("ticket.take('refused')", 'if ticket.take("refused"):\n    pass'),
        ("ticket.log(Money(5, 'EUR').currency)", 'ticket.log(ops.currency_of(Money("5", "EUR")))'),
        (
            f"came = {WAIT}\nticket.log(came)",
            f"if {WAIT}:\n    came = True\nelse:\n    came = False\nticket.log(came)",
        ),
        (
            f"if {EITHER}:\n    ticket.log(1)",
            f'{EITHER}\nif ticket.arrived != "":\n    ticket.log(1)',
        ),
        (
            f"if ticket.refusal:\n    pass\nelif {WAIT}:\n    ticket.log(1)",
            f"if ticket.refusal:\n    pass\nelse:\n    if {WAIT}:\n        ticket.log(1)",
        ),
        (
            "if ticket.begin_cancel():\n    ticket.defer(1)",
            "if ticket.begin_cancel():\n    ticket.defer(1)\n    ticket.end_cancel()",
        ),
    ],
)
def test_what_is_written_another_way(body, expected):
    assert written(body) == expected


def test_a_constant_may_hold_a_name():
    body = "step = 'touch'\nawait ticket.attempt(step)\nawait ticket.require(LAST)"
    expected = 'await ticket.attempt("touch")\nawait ticket.require("finish")'
    assert written(body, "LAST = 'finish'") == expected


def test_on_cancel_has_the_constants_although_it_runs_first():
    body = "if ticket.begin_cancel():\n    ticket.defer(DAY)\nticket.defer(HOUR)"
    compiled = convert(handler(body, "HOUR = 3600\nDAY = 24 * HOUR"), CONTRACT).compiled
    summaries = {each.summary for each in explore(compiled).scenarios}
    assert summaries == {"is deferred by 86400 s", "is deferred by 3600 s"}


def test_a_helper_may_take_the_ticket_under_any_name_and_return_a_wait():
    helpers = f"def came(p):\n    return {WAIT.replace('ticket', 'p')}\ndef late(n, t):\n"
    python = written("ticket.log(late(1, t=ticket))", f"{helpers}    return not came(t)")
    assert f"if {WAIT}:\n        return True\n    else:\n        return False" in python
    assert "def late(n: Any)" in python and "not came()" in python


def test_a_refusal_is_never_none():
    python = handler("if ticket.refusal is None:\n    ticket.defer(1)\nticket.defer(2)")
    (warning,) = convert(python, CONTRACT).warnings
    assert (warning.line, warning.message) == (4, "The refusal code is never None.")


@pytest.mark.parametrize(
    ("above", "called"),
    [
        ("await ticket.require('finish')", "`ticket.require`"),
        ("def stop():\n    ticket.defer(1)\nstop()", "the statement"),
    ],
)
def test_what_ends_a_pass_is_named_as_python_names_it(above, called):
    (warning,) = convert(handler(f"{above}\nticket.log(1)"), CONTRACT).warnings
    assert warning.message == f"This never runs, because nothing gets past {called} above it."


def test_none_in_place_of_a_number_is_a_mistake_in_pythons_words():
    (mistake,) = convert(handler("ticket.defer(None)"), CONTRACT).warnings
    assert mistake.message == "This gives None, but `ticket.defer` needs a number here."
    assert (mistake.severity, mistake.suggestion) == ("mistake", "Write a number.")


def test_an_authors_text_in_a_message_is_not_reworded():
    with pytest.raises(CompileError, match='no action "Plug in it"'):
        convert(handler('await ticket.require("Plug in it")'), CONTRACT)


def test_advice_in_pythons_words_replaces_advice_that_the_checks_give():
    files = Path(checks.__file__).parent.glob("*.py")
    given = "".join(each.read_text(encoding="utf-8") for each in files)
    assert [each for each in IN_PYTHON if each not in given] == []


def test_a_helper_may_take_the_ticket():
    helper = "async def go(ticket, n):\n    await ticket.attempt('finish')\n    ticket.defer(n)"
    compiled = convert(handler("await go(ticket, 5)", helper), CONTRACT).compiled
    assert types(compiled)[-3:] == ["usher_attempt", "usher_defer", "variables_get"]
    assert "is deferred by 5 s" in {each.summary for each in explore(compiled).scenarios}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("ticket.attempt('touch')  # here", "Write `await ticket.attempt(…)`"),
        ("ticket.call('look')  # here", "without `await`"),
        ("await ticket.defer(1)  # here", "Leave out `await`"),
        ("if await ticket.attempt('touch'):  # here\n    pass", "`ticket.refusal` says"),
        ("await ticket.atempt('touch')  # here", 'Did you mean "attempt"?'),
        ("ticket.log(ticket.last_call.cod)  # here", 'Did you mean "code"?'),
        ("ticket.log(ticket.status)  # here", 'ticket.field("ticket.status")'),
        ("ticket.log(ticket.now())  # here", "Leave out the brackets"),
        ("ticket.wait_for_people  # here", "ticket.wait_for_people()"),
        ("ticket.log(ops.date_pls(ticket.now, 1))  # here", "date_plus"),
        ("await ticket.attempt('tuch')  # here", 'Did you mean "touch"?'),
        ("ticket.log(ticket.field('fine'))  # here", "declares in `context=`"),
        ("ticket.log(ticket.field('crad'))  # here", 'Did you mean "card"?'),
        ("ticket.log(ticket.setting('RETRY_SECOND'))  # here", 'Did you mean "RETRY_SECONDS"?'),
        ("ticket.wait_for('reservd')  # here", 'Did you mean "reserved"?'),
        ("if ticket.refusal == 'bsy':  # here\n    pass", 'Did you mean "busy"?'),
        ("if ticket.refusal not in ('unpaid', 'bsy'):  # here\n    pass", 'Did you mean "busy"?'),
        (f"{EITHER}\nif ticket.arrived == 'refusd':  # here\n    pass", 'Did you mean "refused"?'),
        (f"{SHIP}\nif ticket.last_call.result == 'fail':  # here\n    pass", '"failed"?'),
        ("await ticket.attempt('lock', {\n    'pn': '1',  # here\n    'pin': '1'})", '"pin"?'),
        ("await ticket.attempt('lock', pin='1')  # here", '{"pin": …}'),
        ("ticket.defer(secs=1)  # here", 'Did you mean "seconds"?'),
        ("ticket.defer()  # here", "needs the argument `seconds`"),
        ("ticket.defer(1, 2)  # here", "too many arguments"),
        ("ticket.defer(1, seconds=2)  # here", "twice"),
        ("ticket.defer(*[1])  # here", "from `*` or `**`"),
        ("ticket.defer_until(60)  # here", "`ticket.entered_plus(seconds)`"),
        ("await ticket.attempt('lock')  # here", "Pass it in a dictionary"),
        ("ticket.log(ticket.assignee('email'))  # here", 'Did you mean "mail"?'),
        ("ticket.wait_for('reserved', ticket.now)  # here", "`deadline=…`"),
        ("for a in ['touch']:\n    await ticket.attempt(a)  # here", "must be a fixed text"),
        ("a = 'touch'\na = 'lock'\nawait ticket.attempt(a)  # here", "must be a fixed text"),
        ("ticket.reason(f'{ticket.now}')  # here", "`ticket.log`"),
        ("ticket.reason(' late')  # here", 'Write "late"'),
        ("ticket.log(ticket.field('ticket.created_at'))  # here", "Write `ticket.date("),
        (
            "ticket.progress(text=ticket.take('refused'), percent=ticket.recall('n'))  # here",
            "in the order percent, text",
        ),
        (f"while not {WAIT}:  # here\n    pass", "first write `done = ticket.wait_for(…)`"),
        ("await ticket.call('ship', handles=['errors'])  # here", 'never ends as "errors"'),
        (
            "n = 0\nif ticket.begin_once('o'):  # here\n    n = 1\nticket.log(n)",
            '`ticket.end_once({"n": n})`, and write in `else:` `n = ticket.kept("n", n)`',
        ),
        (
            "n = 0\nif ticket.begin_once('o'):\n    n = 1\n    ticket.end_once()  # here\nprint(n)",
            "keeps each variable",
        ),
        (
            "if ticket.begin_once('o'):\n    ticket.end_once()\nelse:\n    ticket.log(1)  # here",
            "only takes back",
        ),
        ("if ticket.begin_cancel():  # here\n    ticket.log(1)", "`ticket.end_cancel()`"),
        (
            "ticket.log(1)\nif ticket.begin_cancel():  # here\n    ticket.defer(1)",
            "the first",
        ),
        ("try:\n    pass\nexcept CallFailed:  # here\n    pass", "`ticket.begin_failure()`"),
        (
            "try:\n    pass\nexcept CallFailed:  # here\n    ticket.begin_failure()\nticket.log(1)",
            "around all that `handle` does",
        ),
        ("ticket.defer('60')  # here", "but `ticket.defer` needs a number here"),
        (
            "ticket.is_due('noon') and 1  # here",
            "`ticket.is_due` needs a date here. Read it with `ops.",
        ),
        ("for n in 5:  # here\n    pass", "but `for` needs a list here"),
        ("ticket.log(-ticket.now)  # here", "but a number is needed here"),
        ("ticket.log(ticket.refusal is 'busy')  # here", "None, True and False. Write `==`"),
        ("ticket.log(ticket.ticket.status)  # here", "one field at a time"),
        ("await ticket.touch()  # here", '`await ticket.require("touch")`'),
        ("print(1, end='')  # here", "whole lines"),
        ("tiket.defer(60)  # here", '"tiket" is not defined'),
        ("time.sleep(5)  # here", '"time" is not defined'),
        ("await ticket.attempt  # here", "is not called here"),
        ("await ticket.now  # here", "cannot be awaited"),
    ],
)
def test_a_mistake_is_told_at_its_line(body, said):
    python = handler(body)
    with pytest.raises(CompileError) as raised:
        convert(python, CONTRACT)
    (error,) = (each for each in raised.value.diagnostics if each.severity == "error")
    assert said in f"{error.message} {error.suggestion}"
    assert python.splitlines()[error.line - 1].endswith("# here")


def test_a_plain_program_has_no_ticket_unless_it_sets_one():
    with pytest.raises(CompileError, match="Only a handler has a ticket"):
        convert("ticket.defer(1)")
    assert "ticket_.append(1)" in convert("ticket = []\nticket.append(1)").compiled.python


def test_go_on_is_only_for_a_calls_branch():
    with pytest.raises(CompileError, match="belongs alone"):
        compile_workspace(long.handler(build.block("usher_go_on")), CONTRACT)


def test_a_twin_of_a_shipped_handler_has_its_scenarios():
    twin = """
        ticket.reason("cancel_for_shop")
        order = ticket.field("ticket.key")
        await ticket.call(CANCEL, dict(order=order), handles=("failed", "error"))
        how = ticket.last_call.result
        if how == "error":
            return await ticket.require("end-cancelled-after-shipping-refused")
        if how != "ok":
            details = ticket.last_call.code
            await ticket.require(
                "end-cancel-failed", dict(call=ticket.last_call.operation, error=details)
            )
        await ticket.require("end-cancelled")
    """
    contract, queue = registry.contract(), "shipping:CANCELLING"
    (shipped,) = (each for each in shipped_workspaces() if each.name == "shipping_cancelling")
    drawn = compile_workspace(shipped.path.read_text(encoding="utf-8"), contract)
    typed = convert(handler(twin, "CANCEL = 'cancel-order'", queue), contract).compiled
    assert {e.name for e in explore(typed).scenarios} == {e.name for e in explore(drawn).scenarios}


def test_the_vocabulary_says_what_each_argument_picks_from():
    members = {each.name: each for each in vocabulary()}
    assert members["ticket.attempt"].signature == "await ticket.attempt(action, arguments=…)"
    assert [each.picks for each in members["ticket.payload"].parameters] == ["events", "payloads"]
    assert members["ticket.assignee"].parameters[0].options == ("name", "mail")
    assert all(each.help for each in members.values())
