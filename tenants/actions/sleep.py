"""Puts a namespace to sleep, or wakes it, ahead of its environment's window."""

from django.db import transaction

from tenants.actions.lookups import look_up
from tenants.actions.operations import submit_on_namespace
from tenants.models import Lookup, Namespace, Operation
from tenants.models.operation_kinds import Kind
from tenants.permissions import Actor


@transaction.atomic
def sleep_namespace(actor: Actor, namespace: Namespace) -> Operation:
    return submit_on_namespace(actor, Kind.SLEEP_NAMESPACE, namespace)


@transaction.atomic
def wake_namespace(actor: Actor, namespace: Namespace) -> Operation:
    return submit_on_namespace(actor, Kind.WAKE_NAMESPACE, namespace)


def preview_sleep(actor: Actor, namespace: Namespace) -> Lookup:
    return look_up(actor, Kind.PREVIEW_SLEEP, namespace.tenant, namespace.name)
