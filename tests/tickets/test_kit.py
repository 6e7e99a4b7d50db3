"""The test kit's fakes, and its lists of calls and messages."""

import pytest
from django.contrib.auth.models import User

from codegen import CompileError
from handlers.outside import DeclaredError, Failure
from tests.codegen import build, long
from tests.support import publishing
from tests.support.databases import on_sqlite
from tests.support.payments import FINISH, GIVE_UP, calling
from tickets import Field, Http, Message, Operation, Status, TicketError, TicketType
from tickets.deliveries import deliver
from tickets.engine import create
from tickets.models import Ticket

pytestmark = on_sqlite

RECEIPT = {"receipt": "r-9"}
TELL = long.once("tell", build.block("usher_send", {"MESSAGE": "paid"}))


@pytest.fixture
def offline(payments, monkeypatch):
    """Payments, with no address for any service or destination."""
    for name in ("SERVICE_WAREHOUSE_URL", "DESTINATION_SHOP_URL", "DESTINATION_SHOP_SECRET"):
        monkeypatch.delenv(f"USHER_{name}")
    payments.handler(calling("charge", error=GIVE_UP), TELL, FINISH)
    return payments


@pytest.fixture
def quote(database, clock, own_types):
    price = (Field("price.net", "number"), Field("comment", optional=True))
    kind = TicketType(
        "quote",
        statuses=[Status("OPEN")],
        messages=[Message("offer", "post", (Field("to"), Field("body", secret=True)), kind="mail")],
        operations=[
            Operation("work-out", result=price),
            Operation("look-up", Http("erp", "GET", "/parts/{part}"), (Field("part"),)),
        ],
    )
    return create(kind, by="test")


def publish_for_quote(*blocks):
    wait = long.wait_until(long.entered_plus(9999))
    publishing.publish(build.handler(*blocks, wait, queue="quote:OPEN"), name="quote")


def test_a_faked_failure_is_retried_under_one_key_and_the_message_is_sent_once(offline, usher):
    usher.fake("charge", RECEIPT)
    usher.fake("charge", failure="http_503", times=1)
    usher.fake("charge", failure=Failure("Busy.", retry_after=100), times=1)
    [ticket] = offline.start()
    usher.skip(seconds=109)
    assert (len(usher.calls), usher.sent) == (2, [])
    usher.skip(hours=1)
    assert offline.statuses() == ["DONE"]
    assert [call.attempt for call in usher.calls] == [1, 2, 3]
    [key] = {call.key for call in usher.calls}
    assert key and usher.calls[0].arguments == {"job": ticket.pk, "amount": None}
    assert [(sent.message, sent.ticket) for sent in usher.sent] == [("paid", ticket.pk)]


def test_a_function_answers_by_the_arguments_and_may_use_the_database(offline, usher):
    def bank(call):
        if Ticket.objects.earliest("pk").pk == call.arguments["job"]:
            raise DeclaredError("declined")
        return RECEIPT

    usher.fake("charge", bank)
    tickets = offline.start(2)
    usher.run()
    assert [usher.ticket(each).status for each in tickets] == ["FAILED", "DONE"]


def test_a_later_fake_replaces_an_earlier_and_an_error_is_not_retried(offline, usher):
    usher.fake("charge", RECEIPT)
    usher.fake("charge", error="declined")
    offline.start()
    usher.skip(minutes=1)
    assert (offline.statuses(), len(usher.calls)) == (["FAILED"], 1)


def test_a_fake_that_does_not_suit_the_declaration_is_refused(payments, quote, usher):
    for operation, given, said in [
        ("chrage", {}, "Did you mean 'charge'"),
        ("charge", {"error": "declind"}, "Did you mean 'declined'"),
        ("charge", {"result": {"reciept": "r"}}, "Did you mean 'receipt'"),
        ("charge", {"result": {"receipt": 9}}, "receipt is not of type text"),
        ("charge", {}, "has no receipt"),
        ("work-out", {"result": {"price": {"nett": 1}}}, "Did you mean 'price.net'"),
        ("work-out", {"result": {"price": {"net": 1}, "coment": ""}}, "Did you mean 'comment'"),
    ]:
        with pytest.raises(TicketError, match=said):
            usher.fake(operation, **given)
    with pytest.raises(TypeError, match="only one"):
        usher.fake("charge", RECEIPT, error="declined")
    with pytest.raises(ValueError, match="times"):
        usher.fake("charge", RECEIPT, times=0)


@pytest.mark.parametrize(
    ("function", "raised"),
    [
        (lambda call: {"reciept": ""}, TicketError),
        (lambda call: User.objects.get(), User.DoesNotExist),
    ],
)
def test_a_mistake_in_a_fakes_function_fails_the_test(offline, usher, function, raised):
    usher.fake("charge", function)
    offline.start()
    with pytest.raises(raised):
        usher.run()


def test_a_python_operation_is_faked_alike_and_gives_only_its_declared_fields(quote, usher):
    publish_for_quote(long.outside("work-out"))
    usher.run()
    assert usher.calls == []  # The worker has no function for it, so it was not tried.
    usher.fake("work-out", {"price": {"net": 5, "tax": 1}, "id": "x"})
    usher.skip(minutes=1)
    assert usher.ticket(quote).stay_memory['call "work-out"']["value"] == {"price": {"net": 5}}
    assert [call.attempt for call in usher.calls] == [1]


def test_a_fake_does_not_excuse_an_argument_that_no_path_can_hold(quote, usher):
    publish_for_quote(long.outside("look-up", part="a/b"))
    usher.fake("look-up")
    usher.run()
    assert usher.calls == [] and "part goes in the path" in usher.why(quote).summary


def test_only_mail_that_was_accepted_is_listed(quote, usher):
    usher.fake("usher.deliver", failure="smtp_451", times=1)
    mails = [deliver(quote, "offer", to=to, body="hush") for to in ("nobody", "ada@example.org")]
    usher.skip(minutes=1)
    assert [usher.ticket(each).status for each in mails] == ["REFUSED", "DELIVERED"]
    [sent] = usher.sent
    assert (sent.kind, sent.data) == ("mail", {"to": "ada@example.org", "body": "hush"})


def test_calls_and_messages_to_a_real_server_are_listed_too(payments, usher):
    payments.handler(calling("charge"), TELL, FINISH)
    payments.start()
    usher.run()
    charge, hook = payments.service.requests
    assert [call.key for call in usher.calls] == [charge.headers["idempotency-key"]]
    assert [sent.key for sent in usher.sent] == [hook.headers["webhook-id"]]


def test_an_unknown_queue_and_a_missing_file_are_named(usher, tmp_path, monkeypatch):
    for queue in ("service_request:declined", "DECLINED", "service_request:DECLIND"):
        with pytest.raises(TicketError, match=r"no queue .*'service_request:DECLINED'"):
            usher.run(queue)
    usher.run("service_request:CLOSED")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CompileError) as raised:
        usher.publish("missing.py")
    assert str(tmp_path / "missing.py") in str(raised.value)
