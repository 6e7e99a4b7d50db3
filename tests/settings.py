from backend import examples, settings
from backend.settings import *  # noqa: F403

INSTALLED_APPS = list(dict.fromkeys([*settings.INSTALLED_APPS, *examples.APPS]))
SECRET_KEY = "for tests alone"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
