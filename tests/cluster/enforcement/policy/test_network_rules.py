import pytest

from tenants.cluster.resources import (
    ENDPOINT_SLICES,
    ENDPOINTS,
    GATEWAY_CLASSES,
    GATEWAYS,
    GRPC_ROUTES,
    HTTP_ROUTES,
    INGRESS_CLASSES,
    INGRESSES,
    NAMESPACES,
    SERVICES,
)
from tenants.labels import name_of
from tests.support.objects import named, service, unique
from tests.support.platform import eventually_refused, race, refused
from tests.support.rules import gateway, ingress, install_gateway_api, marked, route
from tests.support.waiting import eventually, settles_at


@pytest.fixture(scope="module", autouse=True)
def _gateway_api(platform):
    install_gateway_api(platform.admin)


class TestServices:
    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        options = {
            "allowedServices": {"nodePort": False, "loadBalancer": False, "externalName": False},
            "externalIPs": {"allowed": ["192.0.2.0/24", "2001:db8::1"]},
            "forbiddenLabels": {"denied": ["Example.Tier"]},
            "forbiddenAnnotations": {"deniedRegex": "^lb\\.example\\.com/[A-Z]"},
        }
        return platform.team({"serviceOptions": options}, 1)

    @pytest.mark.parametrize(
        ("spec", "twin", "reason"),
        [
            ({"type": "NodePort"}, {}, "the service type NodePort is not allowed (allowed: ClusterIP)"),
            ({"type": "LoadBalancer"}, {}, "the service type LoadBalancer is not allowed"),
            (
                {"type": "ExternalName", "externalName": "a.test"},
                {},
                "the service type ExternalName is not allowed",
            ),
            (
                {"externalIPs": ["192.0.3.1"]},
                {"externalIPs": ["192.0.2.1"]},
                'the external IP "192.0.3.1" is not',
            ),
            (
                {"externalIPs": ["2001:db8::2"]},
                {"externalIPs": ["2001:db8::1"]},
                'the external IP "2001:db8::2" is not',
            ),
        ],
    )
    def test_exposure_is_checked_on_create_and_update(self, team, spec, twin, reason):
        with refused(reason):
            team.owner.dry_run(SERVICES, service(team.namespaces[0], **spec))
        made = team.owner.create(SERVICES, service(team.namespaces[0], **twin))
        with refused(reason):
            team.owner.patch(SERVICES, made, {"spec": spec})

    @pytest.mark.parametrize(
        ("part", "key", "twin"),
        [
            ("labels", "Example.Tier", "example.tier"),
            ("annotations", "lb.example.com/Public", "lb.example.com/note"),
        ],
    )
    def test_forbidden_keys_are_matched_in_their_own_case_on_every_path(
        self, platform, team, part, key, twin
    ):
        reason = f"the {part[:-1]} {key} is forbidden"
        with refused(reason):
            team.owner.dry_run(SERVICES, marked(service(team.namespaces[0]), **{part: {key: "x"}}))
        made = team.owner.create(SERVICES, marked(service(team.namespaces[0]), **{part: {twin: "x"}}))
        for caller, subresource in ((team.owner, ""), (platform.admin, "status")):
            with refused(reason):
                caller.patch(SERVICES, made, {"metadata": {part: {key: "x"}}}, subresource)
            assert caller.patch(SERVICES, made, {"metadata": {part: {twin: unique("v")}}}, subresource)


def test_service_metadata_reaches_endpoints_old_and_new_and_leaves_again(platform):
    team = platform.team(namespaces=1)
    namespace = team.namespaces[0]

    def marks(count):
        objects = [
            each
            for kind in (SERVICES, ENDPOINTS, ENDPOINT_SLICES)
            for each in team.owner.items(kind, namespace)
        ]
        assert len(objects) == count
        return {
            (
                each["metadata"].get("labels", {}).get("cost"),
                each["metadata"].get("annotations", {}).get("scrape"),
            )
            for each in objects
        }

    team.owner.create(SERVICES, service(namespace, selector={"app": "old"}))
    settles_at(lambda: marks(3), {(None, None)})
    team.save(
        serviceOptions={"additionalMetadata": {"labels": {"cost": "42"}, "annotations": {"scrape": "yes"}}}
    )
    team.owner.create(SERVICES, service(namespace, selector={"app": "new"}))
    settles_at(lambda: marks(6), {("42", "yes")})
    with refused('the annotation scrape must be "yes", not "no"'):
        team.owner.dry_run(SERVICES, marked(service(namespace), annotations={"scrape": "no"}))
    team.save(serviceOptions=None)
    settles_at(lambda: marks(6), {(None, None)})


class TestHostsAndClasses:
    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        for name, labels in (("rules-inner", {"for": "tenants"}), ("rules-public", {})):
            platform.admin.create(
                INGRESS_CLASSES, marked(named("", name, spec={"controller": "a.test/c"}), labels=labels)
            )
            platform.admin.create(GATEWAY_CLASSES, marked(named("", name), labels=labels))
        classes = {"default": "rules-usual", "matchLabels": {"for": "tenants"}}
        hosts = {"allowed": ["App.Example.com", "*.oil.example.com"]}
        spec = {
            "ingressOptions": {"allowedClasses": classes, "allowedHostnames": hosts},
            "gatewayOptions": {"allowedClasses": classes},
        }
        return platform.team(spec, 1)

    @pytest.mark.parametrize(
        ("kind", "make", "field"),
        [(INGRESSES, ingress, "ingressClassName"), (GATEWAYS, gateway, "gatewayClassName")],
    )
    def test_a_class_is_filled_in_and_checked(self, platform, team, kind, make, field):
        reason = f'the {kind.kind.lower()} class "rules-public" is not allowed'
        with refused(reason):
            platform.admin.dry_run(kind, make(team.namespaces[0], **{field: "rules-public"}))
        made = platform.admin.create(kind, make(team.namespaces[0]))
        assert made["spec"][field] == "rules-usual"
        with refused(reason):
            platform.admin.patch(kind, made, {"spec": {field: "rules-public"}})
        assert platform.admin.patch(kind, made, {"spec": {field: "rules-inner"}})
        assert platform.admin.patch(kind, made, {"spec": {field: None}})["spec"][field] == "rules-usual"

    def test_the_legacy_annotation_is_no_way_around(self, platform, team):
        def legacy(name):
            return {"annotations": {"kubernetes.io/ingress.class": name}}

        reason = 'the ingress class "rules-public" is not allowed'
        with refused(reason):
            team.owner.dry_run(INGRESSES, marked(ingress(team.namespaces[0]), **legacy("rules-public")))
        made = team.owner.create(INGRESSES, marked(ingress(team.namespaces[0]), **legacy("rules-inner")))
        for caller, subresource in ((team.owner, ""), (platform.admin, "status")):
            with refused(reason):
                caller.patch(INGRESSES, made, {"metadata": legacy("rules-public")}, subresource)

    @pytest.mark.parametrize(
        ("kind", "make"),
        [(INGRESSES, ingress), (GATEWAYS, gateway), (HTTP_ROUTES, route), (GRPC_ROUTES, route)],
    )
    def test_hostnames_are_checked_on_create_and_update(self, platform, team, kind, make):
        namespace = team.namespaces[0]
        made = platform.admin.create(kind, make(namespace, "app.example.com"))
        assert platform.admin.dry_run(kind, make(namespace, "shop.oil.example.com"))
        for host, reason in (
            ("app.example.com.evil.test", "is not allowed"),
            ("a.b.oil.example.com", "is not allowed"),
            ("*.oil.example.com", "is a wildcard"),
        ):
            with refused(f'the hostname "{host}" {reason}'):
                platform.admin.dry_run(kind, make(namespace, host))
            with refused(f'the hostname "{host}" {reason}'):
                platform.admin.patch(kind, made, {"spec": make(namespace, host)["spec"]})

    def test_tls_hosts_upper_case_and_no_host_are_covered(self, platform, team):
        namespace = team.namespaces[0]
        with refused('the hostname "gas.example.com" is not allowed'):
            team.owner.dry_run(INGRESSES, ingress(namespace, tls=[{"hosts": ["gas.example.com"]}]))
        with refused("a hostname must be set"):
            team.owner.dry_run(INGRESSES, ingress(namespace, ""))
        with refused('the hostname "gas.example.com" is not allowed'):
            platform.admin.dry_run(HTTP_ROUTES, route(namespace, "GAS.example.com"))
        assert platform.admin.dry_run(HTTP_ROUTES, route(namespace, "APP.example.com"))
        assert team.owner.dry_run(INGRESSES, ingress(namespace, tls=[{"hosts": ["app.example.com"]}]))


@pytest.fixture
def host():
    return f"{unique('h')}.{unique('d')}.test"


TAKEN = "belongs to someone outside the tenant"


class TestOwnership:
    @pytest.fixture(scope="class")
    @classmethod
    def teams(cls, platform):
        return [platform.team(namespaces=2) for _ in range(2)]

    def test_a_host_is_its_first_tenants_to_reuse_and_nobody_elses(self, platform, teams, host):
        ours, theirs = teams
        ours.owner.create(INGRESSES, ingress(ours.namespaces[0], host))
        there = theirs.namespaces[0]
        for kind, obj in (
            (INGRESSES, ingress(there, host, "/api")),
            (INGRESSES, ingress(there, f"other-{host}", tls=[{"hosts": [host]}])),
            (HTTP_ROUTES, route(there, host.upper())),
            (GRPC_ROUTES, route(there, host)),
            (GATEWAYS, gateway(there, host)),
        ):
            with refused(f'the hostname "{host}" {TAKEN}'):
                platform.admin.create(kind, obj)
            platform.admin.create(kind, marked(obj, namespace=ours.namespaces[1]))
        other = theirs.owner.create(INGRESSES, ingress(there, f"their-{host}"))
        with refused(TAKEN):
            theirs.owner.patch(INGRESSES, other, {"spec": ingress("", host)["spec"]})

    def test_of_racing_tenants_one_gets_all_its_ingresses_and_the_other_none(self, teams, host):
        errors = race(
            [
                lambda team=team, namespace=namespace: team.owner.create(INGRESSES, ingress(namespace, host))
                for team in teams
                for namespace in team.namespaces * 4
            ]
        )
        assert sorted([errors[:8].count(None), errors[8:].count(None)]) == [0, 8]
        assert all(TAKEN in str(each) for each in errors if each)

    def test_a_host_follows_its_namespace_and_is_free_once_given_up(self, platform, teams, host):
        ours, theirs = teams
        namespace = platform.admin.create_namespace(unique("n"))
        first = platform.admin.create(INGRESSES, ingress(name_of(namespace), host))

        def attempt(team):
            return lambda: team.owner.dry_run(INGRESSES, ingress(team.namespaces[0], host))

        eventually_refused(TAKEN, attempt(ours))
        platform.admin.patch(NAMESPACES, namespace, {"metadata": {"labels": ours.label}})
        eventually(attempt(ours))
        with refused(TAKEN):
            attempt(theirs)()
        platform.admin.remove(INGRESSES, first)
        # Well inside the 38 s after which a reservation would expire by itself.
        eventually(attempt(theirs), seconds=20)

    def test_a_wildcard_route_owns_the_hosts_under_it_but_the_platforms_listener_offers_them(
        self, platform, teams, host
    ):
        ours, wildcard = teams[0], f"*.{host.partition('.')[2]}"
        platform.admin.create(GATEWAYS, gateway("default", wildcard))
        platform.admin.create(GATEWAYS, gateway("default", f"listed-{host}"))
        platform.admin.create(
            INGRESSES, ingress("default", f"www.{unique('d')}.test", tls=[{"hosts": [wildcard]}])
        )
        platform.admin.create(HTTP_ROUTES, route("default", f"used-{host}"))
        eventually_refused(
            TAKEN, lambda: ours.owner.dry_run(INGRESSES, ingress(ours.namespaces[0], f"used-{host}"))
        )
        assert platform.admin.create(HTTP_ROUTES, route(ours.namespaces[0], f"listed-{host}"))
        assert ours.owner.dry_run(INGRESSES, ingress(ours.namespaces[0], host))

        platform.admin.create(HTTP_ROUTES, route("default", wildcard))
        eventually_refused(
            f'{TAKEN}, who has "{wildcard}"',
            lambda: ours.owner.dry_run(INGRESSES, ingress(ours.namespaces[0], host)),
        )
        assert ours.owner.dry_run(INGRESSES, ingress(ours.namespaces[1], f"listed-{host}"))

    def test_only_an_explicit_entry_shares_a_host(self, platform, teams, host):
        ours, team = teams[0], platform.team({"ruleModes": {"ingressOptions": "Audit"}}, 1)
        made = [ours.owner.create(INGRESSES, ingress(ours.namespaces[0], each)) for each in (host, "")]
        for each, reason in ((host, TAKEN), ("", "has an Ingress without one")):
            with refused(reason):
                team.owner.dry_run(INGRESSES, ingress(team.namespaces[0], each, "/api"))
        team.save(ingressOptions={"sharedHostnames": [host.upper(), "*"]})
        for each in (host, ""):
            assert team.owner.dry_run(INGRESSES, ingress(team.namespaces[0], each, "/api"))
        ours.owner.remove(INGRESSES, made[1])

    def test_a_new_host_costs_no_list(self, platform):
        webhook = "system:serviceaccount:allotment-system:allotment-webhook"
        assert platform.may(webhook, "list", NAMESPACES)
        assert not platform.may(webhook, "list", INGRESSES)


class TestCollisions:
    @pytest.fixture(scope="class")
    @classmethod
    def teams(cls, platform):
        return [platform.team(namespaces=2) for _ in range(2)]

    @staticmethod
    def share(teams, hosts, scope="Cluster"):
        for team in teams:
            team.save(ingressOptions={"hostnameCollisionScope": scope, "sharedHostnames": hosts})

    def test_of_racing_claims_exactly_one_wins(self, teams, host):
        self.share(teams, [host])
        errors = race(
            [
                lambda team=team, namespace=namespace: team.owner.create(INGRESSES, ingress(namespace, host))
                for team in teams
                for namespace in team.namespaces * 4
            ]
        )
        assert errors.count(None) == 1
        assert all(f'"{host}/" are already used' in str(each) for each in errors if each)

    def test_a_path_is_free_again_as_soon_as_it_is_given_up(self, platform, teams, host):
        self.share(teams, [host])
        ours, theirs = teams
        first = ours.owner.create(INGRESSES, ingress(ours.namespaces[0], host))
        with refused("are already used by someone outside the tenant"):
            theirs.owner.create(INGRESSES, ingress(theirs.namespaces[0], host))
        with refused(f"already used by Ingress {ours.namespaces[0]}/{first['metadata']['name']}"):
            platform.admin.create(HTTP_ROUTES, route(ours.namespaces[1], host.upper()))
        other_path = theirs.owner.create(INGRESSES, ingress(theirs.namespaces[0], host, "/api"))
        take_over = {"spec": ingress("", host)["spec"]}
        with refused("are already used"):
            theirs.owner.patch(INGRESSES, other_path, take_over)
        ours.owner.remove(INGRESSES, first)
        # Well inside the 38 s after which a reservation would expire by itself.
        eventually(lambda: theirs.owner.patch(INGRESSES, other_path, take_over), seconds=20)

    @pytest.mark.parametrize(
        ("scope", "collides"),
        [
            ("Tenant", (True, True, False)),
            ("Namespace", (True, False, False)),
            ("Disabled", (False, False, False)),
        ],
    )
    def test_the_scope_decides_which_objects_conflict(self, teams, scope, collides):
        ours, theirs = teams
        hosts, found = [f"{unique('h')}.example.com" for _ in range(3)], []
        self.share([ours], hosts, scope)
        for namespace, host in zip((*ours.namespaces, theirs.namespaces[0]), hosts, strict=True):
            ours.platform.admin.create(INGRESSES, ingress(namespace, host))
            (error,) = race(
                [lambda host=host: ours.owner.dry_run(INGRESSES, ingress(ours.namespaces[0], host))]
            )
            assert error is None or "are already used" in str(error)
            found.append(error is not None)
        assert tuple(found) == collides
