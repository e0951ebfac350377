"""Reads who someone is from their claims, the way the API server does."""

from typing import TypeGuard

from portal.auth.provider import Claims, LoginError
from tenants.actions.accounts import Profile
from tenants.config import Config


def _usable(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and bool(value) and value.isprintable()


def _username(claims: Claims, config: Config) -> tuple[str, str]:
    """The user's name in the cluster, and a notice that explains why if the name is empty."""
    claim = config.oidc_username_claim
    if not _usable(claims.get(claim)):
        raise LoginError(f"the identity provider sent no {claim} claim")
    if claim == "email":
        if "email_verified" in claims and claims["email_verified"] is not True:
            raise LoginError(f"the identity provider has not verified the address {claims[claim]}")
        if "email_verified" not in claims and not config.oidc_trust_email:
            return "", (
                f"Your identity provider does not say that {claims[claim]} is verified, so only your groups "
                "give you access. An admin can set ALLOTMENT_OIDC_TRUST_EMAIL."
            )
    name = config.oidc_username_prefix + claims[claim]
    if name.startswith("system:"):
        return "", f"The name {name} is reserved by Kubernetes, so only your groups give you access."
    return name, ""


def read_groups(claims: Claims, config: Config) -> list[str]:
    given = claims.get(config.oidc_groups_claim)
    names = (
        config.oidc_groups_prefix + each
        for each in (given if isinstance(given, list) else [given])
        if _usable(each)
    )
    return sorted({name for name in names if not name.startswith("system:")})


def _email(claims: Claims, config: Config) -> str:
    is_verified = claims.get("email_verified", config.oidc_trust_email) is True
    return claims["email"] if is_verified and _usable(claims.get("email")) else ""


def read_profile(claims: Claims, config: Config, id_token: Claims) -> Profile:
    """`claims` are the ID token's, with what userinfo has added."""
    if not _usable(claims["sub"]):
        raise LoginError("the identity provider sent no sub claim")
    username, notice = _username(claims, config)
    # Entra ID sends a reference in place of the groups when there are more than 200.
    if config.oidc_groups_claim in (claims.get("_claim_names") or ()):
        notice += " You are in more groups than your identity provider will list, so none of them count here."
    # The API server reads only the ID token.
    userinfo_only = [
        each
        for each in (config.oidc_username_claim, config.oidc_groups_claim)
        if claims.get(each) and each not in id_token
    ]
    if userinfo_only:
        notice += f" Your ID token lacks the claim {' and '.join(userinfo_only)}, which kubectl needs."
    names = (claims.get("name"), claims[config.oidc_username_claim])
    return Profile(
        identity=f"{config.oidc_issuer}#{claims['sub']}",
        name_in_cluster=username,
        display_name=next(str(name) for name in names if _usable(name)),
        groups=read_groups(claims, config),
        login_notice=notice.strip(),
        email=_email(claims, config),
        userinfo_claims=" and ".join(userinfo_only),
    )
