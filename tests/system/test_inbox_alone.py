"""The inbox in a project that has neither the admin, nor messages, nor context processors,
and that gives it another address."""

import os
import sys

from tests.system.support import CHECKOUT, run

PROJECT = """
import django
from django.conf import settings

APPS = ["auth", "contenttypes", "sessions", "tickets", "rest_framework_api_key"]
settings.configure(
    SECRET_KEY="for tests alone",
    ALLOWED_HOSTS=["testserver"],
    ROOT_URLCONF="__main__",
    USHER_INBOX_PATH="to-do/",
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATABASE}},
    INSTALLED_APPS=[*(f"django.contrib.{app}" for app in APPS[:3]), *APPS[3:]],
    MIGRATION_MODULES=dict.fromkeys(APPS),
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
)
django.setup()

from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.urls import include, path

from tests.support.forms import hidden_inputs
from tickets import Status, TicketType, engine

chore = TicketType("chore", statuses=[Status("OPEN"), Status("OVER", final=True)])
chore.task("OPEN", title="Water the plants")
chore.move("finish", source="OPEN", target="OVER", permission="tickets.add_note")
urlpatterns = [path("team/", include("tickets.urls"))]
call_command("migrate", run_syncdb=True, verbosity=0)

address = f"/team/to-do/{engine.create(chore, by='test').pk}/"
client = Client(enforce_csrf_checks=True)
client.force_login(User.objects.create_superuser("gardener"))
assert address in client.get("/team/to-do/").text
form = hidden_inputs(client.get(address).text.split('class="usher-form"')[1])
print(client.post(address, form, follow=True).text)
"""


def test_a_task_is_done_in_a_project_without_the_admin(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    program = f"DATABASE = {str(tmp_path / 'db')!r}\n{PROJECT}"
    done = run(sys.executable, "-c", program, env=env, cwd=CHECKOUT)
    assert done.returncode == 0, done.stderr
    assert "“Finish” is done." in done.stdout and "Water the plants" in done.stdout
