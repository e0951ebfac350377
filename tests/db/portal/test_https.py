import runpy

import pytest
from django.test import Client

from tests.support.sandbox import ROOT


@pytest.mark.parametrize(("scheme", "is_secure"), [("https", True), ("http", False)])
def test_cookies_are_secure_whenever_the_public_url_is_https(configure, settings, admin, scheme, is_secure):
    """The request itself is plain, as it is behind an ingress that ends TLS."""
    configure(public_url=f"{scheme}://testserver")
    for name, value in runpy.run_path(ROOT / "portal" / "settings.py").items():
        if name.startswith(("SECURE_", "SESSION_", "CSRF_")):
            setattr(settings, name, value)
    settings.SESSION_SAVE_EVERY_REQUEST = True  # so that this answer sets both cookies
    client = Client()
    client.force_login(admin)
    response = client.get("/account/")
    flags = {
        name: (bool(each["secure"]), each["httponly"], each["samesite"])
        for name, each in response.cookies.items()
    }
    assert flags == dict.fromkeys(("allotment_session", "allotment_csrf"), (is_secure, True, "Lax"))
    assert ("Strict-Transport-Security" in response) == is_secure
