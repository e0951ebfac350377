"""Sends requests to the API server.

The kubernetes package supplies only credentials and connections, because its models parse many times slower
than plain JSON.
"""

import copy
import ssl
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

import kubernetes
import msgspec
import urllib3
import yaml

from tenants.cluster.errors import NotFoundError, UnavailableError, error_for, error_in
from tenants.cluster.resources import Resource
from tenants.cluster.tls import HTTPSConnectionPool, verifying_context
from tenants.config import ConfigError, config
from tenants.labels import MANAGER, Object, name_of

PAGE_SIZE = 500
WATCH_SECONDS = 30
MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}
APPLY_PATCH = {"Content-Type": "application/apply-patch+yaml"}
_CREDENTIALS_SECONDS = 2
_JSON = "application/json"
# What the library lets escape when it is given a folder, or a file of another kind.
_NOT_A_KUBECONFIG = (OSError, ValueError, TypeError, AttributeError)


def _accept(shape: str) -> str:
    return f"{_JSON};as={shape};g=meta.k8s.io;v=v1,{_JSON}" if shape else _JSON


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.HTTPError, OSError, msgspec.DecodeError) as error:
        raise UnavailableError(f"the API server did not answer: {error}") from error


class Cluster:
    """Safe to share between threads. With no kubeconfig it uses the pod's service account."""

    def __init__(self, kubeconfig: str = "", timeout: float = 10, context: str | None = None) -> None:
        settings = kubernetes.client.Configuration()
        try:
            if kubeconfig:
                kubernetes.config.load_kube_config(kubeconfig, context, client_configuration=settings)
            else:
                kubernetes.config.load_incluster_config(client_configuration=settings)
        except (kubernetes.config.ConfigException, yaml.YAMLError, *_NOT_A_KUBECONFIG) as error:
            if kubeconfig:
                raise ConfigError(f"cannot use the kubeconfig {kubeconfig}: {error}") from None
            raise ConfigError(
                f"no access to a cluster; outside a pod, set ALLOTMENT_KUBECONFIG ({error})"
            ) from None
        settings.connection_pool_maxsize = 64
        self._settings = settings
        self._pool: urllib3.PoolManager = kubernetes.client.ApiClient(settings).rest_client.pool_manager
        self._pool.pool_classes_by_scheme = self._pool.pool_classes_by_scheme | {"https": HTTPSConnectionPool}
        self._timeout = timeout
        self._credentials: dict[str, str] = {}
        self._refresh_at = 0.0
        self._base_headers = {"Accept": _JSON, "Content-Type": _JSON, "User-Agent": MANAGER}
        self.host: str = settings.host.rstrip("/")
        self.tls_server_name: str | None = settings.tls_server_name

    def credentials(self) -> dict[str, str]:
        """The authentication headers. Call this for each request, because the token rotates."""
        # Cached, because the library's check costs as much as a request. It renews tokens minutes early.
        if time.monotonic() >= self._refresh_at:
            self._credentials = {
                each["key"]: each["value"] for each in self._settings.auth_settings().values()
            }
            self._refresh_at = time.monotonic() + _CREDENTIALS_SECONDS
        return self._credentials

    def impersonating(self, username: str) -> "Cluster":
        """A client that shares this one's connections, and acts as another user."""
        other = copy.copy(self)
        other._base_headers = self._base_headers | {"Impersonate-User": username}
        return other

    def trust(self) -> ssl.SSLContext:
        """A TLS context for proxied requests: it verifies the API server, and has no client certificate."""
        return verifying_context(self._settings.ssl_ca_cert)

    def _send(
        self,
        method: str,
        path: str,
        query: dict[str, Any],
        headers: dict[str, str],
        body: object = None,
        stream: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        credentials = self.credentials()
        given = urlencode({key: value for key, value in query.items() if value})
        response = self._pool.request(
            method,
            f"{self._settings.host}{path}?{given}",
            body=None if body is None else msgspec.json.encode(body),
            headers=self._base_headers | credentials | headers,
            timeout=urllib3.Timeout(connect=3, read=WATCH_SECONDS + 10 if stream else self._timeout),
            retries=False,
            preload_content=not stream,
        )
        if response.status >= 300:
            raise error_in(response.status, response.data)
        return response

    def request(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None, **query: Any
    ) -> Object:
        with _translating_errors():
            answer: Object = msgspec.json.decode(self._send(method, path, query, headers or {}, body).data)
            return answer

    def get(self, resource: Resource, name: str, namespace: str = "") -> Object | None:
        try:
            return self.request("GET", resource.path(namespace, name))
        except NotFoundError:
            return None

    def pages(
        self, resource: Resource, namespace: str = "", *, metadata_only: bool = False, **selectors: str
    ) -> Iterator[Object]:
        """Yields the pages of a consistent list."""
        headers = {"Accept": _accept("PartialObjectMetadataList" if metadata_only else "")}

        def read(token: str) -> Object:
            query = {"limit": PAGE_SIZE, "continue": token, **selectors}
            page = self.request("GET", resource.path(namespace), None, headers, **query)
            return page | {"items": page.get("items") or []}

        page = read("")
        while token := page["metadata"].get("continue"):
            with ThreadPoolExecutor(1) as ahead:  # fetches the next page while the caller works
                coming = ahead.submit(read, token)
                yield page
                page = coming.result()
        yield page

    def iterate(
        self, resource: Resource, namespace: str = "", *, metadata_only: bool = False, **selectors: str
    ) -> Iterator[Object]:
        for page in self.pages(resource, namespace, metadata_only=metadata_only, **selectors):
            yield from page["items"]

    def items(self, resource: Resource, namespace: str = "", label_selector: str = "") -> list[Object]:
        return list(self.iterate(resource, namespace, labelSelector=label_selector))

    def cached_items(self, resource: Resource, label_selector: str = "", **selectors: str) -> list[Object]:
        """Lists from the watch cache, which may lag. Before etcd 3.4.31, `items` scans the whole kind."""
        query = {"labelSelector": label_selector, "resourceVersion": "0", **selectors}
        return self.request("GET", resource.path(), None, None, **query)["items"] or []

    def create(self, resource: Resource, obj: Object) -> Object:
        path = resource.path(obj["metadata"].get("namespace", ""))
        return self.request("POST", path, resource.typed(obj))

    def replace(self, resource: Resource, obj: Object, subresource: str = "") -> Object:
        """Pass the UID that was read: without it, a PUT recreates some kinds after their deletion."""
        path = resource.path(obj["metadata"].get("namespace", ""), name_of(obj))
        return self.request("PUT", f"{path}/{subresource}" if subresource else path, resource.typed(obj))

    def merge(self, resource: Resource, name: str, patch: Object, namespace: str = "") -> Object:
        return self.request("PATCH", resource.path(namespace, name), patch, MERGE_PATCH)

    def apply(self, resource: Resource, obj: Object) -> Object:
        path = resource.path(obj["metadata"].get("namespace", ""), name_of(obj))
        return self.request(
            "PATCH", path, resource.typed(obj), APPLY_PATCH, fieldManager="allotment-install", force="true"
        )

    def delete(
        self, resource: Resource, name: str, namespace: str = "", *, uid: str, version: str = ""
    ) -> bool:
        """Deletes the object with this UID, never a later one of the same name. False if it was gone.

        With `version`, raises ConflictError if the object has changed since.
        """
        preconditions = {"uid": uid} | ({"resourceVersion": version} if version else {})
        try:
            self.request("DELETE", resource.path(namespace, name), {"preconditions": preconditions})
        except NotFoundError:
            return False
        return True

    def watch(
        self,
        resource: Resource,
        version: str,
        *,
        namespace: str = "",
        metadata_only: bool = False,
        **selectors: str,
    ) -> "Watch":
        query = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": WATCH_SECONDS,
            **selectors,
        }
        headers = {"Accept": _accept("PartialObjectMetadata" if metadata_only else "")}
        with _translating_errors():
            return Watch(self._send("GET", resource.path(namespace), query, headers, stream=True))

    def served(self, version: str) -> list[Object]:
        """The discovery entries of a group version, such as `apps/v1`."""
        return list(self.request("GET", f"/apis/{version}" if "/" in version else "/api/v1")["resources"])

    def discover_kind(self, version: str, kind: str) -> Resource | None:
        """The namespaced kind that a group version serves under this name, if there is one."""
        with suppress(NotFoundError):
            for found in self.served(quote(version)):
                if found["kind"] == kind and found["namespaced"] and "/" not in found["name"]:
                    return Resource(version, found["name"], kind)
        return None

    def discover(self, qualified: str) -> Resource | None:
        """The namespaced kind that is served as `<plural>.<group>`, if there is one."""
        plural, _, group = qualified.partition(".")
        with suppress(NotFoundError):
            versions = self.request("GET", f"/apis/{quote(group, safe='')}")["versions"] if group else []
            for version in [each["groupVersion"] for each in versions] if group else ["v1"]:
                for found in self.served(version):
                    if found["name"] == plural and found["namespaced"] and "watch" in found["verbs"]:
                        return Resource(version, plural, found["kind"])
        return None


class Watch:
    """Yields (event type, object) until the API server ends the stream."""

    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response = response

    def __iter__(self) -> Iterator[tuple[str, Object]]:
        with closing(self._response), _translating_errors():
            for event in map(msgspec.json.decode, self._response):
                if event["type"] == "ERROR":
                    raise error_for(event["object"]["code"], event["object"]["message"])
                yield event["type"], event["object"]

    def interrupt(self) -> None:
        """Ends the stream from another thread."""
        with suppress(OSError, RuntimeError, ValueError):  # the stream has already ended
            self._response.shutdown()


@cache
def cluster(timeout: float = 10) -> Cluster:
    return Cluster(config().kubeconfig, timeout)
