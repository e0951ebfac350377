"""The webhook as a bare WSGI application: it is on every pod's path, and needs nothing of Django's."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIEnvironment

from enforcement.admission.request import Request
from enforcement.admission.verdict import Allowed, RefusalError, UnsureError
from enforcement.policy.violation import Violation
from enforcement.webhook.metrics import observe
from enforcement.webhook.paths import AS_OPERATOR
from enforcement.webhook.review import MalformedReviewError, read_review, write_review
from tenants.cluster.errors import ClusterError

log = logging.getLogger(__name__)

# An object is at most 3 MiB, and a review carries two.
MAX_BODY_BYTES = 7 * 2**20
_TOO_LARGE = b"the review is larger than %d bytes\n" % MAX_BODY_BYTES

Handler = Callable[[Request], Allowed]
Recorder = Callable[[Request, str, Sequence[Violation]], None]


class BugError(RefusalError):
    code = 500
    reason = "InternalError"


class WebhookApp:
    def __init__(
        self,
        handlers: Mapping[str, Handler],
        is_ready: Callable[[], bool],
        record: Recorder,
        accepts: Callable[[str], bool],
    ) -> None:
        self._accepts = accepts
        self._record = record
        self._handlers = handlers
        self.is_ready = is_ready

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        status, body = self._answer(environ)
        content_type = "application/json" if body.startswith(b"{") else "text/plain; charset=utf-8"
        start_response(f"{status.value} {status.phrase}", [("Content-Type", content_type)])
        return [body]

    def _answer(self, environ: WSGIEnvironment) -> tuple[HTTPStatus, bytes]:
        if environ["REQUEST_METHOD"] != "POST":
            return self._probe(environ["PATH_INFO"])
        secret, _, route = environ["PATH_INFO"][1:].partition("/")
        if not self._accepts(secret):
            return HTTPStatus.FORBIDDEN, b"the path lacks the secret of Allotment's webhook configurations\n"
        path = f"/{route}"
        handler = self._handlers.get(path.removesuffix(AS_OPERATOR))
        if handler is None:
            return HTTPStatus.NOT_FOUND, b"not found\n"
        started = time.perf_counter()
        body = environ["wsgi.input"].read(MAX_BODY_BYTES + 1)
        if len(body) > MAX_BODY_BYTES:
            # Read the rest. After a reset, the API server would show the user the URL, with its secret.
            while environ["wsgi.input"].read(MAX_BODY_BYTES):
                pass
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE
        try:
            uid, request = read_review(body, as_operator=path.endswith(AS_OPERATOR))
        except MalformedReviewError as error:
            return HTTPStatus.BAD_REQUEST, f"not an AdmissionReview: {error}\n".encode()
        verdict = self._evaluate(handler, uid, request)
        if verdict.violations and not request.dry_run:
            try:
                self._record(request, verdict.tenant, verdict.violations)
            except Exception:  # the refusal log must never change a verdict
                log.exception("could not record the verdict on %s", uid)
        observe(path, verdict, time.perf_counter() - started)
        return HTTPStatus.OK, write_review(uid, verdict)

    def _probe(self, path: str) -> tuple[HTTPStatus, bytes]:
        if path not in ("/health", "/ready"):
            return HTTPStatus.NOT_FOUND, b"not found\n"
        if path == "/ready" and not self.is_ready():
            return HTTPStatus.SERVICE_UNAVAILABLE, b"still reading tenants and namespaces\n"
        return HTTPStatus.OK, b"ok\n"

    def _evaluate(self, handler: Handler, uid: str, request: Request) -> Allowed | RefusalError:
        if not self.is_ready():
            return UnsureError("Allotment's webhook is still starting")
        try:
            return handler(request)
        except RefusalError as refusal:
            log.debug("refused %s in %r: %s", request.resource, request.namespace, refusal)
            return refusal
        except ClusterError as error:
            return UnsureError(f"Allotment could not read the cluster: {error}")
        except Exception:
            log.exception("request %s for %s in %r hit a bug", uid, request.resource, request.namespace)
            return BugError(f"Allotment hit a bug while checking this request. Its log has more, under {uid}")
