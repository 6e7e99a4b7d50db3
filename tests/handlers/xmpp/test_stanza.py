from xml.etree.ElementTree import fromstring

import pytest

from handlers.wire import Hint
from handlers.xmpp import stanza
from handlers.xmpp.publisher import MAX_WAITING, Outbox

HINT = Hint("ticket.changed", "service_request:DECLINED", (7, 8), 60)


def deliver(xml, sender="backend@localhost/web"):
    message = fromstring(xml)
    message.set("from", sender)
    return stanza.read(message, "backend@localhost")


@pytest.mark.parametrize("hint", [HINT, Hint("ticket.moved", """a:"><b c='&é""")])
def test_a_hint_arrives_as_it_was_sent(hint):
    assert deliver(stanza.write(hint, "worker@localhost")) == hint


def test_a_stanza_stays_small_however_many_tickets_it_has():
    hint = Hint("ticket.changed", '"' * 199 + "'", (2**63 - 1,) * 100_000)
    assert len(stanza.write(hint, "worker@localhost").encode()) < 4096


@pytest.mark.parametrize(
    "sender", ["", "worker@localhost/x", "x@localhost/backend@localhost", "backend@localhost.org"]
)
def test_any_other_sender_is_ignored(sender):
    assert deliver(stanza.write(HINT, "worker@localhost"), sender) is None


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("headline", "error"),
        ("ticket:1", "ticket:2"),
        ("ticket.changed", "ticket.eaten"),
        ("7 8", "7 eight"),
        ("60.000", "nan"),
        ("60.000", "soon"),
        ("queue=", "line="),
        (":DECLINED", "&#10;"),
    ],
)
def test_a_malformed_hint_is_ignored(good, bad):
    assert deliver(stanza.write(HINT, "worker@localhost").replace(good, bad)) is None


def test_waiting_hints_merge_and_keep_the_earliest_time():
    outbox = Outbox()
    outbox.add(Hint("ticket.changed", "a:A", (1,), 60), now=0)
    outbox.add(Hint("ticket.changed", "a:A", (2, 1), 20), now=10)
    outbox.add(Hint("ticket.moved", "a:A", (3,)), now=10)
    assert outbox.take(lambda: 25) == [
        Hint("ticket.changed", "a:A", (1, 2), 5),
        Hint("ticket.moved", "a:A", (3,), 0),
    ]
    assert outbox.take(lambda: 25) == []


def test_what_waits_offline_is_bounded():
    outbox = Outbox()
    for number in range(MAX_WAITING * 2):
        outbox.add(Hint("ticket.changed", "a:A", (number,)), now=0)
        outbox.add(Hint("ticket.changed", f"b:{number}"), now=0)
    hints = outbox.take(lambda: 0)
    assert (len(hints), len(hints[0].tickets)) == (MAX_WAITING, stanza.MAX_TICKETS)
