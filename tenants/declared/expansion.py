"""The steps from a declared spec to the effective one. They need no database, so admission runs them too."""

from collections.abc import Mapping, Sequence

from tenants.declared.copies import with_merged_copies
from tenants.declared.environments import with_combined_rules
from tenants.declared.quotas import items_of, merged_items, with_items
from tenants.declared.size import MOST_SUBJECTS
from tenants.declared.spec import subject_lists
from tenants.spec.errors import FieldError, InvalidError
from tenants.spec.merging import Spec, merged


def on_top_of(base: Spec, declared: Spec) -> Spec:
    """Merges the tenant's own values onto its plan's, whose variables are filled in already."""
    spec = with_combined_rules(merged(base, declared), base, declared)
    spec = with_merged_copies(spec, base, declared) if base or declared.get("plan") else spec
    if items_of(base) and items_of(declared):
        return with_items(spec, merged_items(items_of(base), items_of(declared)))
    return spec


def teams_named(spec: Spec) -> dict[str, str]:
    """Each team's name, by the path of the field that names it."""
    return {
        f"{path}[{index}].name": subject["name"]
        for path, subjects in subject_lists(spec)
        for index, subject in enumerate(subjects)
        if subject["kind"] == "Team"
    }


def write_out_teams(spec: Spec, members: Mapping[str, Sequence[str]]) -> None:
    """Puts each team's members in its place. A team that `members` lacks stands for nobody."""
    if sum(len(members.get(name, ())) for name in teams_named(spec).values()) > MOST_SUBJECTS:
        raise InvalidError([FieldError("spec", f"its teams may stand for {MOST_SUBJECTS} people at most")])

    def people(subject: Spec) -> list[Spec]:
        if subject["kind"] != "Team":
            return [subject]
        return [subject | {"kind": "User", "name": name} for name in members.get(subject["name"], ())]

    for _, subjects in subject_lists(spec):
        subjects[:] = [person for subject in subjects for person in people(subject)]
