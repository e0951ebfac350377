import json
import ssl
from contextlib import suppress

import pytest

from enforcement.gateway import filtering, versions
from enforcement.gateway.certificate import Certificate
from enforcement.gateway.creation import error_in_apply
from enforcement.gateway.filtering import Events, Position, among
from enforcement.gateway.headers import json_only
from enforcement.gateway.limits import Limit
from enforcement.gateway.replies import StatusError
from enforcement.gateway.routes import Place, is_watch, place_of, selected_name
from tenants.config import ConfigError
from worker.install.pki import new_authority, new_server_certificate

TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("/api/v1/namespaces/oil", Place("/api/v1", "oil", "", False)),
        ("/api/v1/namespaces/oil/pods", Place("/api/v1", "oil", "pods", True)),
        ("/api/v1/namespaces/oil/pods/a/log", Place("/api/v1", "oil", "pods", False)),
        ("/apis/apps/v1/namespaces/oil/deployments", Place("/apis/apps/v1", "oil", "deployments", True)),
        ("/api/v1/namespaces", None),
        ("/api/v1/pods", None),
        ("/api/v1/namespaces/o%69l", None),
        ("/api/v1/namespaces/../secrets", None),
        ("/apis/../v1/namespaces/oil", None),
        ("/api/v1/namespaces/" + "a" * 64, None),
    ],
)
def test_a_path_is_in_a_namespace_only_when_plainly_spelt(path, place):
    assert place_of(path) == place


@pytest.mark.parametrize(
    ("value", "watches"),
    [(None, False), ("0", False), ("False", False), ("1", True), ("", True), ("no", True)],
)
def test_watch_is_read_as_the_api_server_reads_it(value, watches):
    assert is_watch({} if value is None else {"watch": value}) is watches


@pytest.mark.parametrize(
    ("selector", "name"),
    [("metadata.name=a", "a"), ("x=y,metadata.name==a,z=1", "a"), ("metadata.name!=a", None), ("", None)],
)
def test_a_field_selector_may_pick_one_name(selector, name):
    assert selected_name({"fieldSelector": selector}) == name


@pytest.mark.parametrize(
    ("accept", "kept"),
    [
        ("", "application/json"),
        ("application/vnd.kubernetes.protobuf, */*", "application/json"),
        (f"application/cbor, {TABLE}, application/json", f"{TABLE},application/json"),
    ],
)
def test_only_json_is_asked_for(accept, kept):
    assert json_only(accept) == kept


@pytest.mark.parametrize(
    ("query", "visible", "selector"),
    [
        ({}, ["oil", "gas"], "allotment.dev/tenant in (gas,oil)"),
        ({"labelSelector": "a=b", "unknown": "x"}, ["oil"], "allotment.dev/tenant in (oil),a=b"),
        ({"labelSelector": " "}, [], "allotment.dev/tenant,!allotment.dev/tenant"),
    ],
)
def test_namespaces_are_narrowed_by_label(query, visible, selector):
    assert filtering.namespace_query(query, visible) == {"labelSelector": selector}


def test_a_later_page_of_tenants_reads_the_same_version():
    limit, position = filtering.paging_in({"limit": "2", "continue": Position("7", "gas").token()})
    assert (limit, position) == (2, Position("7", "gas"))
    query = filtering.tenant_query({"limit": "2", "continue": "x"}, ["oil", "gas"])
    assert filtering.unpaged(query, position) == {
        "fieldSelector": "",
        "resourceVersion": "7",
        "resourceVersionMatch": "Exact",
    }


@pytest.mark.parametrize(
    ("query", "reason"),
    [({"limit": "x"}, "whole number"), ({"continue": "é"}, "not valid"), ({"continue": "YQ=="}, "not valid")],
)
def test_bad_paging_is_refused(query, reason):
    with pytest.raises(StatusError, match=reason) as refusal:
        filtering.paging_in(query)
    assert refusal.value.reply.status == 400


@pytest.mark.parametrize(
    ("limit", "after", "names", "more"),
    [(0, None, "ace", False), (2, None, "ac", True), (3, None, "ace", False), (2, "c", "e", False)],
)
@pytest.mark.parametrize(
    ("kind", "field", "entry"),
    [
        ("Table", "rows", lambda name: {"cells": [name]}),
        ("TenantList", "items", lambda name: {"metadata": {"name": name}}),
    ],
)
def test_a_page_of_tenants_holds_only_the_visible(limit, after, names, more, kind, field, entry):
    listing = {"kind": kind, "metadata": {"resourceVersion": "7"}, field: [entry(name) for name in "abcdef"]}
    page = filtering.page(listing, among(set("ace")), limit, after and Position("7", after))
    assert page[field] == [entry(name) for name in names]
    assert page["metadata"].get("continue") == (Position("7", names[-1]).token() if more else None)


@pytest.mark.parametrize(
    ("kind", "obj", "kept"),
    [
        ("ADDED", {"metadata": {"name": "oil"}}, True),
        ("DELETED", {"metadata": {"name": "gas"}}, False),
        ("MODIFIED", {"kind": "Table", "rows": [{"cells": ["gas"]}]}, False),
        ("BOOKMARK", {"metadata": {"resourceVersion": "7"}}, True),
        ("ERROR", {"kind": "Status", "code": 410}, True),
    ],
)
def test_a_watch_of_tenants_drops_other_peoples(kind, obj, kept):
    event = {"type": kind, "object": obj}
    assert Events(among({"oil"}), {"oil"}).keep(event) == (event if kept else None)


@pytest.mark.parametrize(
    ("changes", "manager", "problem"),
    [
        ({}, "kubectl", None),
        ({}, "", "fieldManager is required"),
        ({"metadata": {"name": "gas"}}, "kubectl", "the name in the URL (oil)"),
        ({"metadata": {"generateName": "oil"}}, "kubectl", "the name in the URL (oil)"),
        ({"kind": "Pod"}, "kubectl", "one v1 Namespace"),
    ],
)
def test_an_apply_is_checked_before_it_becomes_a_create(changes, manager, problem):
    body = json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "oil"}} | changes)
    found = error_in_apply(body.encode(), "oil", manager)
    assert problem in found if problem else found is None


@pytest.mark.parametrize("sent", [{}, {"a": "7"}, {"b": "7", "a": "7"}, {"b": "9", "a": "7"}])
def test_a_joined_version_resumes_only_the_namespaces_that_it_was_made_for(sent):
    version = versions.joined(sent)
    assert versions.split(version, list(sent)) == sent
    assert versions.split(version, [*sent, "c"]) is None
    assert versions.split(f"{version}.1.2", list(sent)) is None
    assert versions.split("7", list(sent)) is None


def test_a_limit_leaves_one_user_half_and_is_given_back():
    limit = Limit("watches", 4)
    with limit.holding("alice", 2):
        with pytest.raises(StatusError, match="allows one user 2 watches"), limit.holding("alice"):
            pass
        with (
            limit.holding("bob", 2),
            pytest.raises(StatusError, match="allows all users 4 watches"),
            limit.holding("carol"),
        ):
            pass
        with limit.holding("carol", 2):
            pass


def served_host(certificate, authority):
    """Shakes hands in memory."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    trust = ssl.create_default_context(cadata=authority.certificate.decode())
    trust.check_hostname = False
    client, server = trust.wrap_bio(down, up), certificate.context.wrap_bio(up, down, server_side=True)
    for side in (client, server, client):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return client.getpeercert()["subjectAltName"][0][1]


def test_a_renewed_certificate_is_served_once_its_key_is_there_too(tmp_path):
    authority, files = new_authority("test"), (tmp_path / "tls.crt", tmp_path / "tls.key")
    with pytest.raises(ConfigError, match="ALLOTMENT_GATEWAY_CERT_FILE"):
        Certificate(*files)
    old, new = (new_server_certificate(authority, [host]) for host in ("old", "new"))
    for path, content in zip(files, old, strict=True):
        path.write_bytes(content)
    certificate = Certificate(*files)
    files[0].write_bytes(new.certificate)
    with pytest.raises(ssl.SSLError, match="KEY_VALUES_MISMATCH"):
        certificate.load()
    assert served_host(certificate, authority) == "old"
    files[1].write_bytes(new.key)
    certificate.load()
    assert served_host(certificate, authority) == "new"
