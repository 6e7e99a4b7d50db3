"""Real passes of a handler that was typed as Python: replayed, drawn and pinned."""

import pytest

from codegen.convert import convert
from codegen.merge import merged
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.replay import replay_command
from tests.support.sales import SALE_QUEUE, sales
from tests.tickets.editor.conftest import Author
from tickets.declaring import registry
from tickets.engine import create
from tickets.models import Draft, Pass

pytestmark = on_sqlite

TYPED = """
QUEUE = "sale:OPEN"
SIZES = ["small", "large"]

def size(number, step):
    place = min(int(number) // step, len(SIZES) - 1)
    return SIZES[place]

async def handle(ticket):
    region, number = (ticket.field("ticket.key") or "xx-0").upper().split("-")
    marks = [region[:2], size(number, ticket.setting("RETRY_SECONDS") * 2)]
    ticket.remember("label", f"{'/'.join(marks)} {number:>4}")
    if region.startswith(("EU", "UK")) and marks[-1] in {"large"}:
        await ticket.require("finish")
    ticket.defer(3600)
"""


@pytest.fixture
def sale(database):
    """Ask for it before `usher`, whose worker serves only the types that are declared by then."""
    with sales() as declared:
        yield declared


def workspace(python, base=""):
    return merged(base, convert(python, registry.contract())).text


def about_pass(user, ticket):
    author = Author(user)
    author.root = f"/editor/passes/{Pass.objects.get(ticket=ticket).pk}/"
    return author


def test_a_changed_rule_shows_in_the_replay_and_breaks_the_pin_of_a_real_pass(
    sale, usher, tmp_path
):
    replay, user = replay_command(tmp_path), member_of("Handler author")
    publishing.publish(workspace(TYPED), name="typed")
    for key in ("eu-20", "uk-3", "us-20"):
        create(sale, by="test", key=key, inputs={"card": "4242"})
    usher.run(SALE_QUEUE)
    large, _, far = Pass.objects.order_by("ticket").values_list("ticket", flat=True)
    assert about_pass(user, large).post("pin", name="Large").status_code == 200
    pinned = Draft.objects.get().workspace
    assert "finish" in pinned and about_pass(user, large).get("path").json()["last"] in pinned
    assert replay(pinned, "--json")["changes"] == []

    draft = workspace(TYPED.replace('"EU"', '"US"').replace("xx-0", "yy-0"), pinned)
    found = replay(draft, "--json")
    (example,) = Author(user, SALE_QUEUE).post("examples", workspace=draft).json()
    changed = {c["tickets"][0]: c["summary"] for c in found["changes"] if c["source"] == "passes"}
    assert changed.keys() == {large, far}
    assert "would now be deferred" in changed[large] and "would now ask for finish" in changed[far]
    assert ["yy-0" in each["words"] for each in found["not_reached"]] == [True]
    assert "would now be deferred" in example["difference"]


def test_a_pass_whose_defer_a_secret_chose_is_neither_drawn_nor_pinned_with_the_other(sale, usher):
    python = """
QUEUE = "sale:OPEN"
async def handle(ticket):
    if ticket.field("input.card")[:1] == "4":
        ticket.defer(60)
    ticket.defer(3600)
"""
    user = member_of("Handler author")
    publishing.publish(workspace(python), name="typed")
    for card in ("4242", "5555"):
        create(sale, by="test", inputs={"card": card})
    usher.run(SALE_QUEUE)
    tickets = Pass.objects.order_by("ticket").values_list("ticket", flat=True)
    soon, late = (about_pass(user, each) for each in tickets)
    assert "goes another way" in soon.get("path").json()["caution"]
    assert "goes another way" in soon.post("pin", name="Soon").json()["detail"]
    assert late.get("path").json()["path"]
    assert late.post("pin", name="Late").status_code == 200
