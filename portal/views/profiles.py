"""Scheduling profiles."""

from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from portal.common.shortcuts import actor_of, authorize, existing, param
from portal.forms.confirmation import ConfirmationForm
from portal.forms.profile import ProfileForm
from portal.views.gone import render_gone, unless_gone
from portal.views.rendering import flash_saved, page_of, submitted
from tenants import permissions
from tenants.actions.base import MUST_BE_NEW
from tenants.actions.edits import edit_profile
from tenants.actions.profiles import delete_profile, profile_text, save_profile
from tenants.config import config
from tenants.models import SchedulingProfile
from tenants.queries.profiles import users_by_profile
from tenants.spec.scheduling_profile import BEST_SCORE, FULL, ScoringStrategy


class Plot(NamedTuple):
    line: str
    """An SVG path in a box of 100 by 10."""
    words: str


def _plot(strategy: ScoringStrategy | None) -> Plot | None:
    if strategy is None:
        return None
    points = [(each.utilization, BEST_SCORE - each.score) for each in strategy.shape]
    # Before the first point and after the last, the score stays level.
    line = f"M0 {points[0][1]}{''.join(f'L{x} {y}' for x, y in points)}H{FULL}"
    return Plot(line, ", ".join(f"{each.score} at {each.utilization}%" for each in strategy.shape))


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    page = page_of(request, SchedulingProfile.objects.filter(name__icontains=param(request, "q")))
    users = users_by_profile()
    rows = [(each, each.parsed.scoring_strategy.type, users[each.name]) for each in page]
    context = {"page": page, "rows": rows, "has_scheduler": config().scheduler}
    return render(request, "profiles/index.html", context)


@require_safe
def detail(request: HttpRequest, name: str) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    profile, users = get_object_or_404(SchedulingProfile, name=name), users_by_profile()[name]
    context = {
        "profile": profile,
        "plot": _plot(profile.parsed.scoring_strategy),
        "text": profile_text(profile),
        "plans": users.plans,
        "page": page_of(request, users.tenants),
    }
    return render(request, "profiles/detail.html", context)


@require_safe
def plot(request: HttpRequest) -> HttpResponse:
    """Redraws the form's plot while someone types."""
    authorize(request, permissions.CHANGE_PROFILE)
    return render(request, "profiles/plot.html", {"plot": _plot(ProfileForm(request.GET, None).scoring)})


def edit(request: HttpRequest, name: str | None = None) -> HttpResponse:
    authorize(request, permissions.CHANGE_PROFILE)
    profile = unless_gone(request, lambda: existing(SchedulingProfile.objects, name=name)) if name else None
    form, actor = ProfileForm(submitted(request), profile), actor_of(request)
    if (name and profile is None) or form.is_gone:
        return render_gone(request, form, f"Scheduling profile {name}")
    if form.is_valid():
        with form.relaying():
            if profile:
                saved = edit_profile(actor, profile, form.edit)
            else:
                saved = save_profile(actor, form.draft, MUST_BE_NEW)
            flash_saved(request, f"Saved scheduling profile {saved.profile}.", saved.warnings)
            return redirect(saved.profile)
    return render(
        request, "profiles/form.html", {"form": form, "profile": profile, "plot": _plot(form.scoring)}
    )


def delete(request: HttpRequest, name: str) -> HttpResponse:
    authorize(request, permissions.DELETE_PROFILE)
    profile = get_object_or_404(SchedulingProfile, name=name)
    form = ConfirmationForm(submitted(request), name, str(profile.pk))
    if form.is_valid():
        with form.relaying():
            delete_profile(actor_of(request), profile)
            messages.success(request, f"Deleted scheduling profile {name}.")
            return redirect("profiles")
    context = {"form": form, "profile": profile, "users": users_by_profile().get(name)}
    return render(request, "profiles/delete.html", context | {"back": profile.get_absolute_url()})
