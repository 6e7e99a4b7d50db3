"""`usher demo throughput`: a schedule totals the orders that were cancelled in each period."""

from functools import partial
from itertools import pairwise

from backend.dev.client import Client, Json
from backend.dev.demos.story import Demo, Stage, Story
from backend.dev.stand_ins import StandIn

ROOT = "/examples/throughput"
EVERY_TWO_SECONDS = "*/2 * * * * *"


def start(api: Client, cron: str) -> int:
    body = {"key": "throughput", "cron": cron}
    return int(api.request("POST", f"{ROOT}/schedules/", body)["ticket"])


def finish_orders(api: Client, count: int) -> None:
    service = api.add_service("Window cleaning")
    for _ in range(count):
        api.request("POST", f"orders/{api.book(service, 'demo')['id']}/cancel/")


def reports_totalling(api: Client, total: int) -> list[Json]:
    """The reports, oldest first, if they come to this total with no gap and no overlap."""
    reports = api.results(f"{ROOT}/reports/")[::-1]
    joined = all(a["period_end"] == b["period_start"] for a, b in pairwise(reports))
    return reports if joined and sum(each["finished"] for each in reports) == total else []


def count_two_bursts(stage: Stage[StandIn]) -> int:
    ticket = start(stage.api, EVERY_TWO_SECONDS)
    told = total = 0
    for count in (3, 2):
        finish_orders(stage.api, count)
        stage.say(f"{count} orders are cancelled, which finishes their tickets.")
        total += count
        reports = stage.wait_for(
            f"a total of {total}", partial(reports_totalling, stage.api, total)
        )
        for each in reports[told:]:
            first, last = (each[name][11:19] for name in ("period_start", "period_end"))
            stage.say(f"Report: {each['finished']} finished from {first} to {last}.")
        told = len(reports)
    return ticket


DEMO = Demo(
    introduction="A schedule starts a report, which stores how many tickets finished.",
    variables={"THROUGHPUT_SETTLE_SECONDS": "1", "INTERVAL_TIME_BD_REQ": "3600"},
    stories=(
        Story(
            "A report every two seconds",
            count_two_bursts,
            "each order is in one report, and the periods leave no gap",
            lambda seen: seen.ticket["children"]["outcomes"].get("stored", 0) >= 2,
        ),
    ),
    stand_in=StandIn,
    samples=lambda stage: start(stage.api, "*/5 * * * *"),
)
