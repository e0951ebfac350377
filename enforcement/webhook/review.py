"""Decodes and encodes AdmissionReview objects."""

import base64
from typing import Any, Literal

import msgspec

from enforcement.admission.request import Caller, Request
from enforcement.admission.verdict import Allowed, RefusalError


class MalformedReviewError(Exception):
    pass


class _Resource(msgspec.Struct):
    resource: str
    group: str = ""


class _User(msgspec.Struct):
    username: str = ""
    groups: tuple[str, ...] = ()


class _Request(msgspec.Struct, rename="camel"):
    uid: str
    resource: _Resource
    operation: Literal["CREATE", "UPDATE", "DELETE"]
    user_info: _User
    sub_resource: str = ""
    namespace: str = ""
    object: dict[str, Any] | None = None
    old_object: dict[str, Any] | None = None
    dry_run: bool = False


class _Review(msgspec.Struct, rename="camel"):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: _Request


_decoder = msgspec.json.Decoder(_Review)


def read_review(body: bytes, *, as_operator: bool) -> tuple[str, Request]:
    """Returns the review's UID and its request."""
    try:
        asked = _decoder.decode(body).request
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise MalformedReviewError(str(error)) from None
    obj = None if asked.operation == "DELETE" else asked.object or {}
    old = None if asked.operation == "CREATE" else asked.old_object or {}
    for field, value in (("object", obj), ("oldObject", old)):
        if value is not None and not isinstance(value.get("metadata"), dict):
            raise MalformedReviewError(f"{asked.operation} needs request.{field}, with its metadata")
    group, plural = asked.resource.group, asked.resource.resource
    return asked.uid, Request(
        caller=Caller(asked.user_info.username, asked.user_info.groups, as_operator),
        resource=f"{plural}.{group}" if group else plural,
        namespace=asked.namespace,
        obj=obj,
        old=old,
        subresource=asked.sub_resource,
        dry_run=asked.dry_run,
    )


def write_review(uid: str, verdict: Allowed | RefusalError) -> bytes:
    response: dict[str, Any] = {"uid": uid, "allowed": isinstance(verdict, Allowed)}
    if isinstance(verdict, RefusalError):
        response["status"] = {"code": verdict.code, "reason": verdict.reason, "message": str(verdict)}
    else:
        if verdict.warnings:
            response["warnings"] = verdict.warnings
        if verdict.patch:
            response["patchType"] = "JSONPatch"
            response["patch"] = base64.b64encode(msgspec.json.encode(verdict.patch)).decode()
    return msgspec.json.encode(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    )
