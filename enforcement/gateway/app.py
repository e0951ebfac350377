"""Routes the gateway's requests. Most are forwarded unchanged, with no extra API call."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus

from aiohttp import HttpVersion11
from aiohttp.web import BaseRequest, HTTPRequestEntityTooLarge, Response, StreamResponse
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from enforcement.gateway.all_namespaces import AllNamespaces
from enforcement.gateway.classes import Classes, class_kind
from enforcement.gateway.creation import APPLY_PATCH, Creation
from enforcement.gateway.directory import Directory
from enforcement.gateway.headers import unforwardable
from enforcement.gateway.lists import Lists
from enforcement.gateway.metrics import observe
from enforcement.gateway.missing_namespace import MissingNamespace
from enforcement.gateway.readiness import Readiness
from enforcement.gateway.replies import StatusError, bad_request, failure, relay, whole
from enforcement.gateway.reviews import REVIEW_PATHS, Reviews
from enforcement.gateway.routes import FILTERED, is_watch, place_of, target_of
from enforcement.gateway.terminators import WatchTerminators
from enforcement.gateway.tunnel import tunnel
from enforcement.gateway.upstream import NO_ANSWER, Upstream
from enforcement.gateway.versions import is_joined
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import NAMESPACES

log = logging.getLogger(__name__)

_NAMESPACES_PATH = NAMESPACES.path()
# What the API server answers to a resourceVersion that is not a number.
_UNREADABLE = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.INTERNAL_SERVER_ERROR)


def _error_in(request: BaseRequest) -> str | None:
    """Why the request cannot be forwarded unchanged, or None if it can."""
    # Joined to the API server's address, any other target could name another host.
    if not request.raw_path.startswith("/") or request.method == "CONNECT":
        return "the request's target must be a path"
    if "#" in request.raw_path:  # the rest of the URL would be dropped, even a dryRun parameter
        return "the request's target must not hold a #; write it as %23"
    name = unforwardable(request.headers)
    return name and f"the header {name} is not valid UTF-8"


class Gateway:
    def __init__(self, upstream: Upstream, directory: Directory, ready_timeout: float) -> None:
        self._upstream = upstream
        self._directory = directory
        self._draining = asyncio.Event()
        self._terminators = WatchTerminators(upstream, directory, self._draining)
        self._lists = Lists(upstream, directory, self._terminators)
        self._all_namespaces = AllNamespaces(upstream, directory, self._terminators)
        self._classes = Classes(upstream, directory, self._lists)
        self._reviews = Reviews(upstream, self._all_namespaces, self._classes)
        self._missing_namespace = MissingNamespace(upstream, directory)
        self._creation = Creation(
            upstream, self._missing_namespace, Readiness(upstream, directory, ready_timeout)
        )
        self._idle = asyncio.Event()
        self._idle.set()
        self._in_flight = 0

    async def handle(self, request: BaseRequest) -> StreamResponse:
        started = time.perf_counter()
        self._in_flight += 1
        self._idle.clear()
        try:
            reply = await self._answer(request)
        except StatusError as error:
            reply = error.reply
        except HTTPRequestEntityTooLarge as error:
            reply = failure(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "RequestEntityTooLarge", error.text or "")
        except (ClusterError, *NO_ANSWER) as error:
            # A client error's text has the API server's address, which is for the log alone.
            cause = str(error) if isinstance(error, ClusterError) else "the API server did not answer"
            log.warning("%s %r failed: %s", request.method, request.path, str(error) or cause)
            message = f"Allotment's gateway cannot serve this now: {cause}. A retry may work"
            reply = failure(HTTPStatus.SERVICE_UNAVAILABLE, "ServiceUnavailable", message)
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._idle.set()
        if self._draining.is_set():
            reply.force_close()
        observe(request, reply.status, time.perf_counter() - started)
        return reply

    def gauges(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("allotment_gateway_open_requests", "Including watches.", self._in_flight)

    async def drain(self, seconds: float) -> None:
        """Ends the watches, whose clients resume elsewhere, and lets other requests finish."""
        self._draining.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), seconds)

    async def _answer(self, request: BaseRequest) -> StreamResponse:
        method, path = request.method, request.raw_path.partition("?")[0]
        if problem := _error_in(request):
            raise bad_request(problem)
        if path in ("/health", "/ready"):
            return self._probe(path)
        if request.version == HttpVersion11 and request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        if method == "GET" and path in FILTERED and "Upgrade" not in request.headers:
            return await self._lists.answer(request, FILTERED[path])
        if method == "POST" and path == _NAMESPACES_PATH:
            return await self._creation.create(request)
        if method == "POST" and path in REVIEW_PATHS:
            return await self._reviews.answer(request)
        is_apply = method == "PATCH" and request.content_type == APPLY_PATCH
        if is_apply and (place := place_of(path)) and place.is_namespace:
            return await self._creation.apply(request, place.namespace)
        return await self._pass_through(request, path)

    async def _pass_through(self, request: BaseRequest, path: str) -> StreamResponse:
        answer = await self._upstream.forward(request)
        if answer.status == HTTPStatus.SWITCHING_PROTOCOLS:
            return await tunnel(request, answer)
        if answer.status == HTTPStatus.FORBIDDEN:
            refusal = await whole(answer)
            instead = await self._answer_forbidden(request, path)
            return refusal if instead is None else instead
        if answer.status in _UNREADABLE and is_joined(request.query.get("resourceVersion", "")):
            # The caller has gained the right to read the whole cluster. An informer would retry for ever.
            answer.close()
            return failure(HTTPStatus.GONE, "Expired", "that version is of other namespaces; list again")
        if answer.status == HTTPStatus.OK and is_watch(request.query):
            return await relay(request, answer, self._terminators.draining())
        return await relay(request, answer)

    async def _answer_forbidden(self, request: BaseRequest, path: str) -> StreamResponse | None:
        if place := place_of(path):
            is_absent = await self._missing_namespace.explains(request, place.namespace)
            return await self._missing_namespace.answer(request, place) if is_absent else None
        target = target_of(path) if request.method == "GET" and "Upgrade" not in request.headers else None
        if target is None or (caller := await self._upstream.identify(request)) is None:
            return None
        if kind := class_kind(target.group, target.plural):
            return await self._classes.answer(request, caller, kind, target.name)
        return None if target.name else await self._all_namespaces.answer(request, caller, target)

    def _probe(self, path: str) -> Response:
        if path == "/ready" and self._draining.is_set():
            return Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text="stopping\n")
        if path == "/ready" and not self._directory.is_synced():
            return Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text="still reading tenants\n")
        return Response(text="ok\n")
