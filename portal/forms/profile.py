from typing import Any

from django import forms

from portal.forms.base import text_field
from portal.forms.fields import Column
from portal.forms.rule_fields import SparseRowsField, spread_field
from portal.forms.spec_form import Section, SpecForm, write
from tenants.declared.drafts import ProfileDraft
from tenants.models import SchedulingProfile
from tenants.spec.errors import InvalidError, validate
from tenants.spec.merging import Spec
from tenants.spec.scheduling_profile import BY_SHAPE, ScoringStrategy

_STRATEGIES = [
    ("LeastAllocated", "LeastAllocated, to spread"),
    ("MostAllocated", "MostAllocated, to pack"),
    (BY_SHAPE, BY_SHAPE),
]
_DEFAULTING = [
    ("", "None if it packs, and otherwise System"),
    ("System", "System: Kubernetes' own"),
    ("List", "List: those below"),
]
_TYPE, _RATIO = "scoringStrategy.type", "scoringStrategy.requestedToCapacityRatio"


class ProfileForm(SpecForm):
    name = text_field("Name", "pack", "Lower-case letters, digits and dashes. It cannot be changed later.")
    strategy = forms.ChoiceField(choices=_STRATEGIES)
    resources = SparseRowsField(
        Column("name", "Resource", placeholder="cpu", suggestions=("cpu", "memory", "nvidia.com/gpu")),
        Column("weight", "Weight", default="1"),
        numbers=("weight",),
        noun="resource",
        help_text="Weights go up to 100. With no rows, cpu and memory count equally.",
    )
    shape = SparseRowsField(
        Column("utilization", "Utilization, in percent", placeholder="0 to 100"),
        Column("score", "Score", placeholder="0 to 10"),
        numbers=("utilization", "score"),
        noun="point",
        help_text="Points in increasing order of utilization.",
    )
    affinity_weight = forms.IntegerField(
        label="Hard pod affinity weight",
        required=False,
        widget=forms.NumberInput({"placeholder": "1"}),
        help_text="From 0 to 100. It draws a pod to the pods that require affinity with it.",
    )
    defaulting = forms.ChoiceField(label="Default constraints", required=False, choices=_DEFAULTING)
    constraints = spread_field("Constraints", "For the pods of a workload or Service that sets none.")

    paths = {
        "strategy": _TYPE,
        "resources": "scoringStrategy.resources",
        "shape": f"{_RATIO}.shape",
        "affinity_weight": "hardPodAffinityWeight",
        "defaulting": "defaultingType",
        "constraints": "defaultConstraints",
    }
    layout = (
        Section(
            "Scoring",
            "A pod goes to the best of the nodes on which it fits.",
            ("name", "strategy", "resources", "shape"),
        ),
        Section(
            "Spreading and affinity",
            "These are scored along with the strategy.",
            ("defaulting", "affinity_weight", "constraints"),
        ),
    )

    def __init__(self, data: Any, profile: SchedulingProfile | None) -> None:
        super().__init__(data, profile, profile.spec if profile else {})
        self.initial["strategy"] = self.initial["strategy"] or _STRATEGIES[0][0]
        self._name = self.as_opened("name", profile.name if profile else "")
        if self._name:
            del self.fields["name"]

    @property
    def scoring(self) -> ScoringStrategy | None:
        """What to plot for the form's present values. None while the shape is invalid."""
        kind, points = self["strategy"].value(), self.fields["shape"].clean(self["shape"].value())
        shape = {"requestedToCapacityRatio": {"shape": points}} if kind == BY_SHAPE else {}
        try:
            return validate(ScoringStrategy, {"type": kind} | shape)
        except InvalidError:
            return None

    def field_by_path(self) -> dict[str, str]:
        return super().field_by_path() | ({} if self._name else {"name": "name"})

    def edited_spec(self) -> Spec:
        spec, strategy = super().edited_spec(), self.cleaned_data.get("strategy")
        if "scoringStrategy" in spec:
            write(spec, _TYPE, strategy)
        if strategy != BY_SHAPE:  # the shape's rows are hidden
            write(spec, _RATIO, None)
        return spec

    def clean(self) -> None:
        """Leaves the result in `self.draft` and `self.edit`."""
        super().clean()
        with self.relaying():
            name = self._name or self.cleaned_data.get("name")
            self.draft = validate(ProfileDraft, {"name": name, "spec": self.edited_spec()})
            self.edit = self.edit_to(self.draft.spec.as_written())
