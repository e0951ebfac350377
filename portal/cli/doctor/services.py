"""Checks of the settings, and of the servers that they name."""

from collections import Counter

from django.db import Error as DatabaseError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from redis import Redis, RedisError

from portal.auth.provider import LoginError, discovery
from portal.cli.doctor.finding import ProblemError
from portal.cli.safety import is_local, unsafe_addresses
from tenants.actions.restoration import waiting_for_an_admin
from tenants.config import ConfigError, config, unknown_variables
from tenants.labels import LEDGER_LEASE
from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis, queue_redis
from worker.notices import mail_connection

_WITH_HEARTBEATS = ("worker", "watcher", "webhook")


def settings() -> str:
    remedy = "Correct the environment. docs/configuration.md lists every setting"
    try:
        config().require("public_url", "oidc_issuer")
    except ConfigError as error:
        raise ProblemError(error, remedy) from None
    problems = [f"{name} is not a setting" for name in unknown_variables()]
    if problems := problems + ([] if is_local(config()) else list(unsafe_addresses(config()))):
        raise ProblemError("; ".join(problems), remedy)
    return f"the portal is at {config().public_url}"


def database() -> str:
    try:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            raise ProblemError("its tables are missing or out of date", "Run `allotment migrate`")
        if waiting := waiting_for_an_admin():
            raise ProblemError(
                f"it was restored, and these wait for an admin: {waiting}",
                "Check each in the portal, and then save or delete it",
            )
    except DatabaseError as error:
        raise ProblemError(error, "Start the database, or correct ALLOTMENT_DATABASE_URL") from None
    return f"{connection.display_name}, with its tables up to date"


def _info(redis: Redis, variable: str) -> dict[str, object]:
    try:
        info: dict[str, object] = redis.info()
    except RedisError as error:
        raise ProblemError(error, f"Start Redis, or correct {variable}") from None
    if info.get("cluster_enabled") or info.get("role") != "master":
        raise ProblemError("it is a replica, or in cluster mode", f"Point {variable} at a single primary")
    return info


def queue() -> str:
    _info(queue_redis(), "ALLOTMENT_REDIS_URL")
    return "Redis answers"


def ledger() -> str:
    variable = "ALLOTMENT_LEDGER_URL" if config().ledger_url else "ALLOTMENT_REDIS_URL"
    info = _info(ledger_redis(), variable)
    if (policy := info.get("maxmemory_policy")) is None:
        if info.get("evicted_keys"):
            raise ProblemError("its Redis has dropped keys", "Give it more memory, or the policy noeviction")
        return "Redis answers, and has evicted nothing. It does not report its maxmemory-policy"
    if policy != "noeviction":
        raise ProblemError(f"its Redis may drop keys, under {policy}", "Set maxmemory-policy to noeviction")
    return "Redis answers, and evicts nothing"


def processes() -> str:
    try:
        replicas = Counter(each.process for each in heartbeats.alive(ledger_redis()))
    except RedisError:
        raise ProblemError("cannot read their heartbeats from Redis", "Fix the ledger first") from None
    if silent := [process for process in _WITH_HEARTBEATS if not replicas[process]]:
        raise ProblemError(
            f"no heartbeat from the {' or the '.join(silent)}",
            f"See `kubectl -n {config().namespace} logs deploy/allotment-{silent[0]}`",
        )
    if refusing := replicas[heartbeats.WITHOUT_LEASE]:
        raise ProblemError(
            f"{refusing} webhook process(es) cannot renew the Lease {LEDGER_LEASE}, and so refuse new pods",
            f"See `kubectl -n {config().namespace} logs deploy/allotment-webhook`",
        )
    return f"{replicas['worker']} worker, {replicas['webhook']} webhook, and a leading watcher"


def login() -> str:
    if not config().oidc_issuer:
        raise ProblemError("there is no issuer", "Set ALLOTMENT_OIDC_ISSUER")
    try:
        return f"{discovery()['issuer']} answers"
    except (LoginError, OSError) as error:
        raise ProblemError(
            f"{error}: {error.__cause__}" if error.__cause__ else error,
            "Correct ALLOTMENT_OIDC_ISSUER. For a private CA, set ALLOTMENT_OIDC_CA_FILE",
        ) from None


def mail() -> str:
    if not config().email_url.get_secret_value():
        return "no server is set, so none is sent"
    try:
        with mail_connection():
            return "the server answers"
    except OSError as error:
        raise ProblemError(
            error,
            "Start the mail server, or correct ALLOTMENT_EMAIL_URL. "
            "For a private CA, set ALLOTMENT_EMAIL_CA_FILE",
        ) from None
