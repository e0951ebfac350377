"""Django's settings, all derived from tenants.config."""

from pathlib import Path
from urllib.parse import urlsplit

import environ

from tenants.config import config
from tenants.runtime.logs import logging_config

_config = config()
_public = urlsplit(_config.public_url)
_is_https = _public.scheme == "https"
# A wheel carries templates and static files inside the package; a checkout has them at its top.
_bundled = Path(__file__).parent / "bundled"
_assets = _bundled if _bundled.is_dir() else Path(__file__).parent.parent

SECRET_KEY = _config.secret_key.get_secret_value()
ALLOWED_HOSTS = [_public.hostname or "", *(["localhost"] if _public.hostname == "127.0.0.1" else [])]
ROOT_URLCONF = "portal.urls"
LOGGING = logging_config()
LOGGING["loggers"]["django.request"] = {"level": "ERROR"}
# Any port scanner sends a wrong Host header, and Django would log a traceback for each.
LOGGING["loggers"]["django.security.DisallowedHost"] = {"level": "CRITICAL"}
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "drf_spectacular",
    "tenants",
    "portal",
]
MIDDLEWARE = [
    "portal.middleware.probes",
    "portal.middleware.keep_alive",
    "portal.middleware.public_scheme",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "portal.metrics.timed",
    "portal.middleware.page_headers",
    "portal.middleware.trusted_database",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "portal.middleware.LoginRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

DATABASES = {"default": environ.Env.db_url_config(_config.database_url)}
DATABASES["default"] |= {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # An immediate transaction waits for the write lock. A deferred one fails if the lock is taken.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    }
else:
    # Short timeouts: an unreachable database must not block the worker, which also provisions namespaces.
    _timeouts = {
        "connect_timeout": 3,
        "tcp_user_timeout": 5000,
        "keepalives_idle": 5,
        "keepalives_interval": 2,
    }
    DATABASES["default"]["OPTIONS"] = _timeouts | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["portal.templatetags.portal"],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
# Enough for the form of a tenant with as many members as it may have.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 60_000
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
# Served from where they are installed, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "tenants.User"
AUTHENTICATION_BACKENDS = ["portal.auth.backend.Backend"]
LOGIN_URL = "/login/"
LOGIN_REDIRECT_URL = "/"
OIDC_RP_CLIENT_ID = _config.oidc_client_id
OIDC_RP_CLIENT_SECRET = _config.oidc_client_secret.get_secret_value()
OIDC_USE_PKCE = True
OIDC_TIMEOUT = 5
OIDC_VERIFY_SSL = _config.oidc_ca_file or True

# Browsers share cookies across ports, so two sandboxes on one host need different cookie names.
_suffix = f"_{_public.port}" if _public.port else ""
SESSION_COOKIE_NAME = f"allotment_session{_suffix}"
CSRF_COOKIE_NAME = f"allotment_csrf{_suffix}"
SESSION_COOKIE_AGE = int(_config.login_hours * 3600)
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _is_https
CSRF_COOKIE_HTTPONLY = True
SECURE_HSTS_SECONDS = 365 * 86400 if _is_https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _is_https
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["portal.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "portal.api.negotiation.OneFormat",
    "DEFAULT_THROTTLE_CLASSES": ["portal.api.throttling.PerAccount"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "portal.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Allotment",
    "VERSION": "v1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": [],
}

if _email_url := _config.email_url.get_secret_value():
    vars().update(environ.Env.email_url_config(_email_url))
EMAIL_TIMEOUT = 5
