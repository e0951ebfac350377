"""Nested parts of a spec as flat rows. Editing one may regroup its items, and never changes their meaning."""

import re
from typing import Any

from django import forms

from portal.forms.fields import Column, Row, RowsField, split_words
from tenants.spec.merging import Spec
from tenants.spec.people import SERVICE_ACCOUNT_PREFIX

QUOTA_KEYS = (
    *("pods", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory", "requests.storage"),
    *("persistentvolumeclaims", "services", "services.loadbalancers", "services.nodeports"),
    *("secrets", "configmaps", "count/jobs.batch", "requests.nvidia.com/gpu"),
)
WHO = (
    Column("kind", "Kind", choices=("User", "Group", "Team", "ServiceAccount")),
    Column("name", "Name", placeholder="alice@example.com, or a group or team"),
)
_AMOUNT = (
    Column("resource", "Resource", placeholder="requests.cpu", suggestions=QUOTA_KEYS),
    Column("limit", "Limit", amount_of="resource"),
)


class CapsField(RowsField):
    def __init__(self, **options: Any) -> None:
        super().__init__(Column("namespace", "Namespace", placeholder="oil-dev"), *_AMOUNT, **options)

    def from_spec(self, items: Any) -> list[Row]:
        return [
            {"namespace": namespace, "resource": key, "limit": text}
            for namespace, cap in (items or {}).items()
            for key, text in cap.get("hard", {}).items()
        ]

    def clean(self, value: list[Row]) -> Spec:
        caps: Spec = {}
        for row in value:
            hard = caps.setdefault(row["namespace"], {"hard": {}})["hard"]
            if row["resource"] in hard:
                raise forms.ValidationError(f"{row['resource']} appears twice for {row['namespace']}")
            hard[row["resource"]] = row["limit"]
        return caps


class BindingsField(RowsField):
    def __init__(self, **options: Any) -> None:
        where = Column("environments", "Environments", placeholder="All")
        super().__init__(Column("clusterRole", "ClusterRole", placeholder="view"), *WHO, where, **options)

    def from_spec(self, items: Any) -> list[Row]:
        def name(subject: Spec) -> str:
            if subject["kind"] == "ServiceAccount" and subject.get("namespace"):
                return f"{SERVICE_ACCOUNT_PREFIX}{subject['namespace']}:{subject['name']}"
            return str(subject["name"])

        return [
            {"clusterRole": binding["clusterRoleName"], "kind": subject["kind"], "name": name(subject)}
            | {"environments": ", ".join(binding.get("environments") or ())}
            for binding in items or ()
            for subject in binding.get("subjects", ())
        ]

    def clean(self, value: list[Row]) -> list[Spec]:
        bindings: dict[tuple[str, ...], Spec] = {}
        for row in value:
            role, names = row["clusterRole"], split_words(row["environments"])
            new = {"clusterRoleName": role, "subjects": []} | ({"environments": names} if names else {})
            binding = bindings.setdefault((role, *names), new)
            binding["subjects"].append({"kind": row["kind"], "name": row["name"]})
        return list(bindings.values())


_BOUNDS = {
    "defaultRequest": "Default request",
    "default": "Default limit",
    "min": "Least",
    "max": "Most",
    "maxLimitRequestRatio": "Limit ÷ request",
}


class LimitRangesField(RowsField):
    def __init__(self, **options: Any) -> None:
        resources = ("cpu", "memory", "ephemeral-storage", "storage")
        super().__init__(
            Column("type", "Type", choices=("Container", "Pod", "PersistentVolumeClaim")),
            Column("resource", "Resource", placeholder="memory", suggestions=resources),
            *(
                Column(key, label, amount_of="" if key.endswith("Ratio") else "resource")
                for key, label in _BOUNDS.items()
            ),
            named_by=["type", "resource"],
            **options,
        )

    def from_spec(self, items: Any) -> list[Row]:
        return [
            {"type": limit["type"], "resource": resource}
            | {bound: limit.get(bound, {}).get(resource, "") for bound in _BOUNDS}
            for item in items or ()
            for limit in item["limits"]
            for resource in dict.fromkeys(key for bound in _BOUNDS for key in limit.get(bound, ()))
        ]

    def clean(self, value: list[Row]) -> list[Spec]:
        """Puts the rows in one LimitRange. A repeated type and resource goes in a further one."""
        ranges: list[dict[str, Spec]] = []
        seen: list[tuple[str, str]] = []
        for row in value:
            if not any(row[bound] for bound in _BOUNDS):
                raise forms.ValidationError(f"Give {row['resource']} at least one amount.")
            depth = seen.count((row["type"], row["resource"]))
            seen.append((row["type"], row["resource"]))
            if depth == len(ranges):
                ranges.append({})
            limit = ranges[depth].setdefault(row["type"], {"type": row["type"]})
            for bound in filter(row.get, _BOUNDS):
                limit.setdefault(bound, {})[row["resource"]] = row[bound]
        return [{"limits": list(limits.values())} for limits in ranges]


_SCOPE = re.compile(r"(?P<absent>!)?(?P<name>\w+)(?:(?P<sign>!?=)(?P<values>\S+))?")
_SIGNS = {"In": "{}={}", "NotIn": "{}!={}", "Exists": "{}", "DoesNotExist": "!{}"}


def _scopes_text(item: Spec) -> str:
    selected = [
        _SIGNS[each["operator"]].format(each["scopeName"], "|".join(each.get("values", ())))
        for each in item.get("scopeSelector", {}).get("matchExpressions", ())
    ]
    return ", ".join([*item.get("scopes", ()), *selected])


def _scopes(text: str) -> Spec:
    plain, selected = [], []
    for word in split_words(re.sub(r"\s*(!?=|\|)\s*", r"\1", text)):
        found = _SCOPE.fullmatch(word)
        if found is None or (found["absent"] and found["sign"]):
            raise forms.ValidationError(f"{word} is not a scope. Write BestEffort or PriorityClass=high|low.")
        if found["sign"]:
            operator = "In" if found["sign"] == "=" else "NotIn"
            selected.append(
                {"scopeName": found["name"], "operator": operator, "values": found["values"].split("|")}
            )
        elif found["absent"]:
            selected.append({"scopeName": found["name"], "operator": "DoesNotExist"})
        else:
            plain.append(found["name"])
    selector = {"scopeSelector": {"matchExpressions": selected}} if selected else {}
    return ({"scopes": plain} if plain else {}) | selector


class ScopedQuotasField(RowsField):
    def __init__(self, **options: Any) -> None:
        scopes = Column("scopes", "Scopes", placeholder="Everything")
        super().__init__(*_AMOUNT, scopes, named_by=["resource", "scopes"], **options)

    def from_spec(self, items: Any) -> list[Row]:
        return [
            {"resource": key, "limit": text, "scopes": _scopes_text(item)}
            for item in items or ()
            for key, text in item.get("hard", {}).items()
        ]

    def clean(self, value: list[Row]) -> list[Spec]:
        items: list[Spec] = []
        for row in value:
            scopes = _scopes(row["scopes"])
            fitting = (
                item
                for item in items
                if item | {"hard": None} == scopes | {"hard": None} and row["resource"] not in item["hard"]
            )
            if (item := next(fitting, None)) is None:
                items.append(item := {"hard": {}} | scopes)
            item["hard"][row["resource"]] = row["limit"]
        return items
