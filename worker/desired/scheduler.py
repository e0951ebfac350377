"""The second scheduler's configuration, as a pure function of the profiles.

kube-scheduler reads its configuration only at its start. So the configuration is an annotation on the pod
template, which the pods mount: one write changes it and rolls it out, and no pod can read a stale copy.
"""

import json
from collections.abc import Mapping
from copy import deepcopy

from enforcement.policy.managed_metadata import merge_into
from tenants.labels import (
    PROFILE_PREFIX,
    SCHEDULER,
    SCHEDULER_CONFIGURATION,
    SCHEDULER_PROFILES,
    Object,
    annotations_of,
)
from tenants.spec.errors import validate
from tenants.spec.scheduling_profile import BY_SHAPE, ProfileSpec

LEASE_SECONDS = 15


def _profile(name: str, spec: ProfileSpec) -> Object:
    # Newer schedulers refuse a shape that the type does not use.
    unused = set() if spec.scoring_strategy.type == BY_SHAPE else {"requested_to_capacity_ratio"}
    constraints = [each.as_written() for each in spec.default_constraints]
    arguments = {
        "NodeResourcesFit": {
            "scoringStrategy": spec.scoring_strategy.model_dump(by_alias=True, exclude=unused)
        },
        "InterPodAffinity": {"hardPodAffinityWeight": spec.hard_pod_affinity_weight},
        "PodTopologySpread": {"defaultingType": spec.defaulting, "defaultConstraints": constraints},
    }
    profile: Object = {
        "schedulerName": PROFILE_PREFIX + name,
        "pluginConfig": [{"name": plugin, "args": args} for plugin, args in arguments.items()],
    }
    if spec.favours_full_nodes:  # this plugin favours empty ones, and can cancel the strategy out
        profile["plugins"] = {"score": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}}
    return profile


def configuration(profiles: Mapping[str, Object], namespace: str) -> Object:
    specs = {name: validate(ProfileSpec, spec, stored=True) for name, spec in sorted(profiles.items())}
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "leaderElection": {
            "resourceNamespace": namespace,
            "resourceName": SCHEDULER,
            "leaseDuration": f"{LEASE_SECONDS}s",
        },
        # With no profile at all, it would call itself default-scheduler and take everybody's pods.
        "profiles": [_profile(*each) for each in specs.items()] or [{"schedulerName": SCHEDULER}],
    }


def published_profiles(deployment: Object | None) -> dict[str, Object]:
    """The spec of each profile in the scheduler's present configuration."""
    return dict(json.loads(annotations_of(deployment or {"metadata": {}}).get(SCHEDULER_PROFILES, "{}")))


def with_profiles(deployment: Object, profiles: Mapping[str, Object]) -> Object:
    wanted = deepcopy(deployment)
    written = configuration(profiles, deployment["metadata"]["namespace"])
    for obj, key, value in (
        (wanted, SCHEDULER_PROFILES, profiles),
        (wanted["spec"]["template"], SCHEDULER_CONFIGURATION, written),
    ):
        merge_into(obj, {"annotations": {key: json.dumps(value, sort_keys=True, separators=(",", ":"))}})
    return wanted
