"""Follows "Add your own ticket type" in a new Django project, against an installed Usher."""

import json
import re
import shutil
from pathlib import Path

from handlers.supervisor import Supervisor
from tests.support.servers import free_port, is_listening
from tests.support.waiting import wait_for
from tests.system.support import CHECKOUT

# What the project had before it heard of Usher.
THEIR_OWN = {
    "people/models.py": """
from django.contrib.auth.models import AbstractBaseUser, BaseUserManager, PermissionsMixin
from django.db import models
import uuid

class Manager(BaseUserManager):
    def create_superuser(self, email):
        return self.create(email=email, is_superuser=True)

class Person(AbstractBaseUser, PermissionsMixin):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField(unique=True)
    is_staff = True
    USERNAME_FIELD = "email"
    objects = Manager()
""",
    "mysite/__init__.py": "from celery import Celery\ncelery_app = Celery('mysite')\n",
    "mysite/settings.py": """
INSTALLED_APPS += ["people"]
AUTH_USER_MODEL = "people.Person"
DATABASES["default"]["ATOMIC_REQUESTS"] = True
STATIC_ROOT = BASE_DIR / "collected"
REST_FRAMEWORK = {"DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"]}
""",
}
MANIFEST = """
DEBUG, ALLOWED_HOSTS = False, ["localhost", "127.0.0.1"]
STORAGES = {"staticfiles": {
    "BACKEND": "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"}}
"""


def follow_the_manual(machine, site_packages):
    shutil.rmtree(site_packages / "backend")
    (project := machine.path / "project").mkdir()
    machine.env["PATH"] = f"{machine.venv / 'bin'}:{machine.env['PATH']}"

    def sh(line):
        return machine.check("sh", "-c", line, cwd=project)

    def append(name, text):
        (project / name).parent.mkdir(exist_ok=True)
        with (project / name).open("a") as file:
            file.write(f"\n{text}")

    sh("django-admin startproject mysite . && django-admin startapp people")
    sh("django-admin startapp loans")
    for name, text in THEIR_OWN.items():
        append(name, text)
    sh("python manage.py makemigrations people")

    printed = {}
    manual = (CHECKOUT / "docs/own-ticket-type.md").read_text()
    for language, title, text in re.findall(r'```(\w+)(?: title="(.*?)")?\n(.*?)```', manual, re.S):
        if language == "sh":
            printed |= {line.split()[2]: sh(line) for line in text.splitlines()}
        else:
            append(title or re.match(r"# ([\w/.]+)", text)[1], text)
    assert "2 passed" in printed["pytest"]
    assert "mark-overdue" in (project / "loans/generated/watch_loan.py").read_text()

    append("mysite/settings.py", MANIFEST)
    sh("python manage.py collectstatic --no-input")
    script = Path(__file__).with_name("host_project.py")
    loan = sh(f"python manage.py shell --no-imports < {script}").strip()

    port = free_port()
    env = machine.env | {
        "USHER_URL": f"http://127.0.0.1:{port}",
        "USHER_HANDLER_KEY": printed["keys"].strip(),
        "USHER_BROKER_URL": f"filesystem://{project}/broker",
    }
    python, manage = str(machine.venv / "bin/python"), str(project / "manage.py")
    with Supervisor() as supervisor:
        supervisor.start("web", [python, manage, "runserver", "--noreload", str(port)], env)
        wait_for(lambda: is_listening(port))
        supervisor.start("worker", [str(machine.venv / "bin/usher-worker")], env)
        why = f"python manage.py why {loan} --json"
        wait_for(lambda: json.loads(sh(why))["status"] == "OVERDUE", timeout=90)
