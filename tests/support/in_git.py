"""A tenant that kubectl applies."""

import json

from tenants.cluster.resources import PODS, TENANTS
from tenants.manifests.tenant import manifest
from tests.support.gateway import output
from tests.support.objects import unique
from tests.support.platform import Team
from tests.support.waiting import eventually

SERVER_SIDE = ("--server-side",)


class InGit(Team):
    """A tenant, with a plan and a team that have its name."""

    def __init__(self, platform, flags=SERVER_SIDE):
        super().__init__(platform, unique("git"))
        self.flags = flags
        self.declared = {"plan": self.name, "owners": [{"kind": "Team", "name": self.name}]}

    def apply(self, spec):
        document = json.dumps(manifest(self.name, spec))
        return self.platform.sandbox.kubectl("apply", *self.flags, "-f", "-", stdin=document)

    def commit(self, spec):
        output(self.apply(spec))

    def put(self, kind, **fields):
        answer = self.platform.api("PUT", f"{kind}/{self.name}/", json={"name": self.name, **fields})
        assert answer.ok, answer.text
        return answer.json()

    def start(self, plan):
        self.put("plans", spec=plan)
        self.put("teams", members=[self.owner.username])
        self.commit(self.declared)
        eventually(lambda: self.status()["ready"])
        return self.add_namespaces(1)[0]

    @property
    def obj(self):
        return self.platform.admin.get(TENANTS, self.name)

    def ready(self):
        (condition,) = self.obj["status"]["conditions"]
        return condition

    def may_read(self):
        return self.platform.may(self.owner.username, "list", PODS, self.namespaces[0])

    def effective(self):
        return self.platform.api("GET", f"tenants/{self.name}/effective/").json()["spec"]


class OnSite(InGit):
    """For the chart's installation, where a client writes the object in place of kubectl."""

    def commit(self, spec):
        admin = self.platform.admin
        if admin.get(TENANTS, self.name) is None:
            admin.create(TENANTS, manifest(self.name, spec))
        else:
            eventually(lambda: admin.replace(TENANTS, self.obj | {"spec": spec}))
