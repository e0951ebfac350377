"""Settings for the tests that run Django in this process. The sandbox has its own."""

import gc
import os

from portal.cli.sandbox.home import free_port

# At its usual pace the collector takes a tenth of the run, mostly to look at modules again and again.
gc.set_threshold(50_000, 10, 100)

for name in [name for name in os.environ if name.startswith("ALLOTMENT_") and "SANDBOX" not in name]:
    del os.environ[name]

REDIS_PORT, PROVIDER_PORT = free_port(), free_port()
# `TEST_DATABASE=postgresql pytest tests/db` starts a server, and runs the same tests on it.
POSTGRES_PORT = free_port() if os.environ.get("TEST_DATABASE") == "postgresql" else None
ENVIRONMENT = {
    "ALLOTMENT_PUBLIC_URL": "http://testserver",
    "ALLOTMENT_SECRET_KEY": "only for tests",
    "ALLOTMENT_DATABASE_URL": "sqlite://:memory:",
    "ALLOTMENT_REDIS_URL": f"redis://127.0.0.1:{REDIS_PORT}/0",
    "ALLOTMENT_OIDC_ISSUER": f"http://127.0.0.1:{PROVIDER_PORT}",
    "ALLOTMENT_OIDC_CLIENT_SECRET": "secret",
}
if POSTGRES_PORT:
    ENVIRONMENT["ALLOTMENT_DATABASE_URL"] = f"postgres://allotment@127.0.0.1:{POSTGRES_PORT}/allotment"
os.environ.update(ENVIRONMENT)

from portal.settings import *  # noqa: E402, F403

# Each test client loads the middleware again, and WhiteNoise would index every static file each time.
WHITENOISE_AUTOREFRESH = True
