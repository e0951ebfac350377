from typing import Any

from django import forms

from portal.forms.amounts import amount_field
from portal.forms.base import RelayingForm
from portal.status.gauges import Gauge, label_for
from tenants.actions.quota_requests import Decision, QuotaRequestDraft
from tenants.models import QuotaRequest
from tenants.spec.errors import validate
from tenants.spec.units import doubtful_amounts


class _LimitsForm(RelayingForm):
    """The amount fields are named after their error paths, such as limits[pods]."""

    def limits(self) -> dict[str, str]:
        given = (name for name, text in self.cleaned_data.items() if name.startswith("limits[") and text)
        return {name.removeprefix("limits[").removesuffix("]"): self.cleaned_data[name] for name in given}

    def _add_note(self, name: str, label: str, help_text: str) -> None:
        widget = forms.Textarea({"rows": 3})
        self.fields[name] = forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


class QuotaRequestForm(_LimitsForm):
    def __init__(self, data: Any, gauges: list[Gauge], ceiling: dict[str, str]) -> None:
        super().__init__(data)
        for gauge in gauges:
            most = ceiling.get(gauge.counter)
            hint = f"Using {gauge.reading}." + (f" Up to {most} is approved at once." if most else "")
            self.fields[f"limits[{gauge.counter}]"] = amount_field(
                gauge.counter, gauge.label, "No change", hint
            )
        self._add_note("reason", "Reason", "What it is for, and for how long.")

    def clean(self) -> None:
        """Leaves the result in `self.draft`."""
        with self.relaying():
            self.draft = validate(
                QuotaRequestDraft, {"limits": self.limits(), "reason": self.cleaned_data.get("reason", "")}
            )
            self.confirm_typos(doubtful_amounts("limits", self.draft.limits))


class DecisionForm(_LimitsForm):
    def __init__(self, data: Any, request: QuotaRequest) -> None:
        super().__init__(data, initial={f"limits[{key}]": text for key, text in request.asked.items()})
        self._request = request
        for key in sorted(request.asked):
            self.fields[f"limits[{key}]"] = amount_field(
                key, label_for(key), help_text=f"It was {request.before[key]}."
            )
        self.fields["until"] = forms.CharField(
            label="Last day",
            required=False,
            help_text="Leave it empty for no end.",
            widget=forms.DateInput({"type": "date"}),
        )
        self._add_note("answer", "Answer", "Needed to decline.")

    def clean(self) -> None:
        """Leaves the result in `self.decision`."""
        verdict, terms = self.data.get("verdict"), {}
        if verdict == "approve":
            terms = {"limits": self.limits(), "until": self.cleaned_data.get("until") or None}
            for key in self._request.asked.keys() - self.limits().keys():
                before = self._request.before[key]
                self.add_error(
                    f"limits[{key}]", f"Give the amount to grant, or {before} to leave it as it was."
                )
        with self.relaying():
            self.decision = validate(
                Decision, {"verdict": verdict, "answer": self.cleaned_data.get("answer"), **terms}
            )
            self.confirm_typos(doubtful_amounts("limits", self.decision.limits))
