"""The entry point of a web server: `gunicorn backend.wsgi`."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from backend.environment import choose_settings

choose_settings()
# Reading an empty key raises: better now than at somebody's first login.
_ = settings.SECRET_KEY
application = get_wsgi_application()
