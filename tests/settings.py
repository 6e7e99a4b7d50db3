from backend import example_apps, settings
from backend.settings import *  # noqa: F403

INSTALLED_APPS = list(dict.fromkeys([*settings.INSTALLED_APPS, *example_apps.APPS]))
SECRET_KEY = "for tests alone"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# A busy machine must not cut off an action, or turn a forecast into "not known".
# An action still gets no more than a third of the lease.
USHER_ACTION_TIMEOUT_SECONDS = USHER_FORECAST_SECONDS = 120
# Or each test client would begin by listing every static file.
WHITENOISE_AUTOREFRESH = True
