"""The room that the ledger holds for a namespace whose pods were removed for its sleep."""

from redis import Redis

from enforcement.ledger.client import PREFIX
from enforcement.policy.sleep.record import record_of
from enforcement.quota.usage import Usage
from tenants.labels import Object, environment_of, is_terminating

Hold = dict[str, str]
"""A usage in the ledger's format."""


def hold_of(namespace: Object) -> Hold:
    held = {} if is_terminating(namespace) else record_of(namespace).held
    return {
        slot: amount
        for scope_class, amounts in held.items()
        for slot, amount in Usage(scope_class, amounts)
        .in_environment(environment_of(namespace))
        .slots()
        .items()
    }


def stored_hold(redis: Redis, tenant: str, namespace: str) -> Hold:
    found = redis.hgetall(f"{PREFIX}held/{tenant}/{namespace}")
    return {str(slot): str(amount) for slot, amount in found.items()}
