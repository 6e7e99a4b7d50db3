"""What a draft keeps, whom it credits, and which version it was made from."""

import json
import random
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from codegen.annex import extend_annex
from codegen.canonical import canonical
from tests.support import publishing
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE as QUEUE
from tests.tickets.editor.conftest import declined
from tickets.editor import dialog
from tickets.errors import Stale
from tickets.models import Draft, Presence, Revision
from tickets.publishing import drafts, presence, revisions, service

pytestmark = [on_sqlite, pytest.mark.usefixtures("database")]


class Tab:
    """An open editor, which knows only what the server has told it."""

    def __init__(self, user):
        self.user = user
        self.load()

    def load(self):
        self.state = drafts.shown(QUEUE)
        self.text = self.state.workspace
        return self

    def edit(self, old, new, over=None):
        assert old in self.text
        self.text = self.text.replace(old, new)
        self.state = drafts.save(QUEUE, self.change(over), self.user)
        return self

    def change(self, over=None):
        return drafts.Save(self.text, self.state.revision, self.state.base, self.user, over)

    def replace(self, kind, **more):
        change = drafts.Replacement(kind, self.state.revision, self.user, **more)
        answer = drafts.replace(QUEUE, change, self.user)
        self.state, self.text = answer.draft, answer.draft.workspace
        return answer

    def publish(self):
        submission = service.Submission(canonical(self.text), queue=QUEUE)
        service.publish([submission], service.Channel(from_draft=True), author=self.user)

    def warning(self):
        part = dialog.Part(QUEUE, self.text, self.state.base, self.state.revision)
        sections = dialog.preview([part], self.user)["sections"]
        return "".join(n.text for each in sections for n in each.lines if "undoes" in n.text)


def holding(words):
    return revisions.of(QUEUE).filter(workspace__contains=words)


def test_every_kind_of_write_is_refused_over_changes_that_were_not_seen():
    ann = Tab("ann").edit("return_to_booked", "first")
    bob = Tab("bob")
    ann.edit("first", "second")
    for write in (
        lambda: bob.replace("discard"),
        lambda: bob.replace("import", workspace=declined("file")),
        lambda: bob.replace("version", source=1),
        lambda: bob.replace("restore", source=holding("first").get().pk),
        lambda: bob.edit("first", "bobs"),
        lambda: bob.edit("bobs", "kept", over=1),
    ):
        with pytest.raises(Stale, match="ann changed this draft"):
            write()
    bob.load().replace("discard")
    with pytest.raises(Stale, match="bob discarded this draft"):
        ann.edit("second", "third")


def test_whatever_three_people_do_each_ones_last_saved_state_is_kept(monkeypatch):
    monkeypatch.setattr(revisions, "RECENT", 2)
    chance, tabs = random.Random(7), [Tab(name) for name in ("ann", "bob", "cy")]
    tab, owed, last = tabs[0], set(), (None, "")
    for n in range(150):
        tab = chance.choice(tabs) if chance.random() < 0.25 else tab
        kind = chance.choice(["edit"] * 6 + ["discard", "import"])
        try:
            if kind == "edit":
                tab.edit(tab.text, declined(f"r{n}"))
            else:
                tab.replace(kind, workspace=declined(f"r{n}"))
        except Stale:
            if kind == "edit" and chance.random() < 0.5:
                tab.edit("", "", over=drafts.shown(QUEUE).revision)
            else:
                drafts.set_aside(QUEUE, tab.change(), tab.user)
                owed.add(canonical(tab.text))
                tab.load()
                continue
        if (tab, kind) != (last[0], "edit"):
            owed.add(last[1])
        last = tab, Draft.objects.get().workspace if Draft.objects.exists() else ""
    kept = set(Revision.objects.values_list("workspace", flat=True))
    assert len(owed) > 30 and owed <= kept
    assert Revision.objects.exclude(number=None).count() < Draft.objects.get().revision - 30


def test_a_long_run_of_edits_keeps_the_latest_what_was_shown_and_one_in_each_span(monkeypatch):
    monkeypatch.setattr(revisions, "RECENT", 3)
    start, ann = timezone.now().replace(minute=0, second=0), Tab("ann")
    for minute in range(1, 26):
        monkeypatch.setattr(timezone, "now", lambda at=start + timedelta(minutes=minute): at)
        ann.edit(ann.text, declined(f"r{minute}"))
        if minute == 4:
            Tab("publisher")
    assert [each.number for each in revisions.of(QUEUE)] == [25, 24, 23, 19, 9, 4]


def test_what_the_last_release_saved_is_kept_before_it_is_replaced(publisher):
    def save_as_it_does(reason):
        Draft.objects.get_or_create(queue_id=QUEUE)
        text = canonical(declined(reason))
        Draft.objects.update(workspace=text, revision=F("revision") + 1, author=reason, tab="old")

    save_as_it_does("stored")
    assert drafts.authors(QUEUE) == ["stored"]
    [listed] = publisher.get("revisions").json()["revisions"]
    assert "Drawn by stored" in publisher.client.get(listed["url"]).text
    ann = Tab("ann").edit("stored", "anns")
    save_as_it_does("meanwhile")
    with pytest.raises(Stale, match="meanwhile changed"):
        ann.replace("discard")
    back = ann.load().replace("discard").back
    assert not ann.replace("discard").replaced
    ann.replace("restore", source=back)
    assert '"meanwhile"' in ann.text and drafts.authors(QUEUE) == ["stored", "ann", "meanwhile"]


def test_a_page_of_the_last_release_can_still_export_and_discard(publisher):
    mine = Tab("ann").edit("return_to_booked", "anns").text
    assert publisher.post("export", workspace=mine).json() == {"workspace": canonical(mine)}
    active = publisher.get("published").json()["workspace"]
    saved = publisher.post("save", workspace=active, revision=1, base=1, tab="old", overwrite=False)
    assert saved.json()["changed"] is False and holding("anns").exists()


def test_a_draft_credits_those_whose_work_it_holds():
    cy, ann = Tab("cy"), Tab("ann").edit("return_to_booked", "anns")
    Tab("bob").edit("anns", "bobs")
    assert drafts.authors(QUEUE) == ["ann", "bob"]
    cy.edit("return_to_booked", "cys", over=2)
    assert drafts.authors(QUEUE) == ["cy"]
    cy.replace("restore", source=holding("bobs").get().pk)
    assert drafts.authors(QUEUE) == ["ann", "bob", "cy"]
    ann.load().replace("discard")
    assert drafts.authors(QUEUE) == []
    ann.replace("import", workspace=declined("cys"))
    assert drafts.authors(QUEUE) == ["cy", "ann"]
    Tab("publisher").publish()
    ann.edit("cys", "next")
    assert drafts.authors(QUEUE) == ["ann"]


@pytest.mark.parametrize("by_command", [False, True])
def test_an_author_whose_draft_was_published_undoes_nothing_by_going_on(by_command):
    early, ann = Tab("early"), Tab("ann").edit("return_to_booked", "anns")
    if by_command:
        publishing.publish(ann.text, name="exported")
    else:
        Tab("publisher").publish()
    assert (ann.edit("anns", "more").state.base, ann.warning()) == (2, "")
    early.edit("return_to_booked", "late", over=ann.state.revision)
    assert "but from v1. Publishing it undoes" in early.warning()


def test_old_work_is_known_to_undo_a_newer_version_however_it_comes_back():
    first, ann = declined(), Tab("ann").edit("return_to_booked", "old_idea")
    ann.edit("old_idea", "second").publish()
    second = ann.text

    def elsewhere(text):
        data = json.loads(text)
        loose = {"type": "text", "id": "loose", "fields": {"TEXT": "x"}}
        data["blocks"]["blocks"].append(loose)
        return json.dumps(data)

    for file, warning in (
        (first, "but from v1. Publishing it undoes"),
        (elsewhere(first), "but from v1. Publishing it undoes"),
        (elsewhere(second), ""),
        (first.replace("return_to_booked", "either"), "may not have been made from"),
    ):
        ann.load().replace("import", workspace=file)
        assert warning in ann.warning() and bool(warning) == bool(ann.warning())
    ann.replace("restore", source=holding("old_idea").get().pk)
    assert "but from v1" in ann.warning()
    ann.replace("version", source=1)
    assert "but from v1" in ann.warning()
    # It has that version's change again, by hand.
    assert ann.edit(ann.text, elsewhere(second)).state.base == 1 and not ann.warning()


def test_a_conflict_over_pins_alone_shows_them(publisher):
    pinned = extend_annex(declined(), "examples", {"name": "Theirs"})
    pair = {"old": pinned, "new": declined(), "names": ["Theirs", "Yours"], "revision": 1}
    assert "0 added, 1 removed" in publisher.post("difference", **pair).text


def test_an_editor_is_present_until_it_leaves_or_falls_silent():
    for tab in ("ann", "bob", "cy"):
        presence.renew(QUEUE, tab, tab)
    presence.renew("service_request:DONE", "far", "far")
    assert presence.renew(QUEUE, "ann", "ann") == ["bob", "cy"]
    presence.leave("bob", "bob")
    Presence.objects.filter(tab="cy").update(seen_at=F("seen_at") - presence.LIFE)
    assert presence.renew(QUEUE, "ann", "ann") == []
