"""Writes our cluster objects as the Helm chart's templates. Run it with `./dev chart`."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import Object, name_of
from worker.install.apply import ALL_OPTIONS, cluster_objects

_HEADER = "# Made by `./dev chart` from worker/install/. Do not edit.\n"

# Placeholder settings. _REPLACEMENTS swaps them for the chart's values in the rendered YAML.
_NAMESPACE, _ROLE, _REGEX = "stand-in-namespace", "stand-in-role", "stand-in-regex"
_DEPLOYER = "stand-in-deployer"
_PLURAL, _GROUP = "stand-in-plural", "stand-in-group"
_OBJECTS, _OBJECTS_GROUP, _SOURCE = "stand-in-objects", "stand-in-api", "stand-in-source"
_SETTINGS = Config.model_construct(
    namespace=_NAMESPACE,
    cluster_roles=(_ROLE,),
    protected_namespace_regex=_REGEX,
    deployers=(_DEPLOYER,),
    counted_kinds=(f"{_PLURAL}.{_GROUP}",),
    object_kinds=(f"{_OBJECTS}.{_OBJECTS_GROUP}",),
    source_namespaces=(_SOURCE,),
).model_copy(update=ALL_OPTIONS)
_REPLACEMENTS = {
    r"\{\{": '{{ "{{" }}',
    rf": {_NAMESPACE}$": ": {{ quote .Release.Namespace }}",
    _NAMESPACE: "{{ .Release.Namespace }}",
    rf"^( *)- {_ROLE}$": r"\1{{- range .Values.clusterRoles }}\n\1- {{ quote . }}\n\1{{- end }}",
    rf"^- apiGroups:\n  - {_GROUP}\n(?:  .*\n)+": r"{{- range .Values.countedKinds }}\n\g<0>{{- end }}\n",
    # A rule of a role or of an admission policy: a list's item, with the lines indented below it.
    rf"^( *)- (?:operations:\n(?:\1  - .*\n)+\1  )?apiGroups:\n\1  - {_OBJECTS_GROUP}\n(?:\1  .*\n)+": (
        r"{{- range .Values.objectKinds }}\n\g<0>{{- end }}\n"
    ),
    f"{_GROUP}|{_OBJECTS_GROUP}": '{{ splitList "." . | rest | join "." | quote }}',
    f"{_PLURAL}|{_OBJECTS}": '{{ splitList "." . | first | quote }}',
    f"'\"{_REGEX}\"'": "{{ toRawJson .Values.protectedNamespaceRegex | quote }}",
}
_CONDITIONS = {
    "custom_rules": ".Values.customRules",
    "count_any_kind": ".Values.countAnyKind",
    "external_certificate": "not .Values.certManager.enabled",
    "scheduler": "(.Values.scheduler).enabled",  # with --reuse-values, the whole section may be missing
}
# Helm and Argo CD must keep the CRD, because deleting it deletes every Tenant object.
_KEEP = {"helm.sh/resource-policy": "keep", "argocd.argoproj.io/sync-options": "Delete=false,Prune=false"}
_FILES = {
    kinds.DEFINITIONS: "crd.yaml",
    **dict.fromkeys(kinds.WEBHOOK_CONFIGURATIONS, "webhook-configurations.yaml"),
    **dict.fromkeys(kinds.TENANT_POLICIES, "confinement.yaml"),
}


def _conditions() -> Iterator[tuple[tuple[Resource, str], str]]:
    """Finds each optional object and its Helm condition, by seeing what a flipped setting removes."""

    def keys(settings: Config) -> set[tuple[Resource, str]]:
        return {(resource, name_of(obj)) for resource, obj in cluster_objects(settings)}

    for setting, value in ALL_OPTIONS.items():
        for key in keys(_SETTINGS) - keys(_SETTINGS.model_copy(update={setting: not value})):
            yield key, _CONDITIONS[setting]


def _with_deployers(scalar: re.Match[str]) -> str:
    pattern = yaml.safe_load(scalar[0]).replace(json.dumps([_DEPLOYER]), "%s")
    return "{{ toRawJson .Values.deployers | printf " + json.dumps(pattern) + " | quote }}"


def _template(resource: Resource, obj: Object) -> str:
    whole = resource.typed(obj)
    if resource is kinds.DEFINITIONS:
        whole["metadata"] = obj["metadata"] | {"annotations": _KEEP}
    # Through JSON, so that shared parts do not become YAML anchors.
    text = yaml.safe_dump(json.loads(json.dumps(whole)), sort_keys=False, width=sys.maxsize)
    for pattern, replacement in _REPLACEMENTS.items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return "---\n" + re.sub(rf"(?<=expression: ).*{_DEPLOYER}.*", _with_deployers, text)


def templates() -> dict[str, str]:
    files: dict[str, str] = {}
    conditions = dict(_conditions())
    for resource, obj in cluster_objects(_SETTINGS):
        if resource is kinds.NAMESPACES:  # Helm creates the namespace
            continue
        text, name = _template(resource, obj), _FILES.get(resource, "rbac.yaml")
        if condition := conditions.get((resource, name_of(obj))):
            text = "{{- if " + condition + " }}\n" + text + "{{- end }}\n"
        if _SOURCE in text:
            text = text.replace(".Release", "$.Release").replace(_SOURCE, "{{ quote . }}")
            text = "{{- range .Values.sourceNamespaces }}\n" + text + "{{- end }}\n"
        files[name] = files.get(name, _HEADER) + text
    return files


if __name__ == "__main__":
    for file_name, content in templates().items():
        Path(sys.argv[1], file_name).write_text(content)
