import pytest

from handlers.xmpp.settings import SettingsError, read_settings

ENV = {
    "USHER_XMPP_HOST": "xmpp.example.org",
    "USHER_XMPP_BACKEND_JID": "Backend@example.org",
    "USHER_XMPP_WORKER_JID": "worker@example.org",
    "USHER_XMPP_WORKER_PASSWORD": "hush",
}


def test_without_a_host_xmpp_is_off():
    assert read_settings("worker", ENV | {"USHER_XMPP_HOST": ""}) is None


def test_a_worker_needs_only_its_own_password_and_gets_tls():
    settings = read_settings("worker", ENV)
    assert (settings.tls, settings.port, settings.peer) == (True, 5222, "backend@example.org")
    assert "hush" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TLS", "off"),
        ("TLS", "maybe"),
        ("PORT", "70000"),
        ("PORT", "xmpp"),
        ("WORKER_PASSWORD", ""),
        ("BACKEND_JID", "backend@example.org/web"),
        ("CA_FILE", "/no/such/file"),
    ],
)
def test_a_wrong_variable_is_named(name, value):
    with pytest.raises(SettingsError, match=f"USHER_XMPP_{name}"):
        read_settings("worker", ENV | {f"USHER_XMPP_{name}": value})
