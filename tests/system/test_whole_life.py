from tests.support.waiting import wait_for
from tests.system.support import ONLY_HINTS


def test_an_order_goes_from_creation_to_closed_through_a_decline(sandbox, migrated):
    sandbox.env |= ONLY_HINTS
    with migrated(sandbox).run("--no-demo") as api:
        service = api.add_service("Roofing")
        first, second = (api.add_provider(name, service) for name in ("Tiles Ltd", "Slates Ltd"))
        order = api.book(service, "client-1")
        for provider, actions in ((first, "take decline"), (second, "take start complete")):
            wait_for(
                lambda p=provider: api.request("GET", f"providers/{p['id']}/offers/")["results"]
            )
            api.act(order, provider, *actions.split())
        api.request("POST", f"orders/{order['id']}/pay/")
        wait_for(lambda: api.request("GET", f"orders/{order['id']}/")["status"] == "CLOSED")
        assert [move["to"] for move in api.history(order)] == [
            *("BOOKED", "PENDING", "ASSIGNED", "DECLINED"),
            *("BOOKED", "PENDING", "ASSIGNED", "PROCESS", "DONE", "CLOSED"),
        ]
