"""Answers that are odd, and answers that are damaged on their way."""

import gzip

import pytest
from msgspec.structs import replace

from blocks.contract import Field, Http, Operation
from tests.handlers.outside.support import KEY, call, send

TELL = Operation(
    "tell", Http("warehouse", "POST", "/notes", ((402, "unpaid"),)), errors=("unpaid",)
)
ASK = replace(TELL, result=(Field("name"), Field("count", "number", optional=True)))

BODY = '{"name": "Zoë"}'.encode()
WHOLE = b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY)
HALF_ZIPPED = gzip.compress(BODY)[:18]
ODD = {
    "a long header": b"Link: " + b"x" * 200_000 + b"\r\n" + WHOLE,
    "many headers": b"Set-Cookie: a=b\r\n" * 2000 + WHOLE,
    "odd bytes": b"Server: \xe9\xff\x01\r\n folded\r\n" + WHOLE,
    "no length": b"\r\n" + BODY,
}
DAMAGED = {
    "too short": WHOLE[:-3],
    "too short, with no length": b"\r\n" + BODY[:-3],
    "no last chunk": b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n",
    "a bad chunk": b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
    "not gzip": b"Content-Encoding: gzip\r\n" + WHOLE,
    "half a gzip": b"Content-Encoding: gzip\r\nContent-Length: 18\r\n\r\n" + HALF_ZIPPED,
    "not brotli": b"Content-Encoding: br\r\n" + WHOLE,
    "a space in a name": b"Powered By: PHP\r\n" + WHOLE,
    "two lengths": b"Content-Length: 1\r\n" + WHOLE,
    "half the headers": b"Serv",
}


def answering(service, status, rest):
    head = b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 %d So\r\nContent-Type: application/json\r\n"
    service.answer = lambda request: head % status + rest


@pytest.mark.parametrize("case", ODD)
def test_an_odd_answer_is_read(service, case):
    answering(service, 200, ODD[case])
    assert call(ASK).value == {"name": "Zoë"}


@pytest.mark.parametrize("case", ODD | DAMAGED)
def test_a_status_that_arrived_counts_by_way_of_aiohttps_data_received(service, case):
    rest = (ODD | DAMAGED)[case]
    for status in (200, 204):
        answering(service, status, rest)
        assert call(TELL).result == send("webhook", "shop").result == "ok"
    answering(service, 402, rest)
    assert call(ASK).code == "unpaid"


@pytest.mark.parametrize("case", DAMAGED)
def test_a_needed_body_that_is_damaged_is_a_lost_answer(service, case):
    answering(service, 200, DAMAGED[case])
    reply = call(ASK)
    assert (reply.code, reply.permanent) == ("unreachable", False)


@pytest.mark.parametrize(
    "sent", [b"", b"HTTP/1.1 20", b"HTTP/1.1 100 Continue\r\n\r\n", b"220 Hi\n"]
)
def test_without_a_final_status_no_answer_came(service, sent):
    service.answer = lambda request: sent
    assert call(TELL).code == "unreachable"


@pytest.mark.parametrize(
    ("written", "declared"),
    [
        ("utf-8-sig", "utf-8"),
        ("utf-16", ""),
        ("utf-16-be", "utf-16be"),
        ("cp1252", "windows-1252"),
        ("iso-8859-1", "ISO-8859-1"),
        ("utf-8", "utf8mb4"),
    ],
)
def test_json_is_read_in_its_encoding(service, written, declared):
    headers = {"Content-Type": f"application/json; charset={declared}"}
    service.answer = lambda request: (200, BODY.decode().encode(written), headers)
    assert call(ASK).value == {"name": "Zoë"}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("count", n) for n in (b"NaN", b"-Infinity", b"1e999", b"9" * 5000)),
        *(("name", text) for text in (rb'"\ud83d"', b'"\xf0\x9f"')),
    ],
    ids=lambda value: repr(value[:9]),
)
def test_a_value_that_cannot_be_kept_matters_only_in_a_declared_field(service, field, value):
    def reply(name):
        service.answer = lambda request: (200, b'{"name": "A", "%b": %b}' % (name, value), {})
        return call(ASK)

    assert reply(b"other").value == {"name": "A"}
    refused = reply(field.encode())
    assert (refused.code, refused.permanent) == ("bad_answer", True)
    assert field in refused.detail


def test_a_409_is_retried_only_for_a_call_with_a_key(service):
    service.answer = lambda request: 409
    replies = [call(TELL, key=KEY), send("webhook", "shop"), call(TELL)]
    assert {reply.code for reply in replies} == {"http_409"}
    assert [reply.permanent for reply in replies] == [False, False, True]


def test_json_that_is_cut_off_before_its_first_byte_is_a_lost_answer(service):
    service.answer = lambda request: b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n"
    reply = call(ASK)
    assert (reply.code, reply.permanent) == ("unreachable", False)
