from backend.settings import TEMPLATES  # noqa: F401

HERE = "tests.system.strict_site"

SECRET_KEY = "for tests alone"
ALLOWED_HOSTS = ["127.0.0.1"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}  # A fixture replaces it.
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = f"{HERE}.urls"
INSTALLED_APPS = [
    *(f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages")),
    "django.contrib.staticfiles",
    "rest_framework",
    "rest_framework_api_key",
    "tickets",
    "backend.orders",
    HERE,
]
MIDDLEWARE = [
    "tickets.middleware.serve_batches",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    f"{HERE}.plugs.policy_and_zone",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
POLICY_OVERRULES = False

AUTH_USER_MODEL = "strict_site.Person"
APPEND_SLASH = False
CSRF_USE_SESSIONS = CSRF_COOKIE_HTTPONLY = True
CSRF_COOKIE_NAME = "guard"
CSRF_HEADER_NAME = "HTTP_X_XSRF_TOKEN"
LANGUAGE_CODE = "de"
LANGUAGES = [("de", "Deutsch")]
TIME_ZONE = "Europe/Berlin"
USE_THOUSAND_SEPARATOR = True
STATIC_URL = "/assets/"
STORAGES = {
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"}
}

NEVER = f"{HERE}.plugs.never"
REST_FRAMEWORK = {
    **{
        f"DEFAULT_{kind}_CLASSES": [NEVER]
        for kind in ("RENDERER", "PARSER", "AUTHENTICATION", "PERMISSION", "THROTTLE")
    },
    **{
        f"DEFAULT_{kind}_CLASS": NEVER
        for kind in ("CONTENT_NEGOTIATION", "METADATA", "VERSIONING", "PAGINATION")
    },
    "DEFAULT_FILTER_BACKENDS": [NEVER],
    "EXCEPTION_HANDLER": NEVER,
    "VIEW_NAME_FUNCTION": NEVER,
    "VIEW_DESCRIPTION_FUNCTION": NEVER,
    "UNAUTHENTICATED_USER": f"{HERE}.plugs.almighty_guest",
    "DATETIME_FORMAT": "%d.%m.%Y %H:%M",
    "DATETIME_INPUT_FORMATS": ["%d.%m.%Y %H:%M"],
    "COERCE_DECIMAL_TO_STRING": False,
    "COERCE_BIGINT_TO_STRING": True,
    "UNICODE_JSON": False,
    "COMPACT_JSON": False,
    "STRICT_JSON": False,
    "NON_FIELD_ERRORS_KEY": "__all__",
    "URL_FORMAT_OVERRIDE": "type",
    "FORMAT_SUFFIX_KWARG": "pk",
    "PAGE_SIZE": 1,
}

USHER_LOCK_TIMEOUT_SECONDS = 0.2
