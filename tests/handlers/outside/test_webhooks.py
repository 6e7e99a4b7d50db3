import base64

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from tests.handlers.outside.support import KEY, send
from tests.support.outside import SECRET

OTHER = "whsec_" + base64.b64encode(b"another secret, just as long").decode()


def test_the_reference_library_verifies_it_with_its_secret_alone(service):
    assert send("webhook", "shop", name="Zoë").result == "ok"
    [request] = service.requests
    assert request.headers["webhook-id"] == KEY
    assert Webhook(SECRET).verify(request.body, request.headers) == {
        "type": "hello",
        "timestamp": "2030-01-07T09:00:00Z",
        "ticket": {"id": 3, "type": "account", "key": None},
        "data": {"name": "Zoë"},
    }
    with pytest.raises(WebhookVerificationError):
        Webhook(OTHER).verify(request.body, request.headers)


def test_while_a_secret_is_replaced_either_verifies_it(service, monkeypatch):
    monkeypatch.setenv("USHER_DESTINATION_SHOP_SECRET", f"{SECRET} {OTHER}")
    send("webhook", "shop")
    [request] = service.requests
    for secret in (SECRET, OTHER):
        assert Webhook(secret).verify(request.body, request.headers)["type"] == "hello"


def test_nothing_is_sent_unsigned_or_under_a_weak_secret(service, monkeypatch):
    for secret in ("", "whsec_aHVzaA==", "hush!", "hüsh"):
        monkeypatch.setenv("USHER_DESTINATION_SHOP_SECRET", secret)
        assert "USHER_DESTINATION_SHOP_SECRET" in send("webhook", "shop").detail
    assert service.requests == []


def test_every_status_but_gone_is_retried(service):
    service.answer = lambda request: request.json["data"]["status"]
    replies = [send("webhook", "shop", status=status) for status in (302, 401, 404, 410, 500)]
    assert {reply.result for reply in replies} == {"failed"}
    assert [reply.code for reply in replies if reply.permanent] == ["http_410"]
