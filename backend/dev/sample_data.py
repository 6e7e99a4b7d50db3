"""The demo data of `usher dev`. It goes in through the API, so its history is real."""

from backend.dev.client import Client


def add_sample_data(api: Client) -> None:
    cleaning = api.add_service("Home cleaning")
    plumbing = api.add_service("Plumbing")
    sweeping = api.add_service("Chimney sweeping")
    cleaners = api.add_provider("Demo Cleaners", cleaning)
    plumbers = api.add_provider("Demo Plumbers", plumbing)
    all_trades = api.add_provider("Demo All Trades", cleaning, plumbing, sweeping)

    api.book(cleaning, "demo-new", "45.00")
    api.act(api.book(plumbing, "demo-taken", "120.00"), plumbers, "take")
    api.act(api.book(cleaning, "demo-started", "60.00"), cleaners, "take", "start")
    api.act(api.book(plumbing, "demo-done", "85.50"), all_trades, "take", "start", "complete")
    api.act(api.book(cleaning, "demo-declined", "45.00"), cleaners, "take", "decline")

    # With its service withdrawn, this one cannot go back to BOOKED, and waits in DECLINED.
    stranded = api.book(sweeping, "demo-service-withdrawn", "70.00")
    api.act(stranded, all_trades, "take")
    api.withdraw(sweeping)
    api.act(stranded, all_trades, "decline")
