"""Run by `manage.py shell` in a stranger's project: its pages work, and it keeps its Celery app."""

from celery import current_app
from django.contrib.auth import get_user_model
from django.test import Client
from loans import services

import handlers.worker.batch  # noqa: F401 (the test kit imports it in a host's process)

librarian = get_user_model().objects.create_superuser("librarian@example.org")
row = services.lend("Middlemarch", by=librarian)
client = Client(SERVER_NAME="localhost")
client.force_login(librarian)
for page, words in {
    "/admin/loans/loan/": "No worker",
    f"/admin/loans/loan/{row.pk}/change/": "user:librarian@example.org",
    "/admin/tickets/queue/": "loan:LENT",
    "/admin/tickets/handlerkey/add/": "loan.mark_overdue",
    "/editor/": "v1 active",
    "/editor/handlers/loan:LENT/": "blockly_compressed",
}.items():
    response = client.get(page)
    assert response.status_code == 200 and words in response.text, (page, response.status_code)
assert current_app.main == "mysite"
services.recall(row)
print(row.pk)
