"""Teams, and the identity provider's groups."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from portal.common.bindings import binding_warnings
from portal.common.shortcuts import actor_of, authorize, existing, param
from portal.forms.confirmation import ConfirmationForm
from portal.forms.people import GroupForm, TeamForm
from portal.views.access_review import keeps_bindings, review_access
from portal.views.gone import render_gone, unless_gone
from portal.views.rendering import flash_saved, page_of, submitted
from tenants import permissions
from tenants.actions import edits
from tenants.actions.base import MUST_BE_NEW
from tenants.actions.groups import GroupNaming, delete_team, name_group, save_team
from tenants.models import ProviderGroup, Team
from tenants.queries.people import search_groups, search_teams, with_accounts, with_tenants
from tenants.spec.errors import validate


@require_safe
def teams(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    page = page_of(request, search_teams(param(request, "q")).prefetch_related("tenants"))
    return render(request, "people/teams.html", {"page": page, "tab": "teams"})


@require_safe
def team(request: HttpRequest, name: str) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    found = get_object_or_404(Team, name=name)
    query = param(request, "q").lower()
    page = page_of(request, [each for each in found.member_names if query in each.lower()])
    context = {"team": found, "page": page, "rows": with_accounts(list(page))}
    return render(request, "people/team.html", context)


def edit_team(request: HttpRequest, name: str | None = None) -> HttpResponse:
    authorize(request, permissions.CHANGE_TEAM)
    found = unless_gone(request, lambda: existing(Team.objects, name=name)) if name else None
    form, actor, review = TeamForm(submitted(request), found), actor_of(request), {}
    if (name and found is None) or form.is_gone:
        return render_gone(request, form, f"Team {name}")
    if form.is_valid():
        with form.relaying():
            save = (
                partial(edits.edit_team, actor, found, form.edit)
                if found
                else partial(save_team, actor, form.draft, MUST_BE_NEW)
            )
            dry_run = save(dry_run=True)
            if not (review := review_access(request, dry_run.access, dry_run.warnings)):
                saved = save(keep_bindings=keeps_bindings(request))
                flash_saved(request, f"Saved team {saved.team}.", binding_warnings(request, saved.access))
                return redirect(saved.team)
    back = found.get_absolute_url() if found else reverse("teams")
    return render(request, "people/team_form.html", {"form": form, "team": found, "back": back} | review)


def remove_team(request: HttpRequest, name: str) -> HttpResponse:
    authorize(request, permissions.DELETE_TEAM)
    found = get_object_or_404(Team, name=name)
    form = ConfirmationForm(submitted(request), name, str(found.pk))
    if form.is_valid():
        with form.relaying():
            delete_team(actor_of(request), found)
            messages.success(request, f"Deleted team {name}.")
            return redirect("teams")
    context = {"form": form, "team": found, "back": found.get_absolute_url()}
    return render(request, "people/team_delete.html", context)


@require_safe
def groups(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    page = page_of(request, search_groups(param(request, "q")))
    rows = with_tenants(list(page))
    return render(request, "people/groups.html", {"page": page, "rows": rows, "tab": "groups"})


def edit_group(request: HttpRequest, group: str) -> HttpResponse:
    authorize(request, permissions.NAME_GROUP)
    found = get_object_or_404(ProviderGroup, name=group)
    form = GroupForm(submitted(request), initial={"displayName": found.display_name})
    if form.is_valid():
        with form.relaying():
            naming = validate(GroupNaming, {"displayName": form.cleaned_data["displayName"] or None})
            name_group(actor_of(request), found, naming)
            return redirect("groups")
    context = {"form": form, "group": found, "back": reverse("groups")}
    return render(request, "people/group_form.html", context)
