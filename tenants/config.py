"""Every setting, read from ALLOTMENT_* environment variables."""

import os
import re
from functools import cache
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from tenants.sentinel import SCHEMES, is_sentinel, parse_sentinel
from tenants.spec.scalars import DnsLabel, Regex, check_dns_label

PREFIX = "ALLOTMENT_"


class ConfigError(Exception):
    """A setting is missing or wrong. The message names its variable."""


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _check_kinds(kinds: tuple[str, ...]) -> tuple[str, ...]:
    for kind in kinds:
        if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*", kind):
            raise ValueError(f"{kind} is not <plural>.<group>, such as jobs.batch or secrets")
    return kinds


def _check_object_kinds(kinds: tuple[str, ...]) -> tuple[str, ...]:
    if "secrets" in kinds:
        raise ValueError("must not list secrets, since a spec holds no secret data; tenants use copies")
    return _check_kinds(kinds)


def _check_http_url(url: str) -> str:
    if url and not url.startswith(("http://", "https://")):
        raise ValueError("must start with https:// or http://")
    return url


def _check_secret_url(url: object) -> object:
    return _check_http_url(url) if isinstance(url, str) else url


def _check_server_url(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        if url and not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise ValueError(f"must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
        if is_sentinel(url):
            parse_sentinel(url)
            return url
        try:
            _ = url.startswith("sqlite") or urlsplit(url).port
        except ValueError:  # its message quotes a piece of the password
            raise ValueError("is not a URL; percent-encode any / ? # [ ] in its password") from None
        return url

    return AfterValidator(check)


DatabaseUrl = Annotated[str, _check_server_url("postgres", "postgresql", "sqlite")]
RedisUrl = Annotated[str, _check_server_url("redis", "rediss", *SCHEMES)]
CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]
HttpUrl = Annotated[str, AfterValidator(_check_http_url)]
BaseUrl = Annotated[HttpUrl, AfterValidator(lambda url: url.rstrip("/"))]


class Config(BaseSettings):
    """docs/configuration.md describes each field."""

    # Stripped, because a Secret that was made from a file ends in a newline.
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    public_url: BaseUrl = ""
    cluster_name: str = "Kubernetes"
    secret_key: SecretStr = SecretStr("")
    database_url: DatabaseUrl = "sqlite:///allotment.sqlite3"
    redis_url: RedisUrl = "redis://localhost:6379/0"
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"

    oidc_issuer: HttpUrl = ""
    oidc_client_id: str = "allotment"
    oidc_client_secret: SecretStr = SecretStr("")
    oidc_scopes: str = "openid email profile"
    oidc_username_claim: str = "email"
    # To the API server, a dash means no prefix.
    oidc_username_prefix: Annotated[str, AfterValidator(lambda prefix: "" if prefix == "-" else prefix)] = ""
    oidc_groups_claim: str = "groups"
    oidc_groups_prefix: str = ""
    oidc_trust_email: bool = False
    oidc_ca_file: str = ""
    oidc_end_session: bool = True
    admin_group: str = "allotment-admins"
    auditor_group: str = "allotment-auditors"
    admin_users: CommaList = ()
    auditor_users: CommaList = ()
    login_hours: float = Field(8, gt=0)
    group_rights_days: float = Field(1, gt=0)
    max_token_days: int = Field(365, gt=0, le=3650)
    api_requests_per_minute: int = Field(6000, gt=0)
    offboarding_grace_days: float = Field(7, ge=0, le=365)
    expiry_grace_hours: float = Field(24, gt=0, le=8760)

    api_server_url: HttpUrl = ""
    api_server_ca_file: str = ""
    kubectl_client_id: str = ""

    email_url: SecretStr = SecretStr("")
    email_ca_file: str = ""
    email_from: str = "allotment@localhost"
    notice_emails: CommaList = ()
    notice_webhook_url: Annotated[SecretStr, BeforeValidator(_check_secret_url)] = SecretStr("")
    notice_webhook_ca_file: str = ""
    notice_webhook_secret: SecretStr = SecretStr("")

    kubeconfig: str = ""
    cluster_ca_file: str = ""
    namespace: DnsLabel = "allotment-system"
    webhook_url: BaseUrl = ""
    cluster_roles: CommaList = ("admin", "edit", "view")
    deployers: CommaList = ()
    tenant_user_groups: CommaList = ()
    protected_namespace_regex: Regex = ""
    custom_rules: bool = False
    scheduler: bool = False
    counted_kinds: Annotated[CommaList, AfterValidator(_check_kinds)] = (
        "deployments.apps",
        "statefulsets.apps",
        "daemonsets.apps",
        "replicasets.apps",
        "replicationcontrollers",
        "jobs.batch",
        "cronjobs.batch",
        "horizontalpodautoscalers.autoscaling",
        "poddisruptionbudgets.policy",
        "configmaps",
        "serviceaccounts",
        "ingresses.networking.k8s.io",
        "resourceclaims.resource.k8s.io",
    )
    count_any_kind: bool = False
    object_kinds: Annotated[CommaList, AfterValidator(_check_object_kinds)] = (
        "configmaps",
        "serviceaccounts",
        "roles.rbac.authorization.k8s.io",
        "rolebindings.rbac.authorization.k8s.io",
        "networkpolicies.networking.k8s.io",
        "poddisruptionbudgets.policy",
    )
    source_namespaces: CommaList = ()
    external_certificate: bool = False
    webhook_drain_seconds: float = Field(5, ge=0, le=60)

    ledger_url: RedisUrl = ""
    ledger_fallback: bool = False

    gateway_url: BaseUrl = ""
    gateway_ca_file: str = ""
    gateway_cert_file: str = ""
    gateway_key_file: str = ""
    gateway_wait_seconds: float = Field(20, gt=0)
    gateway_max_namespaces: int = Field(100, ge=1)
    gateway_max_watches: int = Field(800, ge=2)

    @field_validator("source_namespaces")
    @classmethod
    def _offers_nothing_of_the_platform(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        for name in map(check_dns_label, names):
            if name.startswith("kube-") or name == info.data.get("namespace"):
                raise ValueError(f"must not list {name}, since tenants could then copy every Secret in it")
        return names

    def require(self, *fields: str) -> None:
        missing = [PREFIX + field.upper() for field in fields if not getattr(self, field)]
        if missing:
            raise ConfigError(f"set {', '.join(missing)}")

    def service_account(self, process: str) -> str:
        """The name under which the API server knows one of our processes."""
        return f"system:serviceaccount:{self.namespace}:allotment-{process}"

    def tenant_url(self, tenant: str) -> str:
        return f"{self.public_url}/tenants/{tenant}/"


def unknown_variables() -> list[str]:
    """Likely misspellings. They are not errors, since Kubernetes also sets variables with our prefix."""
    known = {PREFIX + field.upper() for field in (*Config.model_fields, "url", "token", "sandbox_kubernetes")}
    service_link = re.compile(r".*_(SERVICE_HOST|PORT)(_.*)?")
    return sorted(
        name
        for name in os.environ
        if name.startswith(PREFIX) and name not in known and not service_link.fullmatch(name)
    )


@cache
def config() -> Config:
    try:
        return Config()
    except ValidationError as error:
        causes = (f"{PREFIX}{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
        raise ConfigError("; ".join(causes)) from None
