from django.contrib.auth.models import User

from tests.support.backend import JsonClient, client_for
from tests.support.purchases import DECIDE, Purchase
from tickets import Field, rules
from tickets.engine import act, assign, claim, create
from tickets.models import Note, Reference


def code(response):
    return response.status_code, response.json()["code"]


def ids(api, query=""):
    return [each["id"] for each in api.get(f"tasks/?{query}").json()["results"]]


def test_people_who_are_not_staff_take_a_purchase_through(purchases, clock):
    p = purchases
    manager, clerk, colleague = map(client_for, (p.manager, p.clerk, p.colleague))
    first, second = p.new(amount=1200).pk, p.new().pk
    page = manager.get("tasks/?limit=1").json()
    assert [(each["id"], each["title"], each["is_mine"]) for each in page["results"]] == [
        (first, "Desk", True)
    ]
    last = manager.get(page["next"]).json()
    assert ([each["id"] for each in last["results"]], last["next"]) == ([second], None)
    assert manager.get(f"tasks/{first}/").json()["shows"][1] == {
        "name": "amount",
        "label": "Amount",
        "type": "number",
        "value": 1200,
        "text": "1200",
        "url": None,
    }
    approve = f"tasks/{first}/actions/approve/"
    assert manager.post(approve).json() == {"status": "APPROVED", "next_task": second}
    assert code(manager.post(approve)) == (409, "stale")
    assert code(manager.post(f"tickets/{first}/claim/")) == (404, "not_found")
    assert (ids(manager), ids(manager, "list=done")) == ([second], [first])

    for _ in range(2):
        assert clerk.post(f"tickets/{first}/claim/").json()["assignee"]["username"] == "clerk"
    assert code(colleague.post(f"tickets/{first}/claim/")) == (409, "taken")
    for route in (f"tickets/{first}/release/", f"tasks/{first}/actions/sign/"):
        assert code(colleague.post(route)) == (403, "not_allowed")
    assert code(colleague.get(f"tasks/{first}/assignees/")) == (403, "not_allowed")
    task = clerk.get(f"tasks/{first}/").json()
    assert (task["may_claim"], task["may_release"], task["may_assign"]) == (False, True, True)
    [sign] = task["actions"]
    assert [(each["name"], each["required"]) for each in sign["form"]] == [("cost_centre", False)]

    users = clerk.get(f"tasks/{first}/assignees/").json()["users"]
    assert [each["username"] for each in users] == ["clerk", "colleague", "outsider"]
    give = f"tickets/{first}/assign/"
    assert code(clerk.post(give, {"user": "manager"})) == (409, "cannot_act")
    assert code(clerk.post(give, {"user": "no one"})) == (400, "invalid")
    assert code(clerk.post(give, {"user": "colleague", "revision": 0})) == (409, "stale")
    assert code(clerk.post(give, {"user": "colleague", "stay": 1})) == (409, "stale")
    assert clerk.post(give, {"user": "colleague"}).status_code == 200
    assert colleague.post(f"tickets/{first}/release/").json()["assignee"] is None
    signed = clerk.post(f"tasks/{first}/actions/sign/", {"arguments": {"cost_centre": "K"}})
    assert signed.json() == {"status": "SIGNED", "next_task": None}


def test_a_task_that_one_may_not_see_answers_as_one_that_does_not_exist(purchases):
    ticket = create(purchases.type, Purchase(), by=purchases.buyer, status="APPROVED", key="PO-1")
    Reference.objects.create(ticket=ticket, type="purchase", value="r1")
    names = [ticket.pk, "purchase:PO-1", "purchase@r1", 999, "purchase:PO-2", "purchase@r2"]
    requests = [
        *(("GET", route, None) for route in ("tasks/{}/", "tasks/{}/assignees/?wrong=1")),
        *(
            ("POST", route, body)
            for route in (
                *(f"tickets/{{}}/{name}/" for name in ("claim", "release", "assign")),
                *(f"tasks/{{}}/actions/{name}/" for name in ("sign", "unknown")),
            )
            for body in (None, b"{", {"stay": 7, "user": "nobody"})
        ),
    ]
    assert {client_for(purchases.clerk).get(f"tasks/{n}/").status_code for n in names[:3]} == {200}
    api = client_for(purchases.buyer)  # In the group, but kept out by four eyes.
    answers = [api.request(m, route.format(n), body) for m, route, body in requests for n in names]
    assert len({(each.status_code, each.content) for each in answers}) == 1
    assert code(answers[0]) == (404, "not_found")
    assert code(JsonClient(None).get("tasks/")) == (401, "not_authenticated")


def test_a_lead_sees_who_has_what_and_hands_it_over(purchases):
    p = purchases
    lead, asked, offered = client_for(p.lead), p.new().pk, p.new("APPROVED").pk
    claim(offered, by=p.manager)
    people = [{"person": {"username": "manager", "name": "manager"}, "count": 2}]
    counts = lead.get("tasks/counts/").json()
    assert counts == {"mine": 0, "groups": 0, "others": 2, "people": people}
    assert (ids(lead), ids(lead, "list=others&person=manager")) == ([], [asked, offered])

    body = {"person": "manager"}
    assert code(client_for(p.clerk).post("tasks/hand-over/", body)) == (403, "missing_permission")
    done = lead.post("tasks/hand-over/", body).json()
    assert done["given"] == [offered]
    assert [(each["id"], each["code"]) for each in done["kept"]] == [(asked, "not_offered")]
    own = client_for(p.manager).post("tasks/hand-over/", body | {"to": "clerk"})
    assert own.json() == {"given": [asked], "kept": []}


def test_the_story_has_no_secret_and_no_note_of_staff(purchases, clock):
    p, price = purchases, {"amount": "12.50", "currency": "EUR"}
    fields = [Field("price", "money"), Field("pin", secret=True)]
    only = rules.Assignee()
    p.type.move("quote", source="APPROVED", permission=DECIDE, only=only, arguments=fields)
    User.objects.filter(username="clerk").update(first_name="The", last_name="Clerk")
    ticket = p.new("APPROVED")
    api = client_for(p.clerk)
    offered = api.get(f"tasks/{ticket.pk}/").json()["actions"]
    assert {each["name"]: each["needs_claim"] for each in offered} == {"sign": False, "quote": True}
    claim(ticket, by=p.clerk)
    act(ticket, "quote", by="key:worker", arguments={"price": price, "pin": "4711"})
    for action in ("", "pause", "quote"):
        Note.objects.create(ticket=ticket, action=action, text="Fraud?", actor="x", at=clock.now)

    answer = api.get(f"tasks/{ticket.pk}/")
    story = answer.json()["story"]
    assert [(each["text"], each["by"]) for each in story] == [
        ("Created", "buyer"),
        ("Offered to Finance", ""),
        ("Claimed", "The Clerk"),
        ("Quote", ""),
    ]
    assert [(each["value"], each["text"]) for each in story[-1]["arguments"]] == [
        (price, "12.50 EUR")
    ]
    assert not [word for word in ("4711", "Fraud", "worker") if word in answer.text]


def test_a_bad_query_is_refused(purchases):
    api = client_for(purchases.clerk)
    many = "+".join("abcdefghi")
    for query in ("list=all", "search=", "colour=red", "overdue=soon", "search=%00", "limit=0"):
        assert code(api.get(f"tasks/?{query}")) == (400, "invalid"), query
    for query in ("cursor=x", "cursor=1&cursor=2", f"cursor={'9' * 18}_1", f"search={many}"):
        assert code(api.get(f"tasks/?{query}")) == (400, "bad_request"), query


def test_the_story_tells_only_what_was_given_to_the_actions_of_tasks(purchases):
    p, why = purchases, [Field("why")]
    p.type.move("score", source="ASKED", arguments=why)
    p.type.move("pass-on", source="ASKED", target="APPROVED", arguments=why)
    ticket = p.new()
    for name in ("score", "pass-on"):
        act(ticket, name, by="key:worker", arguments={"why": "Bad credit"})
    answer = client_for(p.clerk).get(f"tasks/{ticket.pk}/")
    assert "Pass on: moved to" in answer.text
    assert "Bad credit" not in answer.text and "Score" not in answer.text


def test_the_story_keeps_the_order_of_what_happened_in_one_instant(purchases, clock):
    ticket = purchases.new()
    assign(ticket, purchases.colleague, by="test")
    act(ticket, "approve", by=purchases.colleague)
    claim(ticket, by=purchases.clerk)
    story = client_for(purchases.clerk).get(f"tasks/{ticket.pk}/").json()["story"]
    assert [each["action"].removeprefix("task ") for each in story[1:]] == [
        "opened",
        "assigned",
        "approve",
        "opened",
        "claimed",
    ]
    assert story[0]["text"] == "Created"
