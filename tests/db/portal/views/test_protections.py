"""A tenant's page shows each default that is in force, and what its spec has opened."""

import html
import re

from tenants.manifests.tenant import manifest

OPENED = {
    "podSecurity": {"level": "privileged"},
    "priorityClasses": {"allowed": ["normal", "system-node-critical"]},
    "serviceOptions": {"externalIPs": {"allowed": ["192.0.2.0/24"]}},
    "ingressOptions": {"sharedHostnames": ["api.example.com"]},
    "networkPolicies": {"allowedTenants": ["*"]},
}


def test_the_page_tells_the_defaults_from_what_was_opened(api, pages, admin):
    def shown(spec):
        assert api(admin)("POST", "apply/", manifest("oil", spec)).status_code == 200
        card = (
            pages(admin).get("/tenants/oil/").text.partition('id="isolation"')[2].partition("</section>")[0]
        )
        return [html.unescape(re.sub("<.*?>", "", each)) for each in re.findall("<dd>(.*?)</dd>", card)]

    assert shown({}) == [
        "baseline default",
        *["None default"] * 3,
        "From its own namespaces, the platform's, and outside to what it publishes default",
    ]
    assert shown(OPENED) == [
        "privileged",
        "system-node-critical",
        "192.0.2.0/24",
        "api.example.com",
        "From anywhere",
    ]
