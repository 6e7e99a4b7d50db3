"""Follows "Add Usher to an existing project" in a project that has rows, users and groups."""

import re
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import wait_for
from tests.system.own_project import Project, code_blocks, manual

BEFORE_USHER = """
from datetime import UTC, datetime
from django.contrib.auth.models import Group, Permission, User
from rentals.models import Rental

support = Group.objects.create(name="Support")
support.permissions.add(Permission.objects.get(codename="change_rental"))
User.objects.create_user("sam", is_staff=True).groups.add(support)
since = datetime(2024, 5, 1, tzinfo=UTC)
kinds = [("OUT", 3, 2024), ("OUT", 40, 2099), ("LATE", 7, 2024), ("BACK", 1200, 2024)]
for status, count, year in kinds:
    values = {"status": status, "status_since": since, "due_at": since.replace(year=year, month=6)}
    Rental.objects.bulk_create(Rental(customer="ada", **values) for _ in range(count))
"""
AFTERWARDS = """
from django.contrib.auth.models import User
from django.db.models import F
from rentals import services
from rentals.models import Rental

sam = User.objects.get()
assert sam.get_all_permissions() == {"rentals.change_rental"}
assert Rental.objects.filter(status=F("ticket__status")).count() == 1250
assert Rental.objects.filter(ticket__status_entered_at__year=2024).count() == 1247
assert Rental.objects.filter(status_since__year=2024).count() == 1247
services.take_back(Rental.objects.get(pk=1), by=sam)
print(*Rental.objects.get(pk=1).ticket.moves.order_by("stay").values_list("action", flat=True))
"""


class Bank(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.charges.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()


@contextmanager
def bank():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bank) as server:
        server.charges = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def bring_existing_rows(machine):
    page, project = manual("existing-project.md"), Project(machine, "shop")
    [model] = (text for *_, text in code_blocks(page) if text.startswith("# rentals/models.py"))
    project.append("rentals/__init__.py", "")
    project.append("rentals/models.py", re.sub(r".*TicketField.*\n", "", model))
    project.append("mysite/settings.py", 'INSTALLED_APPS += ["rentals"]')
    project.sh("python manage.py makemigrations rentals && python manage.py migrate")
    project.shell(BEFORE_USHER)
    (project.path / "rentals/models.py").unlink()

    install = re.search(r"## Install.*?\n## ", manual("own-ticket-type.md"), re.S)[0]
    project.follow(install.replace('"loans",', ""))
    printed = project.follow(page)
    assert "1 passed" in printed["pytest"]
    assert printed["rows"] == "Rows adopted: 1,250.\n"
    assert printed["resume"] == "Tickets resumed: 50. Still paused since adoption: 0.\n"

    def late():
        with closing(sqlite3.connect(project.path / "db.sqlite3", timeout=60)) as database:
            return database.execute(
                "SELECT id FROM rentals_rental WHERE status = 'LATE'"
            ).fetchall()

    with bank() as server:
        url = f"http://127.0.0.1:{server.server_port}"
        with project.serving(printed["keys"], USHER_SERVICE_BANK_URL=url):
            wait_for(lambda: len(late()) == 10, timeout=90)
    assert server.charges and all(b"ada" in charge for charge in server.charges)
    assert project.shell(AFTERWARDS) == "adopt mark-late take-back"
