"""Follows "Add your own ticket type" in a new Django project, against an installed Usher."""

import json
import re
import shutil
from contextlib import contextmanager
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


class Project:
    """A new Django project, in which the installed Usher is used as a page of the manual says."""

    def __init__(self, machine, name):
        self.machine, self.path = machine, machine.path / name
        self.path.mkdir()
        self.sh("django-admin startproject mysite .")

    def sh(self, line):
        return self.machine.check("sh", "-c", line, cwd=self.path)

    def shell(self, script):
        (self.path / "script.txt").write_text(script)
        return self.sh("python manage.py shell --no-imports < script.txt").strip()

    def append(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        with (self.path / name).open("a") as file:
            file.write(f"\n{text}")

    def follow(self, page):
        """Write the files and run the commands of some Markdown. Returns what each command printed,
        by its third word, or for `adopt` its fourth. Sample output must be what was printed."""
        printed, latest = {}, ""
        for language, title, text in code_blocks(page):
            if language == "sh":
                for words in map(str.split, text.replace("\\\n", "").splitlines()):
                    latest = printed[words[2 + (words[2] == "adopt")]] = self.sh(" ".join(words))
            elif language == "text":
                assert latest == text
            else:
                self.append(title or re.match(r"# ([\w/.]+)", text)[1], text)
        return printed

    @contextmanager
    def serving(self, key, **variables):
        """Run the web, and a worker with this key."""
        port, programs = free_port(), self.machine.venv / "bin"
        env = self.machine.env | variables
        env |= {
            "USHER_URL": f"http://127.0.0.1:{port}",
            "USHER_HANDLER_KEY": key.strip(),
            "USHER_BROKER_URL": f"filesystem://{self.path}/broker",
        }
        manage = [str(programs / "python"), str(self.path / "manage.py")]
        with Supervisor() as supervisor:
            supervisor.start("web", [*manage, "runserver", "--noreload", str(port)], env)
            wait_for(lambda: is_listening(port))
            supervisor.start("worker", [str(programs / "usher-worker")], env)
            yield


def manual(name):
    return (CHECKOUT / "docs" / name).read_text()


def code_blocks(page):
    return re.findall(r'```(\w+)(?: title="(.*?)")?\n(.*?)```', page, re.S)


def follow_the_manual(machine, site_packages):
    shutil.rmtree(site_packages / "backend")
    machine.env["PATH"] = f"{machine.venv / 'bin'}:{machine.env['PATH']}"
    project = Project(machine, "project")
    project.sh("django-admin startapp people && django-admin startapp loans")
    for name, text in THEIR_OWN.items():
        project.append(name, text)
    project.sh("python manage.py makemigrations people")

    printed = project.follow(manual("own-ticket-type.md"))
    assert "2 passed" in printed["pytest"]
    assert "mark-overdue" in (project.path / "loans/generated/watch_loan.py").read_text()

    project.append("mysite/settings.py", MANIFEST)
    project.sh("python manage.py collectstatic --no-input")
    loan = project.shell(Path(__file__).with_name("host_project.py").read_text())
    with project.serving(printed["keys"]):
        why = f"python manage.py why {loan} --json"
        wait_for(lambda: json.loads(project.sh(why))["status"] == "OVERDUE", timeout=90)
