"""The steps of a run. Each builds on those before it, and raises StepError or ClusterError if it fails."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from enforcement.policy.tenant import parse_tenant
from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError, ConflictError
from tenants.cluster.resources import NAMESPACES, PODS, SECRETS, TENANTS, Resource
from tenants.labels import TENANT, Object, name_of
from tenants.spec.status import TenantStatus
from worker.install.probe import admission_trouble, is_switched_off
from worker.tools.owner import Action, Owner
from worker.tools.smoke import objects
from worker.tools.smoke.objects import NAMESPACE_QUOTA, POD_LIMIT
from worker.tools.smoke.pods import require_ready
from worker.tools.smoke.waiting import NotYetError, StepError, Waiter, is_temporary

# No resolver answers for .invalid, and the pod is only a dry run.
_FOREIGN_IMAGE = "registry.invalid/pause:3"


def _exceeded(key: str, limit: int) -> str:
    return f"exceeded quota: requested {key}=1, used {key}={limit}, limited {key}={limit}"


class Story:
    def __init__(self, cluster: Cluster, image: str, waiter: Waiter) -> None:
        self.name = objects.new_name()
        self._cluster, self._image, self._until = cluster, image, waiter.until
        *self._namespaces, self._extra_namespace = objects.namespace_names(self.name)
        self._pods = {f"pod-{n + 1}": self._namespaces[n % NAMESPACE_QUOTA] for n in range(POD_LIMIT)}
        self.steps: dict[str, Callable[[], None]] = {
            "The API server asks the webhook": self._ask_webhook,
            "A new tenant becomes Ready": self._create_tenant,
            f"Its owner creates {NAMESPACE_QUOTA} namespaces": self._create_namespaces,
            "One more namespace is refused": self._exceed_namespace_quota,
            "The owner has no access to kube-system": self._review_access,
            "Only the tenant's registry is allowed": self._try_registries,
            "A pod with hostPID is refused": self._try_host_pid,
            f"{POD_LIMIT} pods are admitted across the namespaces": self._create_pods,
            "One more pod is refused in each namespace": self._exceed_pod_limit,
            "The pods are scheduled and become Ready": self._wait_for_pods,
            "The tenant's status shows the usage": self._read_usage,
            "Deleting a pod makes room in another namespace": self._move_pod,
        }

    @cached_property
    def _owner(self) -> Owner:
        return Owner(self._cluster, parse_tenant(self._read_tenant()))

    def _read_tenant(self) -> Object:
        return self._cluster.request("GET", TENANTS.path("", self.name))

    def _status(self) -> TenantStatus:
        return TenantStatus.model_validate(self._read_tenant().get("status") or {})

    def _require_ready(self, namespaces: list[str]) -> None:
        status = self._status()
        if not status.conditions:
            raise NotYetError("the tenant has no status, which takes a running watcher and worker")
        if status.conditions[0].status != "True":
            raise NotYetError(f"the tenant is not Ready: {status.conditions[0].message}")
        if missing := [each for each in namespaces if each not in status.namespaces]:
            raise NotYetError(f"the tenant's status does not list {missing[0]}")

    def _create(self, resource: Resource, namespace: str, body: Object) -> None:
        with suppress(ConflictError):  # an earlier attempt worked, and its answer was lost
            self._owner.create(resource, namespace, body)

    def _expect_refusal(self, what: str, attempt: Callable[[], object], reason: str) -> None:
        def check() -> None:
            try:
                attempt()
            except ClusterError as error:
                if reason in str(error):
                    return
                if is_temporary(error):
                    raise
                raise StepError(
                    f"{what} was refused for another reason: {error}",
                    "If that is from another admission policy, exempt the namespaces named smoke-test-*.",
                ) from None
            raise StepError(f"{what} was admitted")

        self._until(check)

    def _ask_webhook(self) -> None:
        if is_switched_off(self._cluster):
            raise StepError(
                "enforcement is off (break glass)", "Run `allotment enforcement on` once the outage is over."
            )

        def check() -> None:
            if trouble := admission_trouble(self._cluster):
                raise NotYetError(trouble)

        self._until(check)

    def _create_tenant(self) -> None:
        def create() -> None:
            with suppress(ConflictError):
                self._cluster.create(TENANTS, objects.tenant(self.name, self._image))

        self._until(create)
        self._until(partial(self._require_ready, []))

    def _namespace(self, name: str) -> Object:
        return {"metadata": {"name": name, "labels": {TENANT: self.name}}}

    def _create_namespaces(self) -> None:
        for name in self._namespaces:
            self._until(partial(self._create, NAMESPACES, "", self._namespace(name)))
        self._until(partial(self._require_ready, self._namespaces))

    def _exceed_namespace_quota(self) -> None:
        attempt = partial(self._create, NAMESPACES, "", self._namespace(self._extra_namespace))
        self._expect_refusal("the namespace", attempt, _exceeded("namespaces", NAMESPACE_QUOTA))

    def _review_access(self) -> None:
        inside, outside = (
            [Action("create", PODS, namespace), Action("get", SECRETS, namespace)]
            for namespace in (self._namespaces[0], "kube-system")
        )

        def check() -> None:
            allowed = self._owner.allowed_among(inside + outside)
            if too_much := [each for each in outside if each in allowed]:
                raise StepError(
                    f"the owner may {too_much[0]}",
                    "Remove the binding that gives this right to the group system:authenticated.",
                )
            if too_little := [each for each in inside if each not in allowed]:
                raise NotYetError(f"the owner may not {too_little[0]}")

        self._until(check)

    def _dry_run(self, image: str, **fields: object) -> None:
        self._owner.dry_run_create(PODS, self._namespaces[0], objects.pod("dry-run", image, **fields))

    def _try_registries(self) -> None:
        self._until(partial(self._dry_run, self._image))
        reason = "on registry.invalid is not allowed"
        self._expect_refusal(f"the image {_FOREIGN_IMAGE}", partial(self._dry_run, _FOREIGN_IMAGE), reason)

    def _try_host_pid(self) -> None:
        attempt = partial(self._dry_run, self._image, hostPID=True)
        self._expect_refusal("the pod", attempt, "violates PodSecurity")

    def _create_pod(self, name: str, namespace: str) -> None:
        self._create(PODS, namespace, objects.pod(name, self._image))

    def _create_pods(self) -> None:
        for name, namespace in self._pods.items():
            self._until(partial(self._create_pod, name, namespace))

    def _exceed_pod_limit(self) -> None:
        reason = f"tenant {self.name}: {_exceeded('pods', POD_LIMIT)}"
        for namespace in self._namespaces:
            attempt = partial(self._create_pod, "one-more", namespace)
            self._expect_refusal(f"the pod in {namespace}", attempt, reason)

    def _wait_for_pods(self) -> None:
        def check() -> None:
            found = {name_of(pod): pod for each in self._namespaces for pod in self._owner.items(PODS, each)}
            for name in self._pods:
                if name not in found:
                    raise StepError(f"pod {name} was deleted or evicted", "Run the smoke test again.")
                require_ready(found[name])

        self._until(check)

    def _read_usage(self) -> None:
        def check() -> None:
            used = [each.used.get("pods") for each in self._status().quotas]
            if used != [str(POD_LIMIT)]:
                raise NotYetError(f"the status counts {used[0] if used else 'no'} pods, and not {POD_LIMIT}")

        self._until(check)

    def _move_pod(self) -> None:
        def create() -> None:
            try:
                self._create_pod("one-more", self._namespaces[-1])
            except ClusterError as error:
                if "exceeded quota" in str(error):
                    raise NotYetError(f"the deleted pod still counts: {error}") from None
                raise

        name, namespace = next(iter(self._pods.items()))
        self._until(partial(self._owner.delete, PODS, namespace, name))
        self._until(create)
