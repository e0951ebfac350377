"""The sandbox's users. The identity provider and the API server know them by the same names."""

from typing import NamedTuple

ADMIN_GROUP = "allotment-admins"


class Person(NamedTuple):
    login: str
    name: str
    groups: tuple[str, ...]
    description: str

    @property
    def email(self) -> str:
        return f"{self.login}@example.com"


PEOPLE = (
    Person("admin", "Ada Admin", (ADMIN_GROUP,), "runs the platform"),
    Person("alice", "Alice Archer", (), "waits for her first tenant"),
    Person("bob", "Bob Baker", (), "owns the demo tenants gas, hydro and tidal"),
    Person("carol", "Carol Chen", ("oil-leads",), "is in oil-leads, and owns the department renewables"),
    Person("dave", "Dave Diaz", ("oil-devs", "gas-devs"), "is in oil-devs and gas-devs"),
    Person("erin", "Erin Evans", ("allotment-auditors",), "audits: she sees everything, and changes nothing"),
)
# Users who appear in the demo's records, and have no login button or kubeconfig.
COLLEAGUES = (
    Person("farah", "Farah Faris", ("solar-leads",), ""),
    Person("gus", "Gus Gray", (), ""),
    Person("hana", "Hana Hart", (), ""),
)
